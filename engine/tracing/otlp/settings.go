package otlp

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/kgen/kgen/engine/env"
)

// settings are the standard variables that OpenTelemetry's library for Go leaves to its caller.
// It reads the others itself.
type settings struct {
	disabled    bool
	exports     bool
	grpc        bool
	hasEndpoint bool
	sampler     sampler
}

func readSettings() (settings, error) {
	var (
		s                                 settings
		r                                 env.Reader
		exporter, protocol, sampler, rate = "otlp", "http/protobuf", "parentbased_always_on", 1.0
	)
	env.Var(&r, &s.disabled, "OTEL_SDK_DISABLED", env.Bool)
	if s.disabled {
		return s, nil
	}
	env.Var(&r, &exporter, "OTEL_TRACES_EXPORTER", oneOf("otlp", "none"))
	for _, prefix := range []string{"OTEL_EXPORTER_OTLP_", "OTEL_EXPORTER_OTLP_TRACES_"} {
		env.Var(&r, &protocol, prefix+"PROTOCOL", oneOf("http/protobuf", "grpc"))
		env.Var(&r, &s.hasEndpoint, prefix+"ENDPOINT", isEndpoint)
	}
	env.Var(&r, &sampler, "OTEL_TRACES_SAMPLER", oneOf(
		"always_on", "always_off", "traceidratio", "parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio"))
	root, followsParent := strings.CutPrefix(sampler, "parentbased_")
	switch root {
	case "always_off":
		rate = 0
	case "traceidratio":
		env.Var(&r, &rate, "OTEL_TRACES_SAMPLER_ARG", parseRatio)
	}
	s.exports, s.grpc, s.sampler = exporter == "otlp", protocol == "grpc", newSampler(rate, followsParent)
	return s, r.Err()
}

func oneOf(values ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if text = strings.ToLower(text); !slices.Contains(values, text) {
			return "", fmt.Errorf("want one of %s; for another, choose tracing: api and install your own provider", strings.Join(values, ", "))
		}
		return text, nil
	}
}

// isEndpoint refuses a bare HOST:PORT, which the library would take for a URL without a host.
func isEndpoint(text string) (bool, error) {
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return false, errors.New("want a URL, such as http://collector:4318")
	}
	return true, nil
}

func parseRatio(text string) (float64, error) {
	if ratio, err := strconv.ParseFloat(text, 64); err == nil && ratio >= 0 && ratio <= 1 {
		return ratio, nil
	}
	return 0, errors.New("want a number from 0 to 1, such as 0.01 for 1%")
}

// newExporter connects to nothing yet. The standard's default endpoint has no TLS, but the library's has.
func (s settings) newExporter(ctx context.Context) (sdk.SpanExporter, error) {
	switch {
	case s.grpc && s.hasEndpoint:
		return otlptracegrpc.New(ctx)
	case s.grpc:
		return otlptracegrpc.New(ctx, otlptracegrpc.WithInsecure())
	case s.hasEndpoint:
		return otlptracehttp.New(ctx)
	}
	return otlptracehttp.New(ctx, otlptracehttp.WithInsecure())
}
