package rig

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

// Input is a kind of record that a service handles.
type Input struct {
	// Topic may be empty if the service reads only one.
	Topic string
	// IDFrom is where the service finds an event's id: header:NAME, field:PATH, key,
	// offset, or func for [ID].
	IDFrom string
	// TypeFrom is where it finds the Type, if the topic has event types: header:NAME,
	// field:PATH or schema.
	TypeFrom, Type string
	Envelope       service.Envelope // nil for none
}

// events returns the events to send, with each id and type where the service looks for
// it. It adds whatever faults of a producer the service can make up for, and returns
// a note on those for the story.
func (c Crash) events(encode func(Input, event.Event) (event.Event, error)) (events []event.Event, note string, err error) {
	events = newDeposits(deposits)
	var (
		again  []event.Event
		topics = make(map[string]bool)
	)
	for i := range events {
		in := c.Inputs[i%accounts%len(c.Inputs)] // an account keeps to one input, where its versions count
		if events[i], err = in.mark(events[i], c.dedupe); err != nil {
			return nil, "", err
		}
		if events[i], err = encode(in, events[i]); err != nil {
			return nil, "", err
		}
		if i < resent && (c.dedupe == service.ByVersion || c.dedupe != service.NoStore && in.IDFrom != "offset") {
			again = append(again, events[i])
		}
		topics[in.Topic] = true
	}
	if len(topics) > 1 {
		note = fmt.Sprintf(" in %d topics", len(topics))
	}
	if len(again) > 0 {
		events = append(events, again...)
		note += fmt.Sprintf(", %d of them twice", len(again))
	}
	if c.dedupe == service.ByVersion {
		slices.Reverse(events[:3*accounts])
		note += " and some out of order"
	}
	return events, note, nil
}

func (in Input) mark(e event.Event, dedupe service.Method) (_ event.Event, err error) {
	e.Topic = in.Topic
	if in.IDFrom == "key" && dedupe != service.ByVersion { // versions count within a key
		e.Key = []byte(e.ID)
	}
	if e, err = put(e, in.IDFrom, e.ID); err != nil {
		return e, err
	}
	return put(e, in.TypeFrom, in.Type)
}

// put writes text to the header or the field that place names, if it names one.
func put(e event.Event, place, text string) (event.Event, error) {
	switch kind, name, _ := strings.Cut(place, ":"); kind {
	case "header":
		e.Headers = append(slices.Clone(e.Headers), event.Header{Key: name, Value: []byte(text)})
	case "field":
		stamped, err := event.Field(name).Stamp(event.Event{ID: text, Value: e.Value}, text)
		e.Value = stamped.Value
		return e, err
	}
	return e, nil
}

// produce stands in for whichever services write the topics.
func produce(ctx context.Context, cfg service.Config, events []event.Event) error {
	cl, err := kgo.NewClient(kgo.SeedBrokers(cfg.Brokers...))
	if err != nil {
		return err
	}
	defer cl.Close()
	records := make([]*kgo.Record, len(events))
	for i, e := range events {
		records[i] = e.Record(cmp.Or(e.Topic, cfg.Topic))
	}
	return cl.ProduceSync(ctx, records...).FirstErr()
}
