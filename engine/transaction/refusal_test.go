package transaction_test

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/positions"
	"github.com/kgen/kgen/engine/transaction"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

// narrow starts a broker whose output and dead-letter topics take 20 kB.
func narrow(t *testing.T, block bool) (*brokertest.Broker, consumer.Config) {
	t.Parallel()
	b := brokertest.Start(t, kfake.SeedTopics(2, in))
	limit := map[string]string{"max.message.bytes": "20000"}
	if err := errors.Join(b.CreateTopic(out, 1, limit), b.CreateTopic(dlt, 1, limit)); err != nil {
		t.Fatal(err)
	}
	b.Produce(in, slices.Concat(consumertest.Records(0, records), consumertest.Records(1, records))...)
	cfg := consumertest.Config(b)
	cfg.Join = transaction.Config{
		Client: cfg.Client, ID: "t1", Timeout: 5 * time.Second, OutputTopics: []string{out}, MaxRecordBytes: 1 << 20, Group: group, Block: block,
	}.Wrap(cfg.Join)
	return b, cfg
}

func noise(n int) []byte {
	value := make([]byte, n)
	_, _ = rand.Read(value)
	return value
}

// emitting gives the chosen records of partition 0 an output that is too large.
func emitting(tooLarge func(offset int64) bool) consumer.Step {
	return func(_ context.Context, a *consumer.Attempt) error {
		size := 1000 // together, too many for one batch
		if a.Record.Partition == 0 && tooLarge(a.Record.Offset) {
			size = 30_000
		}
		transaction.Emit(a, out, event.Event{Value: noise(size)})
		return nil
	}
}

func replay(t *testing.T, cfg consumer.Config, s deadletter.Selection, step consumer.Step) deadletter.Summary {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), brokertest.Patience)
	defer cancel()
	policy := deadletter.Policy{Group: group, Store: transaction.Hold, Log: cfg.Client.Log}
	join := transaction.Config{
		Client: cfg.Client, ID: "replay", Timeout: 5 * time.Second, OutputTopics: []string{out}, MaxRecordBytes: 1 << 20, Group: group, Block: true, Replay: true,
		Receipts: deadletter.ReceiptsTopic(cfg.Topic, group),
	}.Wrap(consumer.Group{SessionTimeout: 10 * time.Second, RebalanceTimeout: time.Minute}.Join)
	keeper, err := positions.New(cfg.Client, cfg.Topic, group, consumer.Repeat)
	if err != nil {
		t.Fatal(err)
	}
	defer keeper.Close()
	cfg.Positions.Keeper = keeper
	summary, err := deadletter.Backlog{Consumer: cfg}.Replay(ctx, s, deadletter.Handling{
		Join: join, Policy: policy, Under: func(p deadletter.Policy) consumer.Step { return p.Wrap(step) }, Hold: transaction.Add,
	})
	if err != nil {
		t.Error(err)
	}
	return summary
}

func TestRecordWhoseOutputIsRefusedFailsAlone(t *testing.T) {
	b, cfg := narrow(t, false)
	stop := brokertest.Go(t, consumer.New(cfg, emitting(func(offset int64) bool { return offset%10 == 7 })).Run)
	b.AwaitCommit(group, in, 0, records)
	b.AwaitCommit(group, in, 1, records)
	letters := b.Read(dlt)
	if got, n := values(letters), len(b.Read(out)); !slices.Equal(got, []string{"7", "17", "27", "37", "47"}) || n != 2*records-5 || stop() != nil {
		t.Fatalf("the dead letters are %v, with %d outputs", got, n)
	}
	if cause := string(event.Headers(letters[0].Headers).Get("kafka_dlt-exception-message")); !strings.Contains(cause, "MESSAGE_TOO_LARGE") {
		t.Errorf("the letter says %q", cause)
	}

	summary := replay(t, cfg, deadletter.Selection{}, emitting(func(offset int64) bool { return offset > 7 }))
	if got := values(b.Read(dlt))[5:]; summary != (deadletter.Summary{Handled: 1, FailedAgain: 4}) || !slices.Equal(got, []string{"17", "27", "37", "47"}) {
		t.Errorf("the replay gave %+v, and the letters %v", summary, got)
	}
}

func TestSelectedLetterThatFailsAgainKeepsItsReceipt(t *testing.T) {
	b, cfg := narrow(t, false)
	step := emitting(func(offset int64) bool { return offset == 7 || offset == 17 })
	brokertest.Go(t, consumer.New(cfg, step).Run)
	b.AwaitCommit(group, in, 0, records)
	if summary := replay(t, cfg, deadletter.Selection{ID: "0-17"}, step); summary != (deadletter.Summary{FailedAgain: 1}) {
		t.Errorf("the selected replay gave %+v", summary)
	}
	if summary := replay(t, cfg, deadletter.Selection{}, emitting(func(int64) bool { return false })); summary != (deadletter.Summary{Handled: 2}) {
		t.Errorf("the replay of the rest gave %+v, want the first letter and the new one", summary)
	}
}

func TestSecondReplayDoesNotFenceTheFirst(t *testing.T) {
	b, cfg := narrow(t, false)
	brokertest.Go(t, consumer.New(cfg, emitting(func(offset int64) bool { return offset == 7 })).Run)
	b.AwaitCommit(group, in, 0, records)
	var second sync.WaitGroup
	defer second.Wait()
	fits := emitting(func(int64) bool { return false })
	summary := replay(t, cfg, deadletter.Selection{}, func(ctx context.Context, a *consumer.Attempt) error {
		second.Go(func() {
			if summary := replay(t, cfg, deadletter.Selection{}, fits); summary != (deadletter.Summary{}) {
				t.Errorf("the second replay gave %+v", summary)
			}
		})
		for len(b.GroupInfo(group+".replay").Members) < 2 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		return fits(ctx, a)
	})
	if summary.Handled != 1 {
		t.Errorf("the first replay gave %+v", summary)
	}
}

func TestWhenEveryOutputIsRefusedTheRecordsWait(t *testing.T) {
	b, cfg := narrow(t, false)
	brokertest.Go(t, consumer.New(cfg, func(_ context.Context, a *consumer.Attempt) error {
		transaction.Emit(a, out, event.Event{Value: noise(30_000)})
		return nil
	}).Run)
	brokertest.Eventually(t, "some retries", func() bool { return b.Log.Count("record is stuck", "every output is being refused") > 5 })
	if n := len(b.Read(dlt)); n > 3 {
		t.Errorf("%d records were dead-lettered for the topic's fault", n)
	}
}

func TestUnderBlockARefusedOutputHoldsOnlyWhatFollowsIt(t *testing.T) {
	b, cfg := narrow(t, true)
	cfg.Backoff, cfg.MaxBackoff = time.Hour, time.Hour
	c := consumer.New(cfg, emitting(func(offset int64) bool { return offset == 7 }))
	brokertest.Go(t, c.Run)
	b.AwaitCommit(group, in, 1, records)
	b.AwaitCommit(group, in, 0, 7)
	b.AwaitLog("record is stuck", `"partition":0,"offset":7`, "MESSAGE_TOO_LARGE")

	b.Produce(in, consumertest.Records(1, 1)...)
	b.AwaitCommit(group, in, 1, records+1)
	if u := c.Status(nil).Oldest; u == nil || !u.Stuck || u.Offset != 7 || u.Failures != 1 || len(b.Read(dlt)) > 0 {
		t.Errorf("the status shows %+v, want one try before its backoff is over", u)
	}
}

func TestLetterThatDoesNotFitIsReplayedFromItsSource(t *testing.T) {
	b, cfg := narrow(t, false)
	large := noise(30_000)
	b.Produce(in, &kgo.Record{Value: large})
	policy := deadletter.Policy{Group: group, Store: transaction.Hold, Log: cfg.Client.Log}
	stop := brokertest.Go(t, consumer.New(cfg, policy.Wrap(func(_ context.Context, a *consumer.Attempt) error {
		if len(a.Record.Value) == len(large) {
			return consumer.Permanent(errors.New("poison"))
		}
		return nil
	})).Run)
	b.AwaitCommit(group, in, 0, records+1)
	_ = stop()

	var whole atomic.Bool
	summary := replay(t, cfg, deadletter.Selection{}, func(_ context.Context, a *consumer.Attempt) error {
		whole.Store(slices.Equal(a.Record.Value, large) && a.Record.Offset == records)
		return nil
	})
	if summary.Handled != 1 || !whole.Load() {
		t.Errorf("the replay gave %+v, and the record whole: %t", summary, whole.Load())
	}
}
