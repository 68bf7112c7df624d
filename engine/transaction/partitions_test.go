package transaction_test

import (
	"context"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/transaction"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

// needsSecond is the one record of input partition 1 whose output goes to partition 1.
const needsSecond = 20

func startWithTwoOutputPartitions(t *testing.T) (b *brokertest.Broker, run func()) {
	t.Parallel()
	b = brokertest.Start(t, kfake.SeedTopics(2, in))
	if err := b.CreateTopic(out, 2, map[string]string{"min.insync.replicas": "2"}); err != nil {
		t.Fatal(err)
	}
	b.Produce(in, slices.Concat(consumertest.Records(0, records), consumertest.Records(1, records))...)
	cfg := consumertest.Config(b)
	cfg.Client.Writes.Partitioner = kgo.StickyKeyPartitioner(func(key []byte, _ int) int { return int(key[0]) })
	cfg.Join = transaction.Config{Client: cfg.Client, ID: "t1", Timeout: brokertest.Patience, OutputTopics: []string{out}, MaxRecordBytes: 1 << 20}.Wrap(cfg.Join)
	return b, func() {
		brokertest.Go(t, consumer.New(cfg, func(_ context.Context, a *consumer.Attempt) error {
			key := []byte{0}
			if a.Record.Partition == 1 && a.Record.Offset == needsSecond {
				key[0] = 1
			}
			transaction.Emit(a, out, event.Event{Key: key})
			return nil
		}).Run)
	}
}

func awaitOnlyOneRecordStuck(b *brokertest.Broker) {
	b.AwaitCommit(group, in, 0, records)
	b.AwaitCommit(group, in, 1, needsSecond)
	b.AwaitLog("record is stuck", "takes no writes", `"offset":20`)
}

func requireEachOutputOnce(t *testing.T, b *brokertest.Broker) {
	b.AwaitCommit(group, in, 1, records)
	if n := len(b.Read(out)); n != 2*records {
		t.Errorf("there are %d outputs, want %d", n, 2*records)
	}
}

func TestOutputPartitionThatIsDownHoldsOnlyItsInputsAndAbortsNothing(t *testing.T) {
	t.Parallel()
	for _, cause := range []*kerr.Error{kerr.LeaderNotAvailable, kerr.NotEnoughReplicas} {
		t.Run(cause.Message, func(t *testing.T) {
			b, run := startWithTwoOutputPartitions(t)
			aborts := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Observe: true, Count: -1, When: func(r kmsg.Request) bool {
				return !r.(*kmsg.EndTxnRequest).Commit
			}})
			restore := b.TakeDown(out, 1, cause, in)
			run()
			awaitOnlyOneRecordStuck(b)
			restore()
			if requireEachOutputOnce(t, b); aborts.Hits() > 0 {
				t.Errorf("%d transactions were aborted", aborts.Hits())
			}
		})
	}
}

func TestOutputPartitionThatLosesItsLeaderDuringATransaction(t *testing.T) {
	b, run := startWithTwoOutputPartitions(t)
	refusals := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: out, Partitions: []int32{1}, Err: kerr.NotLeaderForPartition, Count: -1})
	run()
	brokertest.Eventually(t, "a write to the partition", func() bool { return refusals.Hits() > 0 })
	restore := b.TakeDown(out, 1, kerr.LeaderNotAvailable, in)
	awaitOnlyOneRecordStuck(b)
	refusals.Remove()
	restore()
	requireEachOutputOnce(t, b)
}
