// Kgen generates Kafka services in Go that keep a stated delivery guarantee.
package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
)

// exitBadInput is the status for bad input, or a command that could not run.
const exitBadInput = 2

const jsonFlag = "json"

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	root := rootCommand()
	root.SetArgs(args)
	err := root.Execute()
	if err == nil {
		return 0
	}
	// There is nowhere left to report a failure to print.
	_ = report.Print(os.Stderr, report.Failed(err), false)
	// A bad flag stops the parser, perhaps before it reaches --json.
	if wantsJSON(root) || slices.Contains(args, "--"+jsonFlag) {
		_ = report.Print(os.Stdout, report.Failed(err), true)
	}
	return exitBadInput
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "kgen",
		Short:         "Generate a Kafka service in Go that keeps the delivery guarantee you choose",
		Version:       generator.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().Bool(jsonFlag, false, "print the result as one JSON object")
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(newCommand(), explainCommand(), profilesCommand())
	return root
}

func wantsJSON(cmd *cobra.Command) bool {
	return cmd.Root().PersistentFlags().Lookup(jsonFlag).Value.String() == "true"
}

func show(cmd *cobra.Command, r report.Report) error {
	return report.Print(cmd.OutOrStdout(), r, wantsJSON(cmd))
}
