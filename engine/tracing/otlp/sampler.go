package otlp

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/kgen/kgen/engine/tracing"
)

// A sampler is one of the standard ones. Where it follows a parent, it also follows the links
// of a span that has none, so that a batch is sampled if one of its records is.
type sampler struct {
	sdk.Sampler
	root          sdk.Sampler
	followsParent bool
}

func newSampler(ratio float64, followsParent bool) sampler {
	root := sdk.TraceIDRatioBased(ratio)
	if followsParent {
		return sampler{sdk.ParentBased(root), root, true}
	}
	return sampler{root, root, false}
}

func (s sampler) ShouldSample(p sdk.SamplingParameters) sdk.SamplingResult {
	sampled := func(link trace.Link) bool { return link.SpanContext.IsSampled() }
	if s.followsParent && slices.ContainsFunc(p.Links, sampled) && !trace.SpanContextFromContext(p.ParentContext).IsValid() {
		return sdk.SamplingResult{Decision: sdk.RecordAndSample}
	}
	return s.Sampler.ShouldSample(p)
}

func (s sampler) sampling() *tracing.Sampling {
	return &tracing.Sampling{FollowsParent: s.followsParent, Samples: func(id trace.TraceID) bool {
		return s.root.ShouldSample(sdk.SamplingParameters{ParentContext: context.Background(), TraceID: id}).Decision == sdk.RecordAndSample
	}}
}

// ids makes random ids, except for a trace whose id the tracer has chosen.
type ids struct{}

func (g ids) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	id := tracing.RootID(ctx)
	return id, g.NewSpanID(ctx, id)
}

func (ids) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], rand.Uint64()|1)
	return id
}
