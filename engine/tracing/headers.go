package tracing

import (
	"bytes"
	"context"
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

// inject returns a copy of headers with the trace of ctx in place of their own, and with its
// baggage unless they have some.
func inject(ctx context.Context, headers event.Headers) event.Headers {
	c := &carrier{append(make(event.Headers, 0, len(headers)+1), headers...)}
	if trace.SpanContextFromContext(ctx).IsValid() {
		c.Headers = slices.DeleteFunc(c.Headers, func(h event.Header) bool { return h.Key == parentHeader || h.Key == stateHeader })
		propagation.TraceContext{}.Inject(ctx, c)
	}
	if headers.Get(baggageHeader) == nil {
		propagation.Baggage{}.Inject(ctx, c)
	}
	return c.Headers
}

// origin returns the span that made a record, which is not valid if the record names none.
func origin(headers event.Headers) trace.SpanContext {
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), &carrier{headers}))
}

// saysUnsampled reports whether a traceparent's flags lack "sampled". It parses nothing else.
func saysUnsampled(parent []byte) bool {
	return bytes.HasSuffix(parent, []byte("-00")) || bytes.HasSuffix(parent, []byte("-02"))
}
