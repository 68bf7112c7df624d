package consumer_test

import (
	"context"
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

func TestStatusNamesTheStuckRecordAndSeesTheLagOfItsPausedPartition(t *testing.T) {
	b, cfg := setUp(t, 1, 100)
	cfg.StuckAfter, cfg.Window.Records, cfg.Outcomes = time.Millisecond, 20, []consumer.Outcome{consumer.Skipped}
	release := make(chan struct{})
	c := consumer.New(cfg, func(ctx context.Context, a *consumer.Attempt) error {
		switch offset := a.Record.Offset; {
		case offset == 1 && a.Number < 3:
			return errors.New("not yet")
		case offset == 2:
			a.Outcome, a.OutcomesBehind = consumer.Ignored, []consumer.Outcome{"", consumer.Ignored}
		case offset == 5:
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		return nil
	})
	brokertest.Go(t, c.Run)
	var status consumer.Status
	brokertest.Eventually(t, "a stuck record at the commit of a paused partition", func() bool {
		status = c.Status(nil)
		return status.Oldest != nil && status.Oldest.Stuck && status.Partitions[0].Paused && status.Partitions[0].Committed == 5
	})
	got := *status.Oldest
	if want := (consumer.Unfinished{Offset: 5, Key: "k0-5", Age: got.Age, Stuck: true, Running: true, Error: "the handler has not returned"}); got != want {
		t.Errorf("the oldest is %+v, want %+v", got, want)
	}
	b.Produce(topic, consumertest.Records(0, 50)...)
	ends, err := kadm.NewClient(b.Client()).ListEndOffsets(t.Context(), topic)
	if told, later := c.Status(ends).Lag, c.Status(nil).Lag; err != nil || told != 145 || later != 145 {
		t.Errorf("the lag is %d and then %d, want 145: %v", told, later, err)
	}

	close(release)
	brokertest.Eventually(t, "no lag", func() bool {
		status = c.Status(nil)
		return status.Lag == 0
	})
	want := map[consumer.Outcome]int64{consumer.Handled: 150, consumer.Ignored: 2, consumer.Skipped: 0}
	if !maps.Equal(status.Records, want) || status.Retries != 2 || status.Timings.Count != 152 || status.Timings.Sum < got.Age || status.Oldest != nil {
		t.Errorf("at the end: %+v", status)
	}
}

func TestStuckRecordIsTheOneAtFault(t *testing.T) {
	b, cfg := setUp(t, 1, 1)
	cfg.StuckAfter, cfg.ShutdownTimeout = 10*time.Millisecond, time.Second
	c := consumer.New(cfg, func(ctx context.Context, a *consumer.Attempt) error {
		a.GoOnTo(&consumer.Attempt{Record: &kgo.Record{Topic: topic, Offset: 77}})
		<-ctx.Done()
		return ctx.Err()
	})
	brokertest.Go(t, c.Run)
	b.AwaitLog("record is stuck", `"offset":77`)
	if oldest := c.Status(nil).Oldest; oldest.Offset != 77 {
		t.Errorf("the status names %+v", oldest)
	}
}
