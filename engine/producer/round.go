package producer

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/availability"
)

// errHeld is what a transport gives a send that is to wait in the queue.
var errHeld = errors.New("held")

// sendRounds sends the queue a round at a time. The package's comment says what a
// round is, and why records are not simply streamed into the client.
func (o *outlet) sendRounds() {
	defer func() { o.finishErr = o.transport.finish() }()

	// The first round is one record: until the client has the topic's
	// metadata, it starts sending while it is still buffering.
	size := 1
	largest := max(1, o.cfg.BufferRecords/4) // callers refill the rest meanwhile
	for {
		round, ended, open := o.nextRound(size)
		if !open {
			return
		}
		o.report(ended)
		if len(round) == 0 {
			continue
		}
		sending := round
		if slices.ContainsFunc(round, hasFailed) {
			sending = slices.DeleteFunc(slices.Clone(round), hasFailed)
		}
		restart := o.transport.send(sending)
		ended, split := o.settle(round)
		switch {
		case restart:
			size = 1
		case split:
			size = max(1, len(round)/2)
		case sending[0].err == nil || errors.Is(sending[0].err, availability.ErrDown):
			size = min(2*size, largest)
		}
		o.report(ended)
	}
}

func hasFailed(s *send) bool { return s.err != nil }

// nextRound waits for sends, and returns either a round of up to size, or some
// that have ended without being sent. Failures must reach the queue in the order of the
// sends, so a round's only failed sends are those behind an earlier failure.
func (o *outlet) nextRound(size int) (round, ended []*send, open bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue.sends) == 0 {
		if o.closed {
			return nil, nil, false
		}
		o.wake.Wait()
	}

	expired := time.Now().Add(-o.cfg.DeliveryTimeout)
	reject := func(s *send) error {
		return cmp.Or(s.err, o.transport.reject(s, s.accepted.Before(expired)), o.queue.blocked(s))
	}

	n := 0
	for _, s := range o.queue.sends[:min(size, len(o.queue.sends))] {
		if err := reject(s); err != nil {
			if n == 0 || !errors.Is(err, ErrBehindFailure) {
				break
			}
			s.err = err // or one failing key would cut every round short
		}
		n++
	}
	if n > 0 {
		return o.queue.take(n), nil, true
	}
	for _, s := range o.queue.sends {
		if s.err = reject(s); s.err == nil {
			break
		}
		o.queue.failed(s)
		n++
	}
	return nil, o.queue.take(n), true
}

// settle returns the sends of a round that have ended. Those of a batch that a
// broker refused go back in the queue, and split is true: smaller rounds will
// find the record at fault and spare the others. Held ones go back too, and
// set split if the spool had no room for them.
func (o *outlet) settle(round []*send) (ended []*send, split bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	ended = make([]*send, 0, len(round))
	var again []*send
	for _, s := range round {
		batchRefused := len(round) > 1 && badBatch(s.err) && s.result.Outcome == Failed
		if (batchRefused || errors.Is(s.err, errHeld)) && o.queue.blocked(s) == nil {
			s.err, split = nil, split || batchRefused || s.heldFor != nil
			again = append(again, s)
			continue
		}
		if errors.Is(s.err, errHeld) {
			s.err = o.queue.blocked(s)
		}
		if s.err != nil {
			o.queue.failed(s)
		}
		ended = append(ended, s)
	}
	if len(again) > 0 {
		o.queue.putBack(again)
	}
	return ended, split
}
