package main

import (
	"github.com/spf13/cobra"

	"github.com/kgen/kgen/profiles"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema [answers|profile|policy]",
		Short:     "Print the JSON Schema of kgen.yaml, a profile or a policy",
		Example:   "  kgen schema profile > profiles/profile.schema.json",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: profiles.SchemaNames(),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := profiles.Schema(append(args, "answers")[0])
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
}
