package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/audit"
)

// Health is the part of a Report that every service has.
type Health struct {
	Service      string `json:"service"`
	Profile      string `json:"profile"`
	Topic        string `json:"topic"`
	Group        string `json:"group,omitempty"`
	State        State  `json:"state"`
	Ready        bool   `json:"ready"`
	BrokersUp    bool   `json:"brokers_up"`
	BrokersError string `json:"brokers_error,omitempty"`
	TopicMissing bool   `json:"topic_missing,omitempty"`
	DataLosses   int64  `json:"data_losses"`
	// Cluster is the last audit without the checks that passed, or nil before the first.
	Cluster *audit.Report `json:"cluster"`
}

// Health checks that a broker answers and that the topic exists, and adds the service's
// state and the last audit.
func (m *Monitor) Health(ctx context.Context) Health {
	outage, missing := m.reachTopic(ctx)
	h := Health{
		Service: m.cfg.Client.Name, Profile: m.cfg.Profile, Topic: m.cfg.Topics[0], Group: m.cfg.Group,
		State: m.currentState(), Ready: m.ready(ctx, func() error { return cmp.Or(outage, missing) }) == nil,
		BrokersUp: outage == nil, TopicMissing: missing != nil, DataLosses: m.cfg.Client.Losses.Load(),
	}
	if outage != nil {
		h.BrokersError = outage.Error()
	}
	if latest := m.watch.Latest(); latest != nil {
		passed := func(f audit.Finding) bool { return f.Status == audit.OK }
		h.Cluster = &audit.Report{Verdict: latest.Verdict, Findings: slices.DeleteFunc(slices.Clone(latest.Findings), passed)}
	}
	return h
}

// ready returns why the service should be given no work. It calls outage only
// if that matters.
func (m *Monitor) ready(ctx context.Context, outage func() error) error {
	switch state := m.currentState(); {
	case m.cfg.ReadyInOutage && m.report.Load() != nil && (state == Starting || state == Running):
		return nil
	case state != Running:
		return errors.New(string(state))
	}
	if err := outage(); err != nil || m.cfg.HeldUp == nil {
		return err
	}
	return Ask(ctx, m.cfg.HeldUp)
}

// reachTopic returns why the brokers cannot be reached, or else whether they say
// that one of the service's topics does not exist.
func (m *Monitor) reachTopic(ctx context.Context) (outage, missing error) {
	if outage = m.ping(ctx); outage != nil {
		return outage, nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout/4)
	defer cancel()
	topics, _ := askKafka(ctx, func(ctx context.Context) (kadm.TopicDetails, error) {
		return kadm.NewClient(m.client).ListTopics(ctx, m.cfg.Topics...)
	}) // without an answer, nothing is known to be missing
	for _, name := range m.cfg.Topics {
		if errors.Is(topics[name].Err, kerr.UnknownTopicOrPartition) {
			missing = errors.Join(missing, fmt.Errorf("topic %s does not exist", name))
		}
	}
	return nil, missing
}

// ping asks one broker, and if that is not quick, every seed at once: one silent
// broker is no outage.
func (m *Monitor) ping(ctx context.Context) error {
	soon, cancel := context.WithTimeout(ctx, askTimeout/4)
	defer cancel()
	_, err := askKafka(soon, func(ctx context.Context) (struct{}, error) { return struct{}{}, m.client.Ping(ctx) })
	if err == nil {
		return nil
	}
	_, err = askKafka(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, m.cfg.Client.Reach(ctx, m.client) })
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no broker answers in %v", askTimeout)
	}
	return err
}

// Measure implements Report.
func (h Health) Measure(m Meter) {
	m.gauge("info", "Always 1, with the service's profile.", "profile")(1, h.Profile)
	m.gauge("ready", "Whether /readyz succeeds.")(oneIf(h.Ready))
	m.gauge("brokers_up", "Whether a broker answers.")(oneIf(h.BrokersUp))
	m.gauge("topic_missing", "Whether the brokers say that the service's topic does not exist.")(oneIf(h.TopicMissing))
	m.counter("data_losses_total", "Times that records were found to be lost.")(float64(h.DataLosses))
	findings := m.gauge("cluster_findings", "Findings of the last audit of the cluster.", "status")
	if h.Cluster != nil {
		for _, status := range []audit.Status{audit.Unsafe, audit.Unknown, audit.Warning} {
			findings(float64(len(h.Cluster.With(status))), string(status))
		}
	}
}
