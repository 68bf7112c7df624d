package service_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/topics"
	"github.com/kgen/kgen/internal/brokertest"
)

func pricesService(b *brokertest.Broker) (service.Definition, service.Config) {
	d := service.Definition{
		Name: "prices", Role: service.RoleProducer, Inputs: []service.Input{{Topic: "latest"}, {Topic: "history"}},
		Topics: service.Topics{Retention: map[string]topics.Retention{"latest": {Cleanup: topics.CleanupCompact}, "history": {Time: time.Hour}}},
	}
	cfg := d.DefaultConfig()
	cfg.Brokers, cfg.Log, cfg.Topics["latest"] = b.ListenAddrs(), b.Config().Log, "eu.latest"
	return d, cfg
}

func TestApplyTopicsSetsRetentionOnlyOnNewTopics(t *testing.T) {
	b := brokertest.Start(t, kfake.SeedTopics(1, "history"))
	d, cfg := pricesService(b)
	if err := d.ApplyTopics(t.Context(), cfg, 1, nil); err != nil {
		t.Fatal(err)
	}
	b.AwaitLog("an existing topic keeps its own retention", "history", "retention.ms=3600000", "for good")
	configs, err := kadm.NewClient(b.Client()).DescribeTopicConfigs(t.Context(), "history")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range configs[0].Configs {
		if c.Key == "retention.ms" && c.MaybeValue() == "3600000" {
			t.Error("the existing topic was shortened")
		}
	}

	report, err := d.CheckTopics(t.Context(), cfg)
	got := map[string]audit.Status{}
	for _, f := range report.Findings {
		got[f.Check+" "+f.Topic] = f.Status
	}
	if err != nil || got["cleanup-policy eu.latest"] != audit.OK || got["compaction eu.latest"] != "" || got["retention history"] != audit.Warning {
		t.Errorf("%v\n%s", err, report.Text())
	}
}

func TestEventWithoutAKeyIsRefusedForACompactedTopic(t *testing.T) {
	b := brokertest.Start(t, kfake.SeedTopics(1, "eu.latest", "history"))
	d, cfg := pricesService(b)
	p, err := d.NewProducer(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close(t.Context())
	if _, err := p.Send(t.Context(), event.Event{Topic: "latest"}); err == nil || !strings.Contains(err.Error(), "eu.latest is compacted") {
		t.Errorf("without a key: %v", err)
	}
	if _, err := d.SendSample(t.Context(), cfg, service.Sample{Topic: "latest"}); err == nil || !strings.Contains(err.Error(), "eu.latest is compacted") {
		t.Errorf("a sample without a key: %v", err)
	}
	for _, e := range []event.Event{{Topic: "latest", Key: []byte("k")}, {Topic: "history"}} {
		if _, err := p.Send(t.Context(), e); err != nil {
			t.Error(err)
		}
	}
	if ids := b.IDs("eu.latest"); len(ids) != 1 || !event.IsID(ids[0]) {
		t.Errorf("the compacted topic has %q", ids)
	}
}
