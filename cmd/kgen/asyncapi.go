package main

import (
	"github.com/spf13/cobra"

	"github.com/kgen/kgen/asyncapi"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/specs"
)

func asyncAPICommand() *cobra.Command {
	return &cobra.Command{
		Use:   "asyncapi [DIR]",
		Short: "Describe a project's topics and events in AsyncAPI 3",
		Long: `Print an AsyncAPI 3 document, in YAML, for the project in DIR or in the current
folder. kgen new --asyncapi reads it back into the same inputs and outputs.`,
		Example:           "  kgen asyncapi orders > asyncapi.yaml",
		Args:              optionalDir,
		ValidArgsFunction: completeDir,
		RunE: func(cmd *cobra.Command, args []string) error {
			spec, err := describedSpec(cmd, dirOr(args, "."))
			if err != nil {
				return err
			}
			doc, err := asyncapi.Describe(spec)
			if err != nil {
				return err
			}
			result, err := report.NewAsyncAPI(doc)
			if err != nil {
				return err
			}
			return show(cmd, result)
		},
	}
}

// describedSpec returns the spec of the project in dir. Unlike generator.Load, it takes
// one that regen would change, as it would any project of an earlier kgen.
func describedSpec(cmd *cobra.Command, dir string) (specs.Spec, error) {
	project, err := generator.Open(dir)
	if err != nil {
		return specs.Spec{}, err
	}
	team, err := generator.NewFinder("").Find(dir, project.Profiles)
	if err != nil {
		return specs.Spec{}, err
	}
	spec, err := team.Resolve(project.Amended(team.Catalog, nil))
	if err != nil {
		return spec, err
	}
	if project.Lock != nil && !project.Lock.HasAnswersOf(spec) {
		cmd.PrintErrln("kgen: the document follows kgen.yaml, and the project's code was generated from other answers: kgen regen brings it up to date")
	}
	return generator.WithRecordedSchemas(dir, spec)
}
