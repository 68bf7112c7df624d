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
	outlet      *outlet
	record      *kgo.Record
	seq         uint64
	weight      int64 // its share of the buffer
	accepted    time.Time
	result      Result
	err         error
	heldFor     error  // why the transport has handed it back for later
	barrierKey  string // the ordering key of the barrier that its failure raised
	done        func(Result, error)
	span        Span
	partitioned bool // the client has chosen its partition
	inline      bool // done cannot block, so it need not wait behind callbacks
	kept        bool // its caller keeps the event until it is acknowledged, so Close loses nothing
}

// A barrier follows a failed send. It fails the later sends with the same ordering
// key that were begun before the caller could have known of the failure: those
// whose seq is after from, up to and including upTo.
type barrier struct {
	id         string // of the send that failed
	from, upTo uint64
}

// queue holds accepted sends in order, and decides which may still go. It
// does no I/O and no locking.
type queue struct {
	order    Order
	final    bool // barriers are never lifted
	sends    []*send
	seq      uint64
	barriers map[string]barrier // by ordering key
	waiting  map[uint64]bool    // the tickets of callers that wait for room
}

// maxFinal is how many permanent barriers there may be. After that, one barrier
// for all keys takes their place, to bound memory.
const maxFinal = 100_000

func newQueue(order Order, keepFailing bool) queue {
	return queue{order: order, final: keepFailing || order == Total, barriers: make(map[string]barrier), waiting: make(map[uint64]bool)}
}

// beginWait returns a ticket for a caller that has to wait for room. The ticket is
// its place in the order: a failure that is reported during the wait fails its
// sends too, since the caller began them without knowing of it.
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

// turnedAway notes a send that found no room. Its caller learns of that at once,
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

// failed raises a barrier behind s, which has no end until reported is called.
func (q *queue) failed(s *send) {
	key, ordered := q.orderingKey(s)
	if !ordered || errors.Is(s.err, ErrBehindFailure) || q.blocked(s) != nil {
		return // an earlier failure has raised one
	}
	if q.final && len(q.barriers) == maxFinal {
		// From the start of the queue, where the other keys' barriers held.
		q.order, q.barriers = Total, map[string]barrier{"": {id: s.result.ID, upTo: math.MaxUint64}}
		return
	}
	s.barrierKey = key
	q.barriers[key] = barrier{id: s.result.ID, from: s.seq, upTo: math.MaxUint64}
}

// reported ends the barrier of s, whose caller is now learning of the failure.
// What it sends from now on may go ahead.
func (q *queue) reported(s *send) {
	if b, found := q.barriers[s.barrierKey]; found && b.from == s.seq && !q.final {
		b.upTo = q.seq
		q.barriers[s.barrierKey] = b
	}
}

func (q *queue) barrier(s *send) (barrier, bool) {
	if len(q.barriers) == 0 {
		return barrier{}, false
	}
	key, ordered := q.orderingKey(s)
	b, found := q.barriers[key]
	return b, ordered && found
}

// orderingKey is the same for sends that must not overtake one another.
func (q *queue) orderingKey(s *send) (key string, ordered bool) {
	if q.order == ByKey {
		return string(s.record.Key), s.record.Key != nil
	}
	return "", q.order != Unordered
}

func (b barrier) err() error { return fmt.Errorf("%w (event %s)", ErrBehindFailure, b.id) }
