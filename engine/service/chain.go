package service

import (
	"context"
	"errors"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/event"
)

// Chain is the steps that each record passes, in the order of its fields. E is the type
// of a decoded value. T is what the guard passes to the handler, such as a database
// transaction, or else [Nothing].
//
// An error at any step ends the attempt. The record is then retried from the first
// step, unless the error is permanent.
type Chain[E, T any] struct {
	// Decode turns a record's value into an E. A tombstone is not decoded.
	Decode func(consumer.Record) (E, error)
	// Version returns an event's number within its key, if the store works [ByVersion]. In
	// any other service it is nil, and Definition.ID identifies the event.
	Version func(consumer.Message[E]) (int64, error)
	// Guard runs the remaining steps unless the event is a repeat. It is the
	// definition's store, or nil if there is none.
	Guard Guard[T]
	// Handle does the record's work, under a context of its own that ends at the handler's
	// timeout or when it returns. Only a processor's handler returns events.
	Handle func(context.Context, T, consumer.Message[E]) ([]event.Event, error)
	// Emit takes a processor's events, and is needed only for an outbox. If it is
	// nil, they are sent or, under ExactlyOnce, committed with the record's offset.
	Emit func(context.Context, T, []event.Event) error
}

// Nothing is the T of a Chain whose handler gets no transaction.
type Nothing struct{}

// Guard is the step of a Chain that keeps a repeated event from taking effect.
type Guard[T any] interface {
	// Run calls work unless the event has been handled already. It returns nil if the
	// event has been handled, now or earlier, or if it is a version that came early and
	// has been stored to run later.
	Run(ctx context.Context, d Delivery, work func(context.Context, T) error) error
}

// Delivery is one attempt at a record that has been decoded and identified.
type Delivery struct {
	*consumer.Attempt
	Version int64 // 0 unless the chain has that step
}

// eventID returns the event's identity: its key and version, or else its id.
func (d Delivery) eventID() string {
	if d.Version != 0 {
		return dedupe.VersionID(d.Record.Key, d.Version)
	}
	return d.EventID()
}

func (c Chain[E, T]) check(d Definition) error {
	switch {
	case c.Decode == nil || c.Handle == nil:
		return errors.New("the chain needs Decode and Handle")
	case any(c.Guard) != any(d.Dedupe.Store):
		return errors.New("the chain's Guard must be the definition's Dedupe.Store")
	case (c.Version != nil) != (d.Store().Method == ByVersion):
		return errors.New("the chain needs Version if and only if its store is one of versions")
	case (c.Emit != nil) != (d.processes() && d.Outbox != nil):
		return errors.New("the chain needs Emit if and only if the service is a processor with an outbox")
	}
	return nil
}

// step joins the chain's steps into the function that makes one attempt at a record.
func (c Chain[E, T]) step(s *Service) consumer.Step {
	timeout, emit := s.host.Definition.Consumer.HandlerTimeout, c.emitter(s)
	work := func(ctx context.Context, d Delivery, lent T, msg consumer.Message[E]) error {
		var events []event.Event
		err := consumer.Call(ctx, timeout, func(ctx context.Context) (err error) {
			events, err = c.Handle(ctx, lent, msg)
			return err
		})
		if err != nil || len(events) == 0 {
			return err
		}
		return emit(ctx, d, lent, events)
	}
	return consumer.Decoded(s.host.Definition.ID.find, c.Decode, func(ctx context.Context, a *consumer.Attempt, msg consumer.Message[E]) error {
		d := Delivery{Attempt: a}
		if c.Version != nil {
			version, err := c.Version(msg)
			if err := dedupe.CheckVersion(a, version, err); err != nil {
				return err
			}
			d.Version = version
		}
		if c.Guard == nil {
			var nothing T
			return work(ctx, d, nothing, msg)
		}
		return guard(ctx, c.Guard, d, msg, work)
	})
}

// guard is a function of its own so that only a guarded message moves to the heap.
func guard[M, T any](ctx context.Context, g Guard[T], d Delivery, msg M, work func(context.Context, Delivery, T, M) error) error {
	return g.Run(ctx, d, func(ctx context.Context, lent T) error { return work(ctx, d, lent, msg) })
}

// emitter returns the last step: it gives the events their ids, and passes them on.
func (c Chain[E, T]) emitter(s *Service) func(context.Context, Delivery, T, []event.Event) error {
	def, cfg := s.host.Definition, s.host.Config
	processor := event.Processor{
		Group: cfg.Group, Topic: cfg.OutputTopic, MaxBytes: def.Producer.MaxRecordBytes,
		SharedIDs: def.ID.shared && def.Dedupe.Store == nil,
	}
	return func(ctx context.Context, d Delivery, lent T, events []event.Event) error {
		if !def.processes() {
			return consumer.Permanent(errors.New("the handler returned events, and only a processor has a topic for them"))
		}
		events, err := processor.Outputs(d.Record, d.eventID(), events)
		switch {
		case err != nil:
			return consumer.Permanent(err)
		case c.Emit != nil:
			return c.Emit(ctx, lent, events)
		default:
			return s.emit(ctx, d.Attempt, events)
		}
	}
}
