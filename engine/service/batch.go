package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// BatchGuard is a [Guard] that can also guard a batch.
type BatchGuard[T any] interface {
	// RunBatch finishes the pending records that are repeats, and calls work for those
	// that are still pending, if any. It returns nil if they have been handled.
	RunBatch(ctx context.Context, b Batch, work func(context.Context, T) error) error
}

// Batch is one attempt at records that have been decoded and identified.
type Batch struct {
	*consumer.Batch

	input int
}

// OfBatch returns the state of a batch's input.
func (p *PerInput[S]) OfBatch(b Batch) S { return p.states[b.input] }

// batching returns the consumer's settings, with those for batches if the input's
// routes handle batches. A store that cannot guard a batch gets its records one by one.
func (r *router[T]) batching(cfg consumer.Config) consumer.Config {
	d := r.in.Definition
	if _, guardsBatches := r.guard.(BatchGuard[T]); !r.batches || r.guard != nil && !guardsBatches {
		return cfg
	}
	cfg.Batching = consumer.Batching{
		Step: func(ctx context.Context, b *consumer.Batch) error {
			return (&batchTry[T]{router: r, batch: b}).run(ctx)
		},
		Limit: consumer.Limit{Records: d.Consumer.BatchRecords, Bytes: d.Consumer.BatchBytes}, Wait: d.Consumer.BatchWait,
		HoldsOutputs: d.commitsInTransactions(),
	}
	if tracer := r.in.tracer; tracer != nil {
		cfg.Batching.Step = tracer.ProcessBatch(r.in.tracedInput(), cfg.Batching.Step)
	}
	return cfg
}

// A batchTry is one pass of a batch through the chain.
type batchTry[T any] struct {
	*router[T]
	batch   *consumer.Batch
	lists   []messageList[T] // one for each route that the batch has records of
	decoded []decoded        // by the records' index in the batch
}

// decoded says where a record's message is: in which of the lists, and where in that.
type decoded struct{ list, index int32 }

func (t *batchTry[T]) messageOf(a *consumer.Attempt) *decoded { return &t.decoded[t.batch.Index(a)] }

func (t *batchTry[T]) run(ctx context.Context) error {
	if err := t.decode(ctx); err != nil {
		return err
	}
	if t.in.Definition.Store().Method.HoldsEffects() {
		return t.guarded(ctx)
	}
	// Nothing rolls back, so what one handler has done must not be repeated if the next fails.
	sameType := func(first, next *consumer.Attempt) bool { return t.messageOf(first).list == t.messageOf(next).list }
	return t.batch.InParts(ctx, sameType, func() error {
		err := t.guarded(ctx)
		if err != nil && t.once() {
			consumer.Skip(t.in.Config.Log, err, t.batch.Pending()...)
			return nil
		}
		return err
	})
}

// once reports whether each record has only one try.
func (t *batchTry[T]) once() bool { return t.in.Definition.Guarantee == AtMostOnce }

// decode decodes each record, and sets aside those that cannot be, or must not be. They
// meet the same error again when they are tried alone.
func (t *batchTry[T]) decode(ctx context.Context) error {
	attempts := t.batch.Pending()
	t.decoded = make([]decoded, t.batch.Len())
	var routes []boundRoute[T] // of each of t.lists
	for i, a := range attempts {
		if !t.batch.Has(a) {
			continue
		}
		if t.in.policy.Skip.Has(a.Record) {
			t.batch.SetAside(a)
			continue
		}
		route, err := t.find(ctx, a)
		if route != nil {
			list := slices.Index(routes, route)
			if list < 0 {
				list, routes = len(routes), append(routes, route)
				t.lists = append(t.lists, route.newList((len(attempts)-i)/max(1, len(t.types.Handled))))
			}
			var index int
			index, err = t.lists[list].add(ctx, a)
			*t.messageOf(a) = decoded{int32(list), int32(index)}
		}
		switch {
		case err == nil:
		case consumer.IsPermanent(err) || t.once() || route == nil: // without a route, it may be waiting for its schema
			t.batch.SetAside(a)
		default: // the next record might wait as long, for the same reason
			t.batch.Blame(a)
			return err
		}
	}
	return nil
}

func (t *batchTry[T]) guarded(ctx context.Context) error {
	if t.guard == nil {
		var nothing T
		return t.handle(ctx, nothing)
	}
	return t.guard.(BatchGuard[T]).RunBatch(ctx, Batch{t.batch, t.in.input}, t.handle)
}

// handle passes each run of pending records of one type to that type's handler, and then
// emits the outputs of them all.
func (t *batchTry[T]) handle(ctx context.Context, lent T) error {
	pending := t.batch.Pending()
	var outputs [][]event.Event // nil, or one for each of pending
	indexes := make([]int32, 0, len(pending))
	for start := 0; start < len(pending); {
		list, indexes := t.messageOf(pending[start]).list, indexes[:0]
		for _, a := range pending[start:] {
			d := t.messageOf(a)
			if d.list != list {
				break
			}
			indexes = append(indexes, d.index)
		}
		run := pending[start : start+len(indexes)]
		events, culprit, err := t.lists[list].handle(ctx, lent, run, indexes)
		if err != nil {
			t.batch.Blame(culprit)
			return err
		}
		if len(events) > 0 && outputs == nil {
			outputs = make([][]event.Event, len(pending))
		}
		if len(events) > 0 {
			copy(outputs[start:], events)
		}
		start += len(run)
	}
	return t.emitAll(ctx, lent, pending, outputs)
}

// A messageList holds those of a batch's messages that are for one route.
type messageList[T any] interface {
	// add decodes a record, and returns its index unless it is ignored or fails.
	add(context.Context, *consumer.Attempt) (index int, err error)
	// handle calls the handler with the messages of run, which are at indexes. It returns no
	// outputs or some for each message, or else an error and any record that it blames.
	handle(ctx context.Context, lent T, run []*consumer.Attempt, indexes []int32) (outputs [][]event.Event, culprit *consumer.Attempt, err error)
}

type messages[E, T any] struct {
	chain *boundChain[E, T]
	all   []consumer.Message[E]
}

func (c *boundChain[E, T]) newList(capacity int) messageList[T] {
	return &messages[E, T]{c, make([]consumer.Message[E], 0, capacity)}
}

func (m *messages[E, T]) add(ctx context.Context, a *consumer.Attempt) (int, error) {
	index := len(m.all)
	m.all = slices.Grow(m.all, 1)[:index+1]
	wanted, err := m.chain.decoder.Fill(ctx, a, &m.all[index])
	if !wanted {
		m.all = slices.Delete(m.all, index, index+1) // which zeroes it for the next
	}
	return index, err
}

// at returns the messages at indexes, which ascend, in a slice that the handler may change
// and keep. A guard may call the handler again, so under one they are always copied.
func (m *messages[E, T]) at(indexes []int32) []consumer.Message[E] {
	first, end := indexes[0], indexes[len(indexes)-1]+1
	if m.chain.router.guard == nil && int(end-first) == len(indexes) {
		return m.all[first:end:end]
	}
	msgs := make([]consumer.Message[E], len(indexes))
	for i, index := range indexes {
		msgs[i] = m.all[index]
	}
	return msgs
}

var errReordered = errors.New("the handler has reordered its messages, so it is not clear whose each output is: sort a copy of the slice instead")

func (m *messages[E, T]) handle(ctx context.Context, lent T, run []*consumer.Attempt, indexes []int32) ([][]event.Event, *consumer.Attempt, error) {
	msgs := m.at(indexes)
	records := func(ctx context.Context) []consumer.Record {
		all := make([]consumer.Record, len(run))
		for i, a := range run {
			all[i] = a.AsRecord(ctx, msgs[i].ID)
		}
		return all
	}
	var outputs [][]event.Event
	err := m.chain.router.in.call(ctx, m.chain.eventType, records, func(ctx context.Context) (err error) {
		outputs, err = m.chain.HandleBatch(ctx, lent, msgs)
		return err
	})
	if i, blamed := consumer.Blamed(err); blamed && i >= 0 && i < len(msgs) {
		// The handler may have sorted msgs.
		if at := slices.IndexFunc(run, func(a *consumer.Attempt) bool { return isOf(a, msgs[i]) }); at >= 0 {
			return nil, run[at], err
		}
	}
	if err != nil || len(outputs) == 0 {
		return nil, nil, err
	}
	if !slices.EqualFunc(run, msgs, isOf) {
		return nil, nil, errReordered
	}
	return outputs, nil, checkOutputCount(outputs, len(msgs))
}

func isOf[E any](a *consumer.Attempt, msg consumer.Message[E]) bool {
	return a.Record.Partition == msg.Partition && a.Record.Offset == msg.Offset
}

func checkOutputCount(outputs [][]event.Event, messages int) error {
	if len(outputs) == messages {
		return nil
	}
	return consumer.Permanent(fmt.Errorf("the handler returned %d lists of events, and must return one for each of its %d messages, or none", len(outputs), messages))
}

// handleAlone gives HandleBatch a batch of one.
func (c Chain[E, T]) handleAlone(ctx context.Context, lent T, msg consumer.Message[E]) ([]event.Event, error) {
	outputs, err := c.HandleBatch(ctx, lent, []consumer.Message[E]{msg})
	if err != nil || len(outputs) == 0 {
		return nil, err
	}
	return outputs[0], checkOutputCount(outputs, 1)
}
