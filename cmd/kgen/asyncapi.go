package main

import (
	"github.com/spf13/cobra"

	"github.com/kgen/kgen/asyncapi"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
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
			spec, err := generator.Load(dirOr(args, "."))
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
