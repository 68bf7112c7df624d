package servers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// CollectorVar names the program that make ecosystem builds from the folder collector.
const CollectorVar = "KGEN_COLLECTOR"

const collectorConfig = `
receivers: {otlp: {protocols: {%s: {endpoint: %q}}}}
exporters: {file: {path: spans.json, flush_interval: 100ms}}
service:
  telemetry: {metrics: {level: none}}
  pipelines: {traces: {receivers: [otlp], exporters: [file]}}
`

// Collector is the OpenTelemetry Collector. Its URL is the endpoint for OTLP.
type Collector struct{ *Store }

// StartCollector starts a collector that takes the protocol "http" or "grpc".
func StartCollector(ctx context.Context, protocol string) (Collector, error) {
	program, err := exec.LookPath(os.Getenv(CollectorVar))
	if err != nil {
		return Collector{}, fmt.Errorf("no collector: use make ecosystem, or set %s to the program that it builds", CollectorVar)
	}
	store, err := startStore(ctx, "collector", func(s *Store) error {
		s.URL = "http://" + s.addr()
		s.command = func() *exec.Cmd { return exec.Command(program, "--config", "file:config.yaml") }
		s.ping = s.pingPort
		return os.WriteFile(filepath.Join(s.dir, "config.yaml"), fmt.Appendf(nil, collectorConfig, protocol, s.addr()), 0o600)
	})
	return Collector{store}, err
}

// Span is what the tests need of a span.
type Span struct {
	Service string `json:"-"`
	Name    string `json:"name"`
	Trace   string `json:"traceId"`
	ID      string `json:"spanId"`
	Parent  string `json:"parentSpanId"`
}

// Spans returns the spans that the collector has written so far, and all their text.
func (c Collector) Spans() (spans []Span, text []byte, err error) {
	if text, err = os.ReadFile(filepath.Join(c.dir, "spans.json")); err != nil {
		return nil, nil, err
	}
	for line := range bytes.Lines(text) {
		var export struct {
			ResourceSpans []struct {
				Resource struct {
					Attributes []struct {
						Key   string
						Value struct{ StringValue string }
					}
				}
				ScopeSpans []struct{ Spans []Span }
			}
		}
		if json.Unmarshal(line, &export) != nil {
			return nil, nil, errors.New("the collector is in the middle of a line")
		}
		for _, resource := range export.ResourceSpans {
			var service string
			for _, attribute := range resource.Resource.Attributes {
				if attribute.Key == "service.name" {
					service = attribute.Value.StringValue
				}
			}
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					span.Service = service
					spans = append(spans, span)
				}
			}
		}
	}
	return spans, text, nil
}
