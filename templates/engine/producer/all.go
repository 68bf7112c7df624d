package producer

import (
	"context"

	"github.com/kgen/kgen/templates/engine/event"
)

// SendAll sends events and waits until all are acknowledged or one is not.
// They are queued together, so that under ordering the failure of one fails the
// ones behind it. After an error, any of the events may have been written.
func (p *Producer) SendAll(ctx context.Context, events []event.Event) error {
	for len(events) > 0 {
		var (
			sends  []*send
			weight int64
		)
		results := make(chan error, len(events))
		for _, e := range events {
			s := p.newSend(e, func(_ Result, err error) { results <- err })
			s.inline = true
			if weight += s.weight; weight > int64(p.cfg.BufferBytes) {
				break // the rest once these are acknowledged
			}
			sends = append(sends, s)
		}
		if err := p.accept(ctx, sends...); err != nil {
			return err
		}
		for range sends {
			select {
			case err := <-results:
				if err != nil {
					return err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		events = events[len(sends):]
	}
	return nil
}
