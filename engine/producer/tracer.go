package producer

import (
	"context"

	"github.com/kgen/kgen/engine/event"
)

// Tracer makes a span for an event on its way to a topic. Package tracing implements it.
type Tracer interface {
	// Start returns the event's headers with their trace context, and does not change its
	// argument. The parent is the trace context that the headers have, or else that of ctx.
	Start(ctx context.Context, op Operation, topic string, headers event.Headers) (event.Headers, Span)
}

// Operation is what a span stands for.
type Operation int

const (
	// Sending is the send of a new event.
	Sending Operation = iota
	// Storing puts a new event in an outbox.
	Storing
	// Relaying sends a record that was made earlier. Its headers stay as they are.
	Relaying
)

// A Span is called once, when its operation has ended. It is nil if nothing records it.
type Span func(Result, error)

// End calls a span that is not nil.
func (s Span) End(result Result, err error) {
	if s != nil {
		s(result, err)
	}
}

// trace starts the span of a send and puts its context in e, unless the service has no tracer
// or the event has a span.
func (cfg *Config) trace(ctx context.Context, topic string, e *event.Event) (span Span) {
	if cfg.Tracer != nil && !event.IsTraced(*e) {
		e.Headers, span = cfg.Tracer.Start(ctx, cfg.Traces, topic, e.Headers)
	}
	return span
}
