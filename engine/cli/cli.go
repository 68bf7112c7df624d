// Package cli is the command line of a generated service: run, produce, lag, rewind and
// the rest. [Commands] builds each [Command], and [Main] runs the one that the
// arguments name. [Serve] holds the rules of a clean shutdown.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// Command is one thing that a service's binary can do.
type Command struct {
	Name string // one word or more
	Help string
	// Flags, if set, declares the command's flags. Each takes one value.
	Flags func(*flag.FlagSet)
	// Run's context ends on SIGINT or SIGTERM. A second signal kills.
	Run func(context.Context) error
}

// ErrNoAnswer marks the error of a check that could not be made, so that its exit
// status differs from that of one that failed.
var ErrNoAnswer = errors.New("cannot check")

// Main runs the command that args name, and returns the exit status: 1 if the
// command failed, and 2 if args were wrong or its error is ErrNoAnswer.
func Main(program string, commands []Command, args []string) int {
	for _, c := range commands {
		if words := strings.Fields(c.Name); len(args) >= len(words) && slices.Equal(args[:len(words)], words) {
			return c.run(program+" "+c.Name, args[len(words):])
		}
	}

	usage := fmt.Sprintf("Usage: %s COMMAND\n\n", program)
	for _, c := range commands {
		usage += fmt.Sprintf("  %-14s %s\n", c.Name, c.Help)
	}
	usage += "\nSettings come from the environment: see README.md.\n"
	if len(args) == 1 && slices.Contains([]string{"help", "-h", "--help"}, args[0]) {
		fmt.Print(usage)
		return 0
	}
	if len(args) > 0 {
		fmt.Fprintf(os.Stderr, "%s: unknown command %q\n\n", program, strings.Join(args, " "))
	}
	fmt.Fprint(os.Stderr, usage)
	return 2
}

func (c Command) run(name string, args []string) int {
	flags := flag.NewFlagSet(name, flag.ContinueOnError)
	flags.Usage = func() {
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, c.Help)
		flags.PrintDefaults()
	}
	if c.Flags != nil {
		c.Flags(flags)
	}
	switch rest, err := parseOnce(flags, args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case len(rest) > 0:
		fmt.Fprintf(os.Stderr, "%s: unexpected argument %q\n", name, rest[0])
		return 2
	}

	setMemoryLimit()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	go paceCollector(ctx)
	if err := c.Run(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		if errors.Is(err, ErrNoAnswer) {
			return 2
		}
		return 1
	}
	return 0
}
