package consumer

import (
	"encoding/json"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/fastjson"
)

// Payload is a record's value and key, together with the schemas that wrote them. Its
// methods do no I/O.
type Payload interface {
	Unmarshal(into any) error
	UnmarshalKey(into any) error
	// StableKey and StableValue do not depend on the id of a schema, which any new version
	// of it changes. Stores keep hashes of them, so their form must never change.
	StableKey() []byte
	StableValue() []byte
}

// Content returns the record as routing, ids and the handler see it: without its
// envelope, if it has one.
func (a *Attempt) Content() *kgo.Record {
	if a.Unwrapped != nil {
		return a.Unwrapped
	}
	return a.Record
}

// Key returns the record's key as ids and versions know it. If it has a schema, that is its
// JSON, or its text if it is a string.
func (a *Attempt) Key() []byte {
	if a.Payload == nil {
		return a.Record.Key
	}
	return a.Payload.StableKey()
}

// Stable returns Content as digests see it, so that a resend with another schema's id is
// still the same event.
func (a *Attempt) Stable() *kgo.Record {
	if a.Payload == nil {
		return a.Content()
	}
	r := new(*a.Content())
	r.Key, r.Value = a.Payload.StableKey(), a.Payload.StableValue()
	return r
}

// Unmarshal decodes the value into a pointer to one of the topic's Go types, whichever
// version of the schema wrote it. A *json.RawMessage gets the value as JSON. On a topic
// without a schema, and for a Record that a test has made, it is json.Unmarshal.
func (r Record) Unmarshal(into any) error {
	if r.payload == nil {
		return fastjson.Unmarshal(r.Value, into)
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
