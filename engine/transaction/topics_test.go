package transaction_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/transaction"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

func TestSecondTopicThatTakesNoWritesHoldsOnlyTheInputsThatNeedIt(t *testing.T) {
	const audit = "audit"
	for name, spoil := range map[string]func(*testing.T, *brokertest.Broker) (heal func()){
		"down": func(t *testing.T, b *brokertest.Broker) func() {
			if err := b.CreateTopic(audit, 1, nil); err != nil {
				t.Fatal(err)
			}
			return b.TakeDown(audit, 0, kerr.LeaderNotAvailable, in, out)
		},
		"missing": func(t *testing.T, b *brokertest.Broker) func() {
			return func() {
				if err := b.CreateTopic(audit, 1, nil); err != nil {
					t.Fatal(err)
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := brokertest.Start(t, kfake.SeedTopics(2, in, out))
			b.Produce(in, slices.Concat(consumertest.Records(0, records), consumertest.Records(1, records))...)
			aborts := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Observe: true, Count: -1, When: func(r kmsg.Request) bool {
				return !r.(*kmsg.EndTxnRequest).Commit
			}})
			heal, cfg := spoil(t, b), consumertest.Config(b)
			cfg.Join = transaction.Config{Client: cfg.Client, ID: "t1", Timeout: 10 * time.Second, OutputTopics: []string{out, audit}, MaxRecordBytes: 1 << 20}.Wrap(cfg.Join)
			brokertest.Go(t, consumer.New(cfg, func(_ context.Context, a *consumer.Attempt) error {
				transaction.Emit(a, out, event.Event{Headers: event.Headers{{Key: ""}, {Key: "h", Value: []byte("v")}}})
				if a.Record.Partition == 1 && a.Record.Offset == needsSecond {
					transaction.Emit(a, audit, event.Event{})
				}
				return nil
			}).Run)

			b.AwaitCommit(group, in, 0, records)
			b.AwaitCommit(group, in, 1, needsSecond)
			b.AwaitLog("record is stuck", "writing to audit", `"offset":20`)
			heal()
			if requireEachOutputOnce(t, b); len(b.Read(audit)) != 1 || aborts.Hits() > 0 {
				t.Errorf("the second topic has %d records, after %d aborts", len(b.Read(audit)), aborts.Hits())
			}
		})
	}
}
