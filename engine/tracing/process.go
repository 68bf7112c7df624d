package tracing

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

var asConsumer = trace.WithSpanKind(trace.SpanKindConsumer)

func (t *Tracer) describeProcess(in service.TracedInput) trace.SpanStartOption {
	return t.describe("process", in.Topic, attribute.String("messaging.consumer.group.name", in.Group))
}

// Process implements service.Tracer.
func (t *Tracer) Process(in service.TracedInput, step consumer.Step) consumer.Step {
	name, described := "process "+in.Topic, t.describeProcess(in)
	return func(ctx context.Context, a *consumer.Attempt) error {
		if t.sampling.passesOver(a.Record) {
			return step(&unsampled{Context: ctx, record: a.Record}, a)
		}
		ctx = extract(detached(ctx), a.Record.Headers)
		starting, options := ctx, []trace.SpanStartOption{asConsumer, described}
		if parent := trace.SpanContextFromContext(ctx); parent.IsValid() {
			options = append(options, trace.WithLinks(trace.Link{SpanContext: parent}))
		} else {
			starting = context.WithValue(ctx, rootKey{}, derivedID(a.Record))
		}
		_, span := t.start(starting, name, options...)
		defer end(span)
		err := step(trace.ContextWithSpan(ctx, span), a)
		if span.IsRecording() {
			describeTry(span, a, err)
			if !in.IDsAreKeys {
				setID(span, a.ID)
			}
		}
		return err
	}
}

func describeTry(span trace.Span, a *consumer.Attempt, err error) {
	r := a.Record
	span.SetAttributes(append(place(r.Partition, r.Offset), attribute.Int("kgen.attempt", a.Number))...)
	if r.Value == nil {
		span.SetAttributes(attribute.Bool("messaging.kafka.message.tombstone", true))
	}
	if a.Read.Topic != "" && a.Read.Topic != r.Topic {
		span.SetAttributes(attribute.Bool("kgen.replay", true))
	}
	if err == nil {
		span.SetAttributes(attribute.String("kgen.outcome", string(cmp.Or(a.Outcome, consumer.Handled))))
	}
	if err = cmp.Or(err, a.Failure); err != nil {
		fail(span, kindOf(err))
	}
}

func place(partition int32, offset int64) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.String("messaging.destination.partition.id", strconv.Itoa(int(partition))),
		attribute.Int64("messaging.kafka.offset", offset),
	}
}

// kindOf returns the error.type of a try.
func kindOf(err error) string {
	switch {
	case consumer.IsOutage(err):
		return "outage"
	case consumer.IsPermanent(err):
		return "permanent"
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	}
	return "retryable"
}

// ProcessBatch implements service.Tracer. A batch begins a trace of its own, with a link to
// each of its records that is sampled. Links to the others would lead nowhere.
func (t *Tracer) ProcessBatch(in service.TracedInput, step consumer.BatchStep) consumer.BatchStep {
	name, described := "process "+in.Topic, t.describeProcess(in)
	return func(ctx context.Context, b *consumer.Batch) error {
		attempts := b.Pending()
		var links []trace.Link
		for _, a := range attempts {
			r := a.Record
			if parent := event.Headers(r.Headers).Get(parentHeader); parent == nil || saysUnsampled(parent) {
				continue
			}
			if made := origin(r.Headers); made.IsSampled() {
				links = append(links, trace.Link{SpanContext: made, Attributes: place(r.Partition, r.Offset)})
			}
		}
		ctx, span := t.start(detached(ctx), name, asConsumer, described, trace.WithLinks(links...),
			trace.WithAttributes(attribute.Int("messaging.batch.message_count", len(attempts))))
		defer end(span)
		err := step(ctx, b)
		if err != nil {
			fail(span, kindOf(err))
		}
		return err
	}
}
