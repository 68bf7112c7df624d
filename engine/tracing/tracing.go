// Package tracing makes a service's OpenTelemetry spans, by the conventions for messaging.
// Start with [API], which uses the tracer provider that the program installs. Package otlp
// brings a provider of its own.
//
// A trace travels in a record's W3C headers. An event gets them when it is sent or enqueued,
// so whatever stores the record keeps its trace: an outbox, a spool, a retry queue or a
// dead-letter topic.
//
// A span holds no key, no value and no error's text, which may quote a value. The log has
// that text, with the trace's id.
package tracing

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/kgen/kgen/engine/service"
)

// API is the service.Tracing of a program that installs a global tracer provider.
type API struct{}

// Open implements service.Tracing.
func (API) Open(h *service.Host) (service.Tracer, error) {
	return New(otel.GetTracerProvider(), h.Definition.Name, nil), nil
}

// Log implements service.Tracing.
func (API) Log(log *slog.Logger) *slog.Logger { return Log(log, nil) }

// Tracer is a service.Tracer.
type Tracer struct {
	tracer   trace.Tracer
	clientID string
	sampling *Sampling
	sends    sendKinds
}

// Sampling says what a provider's sampler will decide, so that a record which is not sampled
// need not reach the provider at all. That provider must also take the id of a new trace from [RootID].
type Sampling struct {
	// FollowsParent is set if a span with a parent is sampled just when the parent is.
	FollowsParent bool
	// Ratio is the share of the other spans that is sampled, by their trace's id.
	Ratio float64
}

// New returns the tracer of a service. sampling is nil for a provider that is not kgen's.
func New(provider trace.TracerProvider, clientID string, sampling *Sampling) *Tracer {
	return &Tracer{tracer: provider.Tracer("kgen"), clientID: clientID, sampling: sampling}
}

// Continue implements service.Tracer.
func (*Tracer) Continue(ctx context.Context, r *kgo.Record) context.Context {
	return extract(ctx, r.Headers)
}

// start and end survive a panic in a sampler or a span processor, which is no record's fault.
func (t *Tracer) start(ctx context.Context, name string, options ...trace.SpanStartOption) (inSpan context.Context, span trace.Span) {
	defer survive()
	inSpan, span = ctx, noSpan
	return t.tracer.Start(ctx, name, options...)
}

func end(span trace.Span) {
	defer survive()
	span.End()
}

var noSpan trace.Span = noop.Span{}

func survive() {
	if v := recover(); v != nil {
		otel.Handle(fmt.Errorf("the tracer provider panicked: %v", v))
	}
}

// describe returns the attributes that every span has from its start, where a sampler sees them.
func (t *Tracer) describe(operation, topic string, more ...attribute.KeyValue) trace.SpanStartOption {
	return trace.WithAttributes(append(more,
		attribute.String("messaging.system", "kafka"),
		attribute.String("messaging.operation.name", operation),
		attribute.String("messaging.operation.type", operation),
		attribute.String("messaging.destination.name", topic),
		attribute.String("messaging.client.id", t.clientID),
	)...)
}

// setID cleans an id first: one text that is not UTF-8 would make a collector refuse the whole export.
func setID(span trace.Span, id string) {
	const maxBytes = 200
	if id != "" {
		span.SetAttributes(attribute.String("messaging.message.id", strings.ToValidUTF8(id[:min(len(id), maxBytes)], "\uFFFD")))
	}
}

func fail(span trace.Span, kind string) {
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, "")
}
