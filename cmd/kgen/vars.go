package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

func (f *answerFlags) addVarFlag() {
	f.cmd.Flags().StringArrayVar(&f.vars, questions.VarFlag, nil, "answer a question of your team's policy or profile, as `KEY=VALUE`")
	cobra.CheckErr(f.cmd.RegisterFlagCompletionFunc(questions.VarFlag, f.completeVar))
}

// completeVar offers the keys of the team's vars, and after a key its allowed values.
func (f *answerFlags) completeVar(cmd *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	dir := dirOr(args, ".")
	project, _ := generator.Open(dir) // there is none before kgen new
	team, err := findTeam(cmd, dir, project.Profiles)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	key, _, hasKey := strings.Cut(typed, "=")
	for _, v := range team.Vars(cmp.Or(cmd.Flags().Lookup(specs.KeyProfile).Value.String(), project.Answers[specs.KeyProfile])) {
		if !hasKey {
			words = append(words, cobra.CompletionWithDesc(v.Key+"=", v.Summary))
		} else if v.Key == key {
			for _, value := range v.Allowed {
				words = append(words, key+"="+value)
			}
		}
	}
	if hasKey {
		return words, cobra.ShellCompDirectiveNoFileComp
	}
	return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
