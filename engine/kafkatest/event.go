package kafkatest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

// Event is what a test delivers. It is written as its topic's producers would write it: with
// its id and its type where the service looks for them, in the topic's format and envelope.
type Event struct {
	// Topic is an input's name in kgen.yaml. It defaults to the first that handles Type.
	Topic string
	// Type is for a topic with event types. It defaults to the one that Value or Headers show,
	// or else to the topic's first.
	Type string
	// ID is a new UUID if it is empty.
	ID string
	// A Key or a Value that is a string or a []byte is used as it is, or read as JSON where the
	// topic has a schema in the registry. Any other is encoded with that schema, or else as
	// JSON. A nil Value makes a tombstone.
	Key, Value any
	Headers    event.Headers
	// Timestamp defaults to the present, less the service's delay. No delay is waited for.
	Timestamp time.Time
	// Raw makes a record of exactly Key, Value and Headers, as a faulty producer might.
	Raw bool
}

// record returns the record of an event, and the index of its input.
func (s *state) record(ctx context.Context, e Event) (r *kgo.Record, input int, err error) {
	d, cfg := s.parts.Definition, s.parts.Config
	if len(s.parts.Inputs) == 0 {
		return nil, 0, errors.New("the service reads no topic")
	}
	sample, err := d.Complete(cfg, service.Sample{Topic: e.Topic, Type: e.Type})
	if err != nil {
		return nil, 0, err
	}
	input = slices.IndexFunc(s.parts.Inputs, func(in service.InputParts) bool { return in.Name == sample.Topic })
	format := cfg.Formats[sample.Topic]
	out := event.Event{Topic: sample.Topic, ID: cmp.Or(e.ID, string(e.Headers.Get(event.IDHeader))), Headers: slices.Clone(e.Headers)}
	if out.Key, out.KeyData, err = bytesOrData(e.Key, format.Key.Codec != nil && !e.Raw); err != nil {
		return nil, 0, fmt.Errorf("its Key: %w", err)
	}
	if out.Value, out.Data, err = bytesOrData(e.Value, format.Value.Codec != nil && !e.Raw); err != nil {
		return nil, 0, fmt.Errorf("its Value: %w", err)
	}
	if !e.Raw {
		if r, err = s.parts.Encode(ctx, out, e.Type); err != nil {
			return nil, 0, fmt.Errorf("%w (set Raw for a record that no producer should write)", err)
		}
	} else if r = (&kgo.Record{Topic: s.parts.Inputs[input].Topic, Key: out.Key, Value: out.Value, Headers: out.Headers}); e.ID != "" || e.Type != "" {
		return nil, 0, errors.New("a Raw event has no ID or Type: put them in its Headers or its Value")
	}
	r.Offset = int64(len(s.results[input]))
	r.Timestamp = time.UnixMilli(cmp.Or(e.Timestamp, time.Now().Add(-cfg.Delay)).UnixMilli())
	return r, input, nil
}

func bytesOrData(v any, hasSchema bool) (_ []byte, data any, err error) {
	switch v := v.(type) {
	case nil:
		return nil, nil, nil
	case string:
		return append([]byte{}, v...), nil, nil
	case []byte:
		return slices.Clone(v), nil, nil
	case json.RawMessage:
		return slices.Clone(v), nil, nil
	}
	if hasSchema {
		return nil, v, nil
	}
	text, err := json.Marshal(v)
	return text, nil, err
}
