package cli

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/kgen/kgen/engine/service"
)

// RetriesList returns the command that prints the keys that wait for a retry.
func (c Commands) RetriesList(list func(context.Context, service.Config, io.Writer) (int, error)) Command {
	var topic string
	return Command{
		Name:  "retries list",
		Help:  "Print each key that waits for a retry as a JSON line",
		Flags: func(f *flag.FlagSet) { c.topicFlag(f, &topic, "list only the keys of this `topic`") },
		Run: c.connected(func(ctx context.Context, cfg service.Config) error {
			cfg.Only = topic
			_, err := list(ctx, cfg, os.Stdout)
			return err
		}),
	}
}

// RetriesNow returns the command that makes waiting keys due.
func (c Commands) RetriesNow(wake func(context.Context, service.Config, service.Due) (int, error)) Command {
	var due service.Due
	var topic string
	return Command{
		Name: "retries now",
		Help: "Make a waiting key due now, or all of them",
		Flags: func(f *flag.FlagSet) {
			f.StringVar(&due.Key, "key", "", "the `key`, as retries list prints it")
			f.BoolVar(&due.All, "all", false, "every key that waits")
			c.topicFlag(f, &topic, "only the keys of this `topic`")
		},
		Run: c.connected(func(ctx context.Context, cfg service.Config) error {
			cfg.Only = topic
			n, err := wake(ctx, cfg, due)
			if err == nil || n > 0 {
				fmt.Println("keys that are due now:", n)
			}
			return err
		}),
	}
}
