package registry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/cloudevents"
	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

func (f *fixture) openProducer() *service.Service {
	f.t.Helper()
	f.apply()
	svc, err := service.OpenProducer(f.t.Context(), f.d, f.cfg)
	f.must(err)
	f.t.Cleanup(func() { _ = svc.Close(context.Background()) })
	return svc
}

func (f *fixture) wantValues(topic string, want ...[]byte) {
	f.t.Helper()
	var got [][]byte
	for _, r := range f.Read(topic) {
		got = append(got, r.Value)
	}
	if !slices.EqualFunc(got, want, func(a, b []byte) bool { return string(a) == string(b) && (a == nil) == (b == nil) }) {
		f.t.Errorf("%s holds %q, want %q", topic, got, want)
	}
}

func TestSendEncodesDataOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	f := setUp(t, func(d *service.Definition) {
		d.Role, d.Guarantee, d.Order = service.RoleProducer, service.ExactlyOnce, service.OrderNone
		d.Inputs = []service.Input{{Topic: "in", Types: service.Types{From: service.TypeFromHeader("kind"), Handled: []string{"Placed", "Refunded"}}}, {Topic: "plain"}}
		d.Formats["in"] = codec.Format{Value: types(orderType, refundType), Key: types(keyType), Subjects: codec.RecordName}
	})
	svc := f.openProducer()
	placed := event.Headers{{Key: "kind", Value: []byte("Placed")}}
	for want, e := range map[string]event.Event{
		"both Value and Data":               {Value: wire(1, "{}"), Data: order{}},
		"it looks like plain JSON":          {Value: []byte(`{"item":"a"}`)},
		"the event's Key does not begin":    {Key: []byte("k"), Data: order{}},
		"is a int, and the topic takes":     {Data: 7},
		"is a nil *registry_test.order":     {Data: (*order)(nil)},
		"name one of Placed, Refunded":      {Data: json.RawMessage(`{}`)},
		"shop.Order: it lacks the field":    {Data: json.RawMessage(`{}`), Headers: placed},
		"not a valid shop.Refund":           {Data: codec.As{Type: "Refunded", Value: json.RawMessage{}}},
		"Placed needs a registry_test.orde": {Data: refund{}, Headers: placed},
		"set Value instead":                 {Topic: "plain", Data: order{}},
		"set Key instead":                   {Topic: "plain", KeyData: "k"},
	} {
		result, err := svc.Producer().Send(t.Context(), e)
		if wantText(t, err, want); !errors.Is(err, producer.ErrInvalid) || result.Outcome != producer.Failed || result.ID == "" {
			t.Errorf("%s: the result is %+v, %v", want, result, err)
		}
	}

	_, err := svc.Producer().Send(t.Context(), event.Event{KeyData: "k", Data: &order{Item: "a"}, Headers: event.Headers{{Key: "__value_schema_id", Value: wire(9, "")}}})
	f.must(err)
	done := make(chan error, 1)
	svc.Producer().SendAsync(t.Context(), event.Event{Data: refund{Item: "b"}}, func(_ producer.Result, err error) { done <- err })
	f.must(<-done)
	_, err = svc.SendBatch(t.Context(), []event.Event{{Data: json.RawMessage(`{ "item": "c" }`), Headers: placed}, {KeyData: "k"}, {Value: wire(9, "as it is")}})
	f.must(err)
	f.wantValues("in", wire(1, `{"item":"a"}`), wire(2, `{"item":"b"}`), wire(1, `{"item":"c"}`), nil, wire(9, "as it is"))
	if r := f.Read("in"); string(r[0].Key) != string(wire(3, `"k"`)) || len(r[0].Headers) != 2 || headerOf(r[0], "kind") != "Placed" || headerOf(r[1], "kind") != "Refunded" {
		t.Errorf("the first records are %+v and %+v", r[0], r[1])
	}
}

func TestIDAndTypeAreWrittenToTheirFields(t *testing.T) {
	t.Parallel()
	f := setUp(t, func(d *service.Definition) {
		d.Role, d.Order = service.RoleProducer, service.OrderNone
		d.Inputs = []service.Input{{Topic: "in", ID: service.IDFromField("id"), Types: service.Types{From: service.TypeFromField("kind"), Handled: []string{"Placed"}}}}
	})
	p := f.openProducer().Producer()
	shared := &order{Item: "a"}
	for _, e := range []event.Event{{ID: "e1", Data: shared}, {ID: "e1", Data: shared}, {Data: order{ID: "e2", Kind: "Placed", Item: "b"}}, {ID: "e3"}} {
		_, err := p.Send(t.Context(), e)
		f.must(err)
	}
	_, err := p.Send(t.Context(), event.Event{ID: "one", Data: order{ID: "other"}})
	wantText(t, err, "make them agree")
	_, err = p.Send(t.Context(), event.Event{Value: wire(1, `{"item": "the space is not in its JSON"}`)})
	wantText(t, err, "the rest of the value would change")
	first := wire(1, `{"id":"e1","item":"a","kind":"Placed"}`)
	if f.wantValues("in", first, first, wire(1, `{"id":"e2","kind":"Placed","item":"b"}`), nil); shared.ID != "" || fmt.Sprint(f.IDs("in")) != "[e1 e1 e2 e3]" {
		t.Errorf("the ids are %v, and the caller's data %+v", f.IDs("in"), shared)
	}
}

// unwrapped returns the data of each CloudEvent in a topic.
func (f *fixture) unwrapped(topic string) (data []string) {
	for _, r := range f.Read(topic) {
		content, err := cloudevents.Binary.Unwrap(r)
		f.must(err)
		data = append(data, fmt.Sprintf("%s %s %q", headerOf(content, "ce_type"), headerOf(content, "content-type"), content.Value))
	}
	return data
}

const wrappedOrder = `Placed application/avro "\x00\x00\x00\x00\x01{\"item\":\"a\"}"`

func TestOutputsAreEncodedOnceOrNoneIsWritten(t *testing.T) {
	t.Parallel()
	for _, guarantee := range []service.Guarantee{service.AtLeastOnce, service.ExactlyOnce} {
		t.Run(string(guarantee), func(t *testing.T) {
			t.Parallel()
			f := setUp(t, func(d *service.Definition) {
				d.Role, d.Guarantee, d.Topics.Outputs = service.RoleProcessor, guarantee, []string{"out", "plain"}
				d.Formats["out"], d.Envelopes = d.Formats["in"], map[string]service.Envelope{"out": cloudevents.Structured}
			})
			f.apply()
			foreign := item(1, "a")
			foreign.Headers = event.Headers{{Key: "ce_id", Value: []byte("the input's")}, {Key: "ce_type", Value: []byte("Input")}}
			f.Produce("in", foreign, item(1, "wrong type"), item(1, "no schema"))
			second := map[string]event.Event{"a": {Topic: "plain", Value: []byte("x")}, "wrong type": {Data: 1}, "no schema": {Topic: "plain", Data: order{}}}
			f.run(routes{"in": chain{Decode: decode[order], HandleBatch: func(_ context.Context, _ service.Nothing, msgs []consumer.Message[order]) (outputs [][]event.Event, _ error) {
				for _, msg := range msgs {
					outputs = append(outputs, []event.Event{{Data: msg.Value, Headers: msg.Headers}, second[msg.Value.Item]})
				}
				return outputs, nil
			}}})
			f.AwaitCommit("g", "in", 0, 3)
			f.wantValues("plain", []byte("x"))
			if got := f.unwrapped("out"); !slices.Equal(got, []string{wrappedOrder}) {
				t.Errorf("the outputs are %v", got)
			}
			wantText(t, f.listing(), "output 1: the event's Data is a int", "output 1: the event has Data, and its topic has no schema")
		})
	}
}

func TestSpooledEventIsNotEncodedAgain(t *testing.T) {
	t.Parallel()
	f := setUp(t, func(d *service.Definition) {
		d.Role, d.Envelopes = service.RoleProducer, map[string]service.Envelope{"in": cloudevents.Structured}
		d.Spool = service.Spool{Storage: service.DiskSpool{}, After: time.Second}
	})
	f.cfg.SpoolDir = t.TempDir()
	p := f.openProducer().Producer()
	fault := f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotLeaderForPartition, Count: -1})
	if result, err := p.Send(t.Context(), event.Event{Data: order{Item: "a"}}); result.Outcome != producer.Spooled {
		t.Fatalf("the result is %+v, %v", result, err)
	}
	fault.Remove()
	brokertest.Eventually(t, "the drain", func() bool { return len(f.Read("in")) > 0 })
	if got := f.unwrapped("in"); got[0] != wrappedOrder {
		t.Errorf("the topic holds %v", got)
	}
}

func TestSampleIsJSONAndFallsBackOnTheProducersSchema(t *testing.T) {
	t.Parallel()
	f := setUp(t, func(d *service.Definition) {
		d.Formats["in"] = codec.Format{Value: types(orderType), Key: types(keyType)}
	})
	send := func() (*kgo.Record, error) {
		return f.d.SendSample(t.Context(), f.cfg, service.Sample{Key: []byte("a1"), Value: []byte(`{"item": "a"}`)})
	}
	_, err := send()
	wantText(t, err, "schemas apply")

	theirs := f.register("in-value", toy{Type: "shop.Order"})
	f.apply()
	r, err := send()
	if f.must(err); string(r.Value) != string(wire(theirs, `{"item":"a"}`)) || string(r.Key) != string(wire(2, `"a1"`)) {
		t.Errorf("the sample is %q: %q", r.Key, r.Value)
	}
}
