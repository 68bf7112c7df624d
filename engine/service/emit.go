package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/transaction"
)

// Emitter is an Outbox that takes a processor's events in the handler's transaction.
type Emitter[T any] interface {
	Emit(context.Context, T, []event.Event) error
}

// outputs passes on the events of one input's handlers: to the outbox, to the Kafka
// transaction that commits their record, or else to the producer.
type outputs[T any] struct {
	processes     bool
	inTransaction bool
	deadLetters   bool
	processor     event.Processor
	outbox        Emitter[T]
	producer      *producer.Producer
	tracer        Tracer
	scratches     sync.Pool // of *event.Scratch
	// refusals counts the outputs that the brokers refuse, for each of the processor's
	// topics. One count for all would let a topic that accepts hide one that never does.
	refusals []consumer.Verdicts
}

func newOutputs[T any](s *Service, in *openInput) *outputs[T] {
	def := in.Definition
	o := &outputs[T]{processes: def.processes(), inTransaction: def.commitsInTransactions(), deadLetters: def.HasDeadLetters(), producer: s.producer, tracer: in.tracer}
	if !o.processes {
		return o
	}
	o.outbox, _ = def.Outbox.(Emitter[T])
	o.processor = event.Processor{
		Group: in.DedupeRules().Scoped(in.Config.Group), Topics: in.ProducerConfig().Topics(), MaxBytes: def.Producer.MaxRecordBytes,
		SharedIDs: def.ID.shared && def.Dedupe.Store == nil, TypeHeader: in.DedupeRules().TypeHeader,
	}
	envelope := def.Envelopes[in.declared()]
	for _, to := range in.Destinations() {
		o.processor.Stamps = append(o.processor.Stamps, in.stamp(to))
		envelope = cmp.Or(envelope, def.Envelopes[to.Name]) // a plain input may have an envelope's headers too
	}
	if envelope != nil {
		o.processor.Disown = envelope.Disown
	}
	o.refusals = make([]consumer.Verdicts, len(o.processor.Topics))
	return o
}

// emit is the last step of a chain: it gives a handler's events their ids, and passes them
// on. Nil means that the record may be committed.
func (o *outputs[T]) emit(ctx context.Context, d Delivery, lent T, events []event.Event) error {
	events, spans := o.trace(ctx, d.Record, events)
	scratch := o.borrow()
	defer o.giveBack(scratch)
	events, err := o.prepare(scratch, d, events)
	if err == nil {
		err = o.passOn(ctx, d, lent, events)
	}
	spans.end(events, err)
	return err
}

// borrow returns memory for the outputs of one try.
func (o *outputs[T]) borrow() *event.Scratch {
	if scratch, ok := o.scratches.Get().(*event.Scratch); ok {
		return scratch
	}
	return new(event.Scratch)
}

func (o *outputs[T]) giveBack(scratch *event.Scratch) {
	if o.outbox == nil { // a transaction and the producer take copies, which an Emitter need not
		scratch.Reset()
		o.scratches.Put(scratch)
	}
}

func (o *outputs[T]) passOn(ctx context.Context, d Delivery, lent T, events []event.Event) error {
	switch {
	case o.outbox != nil:
		return o.outbox.Emit(ctx, lent, events)
	case o.inTransaction:
		o.hold(d.Attempt, events)
		return nil
	}
	refused, err := o.send(ctx, events)
	if refused < 0 {
		return err
	}
	return o.refusals[o.place(events[refused])].Refuse(d.Attempt, err)
}

// prepare checks all of one record's events, and gives them their ids.
func (o *outputs[T]) prepare(scratch *event.Scratch, d Delivery, events []event.Event) ([]event.Event, error) {
	if !o.processes {
		return nil, consumer.Permanent(errors.New("the handler returned events, which only a processor's may: send them from Run instead"))
	}
	events, err := o.processor.Outputs(scratch, d.Stable(), d.eventID(), events)
	if err != nil {
		return nil, consumer.Permanent(err)
	}
	return events, nil
}

// place returns the index of a prepared event's topic.
func (o *outputs[T]) place(e event.Event) int {
	i, _ := o.processor.Topics.Index(e.Topic) // prepare has checked it
	return i
}

// hold leaves prepared events for the transaction that commits a's record.
func (o *outputs[T]) hold(a *consumer.Attempt, events []event.Event) {
	for _, e := range events {
		transaction.Emit(a, o.processor.Topics[o.place(e)].InKafka, e)
	}
}

// send waits until prepared events are acknowledged. If the brokers have refused one for
// its content, and that can fail a record, refused is its index. Otherwise it is -1, and
// any error is an outage.
func (o *outputs[T]) send(ctx context.Context, events []event.Event) (refused int, err error) {
	errs, err := o.sendEach(ctx, events)
	if failed := firstFailure(errs); failed >= 0 && producer.IsBadEvent(err) && o.deadLetters {
		return failed, err
	}
	return -1, consumer.Outage(err)
}

func firstFailure(errs []error) int {
	return slices.IndexFunc(errs, func(err error) bool { return err != nil && !errors.Is(err, producer.ErrNoOutcome) })
}

// sendEach is the producer's SendEach, but err is nil only if every event was acknowledged.
func (o *outputs[T]) sendEach(ctx context.Context, events []event.Event) (errs []error, err error) {
	errs, err = o.producer.SendEach(ctx, events)
	if failed := firstFailure(errs); failed >= 0 {
		err = fmt.Errorf("event %s: %w", events[failed].ID, errs[failed])
	}

	// A topic that has taken all its events accepts them, whatever became of the others.
	var unsent []int
	for i, e := range events {
		if (i >= len(errs) || errs[i] != nil) && !slices.Contains(unsent, o.place(e)) {
			unsent = append(unsent, o.place(e))
		}
	}
	for _, e := range events {
		if place := o.place(e); !slices.Contains(unsent, place) {
			o.refusals[place].Accept()
		}
	}
	return errs, err
}
