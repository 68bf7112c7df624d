package consumer

import (
	"context"
	"sync/atomic"
	"time"
)

// A lazyDeadline is context.WithDeadline, called only if the handler uses its context.
// The timer and the registration with the parent cost more than a fast handler does.
type lazyDeadline struct {
	parent  context.Context
	from    instant // when the timeout began, or zero if it begins with the first use
	timeout time.Duration
	made    atomic.Pointer[deadline]
}

type deadline struct {
	context.Context
	cancel context.CancelFunc
}

// neverMade marks a lazyDeadline that ended before anything used it.
var neverMade = &deadline{cancel: func() {}}

func (d *lazyDeadline) context() context.Context {
	for {
		before := d.made.Load()
		if before != nil && before != neverMade {
			return before.Context
		}
		made, left := new(deadline), d.timeout
		if d.from != 0 {
			left -= d.from.age()
		}
		if made.Context, made.cancel = context.WithTimeout(d.parent, left); before == neverMade {
			made.cancel()
		}
		if !d.made.CompareAndSwap(before, made) {
			made.cancel() // another goroutine, or end, came first
		}
	}
}

// end cancels the context, also for a goroutine that first looks at it later.
func (d *lazyDeadline) end() {
	if !d.made.CompareAndSwap(nil, neverMade) {
		d.made.Load().cancel()
	}
}

func (d *lazyDeadline) Deadline() (time.Time, bool) { return d.context().Deadline() }
func (d *lazyDeadline) Done() <-chan struct{}       { return d.context().Done() }
func (d *lazyDeadline) Err() error                  { return d.context().Err() }
func (d *lazyDeadline) Value(key any) any           { return d.context().Value(key) }
