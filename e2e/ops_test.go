package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

const (
	anyPort = "HTTP_ADDR=127.0.0.1:0"
	// noBrokers is a port that a client is refused at.
	noBrokers = "KAFKA_BROKERS=127.0.0.1:0"
)

// pages are an instance's HTTP endpoints.
type pages struct {
	rig  *rig.Rig
	addr string
}

func pagesOf(t *testing.T, r *rig.Rig, in *rig.Instance) pages {
	t.Helper()
	var line struct{ Addr string }
	if err := json.Unmarshal([]byte(in.AwaitLog(1, "serving health")[0].Line), &line); err != nil {
		t.Fatal(err)
	}
	return pages{r, line.Addr}
}

// await waits for a page to have a status code, and to match all the patterns.
func (p pages) await(path string, code int, patterns ...string) (body string) {
	p.rig.Await(path, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.addr+path, nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		if body = string(text); response.StatusCode != code {
			return fmt.Errorf("got %s: %s", response.Status, body)
		}
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(body) {
				return fmt.Errorf("%s is not in:\n%s", pattern, regexp.MustCompile(`(?m)^(#|go_|process_).*\n`).ReplaceAllString(body, ""))
			}
		}
		return nil
	})
	return body
}

// sample matches a metric that has a label's value, and a value that matches a pattern.
func sample(name, label, value string) string {
	return fmt.Sprintf(`(?m)^kgen_%s\{.*%s.*\} %s$`, name, label, value)
}

const positive = `[1-9][0-9.e+]*`

func TestStatusNamesTheStuckRecord(t *testing.T) {
	t.Parallel()
	r := lab.New(t, strictOrder)
	r.Send(rig.Deposits(0, 0, 10)...)
	hang, outage := r.NewCue(), r.NewCue()
	a := r.Start("a", anyPort, rig.Rules(
		probe.Rule{Do: probe.Hold, ID: "d3", While: hang.File},
		probe.Rule{Do: probe.Fail, ID: "d6", While: outage.File}))
	p := pagesOf(t, r, a)

	const oldest = `"lag": %d,\s+"oldest_unfinished": \{\s+"partition": 0,\s+"offset": %d,[^}]*"stuck": true,[^}]*"error": "%s`
	p.await("/status", 200, fmt.Sprintf(oldest, 7, 3, "the handler has not returned"))
	p.await("/metrics", 200, sample("stuck", `partition="0"`, "1"), sample("lag_records", `partition="0"`, "7"))
	p.await("/healthz", 200)
	p.await("/readyz", 200)
	hang.Off()
	p.await("/status", 200, fmt.Sprintf(oldest, 4, 6, "failed on cue"))
	outage.Off()

	metrics := p.await("/metrics", 200, sample("stuck", "", "0"), sample("lag_records", "", "0"), sample("retries_total", "", positive),
		sample("records_total", "handled", "10"), sample("records_total", "dead_lettered", "0"), sample("cluster_findings", "unsafe", "0"))
	ours := strings.Join(regexp.MustCompile(`(?m)^(# \w+ )?kgen_.*\n`).FindAllString(metrics, -1), "")
	if ran := execute(t, nil, ours, tool(t, "promtool"), "check", "metrics"); ran.status != 0 {
		t.Errorf("promtool check metrics: %v", ran)
	}
}

func TestMetricsCountDuplicatesAndDeadLetters(t *testing.T) {
	t.Parallel()
	for name, p := range map[string]project.Project{
		"ids in SQL": exactlyOnceIn("postgres"), "ids in Redis": exactlyOnceIn("redis"), "leases": deduplicatedIn("redis"),
	} {
		t.Run(name, func(t *testing.T) {
			r := lab.New(t, p, rig.InputTopic(1))
			r.Send(append(rig.Deposits(0, 0, 4), rig.Deposits(0, 0, 2)...)...)
			a := r.Start("a", anyPort, rig.Rules(probe.Rule{Do: probe.Reject, ID: "d3"}))
			pagesOf(t, r, a).await("/metrics", 200,
				sample("records_total", "handled", "3"), sample("records_total", "duplicate", "2"), sample("records_total", "dead_lettered", "1"))
		})
	}
}

func TestMetricsCountAParkedVersionAgainInItsTurn(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"postgres", "redis"}, func(t *testing.T, store string) {
		r := lab.New(t, versionedIn(store), rig.InputTopic(1))
		for _, version := range []int64{1, 3, 2, 2} {
			r.Send(rig.Deposit{ID: fmt.Sprint("v", version), Account: "a1", Amount: 1, Version: version}.Record(0))
		}
		pagesOf(t, r, r.Start("a", anyPort)).await("/metrics", 200,
			sample("records_total", "handled", "3"), sample("records_total", "parked", "1"), sample("records_total", "duplicate", "1"))
	})
}

func TestServiceWithoutBrokersIsAliveAndShowsWhatWaits(t *testing.T) {
	t.Parallel()
	t.Run("consumer", func(t *testing.T) {
		r := lab.New(t, untouched)
		p := pagesOf(t, r, r.Start("a", anyPort, noBrokers))
		p.await("/healthz", 200)
		p.await("/readyz", 503, "starting")
	})
	t.Run("outbox", func(t *testing.T) {
		r := lab.New(t, outboxIn("sqlite"))
		if _, err := r.DB.ExecContext(t.Context(), `INSERT INTO kgen_outbox (id, aggregatetype, headers) VALUES ('e1', ?, '[]')`, r.Topic); err != nil {
			t.Fatal(err)
		}
		a := r.Start("a", anyPort, noBrokers)
		p := pagesOf(t, r, a)
		p.await("/readyz", 200)
		p.await("/metrics", 200, sample("brokers_up", "", "0"), sample("outbox_rows", "", "1"), sample("outbox_oldest_row", "", "1"))
		a.Stop()
		pagesOf(t, r, r.Start("a", anyPort)).await("/metrics", 200, sample("outbox_rows", "", "0"), sample("sends_total", "acknowledged", "1"))
	})
	t.Run("spool", func(t *testing.T) {
		r := lab.New(t, diskProducer)
		spool := "SPOOL_DIR=" + t.TempDir()
		env := []string{noBrokers, spool, "KAFKA_TOPIC=" + r.Topic}
		if ran := execute(t, env, `{"account":"a1","amount":100}`, binaryOf(t, diskProducer), "produce"); ran.status != 0 {
			t.Fatal(ran)
		}
		p := pagesOf(t, r, r.Start("a", anyPort, noBrokers, spool))
		p.await("/readyz", 200)
		p.await("/metrics", 200, sample("spool_bytes", "waiting", positive))
	})
}

func TestBadSettingsAreReportedAtOnce(t *testing.T) {
	t.Parallel()
	env := []string{"WORKERS=0", "HTTP_ADDR=8080", "KAFKA_SASL_MECHANISM=PLAIN", "KAFKA_TLS_CA_FILE=" + t.TempDir(), "DATABASE_URL=mysql://me:opensesame@127.0.0.1/db"}
	ran := execute(t, env, "", binaryOf(t, exactlyOnceIn("postgres")), "run")
	for _, name := range []string{"WORKERS", "HTTP_ADDR", "KAFKA_SASL_PASSWORD", "KAFKA_TLS_CA_FILE", "DATABASE_URL", "KAFKA_BROKERS"} {
		if ran.status != 1 || !strings.Contains(ran.stderr, name) || strings.Contains(ran.stderr, "opensesame") {
			t.Fatalf("want %s named, and no password: %v", name, ran)
		}
	}
}
