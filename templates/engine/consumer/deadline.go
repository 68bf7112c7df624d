package consumer

import (
	"context"
	"sync"
	"time"
)

// A lazyDeadline is context.WithDeadline, made only if the handler looks at it.
// Its timer and its entry in the parent cost more than a quick handler does.
type lazyDeadline struct {
	parent context.Context
	at     instant

	mu     sync.Mutex
	made   context.Context
	cancel context.CancelFunc
	ended  bool
}

func (d *lazyDeadline) context() context.Context {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.made == nil {
		if d.made, d.cancel = context.WithTimeout(d.parent, -d.at.age()); d.ended {
			d.cancel()
		}
	}
	return d.made
}

// end cancels the context, also for a goroutine that first looks at it later.
func (d *lazyDeadline) end() {
	d.mu.Lock()
	d.ended = true
	cancel := d.cancel
	d.mu.Unlock()
	if cancel != nil {
		cancel()
	}
}

func (d *lazyDeadline) Deadline() (time.Time, bool) { return d.context().Deadline() }
func (d *lazyDeadline) Done() <-chan struct{}       { return d.context().Done() }
func (d *lazyDeadline) Err() error                  { return d.context().Err() }
func (d *lazyDeadline) Value(key any) any           { return d.context().Value(key) }
