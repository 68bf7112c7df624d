package main

import (
	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [DIR]",
		Short: "Say what a project, or a set of answers, guarantees",
		Long: `Say what a service guarantees, and the reason for each setting.

It explains the project in DIR, or the answer flags, or the project as the
flags would change it. With neither, DIR is the current folder.`,
		Example: `  kgen explain orders
  kgen explain --semantics exactly-once --dedupe postgres`,
		Args:              optionalDir,
		ValidArgsFunction: completeDir,
	}
	flags, document := addAnswerFlags(cmd), addDocumentFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, answers, err := flags.read()
		if err != nil {
			return err
		}
		imported, err := document.read(answers)
		if err != nil {
			return err
		}
		answers = imported.Answers
		var project generator.Project
		var team generator.Team
		if dir := dirOr(args, "."); len(args) == 0 && len(answers) > 0 {
			team, err = flags.team(file)
		} else if project, err = generator.Open(dir); err == nil {
			team, err = findTeam(cmd, dir, project.Profiles)
		}
		if err != nil {
			return err
		}
		resolve := team.Preview
		if project.Lock != nil {
			resolve = team.Resolve // as regen would
		}
		spec, err := resolve(project.Amended(team.Catalog, answers))
		if err != nil {
			return err
		}
		if project.DiffersFrom(spec) {
			cmd.PrintErrln("kgen: the project's code was generated from other answers or settings than these; its GUARANTEES.md still applies until you run kgen regen")
		}
		return show(cmd, report.Explain(spec))
	}
	return cmd
}
