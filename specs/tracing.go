package specs

import "github.com/kgen/kgen/questions"

// Tracing says whether a service makes OpenTelemetry spans, and who exports them.
type Tracing string

// The values of --tracing.
const (
	NoTracing   Tracing = "none"
	TracingAPI  Tracing = "api"
	TracingOTLP Tracing = "otlp"
)

// KeyTracing is the key of --tracing.
const KeyTracing = "tracing"

var tracingQuestion = question{
	Question: questions.Question{
		Key:     KeyTracing,
		Usage:   "OpenTelemetry spans for each send and each record",
		Default: string(NoTracing),
		Choices: []questions.Choice{
			{Value: string(NoTracing), Summary: "no spans; a record's trace headers still pass on to its outputs"},
			{Value: string(TracingAPI), Summary: "spans go to the tracer provider that your code installs"},
			{Value: string(TracingOTLP), Summary: "spans go to a collector, as the OTEL_* variables say"},
		},
		Since: questions.OperatingVersion,
	},
	store: func(s *Spec, value string) { s.Tracing = Tracing(value) },
}

// Traces reports whether the service makes spans.
func (s Spec) Traces() bool { return s.Tracing == TracingAPI || s.ExportsTraces() }

// ExportsTraces reports whether the service sends its spans to a collector itself.
func (s Spec) ExportsTraces() bool { return s.Tracing == TracingOTLP }
