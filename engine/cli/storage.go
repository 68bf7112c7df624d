package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/kgen/kgen/engine/service"
)

// Migrate returns the command that creates the tables. It passes own, the application's
// migration of its own tables, on to migrate.
func Migrate[Own any](c Commands, migrate func(context.Context, service.Config, Own) ([]string, error), own Own) Command {
	return Command{
		Name: "migrate",
		Help: "Create or update the database's tables",
		Run: c.Configured(func(ctx context.Context, cfg service.Config) error {
			applied, err := migrate(ctx, cfg, own)
			if err != nil {
				return err
			}
			for _, name := range applied {
				fmt.Println("applied", name)
			}
			fmt.Println("the schema is up to date")
			return nil
		}),
	}
}

// SpoolList returns the command that prints the spool.
func (c Commands) SpoolList(list func(context.Context, service.Config, io.Writer) error) Command {
	return Command{
		Name: "spool list",
		Help: "Print each event that waits in the spool, or was set aside, as a JSON line",
		Run:  c.Configured(func(ctx context.Context, cfg service.Config) error { return list(ctx, cfg, os.Stdout) }),
	}
}

// OutboxList returns the command that prints the outbox's rows that are held up.
func (c Commands) OutboxList(list func(context.Context, service.Config, io.Writer) error) Command {
	return Command{
		Name: "outbox list",
		Help: "Print each row that cannot be sent, or waits behind one, as a JSON line",
		Run:  c.Configured(func(ctx context.Context, cfg service.Config) error { return list(ctx, cfg, os.Stdout) }),
	}
}

// OutboxDiscard returns the command that deletes one of the rows that OutboxList
// prints.
func (c Commands) OutboxDiscard(discard func(ctx context.Context, cfg service.Config, seq int64) error) Command {
	var seq int64
	var yes bool
	return Command{
		Name: "outbox discard",
		Help: "Delete a row that cannot be sent, so that the later ones of its key go on",
		Flags: func(f *flag.FlagSet) {
			f.Int64Var(&seq, "seq", 0, "the row's `number`, from outbox list")
			f.BoolVar(&yes, "yes", false, "confirm that its event is never to be published")
		},
		Run: c.Configured(func(ctx context.Context, cfg service.Config) error {
			if seq == 0 || !yes {
				return errors.New("give the row's --seq from outbox list, and --yes to confirm that its event is never to be published")
			}
			if err := discard(ctx, cfg, seq); err != nil {
				return err
			}
			fmt.Println("row", seq, "has been discarded")
			return nil
		}),
	}
}
