package rig

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/service"
)

// sender is an idempotent producer that reports success for every event, but
// drops the first few.
type sender struct {
	client *kgo.Client
	topic  string
	drop   int
}

func (s *sender) Send(ctx context.Context, e event.Event) (producer.Result, error) {
	result := producer.Result{Outcome: producer.Acknowledged}
	if s.drop > 0 {
		s.drop--
		return result, nil
	}
	return result, s.client.ProduceSync(ctx, e.Record(s.topic)).FirstErr()
}

func (s *sender) Run(context.Context) error { return nil }

func (s *sender) Close(context.Context) error {
	s.client.Close()
	return nil
}

func demoThatDrops(n int) Demo {
	return Demo{
		Config: service.Definition{Name: "deposits", Role: service.RoleProducer, Topics: service.Topics{Main: "deposits", Partitions: 1}}.DefaultConfig(),
		Scenario: Timeouts[*sender]{Idempotent: true, New: func(_ context.Context, cfg service.Config) (*sender, error) {
			cl, err := kgo.NewClient(kgo.SeedBrokers(cfg.Brokers...), kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond),
				kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }))
			return &sender{cl, cfg.Topic, n}, err
		}},
	}
}

func TestDemoBelievesTheTopicAndNotTheService(t *testing.T) {
	for _, c := range []struct {
		dropped int
		ending  string
		err     error
	}{
		{0, "lost      0\n   repeated  0\n\nThe topic has each deposit once: the broker recognised the producer's retries.\n", nil},
		{2, "lost      2\n   repeated  0\n\n", errBroken},
	} {
		scratch := t.TempDir()
		t.Setenv("TMPDIR", scratch)
		var out strings.Builder
		if err := demoThatDrops(c.dropped).show(t.Context(), &out); !errors.Is(err, c.err) || !strings.HasSuffix(out.String(), c.ending) {
			t.Errorf("with %d dropped, got %v, want %v and the ending %q:\n%s", c.dropped, err, c.err, c.ending, &out)
		}
		if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
			t.Errorf("the demo left the temporary files %v (%v)", left, err)
		}
	}
}

func TestDemoWithoutItsServerSaysHowToStartOne(t *testing.T) {
	for dialect, location := range map[Dialect]string{Postgres: "", MySQL: "mysql://root:secret@%zz"} {
		t.Setenv("DATABASE_URL", location)
		demo := demoThatDrops(0)
		demo.Database = &Database{Dialect: dialect}
		err := demo.show(t.Context(), io.Discard)
		if err == nil || !strings.Contains(err.Error(), "DATABASE_URL="+string(dialect)+"://") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want an example of DATABASE_URL, and no password", dialect, err)
		}
	}
}

func TestDemoShortensWaitsAndAddsNone(t *testing.T) {
	cfg := Demo{Config: service.Config{SessionTimeout: time.Minute, Delay: time.Hour}}.configFor(nil)
	if cfg.SessionTimeout != 2*time.Second || cfg.Delay != time.Second || cfg.Lease != 0 {
		t.Errorf("session timeout, delay, lease = %v, %v, %v; want 2s, 1s, 0s", cfg.SessionTimeout, cfg.Delay, cfg.Lease)
	}
}
