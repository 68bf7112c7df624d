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
}

// Message is a decoded record.
type Message[E any] struct {
	// ID is the same on every delivery: pass it on as an idempotency key.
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
	// Attempt counts this instance's tries of the record, from 1.
	Attempt int
}

// ErrIgnore is what a decode function returns for a record that is not for
// this service. The record is finished without reaching the handler.
var ErrIgnore = errors.New("record ignored")

// Decoded returns a Step that decodes each record and passes it to handle.
func Decoded[E any](idOf IDSource, decode func(Record) (E, error), handle func(context.Context, *Attempt, Message[E]) error) Step {
	return func(ctx context.Context, a *Attempt) (err error) {
		defer catch(&err)
		r := a.Record
		if a.ID, a.Source = idOf(a); !event.IsID(a.ID) {
			a.ID, a.Source = "", ""
		}
		msg := Message[E]{
			ID: a.ID, Key: r.Key, Tombstone: r.Value == nil,
			Headers: r.Headers, Topic: r.Topic, Partition: r.Partition, Offset: r.Offset,
			Timestamp: r.Timestamp, Attempt: a.Number,
		}
		if msg.ID == "" {
			msg.ID = a.EventID()
		}
		if !msg.Tombstone {
			msg.Value, err = decode(Record{
				ID: msg.ID, Key: r.Key, Value: r.Value, Headers: r.Headers,
				Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp,
			})
			if errors.Is(err, ErrIgnore) {
				a.Outcome = Ignored
				return nil
			}
			if err != nil {
				return Permanent(fmt.Errorf("decoding: %w", err))
			}
		}
		return handle(ctx, a, msg)
	}
}
