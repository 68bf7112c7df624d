package ops

import (
	"context"
	"maps"

	"github.com/prometheus/client_golang/prometheus"
)

// Describe implements prometheus.Collector.
func (m *Monitor) Describe(descs chan<- *prometheus.Desc) {
	m.cfg.Blank.Measure(Meter{labels: m.labels(), descs: descs})
}

// Collect implements prometheus.Collector.
func (m *Monitor) Collect(metrics chan<- prometheus.Metric) {
	m.currentReport(context.Background()).Measure(Meter{labels: m.labels(), metrics: metrics})
}

// labels tell the services in one registry apart. A registry requires all of
// them to have the same label names, so a producer has an empty group.
func (m *Monitor) labels() prometheus.Labels {
	return prometheus.Labels{"service": m.cfg.Client.Name, "topic": m.cfg.Topics[0], "group": m.cfg.Group}
}

// Meter turns a Report into metrics for Collect, or into their descriptions for
// Describe. The same Measure method serves both, so it must declare each of its metrics
// even when it has no value for it.
type Meter struct {
	labels  prometheus.Labels
	descs   chan<- *prometheus.Desc
	metrics chan<- prometheus.Metric
}

// For returns a meter whose metrics are labelled with another topic.
func (m Meter) For(topic string) Meter {
	m.labels = maps.Clone(m.labels)
	m.labels["topic"] = topic
	return m
}

// A series records one value of a metric, under the given label values.
type series func(value float64, labels ...string)

func (m Meter) gauge(name, help string, labels ...string) series {
	return m.series(prometheus.GaugeValue, m.declare(name, help, labels...))
}

func (m Meter) counter(name, help string, labels ...string) series {
	return m.series(prometheus.CounterValue, m.declare(name, help, labels...))
}

func (m Meter) series(kind prometheus.ValueType, desc *prometheus.Desc) series {
	return func(value float64, labels ...string) {
		if m.metrics != nil {
			m.metrics <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
		}
	}
}

func (m Meter) declare(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc("kgen_"+name, help, labels, m.labels)
	if m.descs != nil {
		m.descs <- desc
	}
	return desc
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
