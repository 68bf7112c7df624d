// Package event defines what a service writes to Kafka. Start with [Event].
//
// An event is the thing that happened, and a record is one copy of it in a topic: an
// event that is sent twice is two records with one id. The id travels in the header
// "id", and a [Stamp] can put it in a second place. A [Digest] is a short hash of a
// record's content, by which a consumer tells a resend from a different event that
// reuses the id. A [Processor] gives a handler's output events ids that stay the same
// when their input is handled again.
package event

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// IDHeader is the record header that holds an event's id.
const IDHeader = "id"

// Header is one header of a record.
type Header = kgo.RecordHeader

// Headers are the headers of a record, in order. A name may repeat.
type Headers []Header

// Get returns the last value of the named header, or nil.
func (h Headers) Get(name string) []byte {
	for i := len(h) - 1; i >= 0; i-- {
		if h[i].Key == name {
			return h[i].Value
		}
	}
	return nil
}

// Event is a record to be written.
type Event struct {
	// ID tells a repeat of this event from a new one. It is filled in when
	// empty, or all zeros. Set it to send an event again, or when the event has a
	// natural id.
	ID string
	// Key chooses the partition, and with it the order. Nil means no key.
	Key []byte
	// Value is the payload. With no Data either, nil makes the event a tombstone.
	Value []byte
	// Data and KeyData take the place of Value and Key on a topic that has a schema for
	// them. Each is a value of one of the topic's Go types, a pointer to one, or a
	// json.RawMessage.
	Data, KeyData any
	// Headers travel with the event. One named "id" is replaced by ID, so that
	// passing on an input's headers cannot make two events look like one.
	Headers Headers
	// Topic is the name under which the service declares the topic to write. Its name
	// in Kafka is accepted too. Empty means the first topic that the service writes.
	Topic string

	sealed bool // see Sealed
	traced bool
}

// Traced marks an event that has its span already, so that a producer or an outbox makes no other.
func Traced(e Event) Event {
	e.traced = true
	return e
}

// IsTraced reports whether an event has that mark.
func IsTraced(e Event) bool { return e.traced }

// Record returns the event as a record for topic, which is a name in Kafka. The record has
// its own copy of every byte, so the caller may reuse the event's buffers.
func (e Event) Record(topic string) *kgo.Record {
	size := len(e.ID) + len(e.Key) + len(e.Value)
	for _, h := range e.Headers {
		size += len(h.Value)
	}
	buf := make([]byte, 0, size)
	keep := func(b []byte) []byte {
		if b == nil {
			return nil // Kafka tells nil from empty
		}
		buf = append(buf, b...)
		return buf[len(buf)-len(b) : len(buf) : len(buf)]
	}

	r := new(struct {
		kgo.Record
		headers [1]Header // often the id is the only one
	})
	headers := slices.Grow(r.headers[:0], len(e.Headers)+1)
	for _, h := range e.Headers {
		if h.Key != IDHeader {
			headers = append(headers, Header{Key: h.Key, Value: keep(h.Value)})
		}
	}
	headers = append(headers, Header{Key: IDHeader, Value: keep([]byte(e.ID))})
	r.Topic, r.Key, r.Value, r.Headers = topic, keep(e.Key), keep(e.Value), headers
	return &r.Record
}

// BatchOverhead is more than Kafka's framing adds to a batch of one record.
const BatchOverhead = 512

// ErrTooLarge is the error of a record that is over the size limit.
var ErrTooLarge = errors.New("record is too large")

// Size returns the bytes that a record's key, value and headers take.
func Size(r *kgo.Record) int {
	const lengthPrefixes = 10
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value) + lengthPrefixes
	}
	return size
}

// CheckSize returns an ErrTooLarge if the record takes more than limit bytes.
func CheckSize(r *kgo.Record, limit int) error {
	if size := Size(r); size > limit {
		return fmt.Errorf("%w: %d bytes, and producer.max_record_bytes is %d; send less or raise the limit", ErrTooLarge, size, limit)
	}
	return nil
}
