package tracing

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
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
	return idOf(rand.Uint64(), rand.Uint64())
}

func idOf(high, low uint64) (id trace.TraceID) {
	binary.BigEndian.PutUint64(id[:8], high)
	binary.BigEndian.PutUint64(id[8:], low|1) // zero is not valid
	return id
}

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
	return idOf(xxhash.Sum64String(r.Topic)^uint64(r.Partition)<<44^uint64(r.Offset), lot(r))
}

// lot is the half of a derived id by which it is sampled. The other half compresses well.
func lot(r *kgo.Record) uint64 {
	return mix(mix(uint64(r.Timestamp.UnixMilli())^uint64(r.Partition)<<44) + uint64(r.Offset))
}

// mix is the finalizer of SplitMix64. A ratio sampler needs ids that are evenly spread.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// draws is the rule of the SDK's TraceIDRatioBased, for the low half of an id.
func (s *Sampling) draws(low uint64) bool { return low>>1 < uint64(s.Ratio*(1<<63)) }

// passesOver reports whether the provider is known not to sample a record.
func (s *Sampling) passesOver(r *kgo.Record) bool {
	if s == nil {
		return false
	}
	if parent := event.Headers(r.Headers).Get(parentHeader); parent != nil {
		return s.FollowsParent && saysUnsampled(parent)
	}
	return !s.draws(lot(r))
}

// unsampled is the context of a record that has no span. Its trace still reaches the log and
// the outputs, but is parsed only once something asks the context for a value.
type unsampled struct {
	context.Context
	record *kgo.Record

	parsed atomic.Pointer[context.Context]
}

// isRoot reports whether the record has nothing to parse.
func (u *unsampled) isRoot() bool {
	headers := event.Headers(u.record.Headers)
	return headers.Get(parentHeader) == nil && headers.Get(baggageHeader) == nil
}

func (u *unsampled) Value(key any) any {
	if u.parsed.Load() == nil {
		ctx := extract(detached(u.Context), u.record.Headers)
		if !trace.SpanContextFromContext(ctx).IsValid() {
			ctx = trace.ContextWithSpanContext(ctx, derivedRoot(u.record))
		}
		u.parsed.CompareAndSwap(nil, &ctx)
	}
	return (*u.parsed.Load()).Value(key)
}

// detached returns ctx without its span. A record is no part of the span, if any, under which
// the program runs the service.
func detached(ctx context.Context) context.Context {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ctx
	}
	return trace.ContextWithSpanContext(ctx, trace.SpanContext{})
}
