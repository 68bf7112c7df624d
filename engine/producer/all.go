package producer

import (
	"context"
	"fmt"

	"github.com/kgen/kgen/engine/event"
)

// SendAll sends events and waits for their outcomes. They are queued together,
// so that under ordering the failure of one fails the ones behind it. It returns
// the indexes of those that were acknowledged, and the first error; of the
// others, any may have been written.
func (p *Producer) SendAll(ctx context.Context, events []event.Event) (acknowledged []int, err error) {
	sends, err := p.sendEach(ctx, events)
	for i, s := range sends {
		if s.err == nil {
			acknowledged = append(acknowledged, i)
		}
	}
	return acknowledged, err
}

// SendEach is SendAll with each event's error. It may stop short after one, and
// err is then set only if it was interrupted or found no room.
func (p *Producer) SendEach(ctx context.Context, events []event.Event) (errs []error, err error) {
	sends, err := p.sendEach(ctx, events)
	for _, s := range sends {
		if errs = append(errs, s.err); s.err != nil {
			err = nil
		}
	}
	return errs, err
}

// sendEach returns the ended sends of the first events, and the first error.
// After an error, it does not go on to those that did not fit in the buffer.
func (p *Producer) sendEach(ctx context.Context, events []event.Event) (done []*send, err error) {
	for len(done) < len(events) && err == nil {
		var (
			sends  []*send
			weight int64
		)
		ended := make(chan struct{}, len(events))
		for _, e := range events[len(done):] {
			s := p.newSend(e, func(Result, error) { ended <- struct{}{} })
			s.inline = true
			if weight += s.weight; weight > int64(p.cfg.BufferBytes) {
				break // the rest once these are acknowledged
			}
			sends = append(sends, s)
		}
		if err := p.accept(ctx, sends...); err != nil {
			return done, err
		}
		for range sends {
			select {
			case <-ended:
			case <-ctx.Done():
				return done, ctx.Err()
			}
		}
		for _, s := range sends {
			if s.err != nil && err == nil {
				err = fmt.Errorf("event %s: %w", s.result.ID, s.err)
			}
		}
		done = append(done, sends...)
	}
	return done, err
}
