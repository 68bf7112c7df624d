package event

import "github.com/google/uuid"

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
