package consumer_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

const (
	topic = consumertest.Topic
	group = consumertest.Group
)

// setUp starts a broker with n records in each of the topic's partitions.
func setUp(t *testing.T, partitions int32, n int) (*brokertest.Broker, consumer.Config) {
	t.Parallel()
	b := brokertest.Start(t, kfake.SeedTopics(partitions, topic))
	for p := range partitions {
		b.Produce(topic, consumertest.Records(p, n)...)
	}
	return b, consumertest.Config(b)
}

func run(t *testing.T, cfg consumer.Config, step consumer.Step) (stop func() error) {
	return brokertest.Go(t, consumer.New(cfg, step).Run)
}

func awaitLen[T any](t *testing.T, list *brokertest.List[T], n int) {
	t.Helper()
	brokertest.Eventually(t, "the records to be handled", func() bool { return list.Len() >= n })
}

// handleUncommitted returns once n records are handled, with no commit due.
func handleUncommitted(t *testing.T, n int) (b *brokertest.Broker, stop func() error) {
	b, cfg := setUp(t, 1, 0)
	cfg.CommitInterval = time.Hour
	var handled brokertest.List[int64]
	stop = run(t, cfg, consumertest.Collect(&handled))
	b.AwaitCommit(group, topic, 0, 0) // the first is made at once, and must not cover them
	b.Produce(topic, consumertest.Records(0, n)...)
	awaitLen(t, &handled, n)
	return b, stop
}

func TestCommitWaitsForTheSlowRecord(t *testing.T) {
	b, cfg := setUp(t, 1, 1000)
	cfg.ShutdownTimeout = 4 * time.Second
	var before, after brokertest.List[int64]
	stop := run(t, cfg, func(ctx context.Context, a *consumer.Attempt) error {
		if a.Record.Offset == 500 {
			<-ctx.Done()
			return nil // as if cancellation were success
		}
		before.Add(a.Record.Offset)
		return nil
	})
	awaitLen(t, &before, 999)
	b.AwaitCommit(group, topic, 0, 500)
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	if at := b.Committed(group, topic, 0); at != 500 {
		t.Fatalf("stopping moved the commit to %d", at)
	}

	run(t, cfg, consumertest.Collect(&after))
	b.AwaitCommit(group, topic, 0, 1000)
	if first := slices.Min(after.All()); first != 500 {
		t.Errorf("the restart began at %d, want 500", first)
	}
}

func TestCleanStopRepeatsNothing(t *testing.T) {
	for name, rule := range map[string]consumer.Rule{"commit after": consumer.CommitAfterHandling, "commit first": consumer.CommitBeforeHandling} {
		t.Run(name, func(t *testing.T) {
			b, cfg := setUp(t, 1, 3000)
			cfg.Rule, cfg.CommitInterval, cfg.Window.Records = rule, time.Hour, 200
			var handled brokertest.List[int64]
			stop := run(t, cfg, func(_ context.Context, a *consumer.Attempt) error {
				time.Sleep(time.Duration(a.Record.Offset%7) * time.Millisecond) // finish out of order
				handled.Add(a.Record.Offset)
				return nil
			})
			awaitLen(t, &handled, 300)
			if err := stop(); err != nil {
				t.Fatal(err)
			}
			offsets := handled.All()
			if at := b.Committed(group, topic, 0); at != int64(len(offsets)) || at != slices.Max(offsets)+1 {
				t.Errorf("handled %d records up to %d, but committed %d", len(offsets), slices.Max(offsets), at)
			}
		})
	}
}

func TestCommitFirstRunsNothingUnconfirmed(t *testing.T) {
	b, cfg := setUp(t, 2, 20)
	cfg.Rule = consumer.CommitBeforeHandling
	// The request succeeds; only one partition in its answer is refused.
	fault := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Topic: topic, Partitions: []int32{1}, Err: kerr.OffsetMetadataTooLarge, Count: 3})
	var handled, early atomic.Int64
	run(t, cfg, consumer.Once(cfg.Client.Log, func(_ context.Context, a *consumer.Attempt) error {
		if b.Committed(group, topic, a.Record.Partition) <= a.Record.Offset {
			early.Add(1)
		}
		handled.Add(1)
		return errors.New("one try only")
	}))
	brokertest.Eventually(t, "every record to be skipped", func() bool { return b.Log.Count("record failed and is skipped") == 40 })
	if early.Load() != 0 || handled.Load() != 40 || fault.Hits() != 3 {
		t.Errorf("%d of %d tries came before their commit, with %d commits refused", early.Load(), handled.Load(), fault.Hits())
	}
}

func TestLostPartitionIsNotCommitted(t *testing.T) {
	b, stop := handleUncommitted(t, 10)

	// Commits would still be accepted: only the ownership check is in the way.
	b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat, kmsg.JoinGroup}, Err: kerr.UnknownServerError, Count: -1})
	b.AwaitLog("partitions lost")
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	if at := b.Committed(group, topic, 0); at != 0 {
		t.Errorf("the commit is %d, want it left at 0", at)
	}
}

func TestHandlerThatOutlastsItsPartition(t *testing.T) {
	b, cfg := setUp(t, 2, 5)
	cfg.ShutdownTimeout = 2 * time.Second
	release := make(chan struct{})
	var entered, left brokertest.List[int32]
	stopOld := run(t, cfg, func(_ context.Context, a *consumer.Attempt) error {
		if a.Record.Offset == 2 {
			entered.Add(a.Record.Partition)
			<-release
			left.Add(a.Record.Partition)
		}
		return nil
	})
	awaitLen(t, &entered, 2)

	var taken brokertest.List[int32]
	run(t, cfg, func(_ context.Context, a *consumer.Attempt) error {
		taken.Add(a.Record.Partition)
		return nil
	})
	awaitLen(t, &taken, 3)
	moved := taken.All()[0]
	b.Produce(topic, consumertest.Records(moved, 5)...)
	b.AwaitCommit(group, topic, moved, 10)

	stale := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Topic: topic, Partitions: []int32{moved}, Observe: true, Count: -1})
	close(release)
	awaitLen(t, &left, 2)
	b.AwaitCommit(group, topic, 1-moved, 5)
	if err := stopOld(); err != nil {
		t.Fatal(err)
	}
	if at := b.Committed(group, topic, moved); at != 10 || stale.Hits() > 0 {
		t.Errorf("the old owner made %d commits, and the offset is %d; want none, and 10", stale.Hits(), at)
	}
}

func TestCommitPassesAbortedRecordsAndMarkers(t *testing.T) {
	b, cfg := setUp(t, 1, 0)
	writer := b.Client(kgo.TransactionalID("writer"))
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		err := errors.Join(
			writer.BeginTransaction(),
			writer.ProduceSync(t.Context(), consumertest.Records(0, 2)...).FirstErr(),
			writer.EndTransaction(t.Context(), end))
		if err != nil {
			t.Fatal(err)
		}
	}
	var handled brokertest.List[int64]
	run(t, cfg, consumertest.Collect(&handled))
	b.AwaitCommit(group, topic, 0, 6)
	if got := slices.Sorted(slices.Values(handled.All())); !slices.Equal(got, []int64{0, 1}) {
		t.Errorf("handled %v, want the committed records 0 and 1", got)
	}
	lag, err := consumer.MeasureLag(t.Context(), cfg.Client, topic, group)
	if err != nil || lag.Total != 0 || lag.Instances != 1 || lag.Partitions[0].Owner == "" {
		t.Errorf("lag = %+v, %v; want 0, with one owner", lag, err)
	}
}

func TestStopDoesNotWaitForBackoffOrBrokers(t *testing.T) {
	b, cfg := setUp(t, 1, 3)
	cfg.Backoff, cfg.MaxBackoff, cfg.ShutdownTimeout = time.Hour, time.Hour, 2*time.Second
	stop := run(t, cfg, func(context.Context, *consumer.Attempt) error { return errors.New("down") })
	b.AwaitLog("record will be retried")
	b.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		return nil, nil, true // no answer, ever
	})
	if err := stop(); err != nil {
		t.Fatal(err)
	}
}

func TestFinalCommitIsTriedAgain(t *testing.T) {
	b, stop := handleUncommitted(t, 10)
	b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.RebalanceInProgress})
	if err := stop(); err != nil || b.Committed(group, topic, 0) != 10 {
		t.Errorf("Run = %v, with the commit at %d", err, b.Committed(group, topic, 0))
	}
}

func TestUnansweredCommitCannotUndoALaterOne(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, kfake.SeedTopics(1, topic), kfake.SleepOutOfOrder())
	var handled brokertest.List[int64]
	run(t, consumertest.Config(b), consumertest.Collect(&handled))
	b.AwaitCommit(group, topic, 0, 0)

	held, release, resumed := make(chan struct{}), make(chan struct{}), make(chan struct{})
	var holding atomic.Bool
	b.ControlKey(kmsg.OffsetCommit.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if !holding.Swap(true) {
			close(held)
			b.SleepControl(func() { <-release })
			close(resumed)
		}
		return nil, nil, false
	})
	b.Produce(topic, consumertest.Records(0, 1)...)
	<-held
	b.Produce(topic, consumertest.Records(0, 5)...)
	b.AwaitCommit(group, topic, 0, 6)
	if b.Log.Count("the commit got no answer") == 0 || b.Log.Count("partitions assigned") < 2 {
		t.Error("the member went on under the identity that the held commit carries")
	}

	// The broker takes one request at a time, so once it is let go, the held one
	// is over before the answer to any that is sent later.
	close(release)
	<-resumed
	if commits, err := kadm.NewClient(b.Client()).FetchOffsets(t.Context(), group); err != nil || commits[topic][0].At != 6 {
		t.Errorf("after the late commit the position is %d (%v), want 6", commits[topic][0].At, err)
	}
}

func TestPartitionWhoseOffsetCannotBeFetchedIsStillRead(t *testing.T) {
	b, cfg := setUp(t, 2, 3)
	b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Topic: topic, Partitions: []int32{1}, Err: kerr.UnknownServerError})
	run(t, cfg, consumertest.Collect(new(brokertest.List[int64])))
	b.AwaitCommit(group, topic, 1, 3)
}
