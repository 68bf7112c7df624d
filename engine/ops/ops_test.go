package ops_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/ops"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/spool"
	"github.com/kgen/kgen/internal/brokertest"
)

// everything is the report of a service that has every part.
type everything struct{ ops.Health }

func (e everything) Measure(m ops.Meter) {
	e.Health.Measure(m)
	status := consumer.Status{
		Records:    map[consumer.Outcome]int64{consumer.Handled: 3},
		Partitions: []consumer.PartitionStatus{{Partition: 4, Lag: 9, Waiting: &consumer.Waiting{}, Oldest: &consumer.Unfinished{Stuck: true}}},
		Timings:    consumer.Timings{Count: 4},
	}
	status.Timings.Within[0], status.Timings.Within[1] = 1, 2
	m.Consumer(status)
	m.Store(status)
	m.Retries(status)
	m.Parked(dedupe.ParkedDepth{Records: 1})
	m.Sends(producer.Sends{Unknown: 2})
	m.Spool(spool.Depth{WaitingBytes: 7})
	m.Outbox(ops.OutboxDepth{Error: "away"})
	m.Registry(ops.RegistryHealth{Up: true})
}

func monitor(t *testing.T, b *brokertest.Broker, cfg ops.Config) *ops.Monitor {
	t.Helper()
	cfg.Client, cfg.Topics = b.Config(), []string{"t"}
	cfg.Client.Losses = new(atomic.Int64)
	if cfg.Blank == nil {
		cfg.Blank = ops.Health{}
	}
	m, err := ops.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close(context.Background()) })
	return m
}

func get(h http.Handler, path string) (int, string) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w.Code, w.Body.String()
}

func awaitCodes(t *testing.T, when string, m *ops.Monitor, healthz, readyz int) {
	t.Helper()
	brokertest.Eventually(t, "the answers "+when, func() bool {
		live, _ := get(m.Handler(), "/healthz")
		ready, _ := get(m.Handler(), "/readyz")
		return live == healthz && ready == readyz
	})
}

func until(done chan struct{}, err error) func(context.Context) error {
	return func(context.Context) error {
		<-done
		return err
	}
}

func TestReadinessFollowsTheServiceAndLivenessOnlyItsFailure(t *testing.T) {
	t.Parallel()
	m := monitor(t, brokertest.Start(t, kfake.SeedTopics(1, "t")), ops.Config{})
	prepared, worked := make(chan struct{}), make(chan struct{})
	ctx, stop := context.WithCancel(t.Context())
	go func() { _ = m.Run(ctx, until(prepared, nil), until(worked, errors.New("fenced"))) }()
	awaitCodes(t, "while it prepares", m, 200, 503)
	close(prepared)
	awaitCodes(t, "while it works", m, 200, 200)
	stop()
	awaitCodes(t, "while it stops", m, 200, 503)
	close(worked)
	awaitCodes(t, "once it has failed", m, 503, 503)
}

func TestAnOutageFailsOnlyTheReadinessOfThoseThatNeedBrokers(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, kfake.SeedTopics(1, "t"))
	needy, spooling := monitor(t, b, ops.Config{}), monitor(t, b, ops.Config{ReadyInOutage: true})
	awaitCodes(t, "before the spool is open", spooling, 200, 503)
	for _, m := range []*ops.Monitor{needy, spooling} {
		m.Open(func(ctx context.Context) ops.Report { return m.Health(ctx) })
		brokertest.Go(t, func(ctx context.Context) error {
			return m.Run(ctx, func(context.Context) error { return nil }, func(ctx context.Context) error { <-ctx.Done(); return nil })
		})
		awaitCodes(t, "with brokers", m, 200, 200)
	}
	b.Close()
	awaitCodes(t, "without brokers", needy, 200, 503)
	awaitCodes(t, "without brokers, but with a spool", spooling, 200, 200)
	if _, status := get(spooling.Handler(), "/status"); !strings.Contains(status, `"brokers_up": false`) || !strings.Contains(status, `"ready": true`) {
		t.Error(status)
	}
}

func TestMissingTopicFailsReadiness(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, kfake.SeedTopics(1, "t"))
	m := monitor(t, b, ops.Config{})
	brokertest.Go(t, func(ctx context.Context) error {
		return m.Run(ctx, func(context.Context) error { return nil }, func(ctx context.Context) error { <-ctx.Done(); return nil })
	})
	awaitCodes(t, "with its topic", m, 200, 200)
	if err := b.DeleteTopic("t"); err != nil {
		t.Fatal(err)
	}
	awaitCodes(t, "without its topic", m, 200, 503)
	if _, metrics := get(m.Handler(), "/metrics"); !strings.Contains(metrics, `kgen_topic_missing{group="",service="test",topic="t"} 1`) {
		t.Error("no metric says that the topic is missing")
	}
}

func TestTwoServicesShareARegistry(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	full, bare := monitor(t, b, ops.Config{Group: "g", Blank: everything{}}), monitor(t, b, ops.Config{})
	full.Open(func(ctx context.Context) ops.Report { return everything{full.Health(ctx)} })
	registry := prometheus.NewPedanticRegistry()
	if err := errors.Join(registry.Register(full), registry.Register(bare)); err != nil {
		t.Fatal(err)
	}
	_, text := get(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), "/")
	for _, want := range []string{
		`kgen_brokers_up{group="",service="test",topic="t"} 1`,
		`kgen_brokers_up{group="g",service="test",topic="t"} 1`,
		`kgen_records_total{group="g",outcome="handled",service="test",topic="t"} 3`,
		`kgen_lag_records{group="g",partition="4",service="test",topic="t"} 9`,
		`kgen_stuck{group="g",partition="4",service="test",topic="t"} 1`,
		`kgen_handler_seconds_bucket{group="g",service="test",topic="t",le="0.001"} 3`,
		`kgen_handler_seconds_bucket{group="g",service="test",topic="t",le="+Inf"} 4`,
		`kgen_sends_total{group="g",outcome="unknown",service="test",topic="t"} 2`,
		`kgen_spool_bytes{group="g",service="test",state="waiting",topic="t"} 7`,
		`kgen_outbox_up{group="g",service="test",topic="t"} 0`,
	} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("%s is missing from:\n%s", want, text)
		}
	}
	if strings.Contains(text, "kgen_outbox_rows") {
		t.Error("a depth that is not known has a value")
	}
}

func TestAlertsAndManualNameOnlyMetricsThatExist(t *testing.T) {
	t.Parallel()
	descs := make(chan *prometheus.Desc, 100)
	monitor(t, brokertest.Start(t), ops.Config{Blank: everything{}}).Describe(descs)
	close(descs)
	var declared string
	for desc := range descs {
		declared += desc.String()
	}
	for _, path := range []string{"../../templates/project/deploy/alerts.yaml.tmpl", "../../docs/operations.md"} {
		text, err := os.ReadFile(path)
		names := regexp.MustCompile(`kgen_\w+`).FindAllString(string(text), -1)
		if err != nil || len(names) == 0 {
			t.Fatalf("%s names no metric: %v", path, err)
		}
		for _, name := range names {
			if !strings.Contains(declared, `"`+name+`"`) {
				t.Errorf("%s names %s, which does not exist", path, name)
			}
		}
	}
}

func TestATakenAddressIsAnError(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	if _, err := ops.New(ops.Config{Client: brokertest.Start(t).Config(), Topics: []string{"t"}, Addr: taken.Addr().String(), Blank: ops.Health{}}); err == nil || !strings.Contains(err.Error(), "HTTP_ADDR") {
		t.Errorf("New = %v", err)
	}
}
