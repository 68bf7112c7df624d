package main

import (
	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print kgen's version and its exact build",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return show(cmd, report.NewVersion(generator.ThisBuild()))
		},
	}
}
