// Package otlp sends a service's spans to an OpenTelemetry collector, as the standard OTEL_*
// variables say. It installs the global tracer provider and propagator, so the spans of the
// program's other libraries go there too.
//
// Spans wait in a bounded queue, which drops new ones when it is full. So a collector that is
// slow or down holds up no record.
package otlp

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/tracing"
)

// flushTimeout is the longest that a stop waits for the collector.
const flushTimeout = time.Second

// Exporter is a service.Tracing.
type Exporter struct{}

// A process has one provider, which the first service to open makes, and which lives as long as it.
var process struct {
	sync.Mutex
	provider *sdk.TracerProvider
	sampling *tracing.Sampling
}

// Open implements service.Tracing.
func (Exporter) Open(h *service.Host) (service.Tracer, error) {
	s, err := readSettings()
	if err != nil || s.disabled {
		return nil, err
	}
	process.Lock()
	defer process.Unlock()
	if process.provider == nil {
		if process.provider, err = s.newProvider(h.Definition.Name); err != nil {
			return nil, fmt.Errorf("setting up tracing: %w", err)
		}
		process.sampling = s.sampler.sampling
		otel.SetTracerProvider(process.provider)
		otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{}))
		otel.SetErrorHandler(warnEveryMinute(h.Config.Log))
	}
	h.OnClose(flusher(process.provider))
	return tracing.New(process.provider, h.Definition.Name, process.sampling), nil
}

// Log implements service.Tracing.
func (Exporter) Log(log *slog.Logger) *slog.Logger {
	s, err := readSettings()
	if err != nil || s.disabled { // Open reports the error
		return log
	}
	return tracing.Log(log, s.sampler.sampling)
}

func (s settings) newProvider(name string) (*sdk.TracerProvider, error) {
	ctx := context.Background()
	described, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", name)), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES must be NAME=VALUE pairs, separated by commas: %w", err)
	}
	options := []sdk.TracerProviderOption{sdk.WithResource(described), sdk.WithSampler(s.sampler), sdk.WithIDGenerator(ids{})}
	if s.exports {
		exporter, err := s.newExporter(ctx)
		if err != nil {
			return nil, err
		}
		options = append(options, sdk.WithBatcher(exporter))
	}
	return sdk.NewTracerProvider(options...), nil
}

// flusher returns a closer that sends the spans which still wait. To lose them fails no stop.
func flusher(provider *sdk.TracerProvider) func(context.Context) error {
	return func(ctx context.Context) error {
		flushing, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		if err := provider.ForceFlush(flushing); err != nil && ctx.Err() == nil {
			otel.Handle(err)
		}
		return nil
	}
}

func warnEveryMinute(log *slog.Logger) otel.ErrorHandlerFunc {
	var last atomic.Int64
	return func(err error) {
		now, before := time.Now().Unix(), last.Load()
		if now-before >= 60 && last.CompareAndSwap(before, now) {
			log.Warn("spans are being lost: check the collector and OTEL_EXPORTER_OTLP_ENDPOINT", "error", err)
		}
	}
}
