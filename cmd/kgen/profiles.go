package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/internal/gitsource"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/internal/teamcheck"
)

func profilesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "profiles",
		Short: "List the profiles",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			team, err := findTeam(cmd, ".", "")
			if err != nil {
				return err
			}
			return show(cmd, report.ListProfiles(team.Catalog))
		},
	}
	addProfilesFlag(cmd)
	cmd.AddCommand(showProfileCommand(), checkProfilesCommand())
	return cmd
}

func showProfileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "show NAME",
		Short:             "Show a profile's answers, guarantee and settings",
		ValidArgsFunction: completeProfile,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one profile's name: kgen profiles lists them")
			}
			team, err := findTeam(cmd, ".", "")
			if err != nil {
				return err
			}
			detail, err := report.ShowProfile(team.Catalog, args[0])
			if err != nil {
				return err
			}
			return show(cmd, detail)
		},
	}
	addProfilesFlag(cmd)
	return cmd
}

func checkProfilesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Validate and render a team's profiles, and compare their goldens",
		Long: `Validate the profiles, policy and templates in DIR, which is the current folder
by default, and render every profile. If DIR has a folder named golden, compare
the results with it, and exit with 1 if they differ.`,
		Args:              optionalDir,
		ValidArgsFunction: completeDir,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if gitsource.IsURL(dirOr(args, "")) {
				return errors.New("kgen profiles check takes a folder, not a URL: clone the repository, and name the clone")
			}
			return nil
		},
	}
	update := cmd.Flags().Bool("update", false, "write the goldens")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := teamcheck.Check(dirOr(args, "."), *update)
		if err != nil {
			return err
		}
		return showFinding(cmd, report.NewTeamCheck(result, *update), len(result.Goldens) > 0 && !*update)
	}
	return cmd
}
