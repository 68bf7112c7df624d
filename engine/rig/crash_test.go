package rig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

func TestInputHasEachIDWhereTheServiceLooks(t *testing.T) {
	for from, idOf := range map[string]func(event.Event) string{
		"header:id":     func(e event.Event) string { return string(event.Headers(e.Record("t").Headers).Get("id")) },
		"header:ce_id":  func(e event.Event) string { return string(event.Headers(e.Record("t").Headers).Get("ce_id")) },
		"field:meta.id": func(e event.Event) string { return event.Field("meta.id").ID(e.Value) },
		"key":           func(e event.Event) string { return string(e.Key) },
	} {
		events, _, err := Crash{Inputs: []Input{{IDFrom: from}}, dedupe: service.ByID}.events(new(stage).encode)
		if err != nil {
			t.Fatal(err)
		}
		var ids []string
		for _, e := range events {
			ids = append(ids, idOf(e))
		}
		if got, want := count(ids), (tally{repeated: resent}); got != want {
			t.Errorf("%s: the service would see %+v, want %+v", from, got, want)
		}
	}
}

func TestInputHasNoDuplicateThatTheServiceCannotRecognise(t *testing.T) {
	for _, c := range []Crash{{Inputs: []Input{{IDFrom: "header:id"}}}, {Inputs: []Input{{IDFrom: "offset"}}, dedupe: service.ByID}} {
		if events, note, err := c.events(new(stage).encode); err != nil || len(events) != deposits || note != "" {
			t.Errorf("%s: got %d events, the note %q and %v; want each deposit once", c.Inputs[0].IDFrom, len(events), note, err)
		}
	}
}

func TestVersionedInputIsOutOfOrderWithinItsKeys(t *testing.T) {
	events, _, err := Crash{Inputs: []Input{{IDFrom: "key"}}, dedupe: service.ByVersion}.events(new(stage).encode)
	if err != nil {
		t.Fatal(err)
	}
	var versions []string
	for _, e := range events {
		d, err := Decode(consumer.Record{Value: e.Value})
		if err != nil {
			t.Fatal(err)
		}
		if string(e.Key) == "a0" {
			versions = append(versions, fmt.Sprint(d.Version))
		}
	}
	if got, want := strings.Join(versions, " "), "3 2 1 4 5 6 7 8 9 10 1"; got != want {
		t.Errorf("the key a0 has the versions %s, want %s", got, want)
	}
}

func TestEachInputGetsAccountsOfItsOwnWithItsTypeAndID(t *testing.T) {
	events, note, err := Crash{dedupe: service.ByID, Inputs: []Input{
		{Topic: "orders", IDFrom: "field:meta.id", TypeFrom: "field:meta.type", Type: "Placed"},
		{Topic: "refunds", IDFrom: "offset", TypeFrom: "header:kind", Type: "Refunded"},
	}}.events(new(stage).encode)
	if want := " in 2 topics, 5 of them twice"; err != nil || note != want {
		t.Fatalf("got the note %q and %v, want %q", note, err, want)
	}
	topicOf := make(map[string]string)
	for _, e := range events {
		if earlier, seen := topicOf[string(e.Key)]; seen && earlier != e.Topic {
			t.Errorf("%s is in both topics", e.Key)
		}
		topicOf[string(e.Key)] = e.Topic
		placed := event.Field("meta.type").ID(e.Value) == "Placed" && event.Field("meta.id").ID(e.Value) == e.ID
		if refunded := string(e.Headers.Get("kind")) == "Refunded"; placed != (e.Topic == "orders") || refunded == placed {
			t.Errorf("%s would get %s with the headers %q", e.Topic, e.Value, e.Headers)
		}
	}
}
