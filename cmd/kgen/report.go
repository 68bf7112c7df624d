package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator/regen"
	"github.com/kgen/kgen/internal/fleet"
	"github.com/kgen/kgen/internal/report"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [DIR...]",
		Short: "Survey a folder of projects, and find where they disagree",
		Long: `List the projects in and under each DIR, or the current folder, with their
guarantees, versions and drift. Name the mismatches between them, such as a
reader that expects another codec than a writer sends, or a group used twice.

It writes nothing. It exits with 1 for drift or a mismatch, and with 2 if a
project could not be checked.`,
		Example: `  kgen report services
  kgen report services --profiles platform/profiles
  kgen report services --mermaid > topics.md`,
		ValidArgsFunction: completeDir,
	}
	mermaid := cmd.Flags().Bool("mermaid", false, "print who writes and reads each topic, as Mermaid diagrams in Markdown")
	addProfilesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.Contains(args, "") {
			return errEmptyDir
		} else if len(args) == 0 {
			args = []string{"."}
		}
		profiles, err := finder(cmd)
		if err != nil {
			return err
		}
		f, err := fleet.Survey(cmd.Context(), args, profiles)
		if err != nil {
			return err
		}
		r := report.NewFleet(f)
		if *mermaid {
			return showPicture(cmd, r)
		}
		found := len(r.Mismatches) > 0 || r.Summary[regen.Current] < len(r.Projects)
		if err := showFinding(cmd, r, found); r.Summary[regen.Failed] == 0 {
			return err
		}
		return exitStatus(exitBadInput)
	}
	return cmd
}

// showPicture fails only if the picture lacks a project, so that a script can publish it
// whatever the fleet's state.
func showPicture(cmd *cobra.Command, r report.Fleet) error {
	if err := show(cmd, report.Picture{Fleet: r}); err != nil {
		return err
	}
	var err error
	for _, m := range r.Projects {
		if m.Generated == nil {
			cmd.PrintErrf("kgen: the picture lacks %s: %s\n", m.Dir, m.Error.Message)
			err = exitStatus(exitBadInput)
		}
	}
	return err
}
