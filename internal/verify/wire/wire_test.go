package wire

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// open returns the wire of a service whose one topic has schemas for its keys and values.
func open(t *testing.T, language specs.Codec, envelope string) (*Wire, specs.Input) {
	t.Helper()
	spec, err := profiles.Builtin().Preview(questions.Answers{"semantics": "at-least-once", "topic": "in", "codec": string(language), "envelope": envelope})
	if err != nil {
		t.Fatal(err)
	}
	own := specs.Type{Language: language}
	spec.Schemas = &specs.Schemas{Topics: map[string]specs.TopicTypes{"in": {Values: []specs.Type{own}, Key: &own}}}
	w, err := Open(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	return w, spec.Inputs[0]
}

func encode(t *testing.T, w *Wire, in specs.Input, p probe.Payload) event.Event {
	t.Helper()
	e, err := w.Encode(in, event.Event{ID: p.ID, Key: []byte("k"), Value: p.Value()}, p)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestOnlyARecordInItsTopicsFormatMatchesAnEvent(t *testing.T) {
	for language := range codecs {
		w, in := open(t, language, "cloudevents")
		for i := range 8 { // enough for both modes and both versions
			p := probe.Payload{ID: fmt.Sprint("e", i), Made: 1<<62 + 1, Kind: probe.Flaky}
			e := encode(t, w, in, p)
			if key, got := w.Decode(in.Topic, e.Record("in")); key != "k" || got != p {
				t.Errorf("%s: %+v was read as %+v, with the key %q", language, p, got, key)
			}
			plainKey, plainValue, bare := e, e, e
			plainKey.Key, plainValue.Value, bare.Headers = []byte("k"), p.Value(), nil
			flawed := []event.Event{plainKey, plainValue}
			if e.Headers.Get("ce_id") != nil { // structured mode needs no header
				flawed = append(flawed, bare)
			}
			for _, e := range flawed {
				if _, got := w.Decode(in.Topic, e.Record("in")); got != (probe.Payload{}) {
					t.Errorf("%s: %+v was read as %+v", language, e, got)
				}
			}
		}
	}
}

func TestAnOutageBringsANewSchemaButChangesNoResend(t *testing.T) {
	w, in := open(t, specs.CodecAvro, "none")
	schemaIDs := func(made time.Time) map[string]bool {
		ids := make(map[string]bool)
		for i := range 8 {
			e := encode(t, w, in, probe.Payload{ID: fmt.Sprint("e", i), Made: made.UnixNano()})
			ids[string(e.Value[:5])] = true
		}
		return ids
	}
	earlier := time.Now().Add(-time.Second)
	before := schemaIDs(earlier)
	w.Interrupt()
	resent, during := schemaIDs(earlier), schemaIDs(time.Now().Add(time.Second))
	if len(before) != 2 || !maps.Equal(resent, before) || maps.Equal(during, before) {
		t.Errorf("the schemas are %#v before, %#v in resends and %#v in new events", before, resent, during)
	}
}
