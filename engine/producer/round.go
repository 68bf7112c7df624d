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
func (p *Producer) sendRounds() {
	defer close(p.callbacks)
	defer func() { p.finishErr = p.transport.finish() }()

	// The first round is one record: until the client has the topic's
	// metadata, it starts sending while it is still buffering.
	size := 1
	largest := max(1, p.cfg.BufferRecords/4) // callers refill the rest meanwhile
	for {
		round, ended, open := p.nextRound(size)
		if !open {
			return
		}
		p.report(ended)
		if len(round) == 0 {
			continue
		}
		sending := round
		if slices.ContainsFunc(round, hasFailed) {
			sending = slices.DeleteFunc(slices.Clone(round), hasFailed)
		}
		restart := p.transport.send(sending)
		ended, split := p.settle(round)
		switch {
		case restart:
			size = 1
		case split:
			size = max(1, len(round)/2)
		case sending[0].err == nil || errors.Is(sending[0].err, availability.ErrDown):
			size = min(2*size, largest)
		}
		p.report(ended)
	}
}

func hasFailed(s *send) bool { return s.err != nil }

// nextRound waits for sends, and returns either a round of up to size, or some
// that have ended without being sent. Failures must reach the queue in the order of the
// sends, so a round's only failed sends are those behind an earlier failure.
func (p *Producer) nextRound(size int) (round, ended []*send, open bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.queue.sends) == 0 {
		if p.closed {
			return nil, nil, false
		}
		p.wake.Wait()
	}

	expired := time.Now().Add(-p.cfg.DeliveryTimeout)
	reject := func(s *send) error {
		return cmp.Or(s.err, p.transport.reject(s, s.accepted.Before(expired)), p.queue.blocked(s))
	}

	n := 0
	for _, s := range p.queue.sends[:min(size, len(p.queue.sends))] {
		if err := reject(s); err != nil {
			if n == 0 || !errors.Is(err, ErrBehindFailure) {
				break
			}
			s.err = err // or one failing key would cut every round short
		}
		n++
	}
	if n > 0 {
		return p.queue.take(n), nil, true
	}
	for _, s := range p.queue.sends {
		if s.err = reject(s); s.err == nil {
			break
		}
		p.queue.failed(s)
		n++
	}
	return nil, p.queue.take(n), true
}

// settle returns the sends of a round that have ended. Those of a batch that a
// broker refused go back in the queue, and split is true: smaller rounds will
// find the record at fault and spare the others. Held ones go back too, and
// set split if the spool had no room for them.
func (p *Producer) settle(round []*send) (ended []*send, split bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ended = make([]*send, 0, len(round))
	var again []*send
	for _, s := range round {
		batchRefused := len(round) > 1 && badBatch(s.err) && s.result.Outcome == Failed
		if (batchRefused || errors.Is(s.err, errHeld)) && p.queue.blocked(s) == nil {
			s.err, split = nil, split || batchRefused || s.heldFor != nil
			again = append(again, s)
			continue
		}
		if errors.Is(s.err, errHeld) {
			s.err = p.queue.blocked(s)
		}
		if s.err != nil {
			p.queue.failed(s)
		}
		ended = append(ended, s)
	}
	if len(again) > 0 {
		p.queue.putBack(again)
	}
	return ended, split
}
