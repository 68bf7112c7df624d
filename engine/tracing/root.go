package tracing

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/trace"

	"github.com/kgen/kgen/engine/event"
)

type rootKey struct{}

// RootID returns the id that a trace which begins under ctx must have, if any.
func RootID(ctx context.Context) (trace.TraceID, bool) {
	id, ok := ctx.Value(rootKey{}).(trace.TraceID)
	return id, ok
}

// derivedID is the trace of a record whose producer began none. It follows from where the
// record is, so that every try of it is in one trace, in any instance and in a replay.
func derivedID(r *kgo.Record) (id trace.TraceID) {
	state := uint64(r.Partition)
	for i := range len(r.Topic) {
		state = (state ^ uint64(r.Topic[i])<<32) * 0x9e3779b97f4a7c15
	}
	high := mix(mix(state) + uint64(r.Offset))
	low := mix(high ^ mix(uint64(r.Timestamp.UnixMilli())))
	binary.BigEndian.PutUint64(id[:8], high)
	binary.BigEndian.PutUint64(id[8:], low|1)
	return id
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

func (u *unsampled) Value(key any) any {
	u.parse.Do(func() {
		u.parsed = extract(detached(u.Context), u.record.Headers)
		if !trace.SpanContextFromContext(u.parsed).IsValid() {
			id := derivedID(u.record)
			u.parsed = trace.ContextWithSpanContext(u.parsed, trace.NewSpanContext(trace.SpanContextConfig{TraceID: id, SpanID: trace.SpanID(id[8:])}))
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
