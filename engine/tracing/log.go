package tracing

import (
	"context"
	"log/slog"

	"go.opentelemetry.io/otel/trace"

	"github.com/kgen/kgen/engine/consumer"
)

// Log returns a logger that adds trace_id and span_id to a line whose context has a span, and
// trace_id to one of the engine's lines about a record. sampling is that of the Tracer.
func Log(log *slog.Logger, sampling *Sampling) *slog.Logger {
	if _, done := log.Handler().(logHandler); done {
		return log
	}
	return slog.New(logHandler{log.Handler(), sampling != nil})
}

type logHandler struct {
	slog.Handler
	derivesIDs bool
}

func (h logHandler) Handle(ctx context.Context, line slog.Record) error {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		line = line.Clone()
		line.AddAttrs(slog.String("trace_id", span.TraceID().String()), slog.String("span_id", span.SpanID().String()))
	} else if id := h.traceOf(line); id.IsValid() {
		line = line.Clone()
		line.AddAttrs(slog.String("trace_id", id.String()))
	}
	return h.Handler.Handle(ctx, line)
}

// traceOf returns the trace of the record that a line describes, if it does.
func (h logHandler) traceOf(line slog.Record) (id trace.TraceID) {
	line.Attrs(func(attr slog.Attr) bool {
		if attr.Value.Kind() != slog.KindLogValuer {
			return true
		}
		described, ok := attr.Value.LogValuer().(consumer.Described)
		if !ok {
			return true
		}
		if id = origin(described.Record().Headers).TraceID(); !id.IsValid() && h.derivesIDs {
			id = derivedID(described.Record())
		}
		return false
	})
	return id
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logHandler{h.Handler.WithAttrs(attrs), h.derivesIDs}
}

func (h logHandler) WithGroup(name string) slog.Handler {
	return logHandler{h.Handler.WithGroup(name), h.derivesIDs}
}
