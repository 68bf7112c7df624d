package producer

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Order says which sends must not overtake one another.
type Order int

const (
	// ByKey fails the sends of a key that are queued behind its failure.
	ByKey Order = iota
	// Unordered lets every send succeed or fail alone.
	Unordered
	// Total fails every send after the first failure, for good.
	Total
	// Serial fails every send that is queued behind a failure.
	Serial
)

// A send is one event on its way.
type send struct {
	record   *kgo.Record
	seq      uint64
	weight   int64 // its share of the buffer
	accepted time.Time
	result   Result
	err      error
	placed   bool   // the client has chosen its partition
	held     error  // why the transport has handed it back for later
	closes   string // the lane that its failure closed
	done     func(Result, error)
	inline   bool // done cannot block, so it need not wait behind callbacks
}

// A barrier fails the sends of one lane that were begun before the caller could
// have known of the lane's failure: those after from, up to and including upTo.
type barrier struct {
	id         string // of the send that failed
	from, upTo uint64
}

// queue holds accepted sends in order, and decides which may still go. It
// does no I/O and no locking.
type queue struct {
	order    Order
	final    bool // a lane that has failed never opens again
	sends    []*send
	seq      uint64
	barriers map[string]barrier
	waiting  map[uint64]bool // the tickets of callers that wait for room
}

// maxFinal is how many lanes may be closed for good before all of them are,
// which takes no memory.
const maxFinal = 100_000

func newQueue(order Order, keepFailing bool) queue {
	return queue{order: order, final: keepFailing || order == Total, barriers: make(map[string]barrier), waiting: make(map[uint64]bool)}
}

// beginWait returns a ticket for a caller that has to wait for room. A failure
// that is reported meanwhile is ahead of its sends all the same.
func (q *queue) beginWait() uint64 {
	q.seq++
	q.waiting[q.seq] = true
	return q.seq
}

func (q *queue) endWait(ticket uint64) { delete(q.waiting, ticket) }

// push adds a send. Its ticket is 0 if its caller did not wait.
func (q *queue) push(s *send, ticket uint64) {
	q.seq++
	s.seq = q.seq
	q.sends = append(q.sends, s)
	if b, found := q.barrier(s); found && ticket != 0 && ticket <= b.upTo && s.err == nil {
		s.err = b.err()
	}
}

// turnedAway notes a send that found no room. Its caller hears of that at once,
// so there is something to do only where a failure is final.
func (q *queue) turnedAway(s *send) {
	if q.final {
		s.seq = q.seq
		q.failed(s)
	}
}

// take removes the n oldest sends.
func (q *queue) take(n int) []*send {
	if len(q.barriers) > 0 && !q.final {
		oldest := q.sends[0].seq
		for ticket := range q.waiting {
			oldest = min(oldest, ticket)
		}
		maps.DeleteFunc(q.barriers, func(_ string, b barrier) bool { return b.upTo < oldest })
	}
	taken := slices.Clone(q.sends[:n])
	clear(q.sends[:n])
	q.sends = q.sends[n:]
	return taken
}

// putBack returns taken sends to the front.
func (q *queue) putBack(sends []*send) {
	q.sends = append(sends, q.sends...)
}

// blocked returns an error if s would overtake a send that has failed.
func (q *queue) blocked(s *send) error {
	if b, found := q.barrier(s); found && b.from < s.seq && s.seq <= b.upTo {
		return b.err()
	}
	return nil
}

// failed closes the lane of s to everything behind s, until told is called.
func (q *queue) failed(s *send) {
	lane, ordered := q.lane(s)
	if !ordered || errors.Is(s.err, ErrBehindFailure) || q.blocked(s) != nil {
		return // an earlier failure has seen to it
	}
	if q.final && len(q.barriers) == maxFinal {
		// From the start of the queue, where the other lanes' barriers held.
		q.order, q.barriers = Total, map[string]barrier{"": {id: s.result.ID, upTo: math.MaxUint64}}
		return
	}
	s.closes = lane
	q.barriers[lane] = barrier{id: s.result.ID, from: s.seq, upTo: math.MaxUint64}
}

// told records that the caller is hearing of the failure of s: whatever it
// sends from now on, it sends knowingly.
func (q *queue) told(s *send) {
	if b, found := q.barriers[s.closes]; found && b.from == s.seq && !q.final {
		b.upTo = q.seq
		q.barriers[s.closes] = b
	}
}

func (q *queue) barrier(s *send) (barrier, bool) {
	if len(q.barriers) == 0 {
		return barrier{}, false
	}
	lane, ordered := q.lane(s)
	b, found := q.barriers[lane]
	return b, ordered && found
}

func (q *queue) lane(s *send) (name string, ordered bool) {
	if q.order == ByKey {
		return string(s.record.Key), s.record.Key != nil
	}
	return "", q.order != Unordered
}

func (b barrier) err() error { return fmt.Errorf("%w (event %s)", ErrBehindFailure, b.id) }
