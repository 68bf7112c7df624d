package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// An opener takes an input's records out of their envelope, and finds their schemas. It
// runs before the chain, so that none of the team's code waits for a registry.
type opener struct {
	envelope Envelope     // nil for none
	schemas  SchemaReader // nil without a format
	types    Types
	// hasValues is set if the values have a schema. Keys alone may have one.
	hasValues bool
	// once is set under AtMostOnce, where a record that is tried can wait no longer.
	once bool
}

// newOpener returns nil for an input with neither a schema nor an envelope.
func (h *Host) newOpener() *opener {
	in := h.Definition.Inputs[h.input]
	o := &opener{
		envelope: h.Definition.Envelopes[in.Topic], types: in.Types,
		hasValues: h.Config.Formats[in.Topic].Value.Codec != nil, once: h.Definition.Guarantee == AtMostOnce,
	}
	if h.schemas != nil {
		o.schemas = h.schemas.Reader(in.Topic)
	}
	if o.envelope == nil && o.schemas == nil {
		return nil
	}
	return o
}

func (o *opener) unwrap(r *kgo.Record) (*kgo.Record, error) {
	if o.envelope == nil {
		return r, nil
	}
	return o.envelope.Unwrap(r)
}

// typeOf unwraps a record, and returns its type if the input has types. It resolves the
// record only if the type is inside the value.
func (o *opener) typeOf(ctx context.Context, a *consumer.Attempt) (_ []byte, err error) {
	a.Payload = nil
	if a.Unwrapped, err = o.unwrap(a.Record); err != nil {
		return nil, consumer.Permanent(err)
	}
	from := o.types.From
	switch {
	case from.find == nil:
		return nil, nil
	case from.header != "" || !o.hasValues:
		return from.find(a), nil
	case a.Unwrapped.Value == nil && len(o.types.Handled) == 1 && from.schema:
		return []byte(o.types.Handled[0]), nil
	case a.Unwrapped.Value == nil:
		return nil, consumer.Permanent(errors.New("the record is a tombstone, and so has no value to take a type from: have its producer set a header, and change type-from in kgen.yaml"))
	}
	if err := o.resolve(ctx, a); err != nil {
		return nil, err
	}
	if !from.schema {
		var value json.RawMessage
		if err := a.Payload.Unmarshal(&value); err != nil {
			return nil, consumer.Permanent(fmt.Errorf("decoding: %w", err))
		}
		return []byte(from.field.ID(value)), nil
	}

	written, own, err := a.Payload.(Payload).Type()
	switch simple := written[strings.LastIndexByte(written, '.')+1:]; {
	case err != nil:
		return nil, consumer.Permanent(fmt.Errorf("decoding: %w", err))
	case own != nil && own.Name == written:
		return []byte(cmp.Or(own.Event, own.Name)), nil
	case slices.Contains(o.types.Ignored, written):
	case slices.Contains(o.types.Ignored, simple):
		return []byte(simple), nil
	case own != nil: // by an alias, for one
		return []byte(cmp.Or(own.Event, own.Name)), nil
	}
	return []byte(written), nil
}

// resolve sets the Payload of an attempt that typeOf has unwrapped, unless it has one.
func (o *opener) resolve(ctx context.Context, a *consumer.Attempt) error {
	if o.schemas == nil || a.Payload != nil {
		return nil
	}
	payload, err := o.schemas.Resolve(ctx, a.Unwrapped)
	if err != nil {
		return err
	}
	// A handler that passed a schema's id on in its headers would mislabel its outputs.
	if headers := payload.Headers(); len(headers) != len(a.Unwrapped.Headers) {
		a.Unwrapped = new(*a.Unwrapped)
		a.Unwrapped.Headers = headers
	}
	a.Payload = payload
	return nil
}

// openParked is a dedupe.Rules' Open.
func (o *opener) openParked(ctx context.Context, a *consumer.Attempt) error {
	content, _ := o.unwrap(a.Record)
	a.Unwrapped = cmp.Or(content, a.Record) // it was parked before the topic had an envelope
	return o.resolve(ctx, a)
}

// judge says whose fault it is that a record, which is being tried alone, has no route. o
// may be nil.
func (o *opener) judge(a *consumer.Attempt, err error) error {
	if o == nil || o.once || err == nil || consumer.IsPermanent(err) {
		return err
	}
	return o.schemas.Judge(a, err)
}

// waitForSchemas returns a consumer.Config.Wait for AtMostOnce, under which a record gets
// one try, after its commit. It keeps a record from being committed until its schemas are
// known, so that an outage of the registry loses nothing, even if the service stops.
func (o *opener) waitForSchemas(delay func(*kgo.Record) time.Duration) func(*kgo.Record) time.Duration {
	const askAgain = 25 * time.Millisecond
	return func(r *kgo.Record) time.Duration {
		if delay != nil {
			if left := delay(r); left > 0 {
				return left
			}
		}
		if content, err := o.unwrap(r); err == nil && o.schemas.Pending(content) {
			return askAgain
		}
		return 0
	}
}

// list decodes a dead letter for an operator. o may be nil.
func (o *opener) list(ctx context.Context, a *consumer.Attempt) (decoded event.Decoded) {
	if o == nil {
		return decoded
	}
	r, err := o.unwrap(a.Record)
	if err != nil {
		return event.Decoded{DecodeError: err.Error()}
	}
	if a.Unwrapped = r; o.schemas != nil {
		decoded = o.schemas.Decode(ctx, r)
	}
	if o.envelope != nil && !o.hasValues && json.Valid(r.Value) {
		decoded.DecodedValue = r.Value
	}
	return decoded
}

// jsonOf returns the JSON in which to look for a field of a record's value. It is nil for a
// value that does not fit its schema, which then fails as it is decoded.
func jsonOf(a *consumer.Attempt) []byte {
	if a.Payload == nil {
		return a.Content().Value
	}
	var value json.RawMessage
	_ = a.Payload.Unmarshal(&value)
	return value
}
