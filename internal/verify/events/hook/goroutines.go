package hook

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// holdFor is how long a goroutine waits to see whether its handler returns without it.
	holdFor = 50 * time.Millisecond
	// awaitFor is how long a goroutine that is not held gets to finish after its handler.
	awaitFor = 500 * time.Millisecond
)

// A brood is the goroutines that the team's code starts during one call of a handler. The
// events are sent one at a time, so there is one such call at most.
//
// When they run is left to chance in production. Here it is either before the commit, so
// that undisturbed runs agree, or under Hold not before the process is killed.
type brood struct {
	hold bool
	next chan struct{} // closed when another call begins

	mu       sync.Mutex
	returned bool
	pending  map[*string]bool // where each began, and whether it is still held
}

var current atomic.Pointer[brood]

func begin(hold bool) *brood {
	b := &brood{hold: hold, next: make(chan struct{}), pending: make(map[*string]bool)}
	if last := current.Swap(b); last != nil {
		close(last.next)
	}
	return b
}

// Go returns what a go statement of the team's is to run in place of the function f.
func Go[F any](where string, f F) F {
	b, fn := current.Load(), reflect.ValueOf(f)
	if b == nil || !b.add(&where) {
		return f
	}
	return reflect.MakeFunc(fn.Type(), func(args []reflect.Value) []reflect.Value {
		defer b.remove(&where)
		b.wait(&where)
		if fn.Type().IsVariadic() {
			return fn.CallSlice(args)
		}
		return fn.Call(args)
	}).Interface().(F)
}

func (b *brood) add(g *string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.returned {
		b.pending[g] = b.hold
	}
	return !b.returned
}

func (b *brood) remove(g *string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.pending, g)
}

func (b *brood) wait(g *string) {
	if !b.hold {
		return
	}
	time.Sleep(holdFor)
	b.mu.Lock()
	abandoned := b.returned
	b.pending[g] = abandoned
	b.mu.Unlock()
	if abandoned {
		<-b.next
	}
}

// finish is called when the handler has returned, and returns where the goroutines began that
// it has left behind. Some goroutines wait for the handler's context, which end ends.
func (b *brood) finish(end func()) (outlived []string) {
	b.mu.Lock()
	b.returned = true
	b.mu.Unlock()
	for since := time.Now(); ; time.Sleep(time.Millisecond) {
		b.mu.Lock()
		pending := maps.Clone(b.pending)
		b.mu.Unlock()
		if time.Since(since) > holdFor {
			end()
		}
		if running := slices.Contains(slices.Collect(maps.Values(pending)), false); running && time.Since(since) < awaitFor {
			continue
		}
		for where := range pending {
			outlived = append(outlived, *where)
		}
		slices.Sort(outlived)
		return slices.Compact(outlived)
	}
}
