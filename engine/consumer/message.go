package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kgen/kgen/engine/event"
)

// Record is a record as it was read. Its bytes must not be changed. They share a
// buffer with other records, so clone what you keep.
type Record struct {
	// ID is the event's id or, where there is none, TOPIC-UUID/PARTITION/OFFSET.
	ID        string
	Key       []byte
	Value     []byte
	Headers   event.Headers
	Topic     string
	Partition int32
	Offset    int64
	Timestamp time.Time

	ctx     context.Context
	payload Payload
}

// Context returns the context for any I/O that decoding needs. It ends at the
// handler's timeout, or when the decode function returns.
func (r Record) Context() context.Context {
	if r.ctx == nil {
		return context.Background()
	}
	return r.ctx
}

// AsRecord returns the record of a decoded attempt, under ctx.
func (a *Attempt) AsRecord(ctx context.Context, id string) Record {
	r := a.Content()
	return Record{
		ID: id, Key: r.Key, Value: r.Value, Headers: r.Headers,
		Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp, ctx: ctx, payload: a.Payload,
	}
}

// Message is a decoded record.
type Message[E any] struct {
	// ID is the same on every delivery: pass it on as an idempotency key. Events of two
	// topics may have the same ID, so a service with several inputs adds Topic to that key.
	ID string
	// Key is nil for a record without one.
	Key   []byte
	Value E
	// Tombstone is set for a record without a value. Such a record is not
	// decoded, and Value is zero.
	Tombstone bool
	Headers   event.Headers
	Topic     string
	Partition int32
	Offset    int64
	Timestamp time.Time
	// Attempt counts this instance's tries of the record, from 1. Once the record is in the
	// queue of durable retries, the count passes from instance to instance.
	Attempt int

	payload Payload
}

// ErrIgnore is what a decode function returns for a record that is not for
// this service. The record is finished without reaching the handler.
var ErrIgnore = errors.New("record ignored")

// A Decoder makes messages of records.
type Decoder[E any] struct {
	// FindID finds a record's id before it is decoded.
	FindID IDSource
	Decode func(Record) (E, error)
	// ID, if set, gives the id of a decoded message instead.
	ID func(Message[E]) (string, error)
	// Timeout limits the Context of a Record.
	Timeout time.Duration
}

// Fill sets the attempt's ID, and decodes its record into msg, which must be zero. It writes
// in place because a message is costly to copy. If the record is ignored, it sets the
// attempt's Outcome and reports false. An error is permanent unless it is an Outage, or the
// decode function's context ended.
func (d *Decoder[E]) Fill(ctx context.Context, a *Attempt, msg *Message[E]) (wanted bool, err error) {
	defer catch(&err)
	r := a.Content()
	id, source := d.FindID(a)
	msg.ID, msg.Key, msg.Tombstone, msg.Headers = a.identify(id, source), r.Key, r.Value == nil, r.Headers
	msg.Topic, msg.Partition, msg.Offset, msg.Timestamp = r.Topic, r.Partition, r.Offset, r.Timestamp
	msg.Attempt, msg.payload = a.Number, a.Payload
	if !msg.Tombstone {
		decoding := a.newDeadline()
		decoding.parent, decoding.from, decoding.timeout = ctx, a.began, d.Timeout
		defer decoding.end()
		switch msg.Value, err = d.Decode(a.AsRecord(decoding, msg.ID)); {
		case err == nil:
		case errors.Is(err, ErrIgnore):
			a.Outcome = Ignored
			return false, nil
		case decoding.made.Load() != nil && decoding.Err() != nil: // it was waiting for something
			return false, fmt.Errorf("decoding: %w (%w)", err, decoding.Err())
		default:
			return false, Permanent(fmt.Errorf("decoding: %w", err))
		}
	}
	if d.ID != nil {
		if id, err = d.ID(*msg); err != nil {
			return false, Permanent(fmt.Errorf("finding the id: %w", err))
		}
		msg.ID = a.identify(id, "")
	}
	return true, nil
}

// identify sets the attempt's id unless that is a placeholder, and returns the id of
// its message.
func (a *Attempt) identify(id, source string) string {
	if event.IsID(id) {
		if a.Rename != nil {
			id += a.idSuffix()
		}
		a.ID, a.Source = id, source
		return id
	}
	a.ID, a.Source = "", ""
	return a.EventID()
}

// Recovering returns step with its panics turned into permanent errors.
func Recovering(step Step) Step {
	return func(ctx context.Context, a *Attempt) (err error) {
		defer catch(&err)
		return step(ctx, a)
	}
}
