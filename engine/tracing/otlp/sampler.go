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
	sampling *tracing.Sampling
}

func newSampler(ratio float64, followsParent bool) sampler {
	root := sdk.TraceIDRatioBased(ratio)
	if followsParent {
		root = sdk.ParentBased(root)
	}
	return sampler{root, &tracing.Sampling{FollowsParent: followsParent, Ratio: ratio}}
}

func (s sampler) ShouldSample(p sdk.SamplingParameters) sdk.SamplingResult {
	sampled := func(link trace.Link) bool { return link.SpanContext.IsSampled() }
	if s.sampling.FollowsParent && slices.ContainsFunc(p.Links, sampled) && !trace.SpanContextFromContext(p.ParentContext).IsValid() {
		return sdk.SamplingResult{Decision: sdk.RecordAndSample}
	}
	return s.Sampler.ShouldSample(p)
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
