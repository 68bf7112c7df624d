package producer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/event"
)

// Producer is safe for concurrent use.
type Producer struct {
	topics    event.Topics
	outlets   []*outlet // one for each of topics
	callbacks chan *send
	finished  chan struct{} // closed after the last callback
}

// New returns a producer. It connects on the first send.
func New(cfg Config) (*Producer, error) {
	var senders []transport
	for _, share := range cfg.shares() {
		sender, err := newSender(share)
		if err != nil {
			for _, made := range senders {
				made.abort()
			}
			return nil, err
		}
		senders = append(senders, sender)
	}
	return start(cfg, senders...), nil
}

// start takes a transport for each destination.
func start(cfg Config, transports ...transport) *Producer {
	p := &Producer{topics: cfg.Topics(), finished: make(chan struct{})}
	var slots int64
	for i, share := range cfg.shares() {
		o, needed := newOutlet(share, transports[i])
		p.outlets, slots = append(p.outlets, o), slots+needed
	}
	p.callbacks = make(chan *send, slots)
	var sending sync.WaitGroup
	for _, o := range p.outlets {
		o.callbacks = p.callbacks
		sending.Go(o.sendRounds)
	}
	go func() {
		sending.Wait()
		close(p.callbacks)
	}()
	go p.runCallbacks()
	return p
}

// route returns the place of an event's topic, and of its outlet.
func route(topics event.Topics, name string) (int, error) {
	i, err := topics.Index(name)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return i, nil
}

// turnAway counts and returns the result of an event whose topic is not declared.
func (p *Producer) turnAway(e event.Event) Result {
	p.outlets[0].cfg.Tally.add(Failed, 1)
	e, _ = e.Identified(nil) // only a stamp can fail
	return Result{ID: e.ID, Topic: e.Topic, Outcome: Failed, Partition: -1, Offset: -1}
}

// Send sends an event and waits for its outcome. The error is nil only if the
// event was acknowledged or spooled. If ctx ends once the event is accepted, the
// outcome is Unknown and the event stays on its way: withdrawing it would fail
// its neighbours.
func (p *Producer) Send(ctx context.Context, e event.Event) (Result, error) {
	i, err := route(p.topics, e.Topic)
	if err != nil {
		return p.turnAway(e), err
	}
	return p.outlets[i].sendAndWait(ctx, e)
}

// SendAsync queues an event, blocking while its topic's share of the buffer is full; ctx
// bounds only that wait. It calls done exactly once: before it returns if the event
// could not be queued, and otherwise from another goroutine. Callbacks run one
// after another, except that the rest go on beside one that is slow.
func (p *Producer) SendAsync(ctx context.Context, e event.Event, done func(Result, error)) {
	i, err := route(p.topics, e.Topic)
	if err != nil {
		p.outlets[0].call(&send{result: p.turnAway(e), err: err, done: done})
		return
	}
	o := p.outlets[i]
	s := o.newSend(ctx, e, done)
	if err := o.accept(ctx, s); err != nil {
		s.err = err
		o.call(s)
	}
}

// Close stops accepting events and waits for the queued ones until ctx ends,
// when it gives up on the rest. Every callback is called either way. The error
// counts the sends that failed or ended as unknown in the meantime.
func (p *Producer) Close(ctx context.Context) error {
	err := p.close(ctx)
	if after := p.outlets[0].cfg.AfterClose; after != nil {
		return errors.Join(err, after(ctx))
	}
	return err
}

func (p *Producer) close(ctx context.Context) error {
	for _, o := range p.outlets {
		o.close()
	}
	select {
	case <-p.finished:
	case <-ctx.Done():
		for _, o := range p.outlets {
			o.transport.abort()
		}
		select {
		case <-p.finished:
		case <-time.After(time.Second):
			return fmt.Errorf("closing the producer: a callback or a write has not returned: %w", ctx.Err())
		}
	}
	var (
		failed int
		err    error
	)
	for _, o := range p.outlets {
		failed, err = failed+o.failedInClose, errors.Join(err, o.finishErr)
	}
	if failed > 0 {
		return errors.Join(fmt.Errorf("closing the producer: %d sends failed or are unknown", failed), err)
	}
	return err
}
