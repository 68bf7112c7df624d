package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
)

// Sample is a record for trying a consumer out.
type Sample struct {
	// Topic is one of the service's inputs, and Type one of its types of event. If either
	// is empty, the first that fits is used.
	Topic, Type string
	// ID is a new UUID if it is empty.
	ID string
	// Key and Value are JSON where the topic has a schema for them.
	Key, Value []byte
}

// Complete fills in a sample's Topic, with a declared name, and its Type.
func (d Definition) Complete(cfg Config, s Sample) (Sample, error) {
	d = d.withDefaults()
	i := max(0, slices.IndexFunc(d.Inputs, func(in Input) bool { return slices.Contains(in.Types.Handled, s.Type) }))
	if s.Topic != "" {
		var err error
		if i, err = d.findInput(cfg, s.Topic); err != nil {
			return s, err
		}
	}
	in := d.Inputs[i]
	switch s.Topic = in.Topic; {
	case len(in.Types.Handled) > 0:
		s.Type = cmp.Or(s.Type, in.Types.Handled[0])
	case s.Type != "":
		return s, fmt.Errorf("%s has no types of event, so a sample for it cannot be a %s", in.Topic, s.Type)
	}
	return s, nil
}

// SendSample writes a record to one of the service's inputs, with its id and its type
// where the service looks for them. It returns the record as it was stored.
func (d Definition) SendSample(ctx context.Context, cfg Config, s Sample) (sent *kgo.Record, err error) {
	if s, err = d.Complete(cfg, s); err != nil {
		return nil, err
	}
	cfg.Only = s.Topic
	err = d.eachInput(ctx, cfg, func(ctx context.Context, h *Host) error {
		r, err := h.inputRecord(ctx, event.Event{ID: s.ID, Key: s.Key, Value: s.Value}, s.Type)
		if err != nil {
			return err
		}
		cl, err := h.Client().New()
		if err != nil {
			return err
		}
		defer cl.Close()
		if sent, err = cl.ProduceSync(ctx, r).First(); err != nil {
			return fmt.Errorf("sending to %s: %w", h.Config.Topic, err)
		}
		return nil
	})
	return sent, err
}

// InputRecord returns the record that a producer of the input e.Topic would write for e,
// and sends nothing. Its Key and Value are JSON where the topic has a schema for them.
// eventType is empty if the event says its own type, or the input has no types.
func (d Definition) InputRecord(ctx context.Context, cfg Config, e event.Event, eventType string) (r *kgo.Record, err error) {
	cfg.Only = cmp.Or(e.Topic, d.withDefaults().Topics.Main)
	err = d.eachInput(ctx, cfg, func(ctx context.Context, h *Host) (err error) {
		r, err = h.inputRecord(ctx, e, eventType)
		return err
	})
	return r, err
}

func (h *Host) inputRecord(ctx context.Context, e event.Event, eventType string) (*kgo.Record, error) {
	e, err := h.Definition.Inputs[h.input].Types.From.stamp(e, eventType)
	if err != nil {
		return nil, err
	}
	return h.encodeInput(ctx, e, eventType)
}

// encodeInput is inputRecord for an event that has been through TypeSource.stamp.
func (h *Host) encodeInput(ctx context.Context, e event.Event, eventType string) (*kgo.Record, error) {
	in := h.Definition.Inputs[h.input]
	if writer := h.schemaWriter(in.Topic); writer != nil {
		if err := writer.LookUp(ctx, true); err != nil {
			return nil, err
		}
	}
	to := Destination{Name: in.Topic, Topic: h.Config.Topic, ID: in.ID, types: in.Types}
	e, err := h.fromText(in.Topic, e, eventType).Identified(h.stamp(to))
	if err != nil {
		return nil, err
	}
	return e.Record(to.Topic), nil
}

// stamp puts a type where the source finds it. A field that is set already stays.
func (t TypeSource) stamp(e event.Event, eventType string) (event.Event, error) {
	switch {
	case eventType == "":
	case t.header != "":
		e.Headers = append(e.Headers, event.Header{Key: t.header, Value: []byte(eventType)})
	case t.field != "" && e.Data == nil:
		stamped, err := t.field.Stamp(event.Event{Value: e.Value}, eventType)
		if err != nil {
			return e, fmt.Errorf("cannot write the type to %s: the value must be a JSON object", strings.Replace(t.from, ":", " ", 1))
		}
		e.Value = stamped.Value
	}
	return e, nil
}
