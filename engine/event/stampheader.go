package event

import "slices"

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
