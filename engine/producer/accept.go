package producer

import (
	"context"
	"time"
)

// accept queues sends once the buffer has room for them.
func (p *Producer) accept(ctx context.Context, sends ...*send) error {
	err := p.enqueue(ctx, sends)
	if err != nil {
		p.cfg.Tally.add(Failed, len(sends))
	}
	return err
}

func (p *Producer) enqueue(ctx context.Context, sends []*send) error {
	// Under total order any failure stops the producer for good, so an event is
	// accepted even if its caller has already given up.
	if err := ctx.Err(); err != nil && p.cfg.Order != Total {
		return err
	}
	var weight, slots int64
	for _, s := range sends {
		weight += s.weight
		if !s.inline {
			slots++
		}
	}
	var (
		ticket uint64
		err    error
	)
	hasSlots := slots == 0 || p.slots.TryAcquire(slots)
	if !hasSlots || !p.room.TryAcquire(weight) {
		p.mu.Lock()
		ticket = p.queue.beginWait()
		p.mu.Unlock()
		err = p.awaitRoom(ctx, weight, slots, hasSlots)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.queue.endWait(ticket)
	if err != nil {
		p.queue.turnedAway(sends[0])
		return err
	}
	if p.closed {
		p.room.Release(weight)
		p.slots.Release(slots)
		return ErrClosed
	}
	for _, s := range sends {
		s.accepted = time.Now()
		p.queue.push(s, ticket)
	}
	p.wake.Signal()
	return nil
}

func (p *Producer) awaitRoom(ctx context.Context, weight, slots int64, hasSlots bool) error {
	// Even in an outage, queued sends expire sooner than this.
	ctx, cancel := context.WithTimeoutCause(ctx, 3*p.cfg.DeliveryTimeout, ErrBufferFull)
	defer cancel()
	if !hasSlots && p.slots.Acquire(ctx, slots) != nil {
		return context.Cause(ctx)
	}
	if p.room.Acquire(ctx, weight) != nil {
		p.slots.Release(slots)
		return context.Cause(ctx)
	}
	return nil
}
