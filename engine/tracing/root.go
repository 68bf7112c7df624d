package tracing

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/trace"

	"github.com/kgen/kgen/engine/event"
)

type rootKey struct{}

// RootID returns the id for a trace that begins under ctx: the one that a Tracer has chosen, or a random one.
func RootID(ctx context.Context) trace.TraceID {
	if id, chosen := ctx.Value(rootKey{}).(trace.TraceID); chosen {
		return id
	}
	return randomID()
}

func idOf(high, low uint64) (id trace.TraceID) {
	binary.BigEndian.PutUint64(id[:8], high)
	binary.BigEndian.PutUint64(id[8:], low|1) // zero is not valid
	return id
}

func randomID() trace.TraceID { return idOf(rand.Uint64(), rand.Uint64()) }

// rootOf returns the first span of a trace that is not sampled. No such span is ever exported.
func rootOf(id trace.TraceID) trace.SpanContext {
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: id, SpanID: trace.SpanID(id[8:])})
}

var (
	unsampledRoots atomic.Uint64
	// Its top bits are set, so that a sampler downstream which goes by a ratio passes over the trace too.
	thisProcess = rand.Uint64() | 0xff<<56
)

// unsampledRoot returns a new trace that only tells consumers not to sample. Its id is counted,
// because a random one does not compress, and would more than double a small event's size on the wire.
func unsampledRoot() trace.SpanContext { return rootOf(idOf(unsampledRoots.Add(1), thisProcess)) }

func derivedRoot(r *kgo.Record) trace.SpanContext { return rootOf(derivedID(r)) }

// derivedID is the trace of a record whose producer began none. It follows from where the
// record is, so that every try of it is in one trace, in any instance and in a replay.
func derivedID(r *kgo.Record) trace.TraceID {
	state := uint64(r.Partition)
	for i := range len(r.Topic) {
		state = (state ^ uint64(r.Topic[i])<<32) * 0x9e3779b97f4a7c15
	}
	high := mix(mix(state) + uint64(r.Offset))
	return idOf(high, mix(high^mix(uint64(r.Timestamp.UnixMilli()))))
}

// mix is the finalizer of SplitMix64. A ratio sampler needs ids that are evenly spread.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// passesOver reports whether the provider is known not to sample a record.
func (s *Sampling) passesOver(r *kgo.Record) bool {
	if s == nil {
		return false
	}
	if parent := event.Headers(r.Headers).Get(parentHeader); parent != nil {
		return s.FollowsParent && saysUnsampled(parent)
	}
	return !s.Samples(derivedID(r))
}

// unsampled is the context of a record that has no span. Its trace still reaches the log and
// the outputs, but is parsed only once something asks the context for a value.
type unsampled struct {
	context.Context
	record *kgo.Record

	parse  sync.Once
	parsed context.Context
}

// isRoot reports whether the record has nothing to parse.
func (u *unsampled) isRoot() bool {
	headers := event.Headers(u.record.Headers)
	return headers.Get(parentHeader) == nil && headers.Get(baggageHeader) == nil
}

func (u *unsampled) Value(key any) any {
	u.parse.Do(func() {
		u.parsed = extract(detached(u.Context), u.record.Headers)
		if !trace.SpanContextFromContext(u.parsed).IsValid() {
			u.parsed = trace.ContextWithSpanContext(u.parsed, derivedRoot(u.record))
		}
	})
	return u.parsed.Value(key)
}

// detached returns ctx without its span. A record is no part of the span, if any, under which
// the program runs the service.
func detached(ctx context.Context) context.Context {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ctx
	}
	return trace.ContextWithSpanContext(ctx, trace.SpanContext{})
}
