package retry_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/retry"
	"github.com/kgen/kgen/internal/brokertest"
)

var errLater = consumer.RetryAfter(errDown, time.Hour)

func TestHealthyKeysCommitAndTheOthersFollowInOrder(t *testing.T) {
	b := newBench(t, 2, everyTenth(errDown))
	b.produce(0, 50, 3000)
	b.produce(1, 20, 3000)
	cfg := b.config()
	cfg.Window.Records = 200
	c, stop := b.run(cfg)
	b.AwaitCommit(group, topic, 0, 3000)
	b.AwaitCommit(group, topic, 1, 3000)
	b.awaitWaiting(600)
	status := c.Status(nil)
	if w := status.Partitions[0].Waiting; w.Records != 300 || w.Keys != 5 || w.Age <= 0 || status.Records[consumer.SetAside] != 600 {
		t.Errorf("the status has %+v and %v", w, status.Records)
	}
	stop()

	b.run(b.config())
	b.healed.Store(true)
	b.produce(0, 50, 1000)
	b.checkAllHandled()
}

func TestAttemptsAndDueTimesPassToTheNextOwner(t *testing.T) {
	b := newBench(t, 1, everyTenth(errLater))
	b.produce(0, 1, 3)
	for round := 1; round <= 3; round++ {
		_, stop := b.run(b.config())
		brokertest.Eventually(t, "the attempt to be saved", func() bool {
			keys := b.waiting()
			return len(keys) == 1 && keys[0].Attempts == round && keys[0].Records == 3
		})
		stop()
		k := b.waiting()[0]
		if k.Key != "p0-k0" || k.Offset != 0 || k.Error != errDown.Error() || time.Until(k.Due) < 50*time.Minute {
			t.Fatalf("the key is listed as %+v", k)
		}
		if err := (retry.Topic{}).Wake(t.Context(), b.Config(), topic, group, b.waiting()); err != nil {
			t.Fatal(err)
		}
	}
	if got := b.attemptsOf("p0-k0"); !slices.Equal(got, []int{1, 2, 3}) {
		t.Errorf("the attempts were %v", got)
	}
}

func TestRunningOwnerIsWoken(t *testing.T) {
	b := newBench(t, 1, everyTenth(errLater))
	b.produce(0, 20, 100)
	b.run(b.config())
	b.awaitWaiting(10)
	b.healed.Store(true)
	if err := (retry.Topic{}).Wake(t.Context(), b.Config(), topic, group, b.waiting()); err != nil {
		t.Fatal(err)
	}
	b.checkAllHandled()
}

func TestOutageMovesNothing(t *testing.T) {
	for name, fails := range map[string]func(string) error{
		"every key fails": func(string) error { return errDown },
		"it is marked":    everyTenth(consumer.Outage(consumer.RetryAfter(errDown, time.Millisecond))),
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 1, fails)
			b.produce(0, 10, 500)
			cfg := b.config()
			cfg.Window.Records = 100
			c, _ := b.run(cfg)
			brokertest.Eventually(t, "many tries", func() bool { return len(b.attemptsOf("p0-k0")) > 40 })
			if n := c.Status(nil).Records[consumer.SetAside]; n != 0 {
				t.Errorf("%d records were set aside", n)
			}
			b.healed.Store(true)
			b.checkAllHandled()
		})
	}
}

func TestKeyThatFillsTheWindowAloneIsSetAside(t *testing.T) {
	b := newBench(t, 1, everyTenth(errDown))
	b.produce(0, 1, 500)
	b.produce(0, 5, 5)
	cfg := b.config()
	cfg.Window.Records = 50
	b.run(cfg)
	b.AwaitCommit(group, topic, 0, 505)
	b.healed.Store(true)
	b.checkAllHandled()
}

func TestKeySetAsideInAnOutageDoesNotExpire(t *testing.T) {
	b := newBench(t, 1, everyTenth(errDown))
	b.produce(0, 1, 100)
	cfg := b.config()
	cfg.Window.Records, cfg.Retries.MaxAge, cfg.Retries.MaxBackoff = 50, time.Nanosecond, time.Millisecond
	var letters brokertest.List[int64]
	step := deadletter.Policy{Log: cfg.Client.Log, Store: func(_ context.Context, a *consumer.Attempt, _ *kgo.Record) error {
		letters.Add(a.Record.Offset)
		return nil
	}}.Wrap(b.step)
	stop := brokertest.Go(t, consumer.New(cfg, step).Run)
	b.AwaitCommit(group, topic, 0, 100)
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	before := len(b.attemptsOf("p0-k0"))
	brokertest.Go(t, consumer.New(cfg, step).Run)
	brokertest.Eventually(t, "more tries", func() bool { return len(b.attemptsOf("p0-k0")) > before+3 })
	if letters.Len() > 0 {
		t.Fatalf("%v were dead-lettered, and no handler has succeeded", letters.All())
	}
	b.Produce(topic, &kgo.Record{Key: []byte("healthy")})
	brokertest.Eventually(t, "the dead letters", func() bool { return letters.Len() == 100 })
}

func TestSlowWriteOfALargeUpdateIsNotBegunAgain(t *testing.T) {
	b := newBench(t, 1, nil)
	owner := b.take(0, consumer.WholeLog)
	b.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		time.Sleep(500 * time.Millisecond)
		return nil, nil, false
	})
	if at := b.append(owner, adding(consumer.ThisUpdate, 1, strings.Repeat("x", 6<<20))); at != 1 {
		t.Errorf("it was stored at %d", at)
	}
}

func TestPartitionWaitsAtTheLimitOfKeys(t *testing.T) {
	b := newBench(t, 1, everyTenth(consumer.RetryAfter(errDown, 5*time.Millisecond)))
	b.produce(0, 100, 200)
	cfg := b.config()
	cfg.Retries.MaxKeys, cfg.Workers = 3, 1
	b.run(cfg)
	b.AwaitCommit(group, topic, 0, 30)
	b.awaitWaiting(6)
	b.healed.Store(true)
	b.checkAllHandled()
}

func TestOldOrExhaustedRecordIsDeadLetteredAndItsKeyGoesOn(t *testing.T) {
	for name, c := range map[string]struct {
		attempts   int
		delay, age time.Duration
	}{"age": {0, time.Hour, 300 * time.Millisecond}, "attempts": {5, time.Millisecond, time.Hour}} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 1, nil)
			b.produce(0, 1, 3)
			var letters, handled brokertest.List[int64]
			policy := deadletter.Policy{MaxAttempts: c.attempts, Log: b.Config().Log, Store: func(_ context.Context, a *consumer.Attempt, _ *kgo.Record) error {
				letters.Add(int64(a.Number))
				return nil
			}}
			cfg := b.config()
			cfg.Retries.MaxAge = c.age
			brokertest.Go(t, consumer.New(cfg, policy.Wrap(func(_ context.Context, a *consumer.Attempt) error {
				if a.Record.Offset == 0 {
					return consumer.RetryAfter(errDown, c.delay)
				}
				handled.Add(a.Record.Offset)
				return nil
			})).Run)
			brokertest.Eventually(t, "the later records", func() bool { return handled.Len() == 2 })
			if want := []int64{int64(max(2, c.attempts))}; !slices.Equal(letters.All(), want) || !slices.Equal(handled.All(), []int64{1, 2}) {
				t.Errorf("the dead letters came at attempts %v, want %v; %v were handled", letters.All(), want, handled.All())
			}
		})
	}
}

func TestRecordsWithoutOrderWaitOneByOne(t *testing.T) {
	b := newBench(t, 1, everyTenth(errLater))
	b.produce(0, 10, 50)
	cfg := b.config()
	cfg.Order = consumer.Unordered
	b.run(cfg)
	b.AwaitCommit(group, topic, 0, 50)
	if keys := b.waiting(); len(keys) != 5 || len(b.attemptsOf("p0-k0")) != 5 {
		t.Errorf("after %v, these wait: %+v", b.attemptsOf("p0-k0"), keys)
	}
}

func TestBatches(t *testing.T) {
	for name, mark := range map[string]func(*consumer.Batch, *consumer.Attempt){
		"blamed": (*consumer.Batch).Blame, "searched": func(*consumer.Batch, *consumer.Attempt) {},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 1, everyTenth(errLater))
			b.produce(0, 30, 1500)
			cfg := b.config()
			cfg.Window.Records = 300
			cfg.Batching = consumer.Batching{Limit: consumer.Limit{Records: 64, Bytes: 1 << 20}, Step: func(ctx context.Context, batch *consumer.Batch) (err error) {
				for _, a := range batch.Pending() {
					if err := b.failure(a); err != nil {
						mark(batch, a)
						return err
					}
				}
				for _, a := range batch.Pending() {
					err = errors.Join(err, b.step(ctx, a))
				}
				return err
			}}
			b.run(cfg)
			b.AwaitCommit(group, topic, 0, 1500)
			b.awaitWaiting(150)
			if tries := len(b.attemptsOf("p0-k0")); name == "blamed" && tries > 0 {
				t.Errorf("the blamed record ran again %d times before its delay was over", tries)
			}
			b.healed.Store(true)
			if err := (retry.Topic{}).Wake(t.Context(), b.Config(), topic, group, b.waiting()); err != nil {
				t.Fatal(err)
			}
			b.produce(0, 30, 300)
			b.checkAllHandled()
		})
	}
}

func TestCommitWaitsForItsOwnPartitionsQueueOnly(t *testing.T) {
	b := newBench(t, 2, everyTenth(consumer.RetryAfter(errDown, 50*time.Millisecond)))
	cfg := b.config()
	cfg.StuckAfter = time.Millisecond
	c, _ := b.run(cfg)
	brokertest.Eventually(t, "both claims", func() bool { return b.TopicInfo(retryTopic) != nil && len(b.Read(retryTopic)) == 2 })
	fault := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: retryTopic, Partitions: []int32{0}, Err: kerr.UnknownServerError, Count: -1})
	b.produce(0, 10, 100)
	b.produce(1, 10, 100)
	b.AwaitCommit(group, topic, 1, 100)
	brokertest.Eventually(t, "the status to say why", func() bool {
		oldest := c.Status(nil).Partitions[0].Oldest
		return oldest != nil && strings.Contains(oldest.Error, "retry queue")
	})
	if at := b.Committed(group, topic, 0); at > 0 {
		t.Fatalf("offset %d was committed, past a record that is nowhere else", at)
	}
	fault.Remove()
	b.AwaitCommit(group, topic, 0, 100)
	b.healed.Store(true)
	b.checkAllHandled()
}

func TestWaitingRecordsAreNotLeftInSilence(t *testing.T) {
	setUp := func(t *testing.T) *bench {
		b := newBench(t, 1, everyTenth(errLater))
		b.produce(0, 10, 30)
		_, stop := b.run(b.config())
		b.AwaitCommit(group, topic, 0, 30)
		stop()
		return b
	}
	t.Run("by a build without a queue", func(t *testing.T) {
		b := setUp(t)
		cfg := b.config()
		cfg.Retries = consumer.Retries{}
		if err := consumer.New(cfg, b.step).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "3 records of partition 0") {
			t.Errorf("it ended with %v", err)
		}
	})
	t.Run("if the topic is deleted", func(t *testing.T) {
		b := setUp(t)
		if _, err := kadm.NewClient(b.Client()).DeleteTopic(t.Context(), retryTopic); err != nil {
			t.Fatal(err)
		}
		b.run(b.config())
		b.AwaitLog("data loss", "waited for a retry")
	})
}
