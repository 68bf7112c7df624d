package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/profiles"
)

func profilesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "profiles",
		Short: "List the profiles",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return show(cmd, report.ListProfiles(profiles.Builtin()))
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:               "show NAME",
		Short:             "Show a profile's answers, guarantee and settings",
		ValidArgsFunction: cobra.FixedCompletions(profileCompletions(), cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one profile's name: kgen profiles lists them")
			}
			detail, err := report.ShowProfile(profiles.Builtin(), args[0])
			if err != nil {
				return err
			}
			return show(cmd, detail)
		},
	})
	return cmd
}

func profileCompletions() []string {
	var words []string
	for _, p := range profiles.Builtin().Profiles() {
		words = append(words, cobra.CompletionWithDesc(p.Name, p.Summary))
	}
	return words
}
