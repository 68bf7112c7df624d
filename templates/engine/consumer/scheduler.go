package consumer

import (
	"encoding/binary"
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

// lane names the lane of r, or returns nil if r needs none.
func (o Order) lane(r *kgo.Record) []byte {
	switch o {
	case ByKey:
		return r.Key
	case ByPartition, Total:
		return binary.BigEndian.AppendUint32(nil, uint32(r.Partition))
	default:
		return nil
	}
}

// A lane is a queue of tasks of which only the first may run.
type lane struct {
	name  string
	tasks []*task
}

// The scheduler decides what runs next. It does no I/O and no locking.
//
// Lanes belong to the instance, not to an assignment: if a partition leaves
// and comes back while an abandoned handler still runs, its key stays taken.
type scheduler struct {
	order Order
	lanes map[string]*lane
	ready oldestFirst
}

func (s *scheduler) add(t *task) {
	if name := s.order.lane(t.Record); name != nil {
		if t.lane = s.lanes[string(name)]; t.lane == nil {
			t.lane = &lane{name: string(name)}
			s.lanes[t.lane.name] = t.lane
		}
		if t.lane.tasks = append(t.lane.tasks, t); len(t.lane.tasks) > 1 {
			return
		}
	}
	s.enable(t)
}

// enable makes t ready. It must be the first of its lane.
func (s *scheduler) enable(t *task) {
	t.state = queued
	s.ready.push(t)
}

// next returns the oldest ready task, which keeps the finished prefix moving,
// or nil.
func (s *scheduler) next() *task {
	if len(s.ready) == 0 {
		return nil
	}
	t := s.ready.pop()
	t.state = running
	return t
}

// release gives the lane of t, which has run, to the next in line.
func (s *scheduler) release(t *task) {
	if t.lane != nil {
		shift(&t.lane.tasks)
		s.advance(t.lane)
	}
}

// sweep forgets withdrawn tasks.
func (s *scheduler) sweep() {
	s.ready.remove(isWithdrawn)
	for _, l := range s.lanes {
		freed := isWithdrawn(l.tasks[0])
		l.tasks = slices.DeleteFunc(l.tasks, isWithdrawn)
		if freed {
			s.advance(l)
		}
	}
}

func isWithdrawn(t *task) bool { return t.state == withdrawn }

func (s *scheduler) advance(l *lane) {
	if len(l.tasks) == 0 {
		delete(s.lanes, l.name)
	} else {
		s.enable(l.tasks[0])
	}
}
