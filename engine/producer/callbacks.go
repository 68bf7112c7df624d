package producer

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// slowCallbackAfter is how long one callback may keep the next waiting.
	slowCallbackAfter = 100 * time.Millisecond
	// maxSlowCallbacks is how many may be left running at once.
	maxSlowCallbacks = 256
)

// runCallbacks delivers ended sends in order. When a callback is slow, it is
// left to finish by itself and a new goroutine takes over the rest.
func (p *Producer) runCallbacks() {
	defer close(p.finished)
	var (
		runners sync.WaitGroup
		// calls is odd while the current runner is in a callback. If the runner
		// makes it even again, it goes on with the queue. If the loop below does so
		// first, a new runner takes over.
		calls   atomic.Uint64
		slow    atomic.Int64
		drained = make(chan struct{})
	)
	run := func() {
		for s := range p.callbacks {
			s.outlet.slots.Release(1)
			call := calls.Add(1)
			s.outlet.deliver(s)
			if !calls.CompareAndSwap(call, call+1) {
				slow.Add(-1)
				return
			}
		}
		close(drained)
	}
	runners.Go(run)

	ticker := time.NewTicker(slowCallbackAfter)
	defer ticker.Stop()
	for seen := uint64(0); ; seen = calls.Load() {
		select {
		case <-drained:
			runners.Wait()
			return
		case <-ticker.C:
		}
		if seen%2 == 1 && slow.Load() < maxSlowCallbacks && calls.CompareAndSwap(seen, seen+1) {
			slow.Add(1)
			runners.Go(run)
		}
	}
}
