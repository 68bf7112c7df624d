package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator"
)

const profilesFlag = "profiles"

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
