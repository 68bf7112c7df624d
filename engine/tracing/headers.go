package tracing

import (
	"bytes"
	"context"
	"encoding/hex"
	"slices"

	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/kgen/kgen/engine/event"
)

const (
	parentHeader  = "traceparent"
	stateHeader   = "tracestate"
	baggageHeader = "baggage"
)

// carrier is a propagation.TextMapCarrier.
type carrier struct{ event.Headers }

func (c *carrier) Get(name string) string { return string(c.Headers.Get(name)) }

func (c *carrier) Set(name, value string) {
	c.Headers = append(c.Headers, event.Header{Key: name, Value: []byte(value)})
}

func (c *carrier) Keys() (names []string) {
	for _, h := range c.Headers {
		names = append(names, h.Key)
	}
	return names
}

// extract returns ctx with the trace and the baggage of headers, where they have valid ones.
func extract(ctx context.Context, headers event.Headers) context.Context {
	if headers.Get(parentHeader) != nil {
		ctx = propagation.TraceContext{}.Extract(ctx, &carrier{headers})
	}
	if text := headers.Get(baggageHeader); text != nil {
		// The library's propagator would log a header that it cannot parse.
		if bag, _ := baggage.Parse(string(text)); bag.Len() > 0 {
			ctx = baggage.ContextWithBaggage(ctx, bag)
		}
	}
	return ctx
}

// inject returns a copy of headers with a span in place of their own, and with the baggage of ctx
// unless they have some.
func inject(ctx context.Context, span trace.SpanContext, headers event.Headers) event.Headers {
	headers = withSpan(span, headers)
	if bag := baggage.FromContext(ctx); bag.Len() > 0 && headers.Get(baggageHeader) == nil {
		headers = append(headers, event.Header{Key: baggageHeader, Value: []byte(bag.String())})
	}
	return headers
}

// withSpan does the work of the library's propagator in two allocations, as it runs for every event.
func withSpan(span trace.SpanContext, headers event.Headers) event.Headers {
	headers = append(make(event.Headers, 0, len(headers)+1), headers...)
	if !span.IsValid() {
		return headers
	}
	headers = slices.DeleteFunc(headers, func(h event.Header) bool { return h.Key == parentHeader || h.Key == stateHeader })
	traceID, spanID, flags := span.TraceID(), span.SpanID(), span.TraceFlags()&(trace.FlagsSampled|trace.FlagsRandom)
	text := hex.AppendEncode(append(make([]byte, 0, 55), "00-"...), traceID[:])
	text = hex.AppendEncode(append(text, '-'), spanID[:])
	text = hex.AppendEncode(append(text, '-'), []byte{byte(flags)})
	headers = append(headers, event.Header{Key: parentHeader, Value: text})
	if state := span.TraceState(); state.Len() > 0 {
		headers = append(headers, event.Header{Key: stateHeader, Value: []byte(state.String())})
	}
	return headers
}

// origin returns the span that made a record, which is not valid if the record names none.
func origin(headers event.Headers) trace.SpanContext {
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), &carrier{headers}))
}

// saysUnsampled reports whether a traceparent's flags lack "sampled". It parses nothing else.
func saysUnsampled(parent []byte) bool {
	return bytes.HasSuffix(parent, []byte("-00")) || bytes.HasSuffix(parent, []byte("-02"))
}
