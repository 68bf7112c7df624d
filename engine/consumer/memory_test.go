package consumer_test

import (
	"bytes"
	"context"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

// produceBatch writes one batch of n records that compress to almost nothing.
func produceBatch(t *testing.T, cl *kgo.Client, partition int32, n, size int) {
	t.Helper()
	value := bytes.Repeat([]byte("x"), size)
	for range n {
		cl.Produce(t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: value}, func(_ *kgo.Record, err error) {
			if err != nil {
				t.Error(err)
			}
		})
	}
	if err := cl.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func compressing(b *brokertest.Broker) *kgo.Client {
	return b.Client(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ManualFlushing())
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// This measures the process's heap, so nothing runs beside it.
func TestBacklogThatCompressesWellTakesBoundedMemory(t *testing.T) {
	for name, backlog := range map[string]struct{ partitions, batches, records, size int }{
		"large batches":   {40, 1, 800, 5000},
		"large records":   {2, 200, 1, 500_000},
		"many partitions": {200, 1, 1, 900_000},
	} {
		t.Run(name, func(t *testing.T) {
			b := brokertest.Start(t, kfake.SeedTopics(int32(backlog.partitions), topic))
			cl := compressing(b)
			for i := range backlog.partitions * backlog.batches {
				produceBatch(t, cl, int32(i%backlog.partitions), backlog.records, backlog.size)
			}
			cl.Close()
			before := liveHeap()

			// The handlers wait, so that the consumer holds as much as it ever will.
			open := make(chan struct{})
			var handled atomic.Int64
			cfg := consumertest.Config(b)
			run(t, cfg, func(_ context.Context, a *consumer.Attempt) error {
				if <-open; len(a.Record.Value) == backlog.size {
					handled.Add(1)
				}
				return nil
			})
			b.AwaitLog("partitions assigned")
			var peak int64
			for range 15 {
				time.Sleep(100 * time.Millisecond)
				peak = max(peak, liveHeap()-before)
			}
			close(open)
			if limit := int64(64 << 20); peak > limit {
				t.Errorf("the consumer held %d MiB, want at most %d", peak>>20, limit>>20)
			}
			all := int64(backlog.partitions * backlog.batches * backlog.records)
			brokertest.Eventually(t, "every record", func() bool { return handled.Load() == all })
		})
	}
}

func TestBatchThatUnpacksTooFarStopsOnlyItsPartition(t *testing.T) {
	b, cfg := setUp(t, 2, 3)
	cfg.MaxBatchBytes, cfg.StuckAfter, cfg.RewindCommand = 1<<20, 100*time.Millisecond, "orders rewind"
	produceBatch(t, compressing(b), 0, 4, 500_000)
	c := consumer.New(cfg, consumertest.Collect(new(brokertest.List[int64])))
	brokertest.Go(t, c.Run)
	b.AwaitLog("record is stuck", `"partition":0,"offset":3`, "consumer.window_bytes", "orders rewind --to 0:7")
	b.Produce(topic, consumertest.Records(1, 2)...)
	b.AwaitCommit(group, topic, 1, 5)
	b.AwaitCommit(group, topic, 0, 3)
	if u := c.Status(nil).Oldest; u == nil || !u.Stuck || !strings.Contains(u.Error, "unpacks to more than") {
		t.Errorf("the status shows %+v", u)
	}
}

func TestDeletedTopicIsAnError(t *testing.T) {
	b, cfg := setUp(t, 1, 1)
	cfg.StuckAfter = 100 * time.Millisecond
	run(t, cfg, consumertest.Collect(new(brokertest.List[int64])))
	b.AwaitCommit(group, topic, 0, 1)
	if err := b.DeleteTopic(topic); err != nil {
		t.Fatal(err)
	}
	b.AwaitLog(`"level":"ERROR"`, "the topic does not exist", "topics apply")
}
