package producer

import (
	"fmt"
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
)

// A send is one event on its way.
type send struct {
	record   *kgo.Record
	seq      uint64
	weight   int64 // its share of the buffer
	accepted time.Time
	result   Result
	err      error
	done     func(Result, error)
	inline   bool // done cannot block, so it need not wait behind callbacks
}

// A barrier fails the sends of one lane that were accepted before the caller
// could have known of the lane's failure.
type barrier struct {
	cause *send
	upTo  uint64
}

// queue holds accepted sends in order, and decides which may still go. It
// does no I/O and no locking.
type queue struct {
	order    Order
	sends    []*send
	seq      uint64
	barriers map[string]barrier
}

func (q *queue) push(s *send) {
	q.seq++
	s.seq = q.seq
	q.sends = append(q.sends, s)
}

// take removes up to n of the oldest sends.
func (q *queue) take(n int) []*send {
	for lane, b := range q.barriers {
		if len(q.sends) > 0 && b.upTo < q.sends[0].seq {
			delete(q.barriers, lane)
		}
	}
	n = min(n, len(q.sends))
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
	if len(q.barriers) == 0 {
		return nil
	}
	lane, ordered := q.lane(s)
	if b, found := q.barriers[lane]; ordered && found && b.cause.seq < s.seq && s.seq <= b.upTo {
		return fmt.Errorf("%w (event %s)", ErrBehindFailure, b.cause.result.ID)
	}
	return nil
}

// failed closes the lane of s to everything behind s, until told is called.
func (q *queue) failed(s *send) {
	lane, ordered := q.lane(s)
	if !ordered || q.blocked(s) != nil {
		return // an earlier failure already holds the lane
	}
	if q.barriers == nil {
		q.barriers = make(map[string]barrier)
	}
	q.barriers[lane] = barrier{cause: s, upTo: math.MaxUint64}
}

// told records that the caller is hearing of the failure of s: whatever it
// sends from now on, it sends knowingly.
func (q *queue) told(s *send) {
	lane, _ := q.lane(s)
	if b := q.barriers[lane]; b.cause == s && q.order != Total {
		q.barriers[lane] = barrier{cause: s, upTo: q.seq}
	}
}

func (q *queue) lane(s *send) (name string, ordered bool) {
	if q.order == ByKey {
		return string(s.record.Key), s.record.Key != nil
	}
	return "", q.order == Total
}
