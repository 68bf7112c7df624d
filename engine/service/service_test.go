package service_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

type chain = service.Chain[string, service.Nothing]

func decode(r consumer.Record) (string, error) { return string(r.Value), nil }

func ignore(context.Context, service.Nothing, consumer.Message[string]) ([]event.Event, error) {
	return nil, nil
}

func definition() service.Definition {
	return service.Definition{Name: "s", Topics: service.Topics{Main: "in", Partitions: 1}, Consumer: service.Consumer{Group: "g"}}
}

func configOn(t *testing.T, b *brokertest.Broker, d service.Definition) service.Config {
	cfg := d.DefaultConfig()
	cfg.Brokers, cfg.Log = b.ListenAddrs(), slog.New(slog.DiscardHandler)
	if err := d.ApplyTopics(t.Context(), cfg, 1, nil); err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestDefinitionThatBreaksItsGuaranteeIsRefused(t *testing.T) {
	for want, change := range map[string]func(*service.Definition, *chain){
		"Consumer.Commit cannot keep": func(d *service.Definition, _ *chain) { d.Consumer.Commit = consumer.CommitBeforeHandling },
		"unless DisableIdempotence":   func(d *service.Definition, _ *chain) { d.Producer.Acks = "1" },
		`no Order "keys"`:             func(d *service.Definition, _ *chain) { d.Order = "keys" },
		`no OnFailure "blocks"`:       func(d *service.Definition, _ *chain) { d.Consumer.OnFailure = "blocks" },
		"chain's T must be":           func(d *service.Definition, _ *chain) { d.Dedupe.Store = redisstore.NewIDGuard() },
		"needs Decode and Handle":     func(_ *service.Definition, c *chain) { c.Handle = nil },
		"call OpenProducer":           func(d *service.Definition, _ *chain) { d.Role = service.RoleProducer },
		"a store of leases can repeat": func(d *service.Definition, _ *chain) {
			d.Guarantee, d.Dedupe.Store = service.ExactlyOnce, redisstore.NewLeaseGuard()
		},
		"refuse a late commit": func(d *service.Definition, _ *chain) {
			d.Guarantee, d.Consumer.Balancer = service.AtMostOnce, service.BalancerManual
		},
	} {
		d, c := definition(), chain{Decode: decode, Handle: ignore}
		change(&d, &c)
		if _, err := service.Open(t.Context(), d, d.DefaultConfig(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestVariablesAreReadAndNamedWithTheirPrefix(t *testing.T) {
	d := definition()
	d.EnvPrefix, d.Dedupe.Store = "ORDERS_", redisstore.NewLeaseGuard()
	t.Setenv("WORKERS", "3")
	t.Setenv("ORDERS_WORKERS", "5")
	t.Setenv("ORDERS_SPOOL_DIR", `"of a feature that the service lacks"`)
	cfg, err := d.ConfigFromEnv()
	if err != nil || cfg.Workers != 5 {
		t.Fatalf("ConfigFromEnv gave %d workers, %v", cfg.Workers, err)
	}
	err = cfg.Validate()
	if err == nil || !strings.HasPrefix(err.Error(), "ORDERS_KAFKA_BROKERS: required") || !strings.Contains(err.Error(), "\nORDERS_REDIS_URL: want") {
		t.Errorf("Validate = %v", err)
	}
}

func TestProcessorSendsOnlyTheOutputsOfRecordsThatSucceed(t *testing.T) {
	for _, guarantee := range []service.Guarantee{service.AtMostOnce, service.AtLeastOnce, service.ExactlyOnce} {
		t.Run(string(guarantee), func(t *testing.T) {
			t.Parallel()
			b, d := brokertest.Start(t, kfake.NumBrokers(1)), definition()
			d.Role, d.Guarantee, d.Order = service.RoleProcessor, guarantee, service.OrderPartition
			d.Topics.Outputs = []string{"out"}
			var contexts brokertest.List[context.Context]
			svc, err := service.Open(t.Context(), d, configOn(t, b, d), chain{
				Decode: decode,
				Handle: func(ctx context.Context, _ service.Nothing, msg consumer.Message[string]) (outputs []event.Event, err error) {
					contexts.Add(ctx)
					if msg.Value == "bad" {
						err = consumer.Permanent(errors.New("bad"))
					}
					return []event.Event{{ID: msg.Value}}, err
				},
			})
			if err != nil {
				t.Fatal(err)
			}
			b.Produce("in", kgo.StringRecord("first"), kgo.StringRecord("bad"), kgo.StringRecord("last"))
			stop := brokertest.Go(t, svc.Run)
			brokertest.Eventually(t, "the last output", func() bool { return slices.Contains(b.IDs("out"), "last") })
			for i, ctx := range contexts.All() {
				if ctx.Err() == nil {
					t.Errorf("the context of record %d has outlived its handler", i)
				}
			}
			if err := errors.Join(stop(), svc.Close(t.Context())); err != nil || !slices.Equal(b.IDs("out"), []string{"first", "last"}) {
				t.Errorf("the outputs are %v (%v)", b.IDs("out"), err)
			}
		})
	}
}

func TestStatusHasOnlyTheServicesParts(t *testing.T) {
	b, d := brokertest.Start(t), definition()
	d.Role, d.Spool.Storage = service.RoleProducer, service.DiskSpool{}
	cfg := configOn(t, b, d)
	cfg.SpoolDir = t.TempDir()
	svc, err := service.OpenProducer(t.Context(), d, cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer svc.Close(t.Context())
	var fields map[string]json.RawMessage
	text, err := json.Marshal(svc.Status(t.Context()))
	if err = errors.Join(err, json.Unmarshal(text, &fields)); err != nil {
		t.Fatal(err)
	}
	parts := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool {
		return !slices.Contains([]string{"consumer", "outbox", "parked", "sends", "spool"}, name)
	})
	if !slices.Equal(parts, []string{"sends", "spool"}) {
		t.Errorf("the status is %s", text)
	}
}
