package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/internal/teamcheck"
)

const profilesFlag = "profiles"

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

func addProfilesFlag(cmd *cobra.Command) {
	cmd.Flags().String(profilesFlag, "", "`folder` of a team's own profiles and policy (default: the project's, or $"+generator.ProfilesVar+")")
	cobra.CheckErr(cmd.MarkFlagDirname(profilesFlag))
}

func finder(cmd *cobra.Command) (*generator.Finder, error) {
	flag := cmd.Flags().Lookup(profilesFlag)
	if flag.Changed && flag.Value.String() == "" {
		return nil, errors.New("--profiles: the value is empty: name a folder, or leave it out")
	}
	return generator.NewFinder(flag.Value.String()), nil
}

// findTeam returns the catalog for a kgen.yaml in dir that records a folder, or none.
func findTeam(cmd *cobra.Command, dir, recorded string) (generator.Team, error) {
	f, err := finder(cmd)
	if err != nil {
		return generator.Team{}, err
	}
	team, err := f.Find(dir, recorded)
	if err == nil && team.StandIn {
		cmd.PrintErrf("kgen: the profiles are from %s (%s), since %s does not exist\n", team.Dir, generator.ProfilesVar, recorded)
	}
	return team, err
}

func completeProfile(cmd *cobra.Command, _ []string, _ string) (words []string, _ cobra.ShellCompDirective) {
	team, err := findTeam(cmd, ".", "")
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	for _, p := range team.Profiles() {
		words = append(words, cobra.CompletionWithDesc(p.Name, p.Summary))
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}
