package probe

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/service"
)

func TestSetUpStopsAtARealTopic(t *testing.T) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	d := service.Definition{Name: "payments", Role: service.RoleProducer, Inputs: []service.Input{{Topic: "orders"}, {Topic: "refunds"}}}
	err = setUp(t.Context(), Wiring{ApplyTopics: func(ctx context.Context, replicas int, options func() []kgo.Opt) error {
		cfg := d.DefaultConfig()
		cfg.Brokers, cfg.ClientOptions, cfg.Log = broker.ListenAddrs(), options, slog.New(slog.DiscardHandler)
		cfg.Topics["orders"] = ScratchPrefix + "orders"
		return d.ApplyTopics(ctx, cfg, replicas, nil)
	}}, 1)
	if err == nil || !strings.Contains(err.Error(), "the topic refunds, which kgen.yaml does not list") {
		t.Errorf("got %v, want a refusal that names refunds", err)
	}

	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if topics, err := kadm.NewClient(client).ListTopics(t.Context()); err != nil || !slices.Equal(topics.Names(), []string{ScratchPrefix + "orders"}) {
		t.Errorf("the broker has %v (%v), want only the scratch topic", topics.Names(), err)
	}
}
