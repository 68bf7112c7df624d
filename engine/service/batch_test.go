package service_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

type batch = []consumer.Message[string]

// inBatches lets a batch wait for long enough that it holds all that is in the topic.
func inBatches(d service.Definition) service.Definition {
	d.Consumer.BatchWait = 500 * time.Millisecond
	return d
}

func idsOf(msgs batch) string {
	var ids []string
	for _, msg := range msgs {
		ids = append(ids, msg.ID)
	}
	return strings.Join(ids, "")
}

// blameBad returns an error for the first message whose value is "bad".
func blameBad(msgs batch) error {
	if i := slices.IndexFunc(msgs, func(msg consumer.Message[string]) bool { return msg.Value == "bad" }); i >= 0 {
		return consumer.Blame(i, consumer.Permanent(errors.New("bad")))
	}
	return nil
}

// orders has a repeat, a record that is ignored, and one that its handler refuses.
func orders() []*kgo.Record {
	return []*kgo.Record{
		record("1", "Placed", "a"), record("2", "Placed", "b"), record("1", "Placed", "a"), record("3", "Viewed", "c"), record("4", "Placed", "d"),
		record("5", "Cancelled", "e"), record("6", "Cancelled", "bad"), record("7", "Placed", "g"), record("8", "Placed", "h"),
	}
}

func TestHandlerThatSucceededIsNotRunAgainWithoutATransaction(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*service.Definition)
		want   string
	}{
		"at least once": {func(*service.Definition) {}, "Placed 1214, Cancelled 56, Cancelled 5, Cancelled 6, Placed 78"},
		"leases":        {func(d *service.Definition) { d.Dedupe.Store = redisstore.NewLeaseGuard() }, "Placed 124, Cancelled 56, Cancelled 5, Cancelled 6, Placed 78"},
		"at most once":  {func(d *service.Definition) { d.Guarantee = service.AtMostOnce }, "Placed 1214, Cancelled 56, Placed 78"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, d := brokertest.Start(t, kfake.NumBrokers(1)), inBatches(shop())
			d.Inputs = d.Inputs[:1]
			c.change(&d)
			cfg := configOn(t, b, d)
			cfg.RedisURL = "redis://" + miniredis.RunT(t).Addr()
			var calls brokertest.List[string]
			cfg.Middleware = []service.Middleware{func(ctx context.Context, call service.Call, next func(context.Context) error) error {
				line := call.Type + " "
				for _, r := range call.Records {
					line += r.ID
				}
				calls.Add(line)
				return next(ctx)
			}}
			route := chain{Decode: decode, HandleBatch: func(_ context.Context, _ service.Nothing, msgs batch) ([][]event.Event, error) {
				return nil, blameBad(msgs)
			}}
			b.Produce("orders", orders()...)
			_, stop := run(t, d, cfg, routes{"Placed": route, "Cancelled": route})
			brokertest.Eventually(t, "the last record", func() bool { return strings.Contains(strings.Join(calls.All(), ""), "8") })
			b.AwaitCommit("g", "orders", 0, 9)
			if err, got := stop(), strings.Join(calls.All(), ", "); err != nil || got != c.want {
				t.Errorf("the calls were %q (%v), want %q", got, err, c.want)
			}
		})
	}
}

func TestTypesShareATransactionAndTheRestFailAlone(t *testing.T) {
	t.Parallel()
	b, redis, d := brokertest.Start(t, kfake.NumBrokers(1)), miniredis.RunT(t), inBatches(shop())
	d.Inputs, d.Guarantee, d.Dedupe.Store = d.Inputs[:1], service.ExactlyOnce, redisstore.NewIDGuard()
	cfg := configOn(t, b, d)
	cfg.RedisURL = "redis://" + redis.Addr()
	var err error
	if cfg.Skip, err = deadletter.ParsePositions("0:12"); err != nil {
		t.Fatal(err)
	}
	route := service.Chain[string, *redisstore.Commands]{
		Decode: func(r consumer.Record) (string, error) {
			if string(r.Value) == "garbled" {
				panic("garbled")
			}
			return decode(r)
		},
		HandleBatch: func(_ context.Context, cmds *redisstore.Commands, msgs batch) ([][]event.Event, error) {
			cmds.Queue("RPUSH", "applied", idsOf(msgs))
			return nil, blameBad(msgs)
		},
	}
	b.Produce("orders", append(orders(), record("A", "Placed", "garbled"), record("2", "Placed", "reused"),
		record("B", "Unknown", "i"), record("C", "Placed", "skipped"), record("D", "Placed", "j"))...)
	svc, err := service.OpenRoutes(t.Context(), d, cfg, map[string]service.Route[*redisstore.Commands]{"Placed": route, "Cancelled": route})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = svc.Close(context.Background()) })
	brokertest.Go(t, svc.Run)
	b.AwaitCommit("g", "orders", 0, 14)
	if got, _ := redis.List("applied"); !slices.Equal(got, []string{"124", "5", "78", "D"}) {
		t.Errorf("the calls that took effect were %q", got)
	}
	if got := b.IDs("orders.g.dlt"); !slices.Equal(got, []string{"6", "A", "2", "B", "C"}) {
		t.Errorf("the dead letters are %q", got)
	}
	if got := svc.Status(t.Context()).Consumer.Records; fmt.Sprint(got) != "map[dead_lettered:5 duplicate:1 handled:7 ignored:1]" {
		t.Errorf("the outcomes are %v", got)
	}
}

func TestOutputsOfABatchAreThoseOfItsRecordsAlone(t *testing.T) {
	outputsOf := func(msg consumer.Message[string]) []event.Event {
		switch msg.Value {
		case "none":
			return nil
		case "astray":
			return []event.Event{{Key: msg.Key}, {Topic: "undeclared"}}
		}
		return []event.Event{{Key: msg.Key}, {Key: msg.Key}}
	}
	alone := chain{Decode: decode, Handle: func(_ context.Context, _ service.Nothing, msg consumer.Message[string]) ([]event.Event, error) {
		return outputsOf(msg), nil
	}}
	together := func(after func(batch)) chain {
		return chain{Decode: decode, HandleBatch: func(_ context.Context, _ service.Nothing, msgs batch) (outputs [][]event.Event, _ error) {
			for _, msg := range msgs {
				outputs = append(outputs, outputsOf(msg))
			}
			after(msgs)
			return outputs, nil
		}}
	}
	process := func(t *testing.T, guarantee service.Guarantee, c chain) []string {
		b, d := brokertest.Start(t, kfake.NumBrokers(1)), inBatches(shop())
		d.Inputs, d.Role, d.Guarantee, d.Topics.Outputs = nil, service.RoleProcessor, guarantee, []string{"out"}
		cfg := configOn(t, b, d)
		b.Produce("in", record("1", "", "a"), record("2", "", "none"), record("3", "", "b"), record("4", "", "astray"), record("5", "", "c"), record("6", "", "d"))
		_, stop := run(t, d, cfg, routes{"in": c})
		b.AwaitCommit("g", "in", 0, 6)
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		return b.IDs("out")
	}
	for _, guarantee := range []service.Guarantee{service.AtMostOnce, service.AtLeastOnce, service.ExactlyOnce} {
		t.Run(string(guarantee), func(t *testing.T) {
			t.Parallel()
			want := process(t, guarantee, alone)
			var sizes brokertest.List[int]
			got := process(t, guarantee, together(func(msgs batch) { sizes.Add(len(msgs)) }))
			if len(want) != 8 || !slices.Equal(got, want) || sizes.All()[0] != 6 {
				t.Errorf("batches of %v gave %q, want %q", sizes.All(), got, want)
			}
			if guarantee != service.AtLeastOnce {
				return
			}
			if got := process(t, guarantee, together(slices.Reverse)); !slices.Equal(got, want) {
				t.Errorf("a handler that reorders its messages gave %q, want %q", got, want)
			}
		})
	}
}
