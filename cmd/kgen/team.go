package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/gitsource"
	"github.com/kgen/kgen/specs"
)

const profilesFlag = "profiles"

// profilesValue is the value of --profiles. It prints without a URL's credentials.
type profilesValue struct{ text string }

func (v *profilesValue) Set(text string) error { v.text = text; return nil }
func (v *profilesValue) String() string        { return gitsource.Printable(v.text) }
func (v *profilesValue) Type() string          { return "string" }

func addProfilesFlag(cmd *cobra.Command) {
	cmd.Flags().Var(new(profilesValue), profilesFlag,
		"a team's own profiles and policy: a `folder`, or GIT_URL#REF (default: the project's, or $"+generator.ProfilesVar+")")
	cobra.CheckErr(cmd.MarkFlagDirname(profilesFlag))
	cmd.PreRunE = refuseMisplacedURL
}

// refuseMisplacedURL catches a URL in a place whose own error would repeat it, with any password.
func refuseMisplacedURL(cmd *cobra.Command, args []string) error {
	if flag := cmd.Flags().Lookup(specs.KeyProfile); flag != nil && gitsource.IsURL(flag.Value.String()) {
		return errors.New("--profile takes a profile's name: give a URL to --profiles")
	}
	for _, arg := range args {
		if strings.Contains(arg, "://") {
			return errors.New("an argument is a URL, which only --profiles takes: see " + cmd.CommandPath() + " --help")
		}
	}
	return nil
}

func finder(cmd *cobra.Command) (*generator.Finder, error) {
	flag := cmd.Flags().Lookup(profilesFlag)
	text := flag.Value.(*singleValue).Value.(*profilesValue).text
	if flag.Changed && text == "" {
		return nil, errors.New("--profiles: the value is empty: name a folder or a git URL, or leave it out")
	}
	return generator.NewFinder(text), nil
}

// findTeam returns the catalog for a kgen.yaml in dir that records a folder or a URL, or none.
func findTeam(cmd *cobra.Command, dir, recorded string) (generator.Team, error) {
	f, err := finder(cmd)
	if err != nil {
		return generator.Team{}, err
	}
	team, err := f.Find(dir, recorded)
	switch {
	case err != nil:
	case team.StandIn:
		cmd.PrintErrf("kgen: the profiles are from %s (%s), since %s does not exist\n", team.Dir, generator.ProfilesVar, recorded)
	case team.FromCopy:
		cmd.PrintErrf("kgen: the profiles are from their copy in %s, since %s does not exist\n", generator.ProfilesPath, recorded)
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
