package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/kgen/kgen/e2e/bench/report"
)

// tracingRow compares a service with itself under --tracing otlp.
func tracingRow(name, title string, s service, l load, play func(context.Context, *trial) (report.Sample, error)) row {
	l.partitions, l.keys = 6, 1000
	return row{
		name: name, title: title + ", with 1% of the traces sampled", unit: report.Rate, load: l, play: play,
		contestants: []contestant{{name: "kgen-traced", program: s.with("--tracing otlp"), traced: true}, {name: "kgen", program: s}},
		targets:     []report.Target{times("kgen-traced", 0.9, "kgen")},
	}
}

// startCollector accepts spans and discards them. A real collector would use the cores that are being measured.
func startCollector() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
}

func (s *stage) tracingVariables() []string {
	return []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + s.collector.URL, "OTEL_TRACES_SAMPLER=parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.01"}
}
