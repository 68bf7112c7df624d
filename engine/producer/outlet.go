package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/kgen/kgen/engine/event"
)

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

// An outlet is the part of a Producer that serves one topic. It has a queue, a share of
// the buffer and a transport of its own, so it waits for no other topic.
type outlet struct {
	cfg       Config // with this topic alone
	transport transport
	// room is the buffer's free bytes. A small record is charged more than its
	// size, so that this one limit bounds the number of records too.
	room      *semaphore.Weighted
	minWeight int64
	// slots counts the outlet's free places in the callbacks channel. SendAsync takes one
	// beforehand, so that slow callbacks can only make it wait, never the rounds.
	slots     *semaphore.Weighted
	callbacks chan<- *send // the producer's

	mu            sync.Mutex
	wake          *sync.Cond // the queue has grown, or closed is set
	queue         queue
	closed        bool
	failedInClose int   // sends that ended with an error after closed was set
	finishErr     error // of the transport; set when sendRounds returns
}

// newOutlet also returns how many places it needs in the callbacks channel.
func newOutlet(cfg Config, t transport) (o *outlet, slots int64) {
	capacity, minWeight := int64(cfg.BufferBytes), int64(max(1, cfg.BufferBytes/cfg.BufferRecords))
	slots = 2 * capacity / minWeight
	o = &outlet{
		cfg:       cfg,
		transport: t,
		room:      semaphore.NewWeighted(capacity),
		minWeight: minWeight,
		slots:     semaphore.NewWeighted(slots),
		queue:     newQueue(cfg.Order, cfg.KeepFailing),
	}
	o.wake = sync.NewCond(&o.mu)
	return o, slots
}

func (o *outlet) sendAndWait(ctx context.Context, e event.Event) (Result, error) {
	done := make(chan struct{})
	s := o.newSend(ctx, e, func(Result, error) { close(done) })
	s.inline = true
	id := s.result.ID
	if err := o.accept(ctx, s); err != nil {
		s.result.Retryable = o.retryable(err)
		return s.result, err
	}
	select {
	case <-done:
		return s.result, s.err
	case <-ctx.Done():
		return Result{ID: id, Topic: o.cfg.Name, Outcome: Unknown, Retryable: true, Partition: -1, Offset: -1}, ctx.Err()
	}
}

func (o *outlet) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.wake.Signal()
}

func (o *outlet) newSend(ctx context.Context, e event.Event, done func(Result, error)) *send {
	span := o.cfg.trace(ctx, o.cfg.Topic, &e)
	e, err := e.Identified(o.cfg.Stamp)
	s := &send{
		outlet: o,
		record: e.Record(o.cfg.Topic),
		result: Result{ID: e.ID, Topic: o.cfg.Name, Outcome: Failed, Partition: -1, Offset: -1},
		done:   done,
		span:   span,
	}
	// An event that cannot be sent still takes its turn in the queue, so that it fails
	// the ones behind it as any failure does.
	if err = cmp.Or(err, event.CheckSize(s.record, o.cfg.MaxRecordBytes)); err != nil {
		s.err = fmt.Errorf("%w: %w", ErrInvalid, err)
		s.record = event.Event{Key: e.Key}.Record(o.cfg.Topic)
	}
	s.weight = min(max(int64(event.Size(s.record)), o.minWeight), int64(o.cfg.BufferBytes))
	return s
}

// report frees the room of ended sends, and hands them to their callers. The
// room does not wait for the callbacks, which may want some of it.
func (o *outlet) report(ended []*send) {
	var weight int64
	for _, s := range ended {
		weight += s.weight
		s.record = nil
		s.span.End(s.result, s.err)
		o.cfg.Tally.add(s.result.Outcome, 1)
	}
	o.room.Release(weight)
	for _, s := range ended {
		if s.inline {
			o.deliver(s)
		} else {
			o.callbacks <- s
		}
	}
}

func (o *outlet) deliver(s *send) {
	if s.err != nil {
		o.mu.Lock()
		o.queue.reported(s)
		if o.closed && !s.kept {
			o.failedInClose++
		}
		o.mu.Unlock()
	}
	o.call(s)
}

func (o *outlet) retryable(err error) bool {
	stopped := o.cfg.Order == Total || o.cfg.KeepFailing
	return err != nil && !refused(err) && !errors.Is(err, ErrClosed) && (!stopped || !errors.Is(err, ErrBehindFailure))
}

func (o *outlet) call(s *send) {
	s.result.Retryable = s.result.Outcome == Unknown || o.retryable(s.err)
	defer func() {
		if v := recover(); v != nil {
			o.cfg.Client.Log.Error("send callback panicked", "id", s.result.ID, "panic", v, "stack", string(debug.Stack()))
		}
	}()
	switch {
	case s.done != nil:
		s.done(s.result, s.err)
	case o.cfg.Callback != nil:
		o.cfg.Callback(o.cfg.Client.Log, s.result, s.err)
	case s.err != nil:
		o.cfg.Client.Log.Error("send was not acknowledged", "id", s.result.ID, "topic", s.result.Topic, "outcome", s.result.Outcome, "error", s.err)
	}
}
