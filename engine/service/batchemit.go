package service

import (
	"context"
	"slices"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
)

// emitAll passes on the outputs of each of the attempts, together and in order. Each gets
// the id that it would have if its record had been handled alone.
func (t *batchTry[T]) emitAll(ctx context.Context, lent T, attempts []*consumer.Attempt, outputs [][]event.Event) (failure error) {
	var (
		o      = t.outputs
		all    []event.Event
		owners []*consumer.Attempt // of each of all
		traced []tracedOutputs
	)
	scratch := o.borrow()
	defer o.giveBack(scratch)
	defer func() { t.endSpans(traced, failure) }()
	for i, events := range outputs {
		a := attempts[i]
		if len(events) == 0 || !t.batch.Has(a) {
			continue
		}
		var spans outputSpans
		if o.tracer != nil {
			events, spans = o.trace(o.tracer.Continue(ctx, a.Record), a.Record, events)
		}
		events, err := o.prepare(scratch, Delivery{Attempt: a, input: t.in.input}, events)
		if spans != nil {
			traced = append(traced, tracedOutputs{a, events, spans})
		}
		if err != nil {
			if err := t.drop(a, err); err != nil {
				return err
			}
			continue
		}
		if o.outbox == nil && o.inTransaction {
			o.hold(a, events)
			continue
		}
		for _, e := range events {
			all, owners = append(all, e), append(owners, a)
		}
	}
	switch {
	case len(all) == 0:
		return nil
	case o.outbox != nil:
		return o.outbox.Emit(ctx, lent, all)
	}

	errs, err := o.sendEach(ctx, all)
	everyRecordFailed := !slices.Contains(errs, nil) && len(slices.Compact(slices.Clone(owners))) == len(attempts)
	if err == nil || everyRecordFailed && !producer.IsBadEvent(err) {
		return consumer.Outage(err)
	}
	// One event or partition is at fault. If the whole batch waited for it, each try would
	// send the others' events again.
	for i, a := range owners {
		cause := err
		if i < len(errs) {
			cause = errs[i]
		}
		if cause != nil && t.batch.Has(a) && a.Outcome == "" {
			if err := t.drop(a, cause); err != nil {
				return err
			}
		}
	}
	return nil
}

// drop deals with a record whose outputs cannot be passed on. It returns nil if the rest of
// the batch can go on. Under a guard it cannot, as all the ids would be stored together.
func (t *batchTry[T]) drop(a *consumer.Attempt, err error) error {
	switch {
	case t.guard != nil:
		t.batch.Blame(a)
		return err
	case t.once():
		consumer.Skip(t.in.Config.Log, err, a)
	default:
		t.batch.SetAside(a)
	}
	return nil
}
