package event

import (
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

// Stamp puts an event's id somewhere besides the id header. It gets the event
// as the caller gave it, and the caller's id or else a new one.
type Stamp func(e Event, id string) (Event, error)

// Identified returns the event with an id, a UUIDv7 unless it has its own, and
// with stamp applied if that is set.
func (e Event) Identified(stamp Stamp) (Event, error) {
	id := e.ID
	if !IsID(id) {
		e.ID, id = "", uuid.Must(uuid.NewV7()).String()
	}
	if stamp != nil {
		return stamp(e, id)
	}
	e.ID = id
	return e, nil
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
