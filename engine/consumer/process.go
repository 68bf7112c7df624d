package consumer

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Process is the consumers that die together. A death can be blamed on a record only
// if none of them was running another, so they all pause while one record runs alone.
type Process struct {
	paused atomic.Bool // one of the consumers is running a record alone

	mu        sync.Mutex
	consumers []*Consumer
}

// thisProcess is the Process of every consumer that is given no other.
var thisProcess Process

type processKey struct{}

// InProcess returns a context under which a consumer runs as part of p, whatever its
// Config says. It is for a test that plays several whole services in one process.
func InProcess(ctx context.Context, p *Process) context.Context {
	return context.WithValue(ctx, processKey{}, p)
}

// join adds a consumer until leave is called.
func (p *Process) join(c *Consumer) (leave func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.consumers = append(p.consumers, c)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.consumers = slices.DeleteFunc(p.consumers, func(other *Consumer) bool { return other == c })
	}
}

// pause stops the workers from claiming tasks. It reports false if they are paused already.
func (p *Process) pause() bool { return p.paused.CompareAndSwap(false, true) }

// resume undoes a pause. The caller holds no consumer's lock.
func (p *Process) resume() {
	p.paused.Store(false)
	p.each(func(c *Consumer) { c.wakeWorker() })
}

// idle reports whether no worker is running a record, other than one that is stuck. The
// caller holds no consumer's lock.
func (p *Process) idle() bool {
	idle := true
	p.each(func(c *Consumer) {
		busy := func(h *claim) bool { return h.claimed != 0 && h.claimed.age() < c.cfg.StuckAfter }
		idle = idle && !slices.ContainsFunc(c.claims, busy)
	})
	return idle
}

// each calls do for every consumer, with that consumer's lock held.
func (p *Process) each(do func(*Consumer)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.consumers {
		c.mu.Lock()
		do(c)
		c.mu.Unlock()
	}
}
