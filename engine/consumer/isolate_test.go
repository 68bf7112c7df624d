package consumer_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

// leaveDeaths commits for partition 0 what the last of several dead owners would have.
func leaveDeaths(t *testing.T, admin *kadm.Client, rest string) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: topic, LeaderEpoch: -1, Metadata: "kgen/1 partitions=2 kgen/3 deaths=9 owner=dead " + rest})
	if err := admin.CommitAllOffsets(t.Context(), group, offsets); err != nil {
		t.Fatal(err)
	}
}

func commitSays(t *testing.T, admin *kadm.Client) string {
	fetched, err := admin.FetchOffsets(context.WithoutCancel(t.Context()), group)
	if err != nil {
		t.Error(err)
	}
	return fetched[topic][0].Metadata
}

func onTrial(step consumer.Step) consumer.Step {
	return func(ctx context.Context, a *consumer.Attempt) error { return a.Isolation.Run(ctx, a, step) }
}

func TestDeathIsCountedBeforeAnyRecordRuns(t *testing.T) {
	b, cfg := setUp(t, 1, 1)
	admin := kadm.NewClient(b.Client())
	var said brokertest.List[string]
	run(t, cfg, func(context.Context, *consumer.Attempt) error {
		said.Add(commitSays(t, admin))
		return nil
	})
	b.AwaitCommit(group, topic, 0, 1)
	if before, after := said.All()[0], commitSays(t, admin); !strings.Contains(before, "deaths=1") || strings.Contains(after, "deaths=") {
		t.Errorf("the commit says %q before progress, and %q after", before, after)
	}
}

func TestCleanStopWithoutProgressIsNoDeath(t *testing.T) {
	b, cfg := setUp(t, 1, 0)
	stop := run(t, cfg, func(context.Context, *consumer.Attempt) error { return nil })
	b.AwaitCommit(group, topic, 0, 0)
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	if said := commitSays(t, kadm.NewClient(b.Client())); strings.Contains(said, "deaths=") || !strings.HasPrefix(said, "kgen/1 ") {
		t.Errorf("the commit says %q", said)
	}
}

func TestSuspectedRecordRunsAloneUnderItsMark(t *testing.T) {
	b, cfg := setUp(t, 2, 0)
	b.Produce(topic, consumertest.Records(0, 20)...)
	b.Produce(topic, consumertest.Records(1, 200)...)
	admin := kadm.NewClient(b.Client())
	leaveDeaths(t, admin, "activity=working control=0")
	var running, began atomic.Int64
	run(t, cfg, onTrial(func(_ context.Context, a *consumer.Attempt) error {
		others, turn := running.Add(1)-1, began.Add(1)
		defer running.Add(-1)
		said := commitSays(t, admin)
		switch r := a.Record; {
		case r.Partition == 1 && strings.Contains(said, "suspect"):
			t.Errorf("1:%d runs while a commit says %q", r.Offset, said)
		case r.Partition == 0 && (others > 0 || began.Load() != turn):
			t.Errorf("0:%d does not run alone", r.Offset)
		case r.Partition == 0 && !strings.HasSuffix(said, fmt.Sprintf("suspect=0:%d,%[1]d,0", r.Offset)):
			t.Errorf("0:%d runs while its commit says %q", r.Offset, said)
		}
		return nil
	}))
	b.AwaitCommit(group, topic, 0, 20)
	b.AwaitCommit(group, topic, 1, 200)
}

func TestStuckSuspectLosesItsMarkAndHoldsUpNoOther(t *testing.T) {
	b, cfg := setUp(t, 1, 5)
	cfg.StuckAfter = 200 * time.Millisecond
	admin := kadm.NewClient(b.Client())
	leaveDeaths(t, admin, "activity=working control=0")
	var handled brokertest.List[int64]
	release := make(chan struct{})
	defer close(release)
	c := consumer.New(cfg, onTrial(func(_ context.Context, a *consumer.Attempt) error {
		if a.Record.Offset == 0 {
			<-release
		}
		handled.Add(a.Record.Offset)
		return nil
	}))
	brokertest.Go(t, c.Run)
	awaitLen(t, &handled, 4)
	brokertest.Eventually(t, "the commit to name no suspect", func() bool { return !strings.Contains(commitSays(t, admin), "suspect") })
	if p := c.Status(nil).Partitions[0]; p.Deaths != 9 || !p.OneAtATime {
		t.Errorf("the status is %+v", p)
	}
}

func TestCulpritFailsWithoutRunning(t *testing.T) {
	b, cfg := setUp(t, 1, 5)
	leaveDeaths(t, kadm.NewClient(b.Client()), "activity=trying control=2000 suspect=0:2,2,6")
	var handled, failed brokertest.List[int64]
	run(t, cfg, func(ctx context.Context, a *consumer.Attempt) error {
		err := a.Isolation.Run(ctx, a, consumertest.Collect(&handled))
		if consumer.IsPermanent(err) {
			failed.Add(a.Record.Offset)
			return nil
		}
		return err
	})
	b.AwaitCommit(group, topic, 0, 5)
	if handled.Len() != 4 || failed.Len() != 1 || failed.All()[0] != 2 {
		t.Errorf("%v ran and %v failed, want only 2 to fail", handled.All(), failed.All())
	}
}

func TestSuspectedRecordRunsWithNoneOfAnotherConsumer(t *testing.T) {
	b, cfg := setUp(t, 1, 20)
	leaveDeaths(t, kadm.NewClient(b.Client()), "activity=working control=0")
	otherBroker := brokertest.Start(t, kfake.SeedTopics(1, topic))
	other := consumertest.Config(otherBroker)
	other.Process = cfg.Process
	var alone, attempts atomic.Int64
	var finished atomic.Bool
	// Its one record keeps failing, and so is always about to run.
	otherBroker.Produce(topic, consumertest.Records(0, 1)...)
	other.MaxBackoff = time.Millisecond
	run(t, other, func(context.Context, *consumer.Attempt) error {
		if attempts.Add(1); alone.Load() > 0 {
			t.Error("a record ran beside one that should run alone")
		}
		if finished.Load() {
			return nil
		}
		return errors.New("not yet")
	})
	brokertest.Eventually(t, "the other consumer to run", func() bool { return attempts.Load() > 0 })
	run(t, cfg, onTrial(func(context.Context, *consumer.Attempt) error {
		alone.Add(1)
		defer alone.Add(-1)
		time.Sleep(5 * time.Millisecond) // the handler's work
		return nil
	}))
	b.AwaitCommit(group, topic, 0, 20)
	finished.Store(true)
	otherBroker.AwaitCommit(group, topic, 0, 1)
}

// doubtful stores every commit, and reports each one past offset 0 as failed.
type doubtful struct {
	consumer.Member
	stored *brokertest.List[int64]
}

func (m doubtful) Commit(ctx context.Context, point consumer.Checkpoint) error {
	offset := point.Commits[consumer.TopicPartition{Topic: topic}].Offset
	if err := m.Member.Commit(ctx, point); err != nil {
		return err
	}
	if m.stored.Add(offset); offset > 0 {
		return errors.New("the request timed out")
	}
	return nil
}

func TestCountOfDeathsNeverUndoesACommitThatSeemedToFail(t *testing.T) {
	b, cfg := setUp(t, 1, 5)
	var stored brokertest.List[int64]
	join := cfg.Join
	cfg.Join = func(ctx context.Context, s *consumer.Session) (consumer.Member, error) {
		m, err := join(ctx, s)
		return doubtful{m, &stored}, err
	}
	stop := run(t, cfg, func(context.Context, *consumer.Attempt) error { return nil })
	b.AwaitCommit(group, topic, 0, 5)
	if err := stop(); err != nil || !slices.IsSorted(stored.All()) {
		t.Errorf("the broker stored %v (%v)", stored.All(), err)
	}
}
