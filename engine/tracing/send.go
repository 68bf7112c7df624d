package tracing

import (
	"context"
	"math/rand/v2"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
)

// Start implements producer.Tracer.
func (t *Tracer) Start(ctx context.Context, op producer.Operation, topic string, headers event.Headers) (event.Headers, producer.Span) {
	if u, ok := ctx.(*unsampled); ok && op != producer.Relaying && len(headers) == 0 && u.isRoot() {
		return withSpan(derivedRoot(u.record), nil), nil
	}
	ctx = extract(ctx, headers)
	current := trace.SpanContextFromContext(ctx)
	wanted := op != producer.Relaying || current.IsValid() // or it was stored without a trace
	switch {
	case !wanted || t.sampling == nil:
	case current.IsValid():
		wanted = current.IsSampled() || !t.sampling.FollowsParent
	default:
		low := rand.Uint64()
		if wanted = t.sampling.draws(low); wanted {
			ctx = context.WithValue(ctx, rootKey{}, idOf(rand.Uint64(), low))
		} else {
			current = unsampledRoot()
		}
	}

	var ended producer.Span
	if wanted {
		kind := t.sendKind(op, topic)
		_, span := t.start(ctx, kind.name, kind.options...)
		if span.SpanContext().IsValid() {
			current = span.SpanContext()
		}
		if span.IsRecording() {
			ended = func(result producer.Result, err error) { endSend(span, result, err) }
		}
	}
	if op == producer.Relaying {
		return headers, ended
	}
	return inject(ctx, current, headers), ended
}

func endSend(span trace.Span, result producer.Result, err error) {
	defer end(span)
	setID(span, result.ID)
	if result.Offset >= 0 {
		span.SetAttributes(place(result.Partition, result.Offset)...)
	}
	if result.Outcome != "" {
		span.SetAttributes(attribute.String("kgen.outcome", string(result.Outcome)))
	}
	switch {
	case err == nil:
	case result.Outcome == producer.Unknown:
		fail(span, string(producer.Unknown))
	default:
		fail(span, string(producer.Failed))
	}
}

// A sendKind is what the spans of one operation on one topic have in common.
type sendKind struct {
	name    string
	options []trace.SpanStartOption
}

// sendKinds has the *sendKind of each topic, for each operation.
type sendKinds [producer.Relaying + 1]sync.Map

func (t *Tracer) sendKind(op producer.Operation, topic string) *sendKind {
	if kind, ok := t.sends[op].Load(topic); ok {
		return kind.(*sendKind)
	}
	operation, role := "send", trace.SpanKindProducer
	switch op {
	case producer.Storing:
		operation = "create"
	case producer.Relaying:
		role = trace.SpanKindClient // only the span that a record names is its producer
	}
	kind := &sendKind{operation + " " + topic, []trace.SpanStartOption{trace.WithSpanKind(role), t.describe(operation, topic)}}
	t.sends[op].Store(topic, kind)
	return kind
}
