package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator/regen"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

type regenFlags struct {
	*answerFlags
	regen.Options
	check, diff bool
	unset       []string
}

func regenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "regen [DIR...]",
		Short: "Bring projects up to date, and keep their edits",
		Long: `Generate each project again from its kgen.yaml, with any answers that the flags
change. DIR is the current folder by default, and DIR/... is every project
under DIR.

kgen's files are replaced, shared files are merged, and your code is never
touched. It exits with 1 if anything is left for you to resolve.`,
		Example: `  kgen regen --set consumer.workers=32
  kgen regen --diff
  kgen regen --check ./...
  kgen regen --profiles https://git.example.com/platform/profiles#v2`,
		ValidArgsFunction: completeDir,
	}
	f := new(regenFlags)
	flags := cmd.Flags()
	flags.BoolVar(&f.check, "check", false, "write nothing, and exit with 1 if a project is out of date")
	flags.BoolVar(&f.diff, "diff", false, "write nothing, and show each change")
	flags.BoolVar(&f.Force, "force", false, "replace kgen's files even if they were edited, and keep copies")
	flags.BoolVar(&f.AcceptMigration, "accept-migration", false, "make a change that leaves state behind, such as a new group or store")
	flags.BoolVar(&f.AcceptBuild, "accept-build", false, "use this build of kgen, though the project's build of the same version may be newer")
	flags.StringArrayVar(&f.unset, "unset", nil, "remove an answer or setting from kgen.yaml, so that `KEY` follows the profile")
	f.answerFlags = addAnswerFlags(cmd)
	cmd.RunE = f.run
	return cmd
}

func (f *regenFlags) run(cmd *cobra.Command, args []string) error {
	if slices.Contains(args, "") {
		return errEmptyDir
	} else if len(args) == 0 {
		args = []string{"."}
	}
	dirs, err := regen.Expand(args)
	if err != nil {
		return err
	}
	if err := f.readChanges(len(dirs)); err != nil {
		return err
	}
	f.DryRun, f.Brief = f.check || f.diff, !f.diff
	ctx, stop := interruptible(cmd)
	defer stop()
	results := regen.RunAll(ctx, dirs, f.Options)
	if len(args) == 1 && !regen.IsPattern(args[0]) && results[0].Err != nil {
		return results[0].Err
	}
	r := report.NewRegen(results, f.DryRun, f.diff)
	found := slices.ContainsFunc(results, func(r regen.Result) bool {
		return len(r.Problems) > 0 || f.check && r.Status == regen.Outdated
	})
	if err := showFinding(cmd, r, found); r.Summary[regen.Failed] == 0 {
		return err
	}
	return exitStatus(exitBadInput)
}

func (f *regenFlags) readChanges(projects int) error {
	file, changes, err := f.read()
	if err != nil {
		return err
	}
	f.Changes, f.PathsFrom = changes, f.schemaFolders(file, "")
	if f.Finder, err = finder(f.cmd); err != nil {
		return err
	}
	if err := f.readUnset(); err != nil {
		return err
	}
	for _, key := range []string{specs.KeyModule, specs.KeyName, specs.KeyGroup, specs.KeyOutputTopic, specs.KeyTopic} {
		if projects > 1 && f.Changes[key] != "" {
			return errors.New("--" + key + " would give every project the same one: change one project at a time")
		}
	}
	return nil
}

func (f *regenFlags) readUnset() error {
	given, err := f.given()
	if err != nil {
		return err
	}
	unset := questions.Answers{}
	for _, written := range f.unset {
		if err := specs.Form().Unset(unset, written); err != nil {
			return fmt.Errorf("--unset: %w", err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unset)) {
		if given[key] != "" {
			return fmt.Errorf("--unset removes %s, and another flag sets it to %s: keep one", key, given[key])
		}
	}
	maps.Copy(f.Changes, unset)
	return nil
}
