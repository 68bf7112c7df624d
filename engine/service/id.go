package service

import (
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// ID says where a consumer finds an event's id, and so where a producer puts it.
type ID struct {
	from  string // where the id is, as error messages say it
	find  consumer.IDSource
	stamp event.Stamp // nil if the id header is enough
	field event.Field // set if the id is in a field
	// shared is set if different events normally have the same id, as when the id is the
	// key.
	shared bool
}

// IDFromHeader takes the id from a header.
func IDFromHeader(name string) ID {
	id := ID{from: "header:" + name, find: consumer.HeaderID(name)}
	if name != event.IDHeader {
		id.stamp = event.StampHeader(name)
	}
	return id
}

// IDFromField takes the id from a field of the value, which is JSON or has a schema. Dots
// separate the names of nested fields.
func IDFromField(path string) ID {
	field := event.Field(path)
	find := func(a *consumer.Attempt) (id, source string) {
		value := jsonOf(a)
		return field.ID(value), field.Source(value)
	}
	return ID{from: "field:" + path, find: find, stamp: field.Stamp, field: field}
}

// IDFromKey takes the record's key for the id.
func IDFromKey() ID { return ID{from: "key", find: consumer.KeyID, shared: true} }

// IDFromOffset makes the id from the record's topic, partition and offset. A
// producer's resend then counts as a new event.
func IDFromOffset() ID { return ID{from: "offset", find: consumer.OffsetID} }

// IDFromFunc takes the id from the Chain's ID, once the record is decoded.
func IDFromFunc() ID { return ID{from: idFromFunc, find: noID} }

const idFromFunc = "func"

func noID(*consumer.Attempt) (id, source string) { return "", "" }
