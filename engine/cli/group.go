package cli

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/service"
)

// Lag returns the command that shows how far the group is behind.
func (c Commands) Lag(measure func(context.Context, service.Config) (consumer.Lag, error)) Command {
	var asJSON bool
	var topic string
	return Command{
		Name: "lag",
		Help: "Show each partition's lag and owner",
		Flags: func(f *flag.FlagSet) {
			f.BoolVar(&asJSON, "json", false, "print JSON")
			c.topicFlag(f, &topic, "show only this `topic`")
		},
		Run: c.withAdminTimeout(func(ctx context.Context, cfg service.Config) error {
			cfg.Only = topic
			lag, err := measure(ctx, cfg)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(os.Stdout).Encode(lag)
			}
			return lag.WriteTable(os.Stdout)
		}),
	}
}

// Rewind returns the command that moves the group's position.
func (c Commands) Rewind(rewind func(context.Context, service.Config, service.Move, io.Writer) error) Command {
	var move service.Move
	var topic string
	return Command{
		Name: "rewind",
		Help: "Show how the group's offsets would move; --yes moves them",
		Flags: func(f *flag.FlagSet) {
			c.topicFlag(f, &topic, "the `topic` to rewind")
			f.StringVar(&move.To, "to", "", "`where` to resume: earliest, latest, an RFC 3339 time, or PARTITION:OFFSET,...")
			f.BoolVar(&move.Apply, "yes", false, "make the move; every instance must be stopped")
			if c.Definition.Dedupe.Store != nil {
				f.BoolVar(&move.Afresh, "afresh", false, "make the store serve this group instead of another, whose events will take effect again")
			}
			if c.Definition.HasDeadLetters() {
				f.BoolVar(&move.DeadLetters, "dead-letters", false, "move the position of dlq replay instead")
			}
		},
		Run: c.withAdminTimeout(func(ctx context.Context, cfg service.Config) error {
			if move.To == "" {
				return errors.New("say where with --to: earliest, latest, an RFC 3339 time, or PARTITION:OFFSET,... for some partitions")
			}
			cfg.Only = topic
			if err := rewind(ctx, cfg, move, os.Stdout); err != nil {
				return err
			}
			if move.Apply {
				fmt.Println("The position has been moved.")
			} else {
				fmt.Println("Nothing has changed. To make the move, add --yes.")
			}
			return nil
		}),
	}
}
