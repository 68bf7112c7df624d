package producer

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/kgen/kgen/engine/event"
)

// SendAll sends events and waits for their outcomes. Those of a topic are queued together,
// so that under ordering the failure of one fails the ones behind it. It returns
// the indexes of those that were acknowledged, and the first error; of the
// others, any may have been written. If one's topic is not declared, none is sent.
func (p *Producer) SendAll(ctx context.Context, events []event.Event) (acknowledged []int, err error) {
	ended, err := p.sendEach(ctx, events, false)
	for i, s := range ended {
		if s != nil && s.err == nil {
			acknowledged = append(acknowledged, i)
		}
	}
	return acknowledged, err
}

// SendEach is SendAll with each event's error, for a caller that keeps each event until it
// is acknowledged: Close does not count these sends. It may stop short after an error. An
// event that it has left out before the end of errs has ErrNoOutcome. err is set only if
// no event has an error of its own, as when it was interrupted or found no room.
func (p *Producer) SendEach(ctx context.Context, events []event.Event) (errs []error, err error) {
	ended, err := p.sendEach(ctx, events, true)
	errs = make([]error, len(ended))
	for i, s := range ended {
		if s == nil {
			errs[i] = ErrNoOutcome
		} else if errs[i] = s.err; s.err != nil {
			err = nil
		}
	}
	return errs, err
}

// sendEach sends to all the events' topics at once. It returns the ended send of each
// event up to the last that has one, with nil for any other, and the first error.
func (p *Producer) sendEach(ctx context.Context, events []event.Event, kept bool) (ended []*send, err error) {
	places, first, mixed := make([]int, len(events)), 0, false
	for i, e := range events {
		if places[i], err = route(p.topics, e.Topic); err != nil {
			p.outlets[0].cfg.Tally.add(Failed, len(events))
			return nil, fmt.Errorf("event number %d: %w", i+1, err)
		}
		first, mixed = places[0], mixed || places[i] != places[0]
	}
	if !mixed {
		return p.outlets[first].sendEach(ctx, events, kept)
	}

	parts := make([]struct {
		events []event.Event
		ended  []*send
		err    error
	}, len(p.outlets))
	for i, e := range events {
		parts[places[i]].events = append(parts[places[i]].events, e)
	}
	var sending sync.WaitGroup
	for i := range parts {
		if part := &parts[i]; len(part.events) > 0 {
			sending.Go(func() { part.ended, part.err = p.outlets[i].sendEach(ctx, part.events, kept) })
		}
	}
	sending.Wait()

	ended = make([]*send, len(events))
	length := 0
	for i := range events {
		part := &parts[places[i]]
		if len(part.ended) > 0 {
			ended[i], part.ended, length = part.ended[0], part.ended[1:], i+1
		}
		if ended[i] == nil || ended[i].err != nil {
			err = cmp.Or(err, part.err)
		}
	}
	return ended[:length], err
}

// sendEach returns the ended sends of the first events, and the first error.
// After an error, it does not go on to those that did not fit in the buffer.
func (o *outlet) sendEach(ctx context.Context, events []event.Event, kept bool) (done []*send, err error) {
	var next *send // made, but left for the next pass
	defer func() {
		if next != nil {
			next.span.End(next.result, ErrNoOutcome)
		}
	}()
	ended := make(chan struct{}, len(events))
	for len(done) < len(events) && err == nil {
		var (
			sends  []*send
			weight int64
		)
		for _, e := range events[len(done):] {
			if next == nil {
				next = o.newSend(ctx, e, func(Result, error) { ended <- struct{}{} })
				next.inline, next.kept = true, kept
			}
			if weight += next.weight; weight > int64(o.cfg.BufferBytes) {
				break // the rest once these are acknowledged
			}
			sends, next = append(sends, next), nil
		}
		if err := o.accept(ctx, sends...); err != nil {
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
