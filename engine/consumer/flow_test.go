package consumer_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

func TestKeysRunAtOnceAndEachInOrder(t *testing.T) {
	const keys = 4
	b, cfg := setUp(t, 1, 0)
	records := consumertest.Records(0, 400)
	for i, r := range records {
		r.Key = fmt.Append(nil, i%keys)
	}
	b.Produce(topic, records...)

	var together sync.WaitGroup
	together.Add(keys)
	var seen [keys]brokertest.List[int64]
	run(t, cfg, func(_ context.Context, a *consumer.Attempt) error {
		offset := a.Record.Offset
		if offset < keys {
			together.Done()
			together.Wait()
		} else if offset%9 == 0 && a.Number < 3 {
			return errors.New("not yet")
		}
		seen[offset%keys].Add(offset)
		return nil
	})
	b.AwaitCommit(group, topic, 0, 400)
	for key := range seen {
		if got := seen[key].All(); len(got) != 100 || !slices.IsSorted(got) {
			t.Errorf("key %d ran %v", key, got)
		}
	}
}

func TestNilAndEmptyReachTheHandlerAsTheyAre(t *testing.T) {
	b, cfg := setUp(t, 1, 0)
	b.Produce(topic, &kgo.Record{}, &kgo.Record{Value: []byte{}}, &kgo.Record{Key: []byte{}, Value: []byte("ignore")},
		&kgo.Record{Key: []byte{}, Value: []byte("v"), Headers: []kgo.RecordHeader{{Key: "id", Value: []byte("e1")}}})
	decode := func(r consumer.Record) (string, error) {
		if string(r.Value) == "ignore" {
			return "", consumer.ErrIgnore
		}
		return "<" + string(r.Value) + ">", nil
	}
	var keyless sync.WaitGroup
	keyless.Add(2)
	var seen brokertest.List[string]
	run(t, cfg, consumertest.Decoded(consumer.HeaderID("id"), decode, func(_ context.Context, _ *consumer.Attempt, m consumer.Message[string]) error {
		if m.Attempt == 1 {
			return errors.New("again")
		}
		if m.Key == nil { // they must not share a lane
			keyless.Done()
			keyless.Wait()
		}
		seen.Add(fmt.Sprintf("%s nilKey=%t tombstone=%t %s", m.ID, m.Key == nil, m.Tombstone, m.Value))
		return nil
	}))
	b.AwaitCommit(group, topic, 0, 4)
	place := fmt.Sprintf("%x", b.TopicInfo(topic).TopicID)
	want := []string{"e1 nilKey=false tombstone=false <v>", place + "/0/0 nilKey=true tombstone=true ", place + "/0/1 nilKey=true tombstone=false <>"}
	if got := slices.Sorted(slices.Values(seen.All())); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// clientSpy is a hook that keeps the consumer's client.
type clientSpy struct{ atomic.Pointer[kgo.Client] }

func (s *clientSpy) OnNewClient(cl *kgo.Client) { s.Store(cl) }

func TestFullWindowPausesOnlyItsPartition(t *testing.T) {
	const backlog, onePoll = 5000, 500
	for name, limit := range map[string]consumer.Limit{"records": {Records: 200, Bytes: 1 << 30}, "bytes": {Records: 1 << 20, Bytes: 4000}} {
		t.Run(name, func(t *testing.T) {
			b, cfg := setUp(t, 2, backlog)
			spy := new(clientSpy)
			cfg.Window, cfg.Client.Options = limit, func() []kgo.Opt { return []kgo.Opt{kgo.WithHooks(spy)} }
			release := make(chan struct{})
			var handled atomic.Int64
			run(t, cfg, func(_ context.Context, a *consumer.Attempt) error {
				if a.Record.Partition == 0 && a.Record.Offset == 0 {
					<-release
				}
				handled.Add(1)
				return nil
			})
			b.AwaitCommit(group, topic, 1, backlog)
			b.Produce(topic, consumertest.Records(1, backlog)...)
			b.AwaitCommit(group, topic, 1, 2*backlog)
			brokertest.Eventually(t, "partition 0 alone to be paused", func() bool {
				return slices.Equal(spy.Load().PauseFetchPartitions(nil)[topic], []int32{0})
			})
			if n := handled.Load() - 2*backlog; n > 100+onePoll {
				t.Errorf("%d records were read behind the slow one", n)
			}
			close(release)
			b.AwaitCommit(group, topic, 0, backlog)
			if n := handled.Load(); n != 3*backlog {
				t.Errorf("handled %d, want %d", n, 3*backlog)
			}
		})
	}
}

func TestPausedPartitionThatLeavesAndComesBackDrains(t *testing.T) {
	b, cfg := setUp(t, 2, 2000)
	cfg.Window.Records = 20
	var down atomic.Bool
	down.Store(true)
	var failed [2]atomic.Int64
	step := func(_ context.Context, a *consumer.Attempt) error {
		if down.Load() {
			failed[a.Record.Partition].Add(1)
			return errors.New("down")
		}
		return nil
	}
	run(t, cfg, step)
	brokertest.Eventually(t, "both windows to fill", func() bool { return failed[0].Load() > 100 && failed[1].Load() > 100 })
	stopVisitor := run(t, cfg, step)
	brokertest.Eventually(t, "a partition to move", func() bool { return b.Log.Count("partitions assigned") >= 2 })
	if err := stopVisitor(); err != nil {
		t.Fatal(err)
	}
	down.Store(false)
	b.AwaitCommit(group, topic, 0, 2000)
	b.AwaitCommit(group, topic, 1, 2000)
}

func TestStuckRecordsAreNamed(t *testing.T) {
	b, cfg := setUp(t, 2, 3)
	cfg.StuckAfter, cfg.ShutdownTimeout = 50*time.Millisecond, 2*time.Second
	never := make(chan struct{})
	defer close(never)
	stop := run(t, cfg, func(ctx context.Context, a *consumer.Attempt) error {
		return consumer.Call(ctx, 10*time.Millisecond, func(ctx context.Context) error {
			switch string(a.Record.Key) {
			case "k0-1":
				<-never
			case "k1-2":
				<-ctx.Done()
				return errors.New("the bank is slow")
			}
			return nil
		})
	})
	b.AwaitLog("record is stuck", `"partition":0,"offset":1,"key":"k0-1","age":"`, "has not returned")
	b.AwaitLog("record is stuck", `"partition":1,"offset":2,"key":"k1-2"`, "ran out of its 10ms: the bank is slow")
	if err := stop(); err != nil {
		t.Fatal(err)
	}
}

func TestDelayHoldsNoWorkerAndIsNeverEarly(t *testing.T) {
	const delay = 700 * time.Millisecond
	b, cfg := setUp(t, 2, 0)
	cfg.Workers, cfg.Window.Records, cfg.Wait = 1, 10, consumer.Delay(delay, cfg.Client.Log)
	far := consumertest.Records(0, 50)
	for _, r := range far {
		r.Timestamp = time.Now().Add(time.Hour)
	}
	b.Produce(topic, far...)

	var waited brokertest.List[time.Duration]
	run(t, cfg, func(_ context.Context, a *consumer.Attempt) error {
		waited.Add(time.Since(a.Record.Timestamp))
		return nil
	})
	b.AwaitLog("partitions assigned")
	b.Produce(topic, consumertest.Records(1, 1200)...)
	b.AwaitCommit(group, topic, 1, 1200)
	if least := slices.Min(waited.All()); least < delay || waited.Len() != 1200 || b.Committed(group, topic, 0) != 0 {
		t.Errorf("%d records ran, the earliest after %v; the waiting partition's commit is %d", waited.Len(), least, b.Committed(group, topic, 0))
	}
	b.AwaitLog("LogAppendTime")
}

func TestTotalOrderRefusesTwoPartitions(t *testing.T) {
	_, cfg := setUp(t, 2, 1)
	cfg.Order = consumer.Total
	ctx, cancel := context.WithTimeout(t.Context(), brokertest.Patience)
	defer cancel()
	var handled brokertest.List[int64]
	err := consumer.New(cfg, consumertest.Collect(&handled)).Run(ctx)
	if err == nil || !strings.Contains(err.Error(), "more than one partition") || handled.Len() > 0 {
		t.Errorf("Run = %v after %d records, want a refusal before any", err, handled.Len())
	}
}
