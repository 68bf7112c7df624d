// Kgen generates Kafka services in Go that keep a stated delivery guarantee.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
)

const (
	exitFinding  = 1 // drift, a conflict, a violation or an unsafe cluster
	exitBadInput = 2 // bad input, or a command that could not run
)

// An exitStatus ends a command whose report has said all that there is to say.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

const jsonFlag = "json"

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	defer spareCollector()()
	root := rootCommand()
	root.SetArgs(args)
	err := root.Execute()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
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
	root.AddCommand(newCommand(), regenCommand(), reportCommand(), explainCommand(), asyncAPICommand(), verifyCommand(), doctorCommand(), profilesCommand(), schemaCommand(), versionCommand())
	refuseRepeats(root)
	return root
}

func wantsJSON(cmd *cobra.Command) bool {
	return cmd.Root().PersistentFlags().Lookup(jsonFlag).Value.String() == "true"
}

func show(cmd *cobra.Command, r report.Report) error {
	return report.Print(cmd.OutOrStdout(), r, wantsJSON(cmd))
}

// showFinding is show for a command that exits with 1 if it found something.
func showFinding(cmd *cobra.Command, r report.Report, found bool) error {
	if err := show(cmd, r); err != nil || !found {
		return err
	}
	return exitStatus(exitFinding)
}

// interruptible returns a context that a signal ends, in place of the process,
// so that a command can clean up.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
