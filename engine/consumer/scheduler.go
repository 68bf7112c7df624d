package consumer

import (
	"cmp"
	"hash/fnv"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Order says which records run one after another.
type Order int

const (
	// ByKey orders the records of each key. Records without one are unordered.
	ByKey Order = iota
	// Unordered lets any record run beside any other.
	Unordered
	// ByPartition orders the records of each partition.
	ByPartition
	// Total is ByPartition on a topic that must have one partition.
	Total
)

// A lane is a queue of the tasks that must run in order, such as those of one key.
// Only its first task may run. A key's lane is named by the key's hash: if two keys
// collide, they only take turns. The retry queue stores that hash, so it must not change.
type lane uint64

const noLane lane = 0

// keyLane is the 64-bit FNV-1a of a key, without its top bit.
func keyLane(key []byte) lane {
	hash := fnv.New64a()
	_, _ = hash.Write(key) // it never fails
	return max(1, lane(hash.Sum64()&^(1<<63)))
}

func (o Order) lane(r *kgo.Record) lane {
	switch {
	case o == ByKey && r.Key != nil:
		return keyLane(r.Key)
	case o == ByPartition || o == Total:
		return 1 + lane(r.Partition)
	default:
		return noLane
	}
}

// The scheduler decides what runs next. It does no I/O and no locking.
//
// Lanes belong to the instance, not to an assignment. If a partition leaves and comes
// back while an abandoned handler still runs, that handler still blocks its lane.
type scheduler struct {
	fresh []*task     // not yet in a lane, oldest first
	last  lastTasks   // each lane's last task, which is linked to those ahead
	ready oldestFirst // tasks that have waited, and are first in their lanes

	// Tasks from the retry queue are ready in heaps of their own, and take turns with the others,
	// so that neither a backlog nor the queue starves the other. A probe is one that has failed
	// before. As it may well time out again, only maxProbes run at once.
	reloaded, probes oldestFirst
	probing          []*task
	maxProbes        int
	turn             int
}

func (s *scheduler) add(t *task) { push(&s.fresh, t) }

// addWaited adds a task from the retry queue. It joins its lane at once, and so before any
// later record of its key.
func (s *scheduler) addWaited(t *task) {
	if t.ahead = s.last.swap(t); t.ahead == nil {
		s.enable(t)
	} else {
		t.ahead.behind = t
	}
}

// pending is how many tasks may be able to run.
func (s *scheduler) pending() int {
	return len(s.ready) + len(s.fresh) + len(s.reloaded) + len(s.probes)
}

// enable makes t ready. It must be the first of its lane.
func (s *scheduler) enable(t *task) {
	t.state = queued
	switch {
	case t.waited == nil:
		s.ready.push(t)
	case t.waited.attempts > 0:
		s.probes.push(t)
	default:
		s.reloaded.push(t)
	}
}

// next returns a task that can run, or nil.
func (s *scheduler) next() (t *task) {
	if len(s.reloaded)+len(s.probes) == 0 {
		return s.nextOfWindows()
	}
	const sources = 3
	for i := 0; i < sources && t == nil; i++ {
		switch s.turn = (s.turn + 1) % sources; {
		case s.turn == 0:
			t = s.nextOfWindows()
		case s.turn == 1 && len(s.reloaded) > 0:
			t = s.reloaded.pop()
		case s.turn == 2 && len(s.probes) > 0:
			t = s.nextProbe()
		}
	}
	return t
}

func (s *scheduler) nextProbe() *task {
	s.probing = slices.DeleteFunc(s.probing, func(t *task) bool { return t.state != running || t.window.closed })
	if len(s.probing) >= s.maxProbes {
		return nil
	}
	t := s.probes.pop()
	s.probing = append(s.probing, t)
	return t
}

// nextOfWindows returns the oldest task in a window that can run, or nil. Oldest first keeps the commit
// moving. A task joins its lane only here, as late as possible: most then find the
// lane empty, skip the heap, and run in the order in which they lie in memory. One that
// finds a gathered task ahead of it is returned too, as it can join the same batch.
func (s *scheduler) nextOfWindows() *task {
	if len(s.ready) > 0 {
		return s.ready.pop()
	}
	for len(s.fresh) > 0 {
		t := shift(&s.fresh)
		if t.state != queued {
			continue // its key has been set aside
		}
		if t.lane != noLane {
			t.ahead = s.last.swap(t)
		}
		if t.ahead == nil {
			return t
		}
		if t.ahead.behind = t; t.ahead.state == gathered {
			return t
		}
	}
	return nil
}

// firstInLane returns the task that t waits for, or else t.
func (s *scheduler) firstInLane(t *task) *task {
	first := cmp.Or(s.last.get(t.lane), t) // t may not have joined yet
	for first.ahead != nil {
		first = first.ahead
	}
	return first
}

// sweep forgets withdrawn tasks.
func (s *scheduler) sweep() {
	s.fresh = slices.DeleteFunc(s.fresh, isWithdrawn)
	s.ready.remove(isWithdrawn)
	s.reloaded.remove(isWithdrawn)
	s.probes.remove(isWithdrawn)
}

// release takes t out of its lane. If it was the first, the next one is ready.
func (s *scheduler) release(t *task) {
	ahead, behind := t.ahead, t.behind
	t.ahead, t.behind = nil, nil
	if ahead != nil {
		ahead.behind = behind
	}
	switch {
	case behind != nil:
		behind.ahead = ahead
		if ahead == nil {
			s.enable(behind)
		}
	case ahead != nil:
		s.last.swap(ahead)
	default:
		s.last.remove(t) // unless it never joined
	}
}
