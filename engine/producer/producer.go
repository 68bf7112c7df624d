package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
)

// Config configures a Producer.
type Config struct {
	Client client.Config
	Topic  string
	Order  Order
	// Stamp, if set, puts an event's id where its consumers look for it.
	Stamp event.Stamp
	// KeepFailing fails all later sends of a key that has failed, for a caller
	// that does not look at one outcome before its next send.
	KeepFailing bool
	// MaxRecordBytes limits an event's key, value and headers together.
	MaxRecordBytes int
	// BufferRecords and BufferBytes limit the sends that have no outcome yet.
	BufferRecords int
	BufferBytes   int
	// DeliveryTimeout limits an event's wait in the queue, and then its delivery.
	DeliveryTimeout time.Duration
	// Tally, if set, counts the outcomes.
	Tally *Tally
	// Callback gets the outcome of each SendAsync that has no callback of its own.
	// Without it, a send that fails is logged.
	Callback func(*slog.Logger, Result, error)
}

// A transport delivers rounds, one at a time: to Kafka, or to Kafka and a spool.
type transport interface {
	// send ends each of a round's sends, or gives it errHeld to return it to the
	// queue. It reports whether the next round must be a single record again.
	send(round []*send) (restart bool)
	// abort makes send give up on Kafka, now and for good.
	abort()
	// reject returns an error if s is to fail without being sent. It has expired
	// if it has been queued for longer than the delivery timeout.
	reject(s *send, expired bool) error
	// finish is called after the last round.
	finish() error
}

// Producer is safe for concurrent use.
type Producer struct {
	cfg       Config
	log       *slog.Logger
	transport transport
	// room is the buffer's free bytes. A small record is charged more than its
	// size, so that this one limit bounds the number of records too.
	room      *semaphore.Weighted
	minWeight int64
	// slots counts the free places in the callbacks channel. SendAsync takes one
	// beforehand, so that slow callbacks can only make it wait, never the rounds.
	slots     *semaphore.Weighted
	callbacks chan *send
	finished  chan struct{} // closed after the last callback

	mu            sync.Mutex
	wake          *sync.Cond // the queue has grown, or closed is set
	queue         queue
	closed        bool
	failedInClose int   // sends that ended with an error after closed was set
	finishErr     error // of the transport; set before finished is closed
}

// New returns a producer. It connects on the first send.
func New(cfg Config) (*Producer, error) {
	sender, err := newSender(cfg)
	if err != nil {
		return nil, err
	}
	return start(cfg, sender), nil
}

func start(cfg Config, t transport) *Producer {
	minWeight := int64(max(1, cfg.BufferBytes/cfg.BufferRecords))
	capacity := int64(cfg.BufferBytes)
	p := &Producer{
		cfg:       cfg,
		log:       cfg.Client.Log,
		transport: t,
		room:      semaphore.NewWeighted(capacity),
		minWeight: minWeight,
		slots:     semaphore.NewWeighted(2 * capacity / minWeight),
		callbacks: make(chan *send, 2*capacity/minWeight),
		finished:  make(chan struct{}),
		queue:     newQueue(cfg.Order, cfg.KeepFailing),
	}
	p.wake = sync.NewCond(&p.mu)
	go p.sendRounds()
	go p.runCallbacks()
	return p
}

// Send sends an event and waits for its outcome. The error is nil only if the
// event was acknowledged or spooled. If ctx ends once the event is accepted, the
// outcome is Unknown and the event stays on its way: withdrawing it would fail
// its neighbours.
func (p *Producer) Send(ctx context.Context, e event.Event) (Result, error) {
	done := make(chan struct{})
	s := p.newSend(e, func(Result, error) { close(done) })
	s.inline = true
	id := s.result.ID
	if err := p.accept(ctx, s); err != nil {
		s.result.Retryable = p.retryable(err)
		return s.result, err
	}
	select {
	case <-done:
		return s.result, s.err
	case <-ctx.Done():
		return Result{ID: id, Outcome: Unknown, Retryable: true, Partition: -1, Offset: -1}, ctx.Err()
	}
}

// SendAsync queues an event, blocking while the buffer is full; ctx bounds
// only that wait. It calls done exactly once: before it returns if the event
// could not be queued, and otherwise from another goroutine. Callbacks run one
// after another, except that the rest go on beside one that is slow.
func (p *Producer) SendAsync(ctx context.Context, e event.Event, done func(Result, error)) {
	s := p.newSend(e, done)
	if err := p.accept(ctx, s); err != nil {
		s.err = err
		p.call(s)
	}
}

// Close stops accepting events and waits for the queued ones until ctx ends,
// when it gives up on the rest. Every callback is called either way. The error
// counts the sends that failed or ended as unknown in the meantime.
func (p *Producer) Close(ctx context.Context) error {
	p.mu.Lock()
	p.closed = true
	p.wake.Signal()
	p.mu.Unlock()

	select {
	case <-p.finished:
	case <-ctx.Done():
		p.transport.abort()
		select {
		case <-p.finished:
		case <-time.After(time.Second):
			return fmt.Errorf("closing the producer: a callback or a write has not returned: %w", ctx.Err())
		}
	}
	if p.failedInClose > 0 {
		return errors.Join(fmt.Errorf("closing the producer: %d sends failed or are unknown", p.failedInClose), p.finishErr)
	}
	return p.finishErr
}

func (p *Producer) newSend(e event.Event, done func(Result, error)) *send {
	e, err := e.Identified(p.cfg.Stamp)
	s := &send{
		record: e.Record(p.cfg.Topic),
		result: Result{ID: e.ID, Outcome: Failed, Partition: -1, Offset: -1},
		done:   done,
	}
	// An event that cannot be sent still takes its turn in the queue, so that it fails
	// the ones behind it as any failure does.
	if err = cmp.Or(err, event.CheckSize(s.record, p.cfg.MaxRecordBytes)); err != nil {
		s.err = fmt.Errorf("%w: %w", ErrInvalid, err)
		s.record = event.Event{Key: e.Key}.Record(p.cfg.Topic)
	}
	s.weight = min(max(int64(event.Size(s.record)), p.minWeight), int64(p.cfg.BufferBytes))
	return s
}

// report frees the room of ended sends, and hands them to their callers. The
// room does not wait for the callbacks, which may want some of it.
func (p *Producer) report(ended []*send) {
	var weight int64
	for _, s := range ended {
		weight += s.weight
		s.record = nil
		p.cfg.Tally.add(s.result.Outcome, 1)
	}
	p.room.Release(weight)
	for _, s := range ended {
		if s.inline {
			p.deliver(s)
		} else {
			p.callbacks <- s
		}
	}
}

func (p *Producer) deliver(s *send) {
	if s.err != nil {
		p.mu.Lock()
		p.queue.reported(s)
		if p.closed {
			p.failedInClose++
		}
		p.mu.Unlock()
	}
	p.call(s)
}

func (p *Producer) retryable(err error) bool {
	stopped := p.cfg.Order == Total || p.cfg.KeepFailing
	return err != nil && !refused(err) && !errors.Is(err, ErrClosed) && (!stopped || !errors.Is(err, ErrBehindFailure))
}

func (p *Producer) call(s *send) {
	s.result.Retryable = s.result.Outcome == Unknown || p.retryable(s.err)
	defer func() {
		if v := recover(); v != nil {
			p.log.Error("send callback panicked", "id", s.result.ID, "panic", v, "stack", string(debug.Stack()))
		}
	}()
	if s.done != nil {
		s.done(s.result, s.err)
	} else if p.cfg.Callback != nil {
		p.cfg.Callback(p.log, s.result, s.err)
	} else if s.err != nil {
		p.log.Error("send was not acknowledged", "id", s.result.ID, "outcome", s.result.Outcome, "error", s.err)
	}
}
