package event_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
)

func header(name, value string) event.Header { return event.Header{Key: name, Value: []byte(value)} }

func same(a, b *kgo.Record) bool { return event.DigestOf(a).SameEvent(event.DigestOf(b)) }

func outputs(t *testing.T, p event.Processor, input *kgo.Record, events ...event.Event) (records []*kgo.Record) {
	t.Helper()
	p.MaxBytes = 1000
	events, err := p.Outputs(new(event.Scratch), input, "in-1", events)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range events {
		records = append(records, e.Record(p.Topics[0].InKafka))
	}
	return records
}

func TestDigestTellsEventsApartButNotTheirSends(t *testing.T) {
	record := func(key, value []byte, headers ...event.Header) *kgo.Record {
		return event.Event{ID: "1", Key: key, Value: value, Headers: headers}.Record("t")
	}
	first := record([]byte("ab"), []byte{}, header("type", "Placed"))
	if !same(first, record([]byte("ab"), []byte{}, header("traceparent", "00-1"), header("type", "Placed"))) {
		t.Error("a trace made a resend another event")
	}
	for name, other := range map[string]*kgo.Record{
		"a tombstone":   record([]byte("ab"), nil, header("type", "Placed")),
		"another split": record([]byte("a"), []byte("b"), header("type", "Placed")),
		"another type":  record([]byte("ab"), []byte{}, header("type", "Cancelled")),
	} {
		if same(first, other) {
			t.Errorf("%s is taken for a resend", name)
		}
	}
}

// Stores and topics hold these: they must be the same in every release.
func TestDigestAndOriginAreStable(t *testing.T) {
	r := outputs(t, event.Processor{Group: "g", Topics: only("out")}, &kgo.Record{Topic: "in", Value: []byte("v")}, event.Event{Key: []byte("k"), Value: []byte("w")})[0]
	digest := event.DigestOf(r)
	if got := string(event.Headers(r.Headers).Get(event.OriginHeader)) + " " + hex.EncodeToString(digest[:]); got != "1:7a2955e8202359225449672c a66ca15e555453d3e75c605f3fcdf98d" {
		t.Errorf("got %s", got)
	}
}

func TestRepeatedOutputIsTheSameEventWhateverItsValue(t *testing.T) {
	input := &kgo.Record{Topic: "in", Value: []byte("v")}
	first, second := event.Processor{Group: "g", Topics: only("mid")}, event.Processor{Group: "h", Topics: only("out")}
	at := func(clock string) event.Event { return event.Event{Value: []byte(clock)} }
	sent, repeated := outputs(t, first, input, at("9:00"))[0], outputs(t, first, input, at("9:01"))[0]
	if !same(sent, repeated) || !same(outputs(t, second, sent, at("9:02"))[0], outputs(t, second, repeated, at("9:03"))[0]) {
		t.Error("a repeat is taken for another event, by the next service or the one after it")
	}

	if same(sent, outputs(t, first, &kgo.Record{Topic: "in", Value: []byte("other")}, at("9:01"))[0]) {
		t.Error("the output of another input with the same id is taken for a repeat")
	}
	children := outputs(t, second, sent, event.Event{ID: "parent", Value: []byte("a"), Headers: sent.Headers}, event.Event{ID: "parent", Value: []byte("b"), Headers: sent.Headers})
	if same(children[0], children[1]) {
		t.Error("two outputs under one id are taken for one")
	}
	copied := func(value string) *kgo.Record {
		return &kgo.Record{Topic: "theirs", Value: []byte(value), Headers: sent.Headers}
	}
	if same(copied("a"), copied("b")) {
		t.Error("a header that another program copied makes its events one")
	}
}

func TestInputsWithOneKeyAsTheirIDHaveDifferentOutputs(t *testing.T) {
	id := func(value string) string {
		r := outputs(t, event.Processor{Topics: only("out"), SharedIDs: true}, &kgo.Record{Value: []byte(value)}, event.Event{})[0]
		return string(event.Headers(r.Headers).Get(event.IDHeader))
	}
	if first, repeat, other := id("a"), id("a"), id("b"); first != repeat || first == other {
		t.Errorf("the ids are %s, %s and %s", first, repeat, other)
	}
}

func TestOutputsCarryTheTraceOn(t *testing.T) {
	input := &kgo.Record{Headers: event.Headers{header("traceparent", "p"), header("tracestate", "s"), header("baggage", "b"), header("secret", "x")}}
	for want, own := range map[string]event.Headers{
		"traceparent=p tracestate=s baggage=b":          nil,
		"traceparent=mine baggage=b":                    {header("traceparent", "mine")},
		"traceparent=p tracestate=s baggage=b secret=x": input.Headers,
	} {
		var got []string
		for _, h := range outputs(t, event.Processor{Topics: only("out")}, input, event.Event{Headers: own})[0].Headers {
			if h.Key != event.IDHeader && h.Key != event.OriginHeader {
				got = append(got, h.Key+"="+string(h.Value))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestIDThatWasNeverSetIsReplacedWhenSending(t *testing.T) {
	const zero = "00000000-0000-0000-0000-000000000000"
	plain, err := event.Event{ID: zero}.Identified(nil)
	if err != nil || !event.IsID(plain.ID) || event.IsID(zero) {
		t.Errorf("the id is %q: %v", plain.ID, err)
	}
	stamped, err := event.Event{Value: []byte(`{"id":"` + zero + `"}`)}.Identified(event.Field("id").Stamp)
	if err != nil || !event.IsID(stamped.ID) || event.Field("id").ID(stamped.Value) != stamped.ID {
		t.Errorf("the event is %s with id %q: %v", stamped.Value, stamped.ID, err)
	}
}

func TestOnlyACloudEventHasASource(t *testing.T) {
	for value, want := range map[string]string{
		`{"specversion":"1.0","id":"1","source":"/eu"}`:        "/eu",
		`{"id":"1","source":"web","note":{"specversion":"1"}}`: "",
	} {
		if got := event.Field("id").Source([]byte(value)); got != want {
			t.Errorf("%s has source %q", value, got)
		}
	}
}

func only(topic string) event.Topics { return event.Topics{{Name: topic, InKafka: topic}} }

func TestInputsThatDifferOnlyByTypeGiveDifferentOutputs(t *testing.T) {
	p := event.Processor{Group: "g", Topics: event.Topics{{Name: "out", InKafka: "out"}}, MaxBytes: 1000, SharedIDs: true, TypeHeader: "kind"}
	ids := make(map[string]bool)
	for _, kind := range []string{"Locked", "Unlocked", "Locked"} {
		input := &kgo.Record{Key: []byte("k"), Value: []byte("{}"), Headers: event.Headers{{Key: "kind", Value: []byte(kind)}}}
		outputs, err := p.Outputs(new(event.Scratch), input, "k", []event.Event{{}})
		if err != nil {
			t.Fatal(err)
		}
		ids[outputs[0].ID] = true
	}
	if len(ids) != 2 {
		t.Errorf("the outputs have %d ids, want one for each type", len(ids))
	}
}
