package consumer

import "github.com/kgen/kgen/templates/engine/event"

// HeaderID finds an event's id in the named header.
func HeaderID(name string) func(*Attempt) string {
	return func(a *Attempt) string { return string(event.Headers(a.Record.Headers).Get(name)) }
}
