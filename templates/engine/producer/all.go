package producer

import (
	"context"
	"fmt"

	"github.com/kgen/kgen/templates/engine/event"
)

// SendAll sends events and waits for their outcomes. They are queued together,
// so that under ordering the failure of one fails the ones behind it. It returns
// the indexes of those that were acknowledged, and the first error; of the
// others, any may have been written.
func (p *Producer) SendAll(ctx context.Context, events []event.Event) (acknowledged []int, err error) {
	for next := 0; next < len(events) && err == nil; {
		var (
			sends  []*send
			weight int64
		)
		ended := make(chan struct{}, len(events))
		for _, e := range events[next:] {
			s := p.newSend(e, func(Result, error) { ended <- struct{}{} })
			s.inline = true
			if weight += s.weight; weight > int64(p.cfg.BufferBytes) {
				break // the rest once these are acknowledged
			}
			sends = append(sends, s)
		}
		if err := p.accept(ctx, sends...); err != nil {
			return acknowledged, err
		}
		for range sends {
			select {
			case <-ended:
			case <-ctx.Done():
				return acknowledged, ctx.Err()
			}
		}
		for _, s := range sends {
			if s.err == nil {
				acknowledged = append(acknowledged, next)
			} else if err == nil {
				err = fmt.Errorf("event %s: %w", s.result.ID, s.err)
			}
			next++
		}
	}
	return acknowledged, err
}
