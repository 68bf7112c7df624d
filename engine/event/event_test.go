package event_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
)

func TestRecordKeepsNilApartFromEmptyAndOwnsItsBytes(t *testing.T) {
	if r := (event.Event{}).Record("t"); r.Key != nil || r.Value != nil {
		t.Errorf("nil became %q, %q", r.Key, r.Value)
	}
	if r := (event.Event{Key: []byte{}, Value: []byte{}}).Record("t"); r.Key == nil || r.Value == nil {
		t.Error("empty became nil")
	}
	e := event.Event{ID: "new", Value: []byte("v"), Headers: event.Headers{{Key: "id", Value: []byte("old")}}}
	r := e.Record("t")
	e.Value[0] = 'x'
	if string(r.Value) != "v" || len(r.Headers) != 1 || string(r.Headers[0].Value) != "new" {
		t.Errorf("got %q with headers %q", r.Value, r.Headers)
	}
}

func TestOutputIDs(t *testing.T) {
	ids := func(group, input string) []string {
		outputs, err := event.Processor{Group: group, Topics: only("out"), MaxBytes: 200}.Outputs(new(event.Scratch), new(kgo.Record), input, []event.Event{{}, {}, {ID: "own"}})
		if err != nil || outputs[2].ID != "own" {
			t.Fatalf("got %v, %v", outputs, err)
		}
		return []string{outputs[0].ID, outputs[1].ID}
	}
	// Consumers have stored these: they must be the same in every release.
	if got, want := ids("g", "e1")[0], "362a3db6-5bb3-5b23-a4ca-0a9cfff0996c"; got != want {
		t.Errorf("id = %s, want %s", got, want)
	}
	seen := map[string]bool{}
	for _, pair := range [][2]string{{"g", "e1"}, {"ge", "1"}, {"g", "e"}, {"h", "e1"}} {
		for _, id := range ids(pair[0], pair[1]) {
			if seen[id] {
				t.Errorf("%s came twice", id)
			}
			seen[id] = true
		}
	}
	if _, err := (event.Processor{Topics: only("out"), MaxBytes: 200}).Outputs(new(event.Scratch), new(kgo.Record), "e1", []event.Event{{}, {Value: make([]byte, 200)}}); !errors.Is(err, event.ErrTooLarge) {
		t.Errorf("an oversized output gave %v", err)
	}
}
