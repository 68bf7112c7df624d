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
type ListDeadLetters = func(ctx context.Context, cfg service.Config, all bool, out io.Writer) (int, error)

// Replayer is a service that has dead letters.
type Replayer interface {
	Service
	ReplayDeadLetters(context.Context) (deadletter.Summary, error)
}

// DLQList returns the command that prints the dead letters.
func (c Commands) DLQList(list ListDeadLetters) Command {
	var pending bool
	var topic string
	return Command{
		Name: "dlq list",
		Help: "Print each dead letter as a JSON line",
		Flags: func(f *flag.FlagSet) {
			f.BoolVar(&pending, "pending", false, "leave out the ones that have been replayed")
			c.topicFlag(f, &topic, "list only those that were read from this `topic`")
		},
		Run: c.connected(func(ctx context.Context, cfg service.Config) error {
			cfg.Only = topic
			_, err := list(ctx, cfg, !pending, os.Stdout)
			return err
		}),
	}
}

// DLQReplay returns the command that runs the dead letters through the handler.
func DLQReplay[A App[S], S Replayer](c Commands, start Starter[A, S], list ListDeadLetters) Command {
	var dryRun bool
	var topic string
	return Command{
		Name: "dlq replay",
		Help: "Run the dead letters through the handler, from where the last replay stopped",
		Flags: func(f *flag.FlagSet) {
			f.BoolVar(&dryRun, "dry-run", false, "print what would be replayed, and change nothing")
			c.topicFlag(f, &topic, "replay only those that were read from this `topic`")
		},
		Run: c.connected(func(ctx context.Context, cfg service.Config) error {
			if cfg.Only = topic; !dryRun {
				// The running service may have the address and the spool.
				cfg.HTTPAddr, cfg.WithoutSpool, cfg.ReplayOnly = "", true, true
				return start.serve(ctx, cfg, func(ctx context.Context, _ A, svc S) error { return replay(ctx, svc) })
			}
			n, err := list(ctx, cfg, false, os.Stdout)
			if err == nil {
				fmt.Fprintln(os.Stderr, "dead letters that would be replayed:", n)
			}
			return err
		}),
	}
}

func replay(ctx context.Context, svc Replayer) error {
	summary, err := svc.ReplayDeadLetters(ctx)
	if summary.FailedAgain > 0 {
		err = errors.Join(err, fmt.Errorf("%d failed again, and are back in the dead-letter topic", summary.FailedAgain))
	}
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(summary))
}
