package registry_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/registry"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/rig/memregistry"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

// toy is a codec whose payloads are JSON objects. A schema names one type, the fields that
// it requires, and the schemas that it must import.
type toy struct {
	Type     string   `json:"type"`
	Requires []string `json:"requires,omitempty"`
	Imports  []string `json:"imports,omitempty"`
}

func (toy) Name() string { return "avro" }

func (toy) Compile(s *codec.Schema) (codec.Compiled, error) {
	var t toy
	if json.Unmarshal([]byte(s.Text), &t) != nil || t.Type == "" {
		return nil, errors.New("it names no type")
	}
	for i, name := range t.Imports {
		if i >= len(s.Imports) || s.Imports[i].Name != name {
			return nil, errors.New("it lacks " + name)
		}
		if _, err := t.Compile(s.Imports[i]); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t toy) TypeOf([]byte) (string, error)         { return t.Type, nil }
func (t toy) ToJSON(payload []byte) ([]byte, error) { return t.FromJSON("", payload) }

func (t toy) Marshal(_ string, value any) ([]byte, error) {
	text, _ := json.Marshal(value)
	return t.FromJSON("", text)
}

func (toy) Unmarshal(_ string, _ codec.Compiled, payload []byte, into any) error {
	return json.Unmarshal(payload, into)
}

func (t toy) FromJSON(_ string, text []byte) ([]byte, error) {
	for _, name := range t.Requires {
		if event.Field(name).JSON(text) == nil {
			return nil, errors.New("it lacks the field " + name)
		}
	}
	return json.Marshal(json.RawMessage(text))
}

func (t toy) CheckReads(_ string, writer codec.Compiled) error {
	for _, name := range t.Requires {
		if !slices.Contains(writer.(toy).Requires, name) {
			return errors.New("it lacks the field " + name)
		}
	}
	return nil
}

func (t toy) text() string {
	text, _ := json.Marshal(t)
	return string(text)
}

type (
	order struct {
		ID   string `json:"id,omitempty"`
		Kind string `json:"kind,omitempty"`
		Item string `json:"item"`
	}
	refund order
)

var (
	orderSchema = toy{Type: "shop.Order", Requires: []string{"item"}}
	orderType   = codec.Type{Name: "shop.Order", Event: "Placed", Schema: &codec.Schema{Text: orderSchema.text()}, Go: (*order)(nil)}
	refundType  = codec.Type{Name: "shop.Refund", Event: "Refunded", Schema: &codec.Schema{Text: toy{Type: "shop.Refund"}.text()}, Go: (*refund)(nil)}
	keyType     = codec.Type{Name: "string", Schema: &codec.Schema{Text: toy{Type: "string"}.text()}, Go: (*string)(nil)}
)

func types(all ...codec.Type) codec.Encoding { return codec.Encoding{Codec: toy{}, Types: all} }

// A fixture is a service that reads orders from "in", with a broker and a registry.
type fixture struct {
	*brokertest.Broker
	t        *testing.T
	registry *memregistry.Registry
	d        service.Definition
	cfg      service.Config
	handled  brokertest.List[string] // the items
}

type (
	chain  = service.Chain[order, service.Nothing]
	routes = map[string]service.Route[service.Nothing]
	change = func(*service.Definition)
)

// withoutBroker is setUp for a test that needs only the registry.
func withoutBroker(t *testing.T, changes ...change) *fixture {
	t.Helper()
	r, err := memregistry.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	f := &fixture{t: t, registry: r, d: service.Definition{
		Name: "s", Role: service.RoleConsumer, Topics: service.Topics{Main: "in", Partitions: 1},
		Consumer: service.Consumer{
			Group: "g", Workers: 2, MaxAttempts: 1,
			CommitInterval: 20 * time.Millisecond, RetryBackoff: 10 * time.Millisecond, RetryBackoffMax: 50 * time.Millisecond,
		},
		Registry: &registry.Registry{Grace: time.Millisecond}, Formats: map[string]codec.Format{"in": {Value: types(orderType)}},
	}}
	for _, change := range changes {
		change(&f.d)
	}
	f.cfg = f.d.DefaultConfig()
	f.cfg.SchemaRegistryURL = r.URL()
	return f
}

func setUp(t *testing.T, changes ...change) *fixture {
	t.Helper()
	f := withoutBroker(t, changes...)
	f.Broker = brokertest.Start(t, kfake.NumBrokers(1))
	f.cfg.Brokers, f.cfg.Log = f.ListenAddrs(), f.Config().Log
	f.must(f.d.ApplyTopics(t.Context(), f.cfg, 1, nil))
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) apply() {
	f.t.Helper()
	f.must(f.d.ApplySchemas(f.t.Context(), f.cfg, io.Discard))
}

// register adds a schema, as another program would, and returns its id.
func (f *fixture) register(subject string, schema toy, references ...sr.SchemaReference) int {
	f.t.Helper()
	id, _, err := f.registry.Fake.RegisterSchema(subject, sr.Schema{Schema: schema.text(), References: references})
	f.must(err)
	return id
}

func decode[E any](r consumer.Record) (value E, err error) {
	err = r.Unmarshal(&value)
	return value, err
}

func (f *fixture) noting() chain {
	return chain{Decode: decode[order], Handle: func(_ context.Context, _ service.Nothing, msg consumer.Message[order]) ([]event.Event, error) {
		f.handled.Add(msg.Value.Item)
		return nil, nil
	}}
}

func (f *fixture) run(all routes) (svc *service.Service, stop func() error) {
	f.t.Helper()
	svc, err := service.OpenRoutes(f.t.Context(), f.d, f.cfg, all)
	f.must(err)
	f.t.Cleanup(func() { _ = svc.Close(context.Background()) })
	return svc, brokertest.Go(f.t, svc.Run)
}

// awaitHandled waits for exactly those items to have been handled, in any order.
func (f *fixture) awaitHandled(items ...string) {
	f.t.Helper()
	brokertest.Eventually(f.t, fmt.Sprint("the handling of ", items), func() bool {
		return slices.Equal(slices.Sorted(slices.Values(f.handled.All())), slices.Sorted(slices.Values(items)))
	})
}

func (f *fixture) letters() []*kgo.Record { return f.Read("in.g.dlt") }

func (f *fixture) listing() string {
	f.t.Helper()
	var out strings.Builder
	_, err := f.d.ListDeadLetters(f.t.Context(), f.cfg, deadletter.Listing{All: true}, &out)
	f.must(err)
	return out.String()
}

func wire(id int, payload string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), payload...)
}

// item returns a record of an order, whose key and id are the item.
func item(id int, name string) *kgo.Record {
	return event.Event{ID: name, Key: []byte(name), Value: wire(id, `{"item":"`+name+`"}`)}.Record("")
}

func headerOf(r *kgo.Record, name string) string { return string(event.Headers(r.Headers).Get(name)) }

// wantText fails the test unless got, which may be an error, holds each of the texts.
func wantText(t *testing.T, got any, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(got), text) {
			t.Errorf("want %q in: %v", text, got)
		}
	}
}
