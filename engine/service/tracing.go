package service

import (
	"context"
	"errors"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
)

// Tracing gives a service its spans. Packages tracing and otlp implement it.
type Tracing interface {
	Open(*Host) (Tracer, error)
	// Log returns a logger that adds the trace's id to each line that has one.
	Log(*slog.Logger) *slog.Logger
}

// Tracer makes the spans of an open service.
type Tracer interface {
	producer.Tracer
	// Process returns step with a span around each try, and ProcessBatch around each batch.
	Process(TracedInput, consumer.Step) consumer.Step
	ProcessBatch(TracedInput, consumer.BatchStep) consumer.BatchStep
	// Continue returns ctx with the trace of one of a batch's records, if that has one.
	Continue(context.Context, *kgo.Record) context.Context
}

// TracedInput describes an input to a Tracer.
type TracedInput struct {
	Topic, Group string
	// IDsAreKeys keeps the events' ids out of the spans.
	IDsAreKeys bool
}

func (h *Host) tracedInput() TracedInput {
	return TracedInput{h.Config.Topic, h.Config.Group, h.Definition.ID.shared}
}

func (h *Host) openTracer() (err error) {
	if h.Config.Log != nil {
		h.Config.Log = h.Definition.Tracing.Log(h.Config.Log)
	}
	h.tracer, err = h.Definition.Tracing.Open(h)
	return err
}

// traced returns an input's step with a span around each try.
func (h *Host) traced(step consumer.Step) consumer.Step {
	if h.tracer == nil {
		return step
	}
	return h.tracer.Process(h.tracedInput(), step)
}

// tracedLetters returns policy with a span for each dead letter that it stores.
func (h *Host) tracedLetters(policy deadletter.Policy) deadletter.Policy {
	if store := policy.Store; h.tracer != nil {
		policy.Store = func(ctx context.Context, a *consumer.Attempt, letter *kgo.Record) error {
			_, span := h.tracer.Start(ctx, producer.Relaying, letter.Topic, nil)
			err := store(ctx, a, letter)
			span.End(unplaced(""), err)
			return err
		}
	}
	return policy
}

func unplaced(id string) producer.Result { return producer.Result{ID: id, Partition: -1, Offset: -1} }

// trace returns a copy of one record's outputs in which each has a span, and those spans.
// They begin before the outputs are prepared, since the trace's headers count towards a size.
func (o *outputs[T]) trace(ctx context.Context, input *kgo.Record, events []event.Event) ([]event.Event, outputSpans) {
	if o.tracer == nil || !o.processes {
		return events, nil
	}
	op := producer.Sending
	if o.outbox != nil {
		op = producer.Storing
	}
	traced := make([]event.Event, len(events))
	var spans outputSpans
	for i, e := range events {
		if place, err := o.processor.Topics.Index(e.Topic); err == nil { // prepare reports the error
			var span producer.Span
			e.Headers = event.WithoutTraceOf(input, e.Headers)
			if e.Headers, span = o.tracer.Start(ctx, op, o.processor.Topics[place].InKafka, e.Headers); span != nil {
				spans = append(spans, outputSpan{span, i})
			}
		}
		traced[i] = event.Traced(e)
	}
	return traced, spans
}

type outputSpan struct {
	producer.Span
	index int // among its record's outputs
}

type outputSpans []outputSpan

// end takes the outputs with their ids, or nil if they could not be prepared.
func (spans outputSpans) end(prepared []event.Event, err error) {
	for _, span := range spans {
		var id string
		if prepared != nil {
			id = prepared[span.index].ID
		}
		span.End(unplaced(id), err)
	}
}

// tracedOutputs are those of one record of a batch.
type tracedOutputs struct {
	of       *consumer.Attempt
	prepared []event.Event
	spans    outputSpans
}

var errDropped = errors.New("the record has left its batch")

func (t *batchTry[T]) endSpans(traced []tracedOutputs, failure error) {
	for _, outputs := range traced {
		err := failure
		if a := outputs.of; !t.batch.Has(a) || a.Outcome != "" {
			err = errDropped
		}
		outputs.spans.end(outputs.prepared, err)
	}
}
