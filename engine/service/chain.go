package service

import (
	"context"
	"errors"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/event"
)

// Chain is the application's part of the steps that each record passes. E is the type of
// a decoded value. T is what the store passes to the handler, such as a database
// transaction, or else [Nothing].
//
// A record is decoded and identified. The definition's store, as a [Guard], then runs
// the remaining steps unless the event is a repeat: the Config's Middleware, the handler,
// and passing on the handler's events.
//
// An error at any step ends the attempt. The record is then retried from the first
// step, unless the error is permanent.
type Chain[E, T any] struct {
	// Decode turns a record's value into an E. A tombstone is not decoded. An error is
	// permanent, unless it is a consumer.Outage or the record's Context has ended.
	Decode func(consumer.Record) (E, error)
	// ID returns the id of a decoded event, for an input with [IDFromFunc].
	ID func(consumer.Message[E]) (string, error)
	// Version returns an event's number within its key, if the store works [ByVersion]. In
	// any other service it is nil.
	Version func(consumer.Message[E]) (int64, error)
	// Handle does the record's work, under a context of its own that ends at the handler's
	// timeout or when it returns. Only a processor's handler returns events.
	Handle func(context.Context, T, consumer.Message[E]) ([]event.Event, error)
	// HandleBatch, in place of Handle, does the work of several records at once. A
	// processor's returns a slice of events for each message, or nil for none at all.
	HandleBatch func(context.Context, T, []consumer.Message[E]) ([][]event.Event, error)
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

	input int
}

// eventID returns the event's identity: its key and version, or else its id.
func (d Delivery) eventID() string {
	if d.Version != 0 {
		return dedupe.VersionID(d.Key(), d.Version)
	}
	return d.EventID()
}

func (c Chain[E, T]) check(d Definition, in Input) error {
	switch {
	case c.Decode == nil || (c.Handle == nil) == (c.HandleBatch == nil):
		return errors.New("the chain needs Decode and Handle, or Decode and HandleBatch")
	case c.ID == nil && in.ID.from == idFromFunc:
		return errors.New("the chain needs ID, as its input takes ids from a function")
	case (c.Version != nil) != (d.Store().Method == ByVersion):
		return errors.New("the chain needs Version if and only if its store is one of versions")
	}
	return nil
}

func (c Chain[E, T]) handlesBatches() bool { return c.HandleBatch != nil }

func (c Chain[E, T]) bind(r *router[T], eventType string) boundRoute[T] {
	d := r.in.Definition
	b := &boundChain[E, T]{
		Chain: c, router: r, eventType: eventType,
		decoder: consumer.Decoder[E]{FindID: d.ID.find, Decode: c.Decode, Timeout: d.Consumer.HandlerTimeout},
	}
	if d.ID.from == idFromFunc {
		b.decoder.ID = c.ID
	}
	if c.Handle == nil {
		b.Handle = c.handleAlone
	}
	return b
}

// A boundChain is a Chain on one input of an open service.
type boundChain[E, T any] struct {
	Chain[E, T]
	router    *router[T]
	eventType string
	decoder   consumer.Decoder[E]
}

// try makes one attempt at a record.
func (c *boundChain[E, T]) try(ctx context.Context, a *consumer.Attempt) error {
	var msg consumer.Message[E]
	wanted, err := c.decoder.Fill(ctx, a, &msg)
	if !wanted {
		return err
	}
	d := Delivery{Attempt: a, input: c.router.in.input}
	if c.Version != nil {
		version, err := c.Version(msg)
		if err := dedupe.CheckVersion(a, version, err); err != nil {
			return err
		}
		d.Version = version
	}
	if c.router.guard == nil && len(c.router.in.Config.Middleware) == 0 {
		var nothing T
		var events []event.Event
		err := a.Call(ctx, c.decoder.Timeout, func(ctx context.Context) (err error) {
			events, err = c.Handle(ctx, nothing, msg)
			return err
		})
		if err != nil || len(events) == 0 {
			return err
		}
		return c.router.outputs.emit(ctx, d, nothing, events)
	}
	return c.guarded(ctx, d, msg)
}

// guarded is the rest of try for a service with a store or middleware. It is a function
// of its own so that only such a service's messages move to the heap.
func (c *boundChain[E, T]) guarded(ctx context.Context, d Delivery, msg consumer.Message[E]) error {
	r := c.router
	work := func(ctx context.Context, lent T) error {
		var events []event.Event
		records := func(ctx context.Context) []consumer.Record { return []consumer.Record{d.AsRecord(ctx, msg.ID)} }
		err := r.in.call(ctx, c.eventType, records, func(ctx context.Context) (err error) {
			events, err = c.Handle(ctx, lent, msg)
			return err
		})
		if err != nil || len(events) == 0 {
			return err
		}
		return r.outputs.emit(ctx, d, lent, events)
	}
	if r.guard == nil {
		var nothing T
		return work(ctx, nothing)
	}
	return r.guard.Run(ctx, d, work)
}
