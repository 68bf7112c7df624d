package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kgen/kgen/internal/spelling"
)

// explainFlagError adds a suggestion to an error of the flag parser.
func explainFlagError(cmd *cobra.Command, err error) error {
	if repeated, ok := errors.AsType[*repeatedError](err); ok {
		return repeated
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if near, ok := spelling.Nearest(unknown.GetSpecifiedName(), names); ok {
			return fmt.Errorf("%w: did you mean --%s?", err, near)
		}
	}
	return fmt.Errorf("%w: see %s --help", err, cmd.CommandPath())
}

var errEmptyDir = errors.New("the folder's name is empty: give one, or leave it out")

// optionalDir accepts the arguments of a command that takes [DIR].
func optionalDir(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) > 1:
		return fmt.Errorf("unexpected argument %s: the usage is %s", spelling.Quote(args[1]), cmd.UseLine())
	case len(args) == 1 && args[0] == "":
		return errEmptyDir
	}
	return nil
}

func completeDir(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func dirOr(args []string, otherwise string) string {
	if len(args) > 0 {
		return args[0]
	}
	return otherwise
}
