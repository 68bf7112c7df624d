package cloudevents_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/cloudevents"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

func TestProcessorKnowsARepeatInEitherModeAndItsOutputsAreItsOwn(t *testing.T) {
	b := brokertest.Start(t, kfake.NumBrokers(1))
	d := service.Definition{
		Name: "s", Role: service.RoleProcessor, Topics: service.Topics{Outputs: []string{"out", "plain"}, Partitions: 1},
		Inputs: []service.Input{{
			Topic: "in", ID: service.IDFromHeader("ce_id"), Order: service.OrderPartition,
			Types: service.Types{From: service.TypeFromHeader("ce_type"), Handled: []string{"T"}},
		}},
		Consumer:  service.Consumer{Group: "g", CommitInterval: 20 * time.Millisecond},
		Dedupe:    service.Dedupe{Store: redisstore.NewLeaseGuard()},
		Envelopes: map[string]service.Envelope{"in": cloudevents.Binary, "out": cloudevents.Binary},
	}
	cfg := d.DefaultConfig()
	cfg.Brokers, cfg.Log, cfg.RedisURL = b.ListenAddrs(), b.Config().Log, "redis://"+miniredis.RunT(t).Addr()
	if err := d.ApplyTopics(t.Context(), cfg, 1, nil); err != nil {
		t.Fatal(err)
	}
	const reusedID = `{` + required + `,"data":2}`
	b.Produce("in",
		&kgo.Record{Headers: headers(structured), Value: []byte(`{` + required + `,"time":"2026-01-01T00:00:00Z","tenant":"x","data":1}`)},
		&kgo.Record{Headers: headers(binary + " ce_time=2026-01-01T00:00:09Z"), Value: []byte("1")},
		&kgo.Record{Headers: headers(binary + " ce_source=/b ce_tenant=x"), Value: []byte("3")},
		&kgo.Record{Headers: headers(structured), Value: []byte(reusedID)},
	)
	svc, err := service.OpenRoutes(t.Context(), d, cfg, map[string]service.Route[service.Nothing]{"T": service.Chain[[]byte, service.Nothing]{
		Decode: func(r consumer.Record) ([]byte, error) { return r.Value, nil },
		Handle: func(_ context.Context, _ service.Nothing, msg consumer.Message[[]byte]) ([]event.Event, error) {
			return []event.Event{{ID: msg.ID, Value: msg.Value, Headers: msg.Headers}, {Topic: "plain", Value: []byte("x"), Headers: msg.Headers}}, nil
		},
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = svc.Close(context.Background()) })
	brokertest.Go(t, svc.Run)
	b.AwaitCommit("g", "in", 0, 4)

	for topic, want := range map[string]string{
		"out":   "ce_id=1 ce_source=/s ce_specversion=1.0 ce_tenant=x ce_type=T content-type=application/json",
		"plain": "ce_tenant=x ce_type=T",
	} {
		var got []string
		for _, r := range b.Read(topic) {
			got = append(got, sorted(slices.DeleteFunc(r.Headers, func(h event.Header) bool { return h.Key == event.IDHeader || h.Key == event.OriginHeader })))
		}
		if !slices.Equal(got, []string{want, want}) {
			t.Errorf("the headers in %s are %q", topic, got)
		}
	}
	var listing strings.Builder
	if _, err := d.ListDeadLetters(t.Context(), cfg, deadletter.Listing{All: true}, &listing); err != nil || !strings.HasPrefix(listing.String(), `{"id":"1",`) || !strings.Contains(listing.String(), `"decoded_value":2`) {
		t.Errorf("the listing is %s, %v", &listing, err)
	}
	if letters := b.Read("in.g.dlt"); len(letters) != 1 || string(letters[0].Value) != reusedID {
		t.Errorf("the dead letters are %s", &listing)
	}
}
