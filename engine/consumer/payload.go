package consumer

import (
	"encoding/json"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Payload is a record's value and key, together with the schemas that wrote them. Its
// methods do no I/O.
type Payload interface {
	Unmarshal(into any) error
	UnmarshalKey(into any) error
}

// Content returns the record as routing, ids, digests and the handler see it: without its
// envelope, if it has one.
func (a *Attempt) Content() *kgo.Record {
	if a.Unwrapped != nil {
		return a.Unwrapped
	}
	return a.Record
}

// Unmarshal decodes the value into a pointer to one of the topic's Go types, whichever
// version of the schema wrote it. A *json.RawMessage gets the value as JSON. On a topic
// without a schema, and for a Record that a test has made, it is json.Unmarshal.
func (r Record) Unmarshal(into any) error {
	if r.payload == nil {
		return json.Unmarshal(r.Value, into)
	}
	return r.payload.Unmarshal(into)
}

// UnmarshalKey is Unmarshal for the key. Its error is Permanent.
func (r Record) UnmarshalKey(into any) error { return unmarshalKey(r.payload, r.Key, into) }

// UnmarshalKey is [Record.UnmarshalKey]. It also works for a tombstone.
func (m Message[E]) UnmarshalKey(into any) error { return unmarshalKey(m.payload, m.Key, into) }

func unmarshalKey(payload Payload, key []byte, into any) error {
	if payload == nil {
		return Permanent(json.Unmarshal(key, into))
	}
	return Permanent(payload.UnmarshalKey(into))
}
