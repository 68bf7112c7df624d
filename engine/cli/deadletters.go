package cli

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/service"
)

// ListDeadLetters has the form of service.Definition.ListDeadLetters.
type ListDeadLetters = func(context.Context, service.Config, deadletter.Listing, io.Writer) (int, error)

// Replayer is a service that has dead letters.
type Replayer interface {
	Service
	ReplaySelected(context.Context, deadletter.Selection) (deadletter.Summary, error)
}

// DLQList returns the command that prints the dead letters.
func (c Commands) DLQList(list ListDeadLetters) Command {
	var listing deadletter.Listing
	var pending bool
	var topic string
	return Command{
		Name: "dlq list",
		Help: "Print each dead letter as a JSON line",
		Flags: func(f *flag.FlagSet) {
			f.BoolVar(&pending, "pending", false, "leave out the ones that have been replayed or discarded")
			f.BoolVar(&listing.ByError, "summary", false, "print a line for each kind of error instead, the commonest first")
			c.selectionFlags(f, &listing.Selection, &topic)
		},
		Run: c.connected(func(ctx context.Context, cfg service.Config) error {
			cfg.Only, listing.All = topic, !pending
			_, err := list(ctx, cfg, listing, os.Stdout)
			return err
		}),
	}
}

// DLQReplay returns the command that runs the dead letters through the handler.
func DLQReplay[A App[S], S Replayer](c Commands, start Starter[A, S], list ListDeadLetters) Command {
	var selection deadletter.Selection
	var dryRun bool
	var topic string
	return Command{
		Name: "dlq replay",
		Help: "Run the pending dead letters through the handler",
		Flags: func(f *flag.FlagSet) {
			f.BoolVar(&dryRun, "dry-run", false, "print what would be replayed, and change nothing")
			if method := c.Definition.Store().Method; method == service.ByID || method == service.ByLease {
				f.BoolVar(&selection.AsNew, "as-new", false, "apply an event whose id another has used, under an id of its own; needs --id or --offset")
			}
			c.selectionFlags(f, &selection, &topic)
		},
		Run: c.connected(func(ctx context.Context, cfg service.Config) error {
			if cfg.Only = topic; !dryRun {
				// The running service may have the address and the spool.
				cfg.HTTPAddr, cfg.WithoutSpool, cfg.ReplayOnly = "", true, true
				return start.serve(ctx, cfg, func(ctx context.Context, _ A, svc S) error { return replay(ctx, svc, selection) })
			}
			n, err := list(ctx, cfg, deadletter.Listing{Selection: selection}, os.Stdout)
			if err == nil {
				fmt.Fprintln(os.Stderr, "dead letters that would be replayed:", n)
			}
			return err
		}),
	}
}

var errNoMatch = errors.New("no pending dead letter matches: dlq list with the same flags shows those that have been replayed or discarded")

func replay(ctx context.Context, svc Replayer, selection deadletter.Selection) error {
	summary, err := svc.ReplaySelected(ctx, selection)
	if summary.FailedAgain > 0 {
		err = errors.Join(err, fmt.Errorf("%d failed again, and are back in the dead-letter topic", summary.FailedAgain))
	}
	if err == nil && summary == (deadletter.Summary{}) && selection != (deadletter.Selection{}) {
		fmt.Fprintln(os.Stderr, errNoMatch) // no failure, so that the command can be run again after a crash
	}
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(summary))
}

// DLQDiscard returns the command that gives up on dead letters.
func (c Commands) DLQDiscard(discard func(context.Context, service.Config, deadletter.Selection) (int, error), list ListDeadLetters) Command {
	var selection deadletter.Selection
	var yes bool
	var topic string
	return Command{
		Name: "dlq discard",
		Help: "Show pending dead letters; --yes marks them so that no replay runs them",
		Flags: func(f *flag.FlagSet) {
			f.BoolVar(&yes, "yes", false, "discard them")
			c.selectionFlags(f, &selection, &topic)
		},
		Run: c.connected(func(ctx context.Context, cfg service.Config) error {
			if cfg.Only = topic; !yes {
				n, err := list(ctx, cfg, deadletter.Listing{Selection: selection}, os.Stdout)
				if err == nil {
					fmt.Fprintf(os.Stderr, "dead letters that would be discarded: %d\nNothing has changed. To discard them, add --yes.\n", n)
				}
				return err
			}
			n, err := discard(ctx, cfg, selection)
			if err == nil && n == 0 {
				fmt.Fprintln(os.Stderr, errNoMatch)
			}
			_, printErr := fmt.Printf("{\"discarded\":%d}\n", n)
			return errors.Join(err, printErr)
		}),
	}
}
