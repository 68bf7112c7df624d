package producer

import (
	"context"
	"time"
)

// accept queues sends once the buffer has room for them.
func (o *outlet) accept(ctx context.Context, sends ...*send) error {
	err := o.enqueue(ctx, sends)
	if err != nil {
		o.cfg.Tally.add(Failed, len(sends))
		for _, s := range sends {
			s.span.End(s.result, err)
		}
	}
	return err
}

func (o *outlet) enqueue(ctx context.Context, sends []*send) error {
	// Under total order any failure stops the producer for good, so an event is
	// accepted even if its caller has already given up.
	if err := ctx.Err(); err != nil && o.cfg.Order != Total {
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
	hasSlots := slots == 0 || o.slots.TryAcquire(slots)
	if !hasSlots || !o.room.TryAcquire(weight) {
		o.mu.Lock()
		ticket = o.queue.beginWait()
		o.mu.Unlock()
		err = o.awaitRoom(ctx, weight, slots, hasSlots)
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.queue.endWait(ticket)
	if err != nil {
		o.queue.turnedAway(sends[0])
		return err
	}
	if o.closed {
		o.room.Release(weight)
		o.slots.Release(slots)
		return ErrClosed
	}
	for _, s := range sends {
		s.accepted = time.Now()
		o.queue.push(s, ticket)
	}
	o.wake.Signal()
	return nil
}

func (o *outlet) awaitRoom(ctx context.Context, weight, slots int64, hasSlots bool) error {
	// Even in an outage, queued sends expire sooner than this.
	ctx, cancel := context.WithTimeoutCause(ctx, 3*o.cfg.DeliveryTimeout, ErrBufferFull)
	defer cancel()
	if !hasSlots && o.slots.Acquire(ctx, slots) != nil {
		return context.Cause(ctx)
	}
	if o.room.Acquire(ctx, weight) != nil {
		o.slots.Release(slots)
		return context.Cause(ctx)
	}
	return nil
}
