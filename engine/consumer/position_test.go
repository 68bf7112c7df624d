package consumer_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

func commit(t *testing.T, b *brokertest.Broker, partition int32, offset int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, partition, offset, -1)
	if err := kadm.NewClient(b.Client()).CommitAllOffsets(t.Context(), group, offsets); err != nil {
		t.Fatal(err)
	}
}

func TestDeletedRecordsAreReportedAtStart(t *testing.T) {
	b, cfg := setUp(t, 1, 60)
	commit(t, b, 0, 10)
	if err := b.DeleteRecords(topic, 0, 50); err != nil {
		t.Fatal(err)
	}
	var handled brokertest.List[int64]
	losses := new(atomic.Int64)
	cfg.Client.Losses = losses
	run(t, cfg, consumertest.Collect(&handled))
	b.AwaitCommit(group, topic, 0, 60)
	if b.Log.Count(`"level":"ERROR"`, "data loss", `"records":40`) != 1 || losses.Load() != 1 || handled.Len() != 10 {
		t.Errorf("%d losses were counted and %d records handled; want one loss of 40, and 10", losses.Load(), handled.Len())
	}
}

func TestRecordsDeletedWhilePausedAreReported(t *testing.T) {
	b, cfg := setUp(t, 2, 0)
	cfg.Window.Records, cfg.Order = 20, consumer.ByPartition
	release := make(chan struct{})
	var entered brokertest.List[int32]
	run(t, cfg, func(_ context.Context, a *consumer.Attempt) error {
		entered.Add(a.Record.Partition)
		if a.Record.Partition == 0 {
			<-release
		}
		return nil
	})
	b.Produce(topic, consumertest.Records(0, 100)...)
	awaitLen(t, &entered, 1)
	for i := range int64(3) { // polls that find the pause in place
		b.Produce(topic, consumertest.Records(1, 1)...)
		b.AwaitCommit(group, topic, 1, i+1)
	}
	b.Produce(topic, consumertest.Records(0, 100)...)
	if err := b.DeleteRecords(topic, 0, 170); err != nil {
		t.Fatal(err)
	}
	close(release)
	b.AwaitCommit(group, topic, 0, 200)
	b.AwaitLog("data loss", `"offset":100,"records":70`)
}

func TestCommitPastTheEndIsReported(t *testing.T) {
	b, cfg := setUp(t, 1, 5)
	commit(t, b, 0, 100)
	var handled brokertest.List[int64]
	run(t, cfg, consumertest.Collect(&handled))
	b.AwaitLog("data loss")
	awaitLen(t, &handled, 5)
}

func TestRecreatedTopicIsReportedAndRead(t *testing.T) {
	b, cfg := setUp(t, 1, 5)
	cfg.Start, cfg.StuckAfter = consumer.Latest, 100*time.Millisecond
	var handled brokertest.List[int64]
	run(t, cfg, consumertest.Collect(&handled))
	b.AwaitCommit(group, topic, 0, 5)
	if err := b.DeleteTopic(topic); err != nil {
		t.Fatal(err)
	}
	if err := b.CreateTopic(topic, 1, nil); err != nil {
		t.Fatal(err)
	}
	b.Produce(topic, consumertest.Records(0, 3)...)
	b.AwaitLog("data loss", "created again")
	awaitLen(t, &handled, 3)
}

func TestTopicRecreatedBeforeTheWatchBeginsIsReported(t *testing.T) {
	b, cfg := setUp(t, 1, 0)
	var joins atomic.Int64
	// The watch begins once Join has returned, and this one has assigned its partition by then.
	cfg.Join = func(ctx context.Context, s *consumer.Session) (consumer.Member, error) {
		m, err := consumer.Partitions{0}.Join(ctx, s)
		if err == nil && joins.Add(1) == 1 {
			recreateErr := errors.Join(b.DeleteTopic(topic), b.CreateTopic(topic, 1, nil))
			_, askErr := kmsg.NewPtrMetadataRequest().RequestWith(ctx, m.Client()) // replaces the answer that the client has cached
			if err := errors.Join(recreateErr, askErr); err != nil {
				t.Error(err)
			}
		}
		return m, err
	}
	var handled brokertest.List[int64]
	run(t, cfg, consumertest.Collect(&handled))
	b.AwaitLog("rejoining", "re-created")
	b.Produce(topic, consumertest.Records(0, 3)...)
	b.AwaitCommit(group, topic, 0, 3)
	if losses := b.Log.Count("data loss"); losses != 1 || joins.Load() != 2 || handled.Len() != 3 {
		t.Errorf("%d losses, %d joins and %d records handled; want 1, 2 and 3", losses, joins.Load(), handled.Len())
	}
}

func TestCommitThatLandsInARecreatedTopicSkipsNothing(t *testing.T) {
	b, cfg := setUp(t, 1, 2)
	cfg.StuckAfter = 100 * time.Millisecond
	admin := kadm.NewClient(b.Client())
	var joins atomic.Int64
	strayLanded := make(chan struct{})
	cfg.Join = func(ctx context.Context, s *consumer.Session) (consumer.Member, error) {
		if joins.Add(1) > 1 {
			select {
			case <-strayLanded:
			case <-ctx.Done():
			}
		}
		return consumer.Partitions{0}.Join(ctx, s)
	}
	var handled brokertest.List[int64]
	run(t, cfg, consumertest.Collect(&handled))
	b.AwaitCommit(group, topic, 0, 2)
	stray, err := admin.FetchOffsets(t.Context(), group)
	if err := errors.Join(err, b.DeleteTopic(topic), b.CreateTopic(topic, 1, nil)); err != nil {
		t.Fatal(err)
	}
	b.AwaitLog("rejoining", "re-created")
	b.Produce(topic, consumertest.Records(0, 3)...)
	if err := kadm.NewClient(b.Client()).CommitAllOffsets(t.Context(), group, stray.Offsets()); err != nil {
		t.Fatal(err)
	}
	close(strayLanded)
	b.AwaitCommit(group, topic, 0, 3)
	if got := handled.All(); len(got) != 5 {
		t.Errorf("handled %v, want the old topic's 2 records and the new one's 3", got)
	}
}

func TestLatestHoldsAcrossRestartsAndNotForNewPartitions(t *testing.T) {
	b, cfg := setUp(t, 2, 5)
	cfg.Start, cfg.Join = consumer.Latest, consumer.Partitions{0}.Join
	var handled brokertest.List[int64]
	stop := run(t, cfg, consumertest.Collect(&handled))
	b.AwaitCommit(group, topic, 0, 5)
	if err := stop(); err != nil {
		t.Fatal(err)
	}

	if _, err := kadm.NewClient(b.Client()).CreatePartitions(t.Context(), 1, topic); err != nil {
		t.Fatal(err)
	}
	b.Produce(topic, slices.Concat(consumertest.Records(0, 1), consumertest.Records(2, 2))...)
	cfg.Join = consumer.Partitions{0, 1, 2}.Join
	run(t, cfg, consumertest.Collect(&handled))
	for p, end := range []int64{6, 5, 2} {
		b.AwaitCommit(group, topic, int32(p), end)
	}
	if got := slices.Sorted(slices.Values(handled.All())); !slices.Equal(got, []int64{0, 1, 5}) {
		t.Errorf("handled offsets %v, want the new partition's 0 and 1, and the 5 sent while stopped", got)
	}
}

func TestStartAtATime(t *testing.T) {
	b, cfg := setUp(t, 1, 0)
	at := time.Now().Add(-time.Hour).Truncate(time.Second)
	for _, shift := range []time.Duration{-time.Minute, 0, time.Minute} {
		b.Produce(topic, &kgo.Record{Timestamp: at.Add(shift)})
	}
	var err error
	if cfg.Start, err = consumer.ParseStart(at.Format(time.RFC3339)); err != nil {
		t.Fatal(err)
	}
	var handled brokertest.List[int64]
	run(t, cfg, consumertest.Collect(&handled))
	b.AwaitCommit(group, topic, 0, 3)
	if got := slices.Sorted(slices.Values(handled.All())); !slices.Equal(got, []int64{1, 2}) {
		t.Errorf("handled %v, want 1 and 2", got)
	}
}

func TestManualRefusesAPartitionThatIsNotThere(t *testing.T) {
	_, cfg := setUp(t, 2, 0)
	cfg.Join = consumer.Partitions{0, 2}.Join
	if err := consumer.New(cfg, nil).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "only 0 to 1") {
		t.Errorf("Run = %v, want a refusal", err)
	}
}

func TestLagNamesIdleInstancesAndAHotPartition(t *testing.T) {
	b, cfg := setUp(t, 2, 10)
	b.Produce(topic, consumertest.Records(1, 490)...)
	cfg.Wait = func(*kgo.Record) time.Duration { return time.Hour }
	for range 3 {
		run(t, cfg, nil)
	}
	var lag consumer.Lag
	brokertest.Eventually(t, "three members and two owners", func() bool {
		lag, _ = consumer.MeasureLag(t.Context(), cfg.Client, topic, group)
		return lag.Instances == 3 && lag.Partitions[0].Owner != "" && lag.Partitions[1].Owner != ""
	})
	var table strings.Builder
	if err := lag.WriteTable(&table); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"510 behind", "3 instances share 2 partitions", "Partition 1 holds 98% of the lag"} {
		if !strings.Contains(table.String(), want) {
			t.Errorf("no %q in:\n%s", want, &table)
		}
	}
}

func TestOffsetIDDiffersInARecreatedTopic(t *testing.T) {
	b, cfg := setUp(t, 1, 1)
	cfg.StuckAfter = 100 * time.Millisecond
	var ids brokertest.List[string]
	run(t, cfg, func(_ context.Context, a *consumer.Attempt) error {
		ids.Add(a.EventID())
		return nil
	})
	b.AwaitCommit(group, topic, 0, 1)
	if err := errors.Join(b.DeleteTopic(topic), b.CreateTopic(topic, 1, nil)); err != nil {
		t.Fatal(err)
	}
	b.Produce(topic, consumertest.Records(0, 1)...)
	awaitLen(t, &ids, 2)
	if got := ids.All(); got[0] == got[1] || !strings.HasSuffix(got[1], "/0/0") {
		t.Errorf("ids: %v", got)
	}
}
