package event

import (
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// IsID reports whether text is a usable id. It rejects the placeholders that producers
// write when they never set an id, as all of their events would look like one.
func IsID(text string) bool {
	switch strings.TrimSpace(text) {
	case "", "null", "NULL", "undefined", "None", "<nil>",
		"00000000-0000-0000-0000-000000000000",
		"00000000000000000000000000000000",
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00":
		return false
	}
	return true
}

// Stamp gives an event the form that its topic's readers expect: it puts the id somewhere
// besides the id header, encodes Data, or adds an envelope. It gets the event as the
// caller gave it, and the caller's id or else a new one.
type Stamp func(e Event, id string) (Event, error)

// Identified returns the event with an id, a UUIDv7 unless it has its own, and
// with stamp applied if that is set.
func (e Event) Identified(stamp Stamp) (_ Event, err error) {
	if e.sealed {
		return e, nil
	}
	id := e.ID
	if !IsID(id) {
		e.ID, id = "", uuid.Must(uuid.NewV7()).String()
	}
	if stamp == nil {
		e.ID = id
	} else if e, err = stamp(e, id); err != nil {
		return e, err
	}
	if e.Data != nil || e.KeyData != nil {
		return e, e.noSchema()
	}
	return e, nil
}

// Sealed is Identified, for a caller that must know of an error before it passes the event
// to a producer or an outbox. Those then leave the event as it is.
func (e Event) Sealed(stamp Stamp) (Event, error) {
	e, err := e.Identified(stamp)
	e.sealed = err == nil
	return e, err
}

func (e Event) noSchema() error {
	if e.Data != nil {
		return errors.New("the event has Data, and its topic has no schema in a registry: set Value instead")
	}
	return errors.New("the event has KeyData, and its topic has no schema for keys: set Key instead")
}

// StampHeader returns a Stamp that writes the id to the named header too. Like
// the id header, one that the event has already is replaced.
func StampHeader(name string) Stamp {
	return func(e Event, id string) (Event, error) {
		e.ID = id
		e.Headers = slices.DeleteFunc(slices.Clone(e.Headers), func(h Header) bool { return h.Key == name })
		e.Headers = append(e.Headers, Header{Key: name, Value: []byte(id)})
		return e, nil
	}
}
