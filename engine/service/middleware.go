package service

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/kgen/kgen/engine/consumer"
)

// Middleware runs around a call of the handler, after the guard against repeats and so
// inside any transaction, and within the handler's timeout. It calls next once, with ctx
// or a context derived from it, and waits for it.
//
// It may refuse the call by returning an error instead, and may replace the handler's
// error, as to mark it permanent. It cannot make a call succeed that failed or did not
// run: the event would count as handled without its effect. To pass over a record, return
// consumer.ErrIgnore from the decode function.
type Middleware func(ctx context.Context, call Call, next func(context.Context) error) error

// Call is what a handler is being called for.
type Call struct {
	// Type is the events' type, if their input has types.
	Type string
	// Records has one record or, for a handler of batches, those of the batch.
	Records []consumer.Record
}

var (
	errNextTwice = errors.New("a middleware called next twice, which would repeat the handler's work: return the error, and the record is retried")
	errNoNext    = errors.New("a middleware returned nil, and the handler had not succeeded: call next and wait for it, or return an error")
)

// call runs a handler inside the middleware, under its timeout. It asks for the records
// only if there is middleware.
func (h *Host) call(ctx context.Context, eventType string, records func(context.Context) []consumer.Record, handle func(context.Context) error) error {
	timeout, middleware := h.Definition.Consumer.HandlerTimeout, h.Config.Middleware
	if len(middleware) == 0 {
		return consumer.Call(ctx, timeout, handle)
	}
	return consumer.Call(ctx, timeout, func(ctx context.Context) error {
		return around(ctx, middleware, Call{eventType, records(ctx)}, handle)
	})
}

func around(ctx context.Context, middleware []Middleware, call Call, handle func(context.Context) error) error {
	if len(middleware) == 0 {
		return handle(ctx)
	}
	var (
		called atomic.Bool
		ended  = make(chan struct{})
		inner  = errNoNext // stays if next panics, and the middleware recovers
	)
	err := middleware[0](ctx, call, func(ctx context.Context) error {
		if called.Swap(true) {
			return errNextTwice
		}
		defer close(ended)
		inner = around(ctx, middleware[1:], call, handle)
		return inner
	})
	// A middleware may have run next in a goroutine, and given up on it. Going on without
	// the handler would let its key run twice at once.
	if called.Swap(true) {
		<-ended
	}
	if err == nil {
		return inner
	}
	return err
}
