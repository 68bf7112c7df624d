package cli_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/cli"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

func TestProduceSendsToTheChosenTopicWithItsType(t *testing.T) {
	b := brokertest.Start(t, kfake.SeedTopics(1, "refunds", "orders"))
	d := service.Definition{Name: "s", Inputs: []service.Input{
		{Topic: "refunds"},
		{Topic: "orders", OwnIDs: true, Types: service.Types{From: service.TypeFromHeader("kind"), Handled: []string{"Placed"}}},
	}}
	commands := cli.Commands{
		Definition:  d,
		FromEnv:     func() (service.Config, error) { return d.DefaultConfig(), nil },
		Configure:   func(cfg *service.Config) error { cfg.Brokers = b.ListenAddrs(); return nil },
		CheckAccess: func(context.Context, service.Config) error { return nil },
	}
	input := filepath.Join(t.TempDir(), "lines")
	if err := os.WriteFile(input, []byte(`{"of":{"account":"a1"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	produce := func(args ...string) (err error) {
		if os.Stdin, err = os.Open(input); err != nil {
			t.Fatal(err)
		}
		defer os.Stdin.Close()
		command := commands.Produce(func(line []byte) (event.Event, error) { return event.Event{Value: line}, nil })
		flags := flag.NewFlagSet("produce", flag.ContinueOnError)
		command.Flags(flags)
		if err := flags.Parse(args); err != nil {
			t.Fatal(err)
		}
		return command.Run(t.Context())
	}

	if misspelt, untyped := produce("--topic", "order"), produce("--topic", "orders"); !errors.Is(misspelt, event.ErrUndeclared) || untyped == nil {
		t.Errorf("a misspelt topic gave %v, and a missing type %v", misspelt, untyped)
	}
	if err := produce("--key-field", "account"); err == nil {
		t.Error("a line without the key's field was sent")
	}
	if err := errors.Join(produce(), produce("--topic", "orders", "--type", "Placed", "--key-field", "of.account")); err != nil {
		t.Fatal(err)
	}
	if orders := b.Read("orders"); len(b.Read("refunds")) != 1 || len(orders) != 1 || string(orders[0].Key) != "a1" || string(event.Headers(orders[0].Headers).Get("kind")) != "Placed" {
		t.Errorf("the topics hold %v and %v", b.Read("refunds"), orders)
	}
}
