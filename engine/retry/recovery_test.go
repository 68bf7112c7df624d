package retry_test

import (
	"context"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

// twoRuns leaves 1 record waiting at offset 10, calls between, and then leaves 11 at offset 110.
func (b *bench) twoRuns(cfg consumer.Config, between func()) {
	b.produce(0, 10, 10)
	_, stop := b.run(cfg)
	b.AwaitCommit(group, topic, 0, 10)
	stop()
	between()
	b.produce(0, 10, 100)
	_, stop = b.run(cfg)
	b.AwaitCommit(group, topic, 0, 110)
	stop()
}

func (b *bench) configWithStore() (consumer.Config, *consumertest.Rows) {
	cfg, store := b.config(), new(consumertest.Rows)
	cfg.ListsFinished, cfg.Positions = false, store.Positions()
	return cfg, store
}

func (b *bench) rewind(cfg consumer.Config, to string) {
	cfg.Retries = consumer.Retries{} // the command opens no queue
	target, _ := consumer.ParseTarget(to)
	plan, err := consumer.PlanRewind(b.t.Context(), cfg, target, 0)
	if err == nil {
		err = plan.Apply(b.t.Context())
	}
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) commit(offset int64, metadata string) {
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: topic, At: offset, LeaderEpoch: -1, Metadata: metadata})
	if err := kadm.NewClient(b.Client()).CommitAllOffsets(b.t.Context(), group, offsets); err != nil {
		b.t.Fatal(err)
	}
}

func TestRestoredStoreKeepsEveryWaitingRecord(t *testing.T) {
	for name, move := range map[string]func(*bench, consumer.Config){
		"by reading again":       func(*bench, consumer.Config) {},
		"after a rewind":         func(b *bench, cfg consumer.Config) { b.rewind(cfg, "0:110") },
		"after another's rewind": func(b *bench, _ consumer.Config) { b.commit(110, "") },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 1, everyTenth(errLater))
			cfg, store := b.configWithStore()
			var backup map[int32]consumer.Saved
			b.twoRuns(cfg, func() { backup = maps.Clone(store.Saved) })
			store.Saved = backup
			move(b, cfg)
			b.produce(0, 10, 10)
			b.run(cfg)
			b.AwaitCommit(group, topic, 0, 120)
			if keys := b.waiting(); len(keys) != 1 || keys[0].Records != 12 || b.Log.Count("data loss") > 0 {
				t.Errorf("these wait: %+v", keys)
			}
		})
	}
}

func TestLogThatLostItsEndIsReported(t *testing.T) {
	for name, hasStore := range map[string]bool{"store": true, "no store": false} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 1, everyTenth(errLater))
			cfg := b.config()
			if hasStore {
				cfg, _ = b.configWithStore()
			}
			var kept []*kgo.Record
			b.twoRuns(cfg, func() { kept = b.Read(retryTopic) })
			b.rewind(cfg, "0:110") // which must not hide it

			// The embedded broker cannot truncate, so write the log again without its end.
			admin := kadm.NewClient(b.Client())
			if _, err := admin.DeleteTopic(t.Context(), retryTopic); err != nil {
				t.Fatal(err)
			}
			if _, err := admin.CreateTopic(t.Context(), 1, 1, nil, retryTopic); err != nil {
				t.Fatal(err)
			}
			for _, r := range kept {
				b.Produce(retryTopic, &kgo.Record{Value: r.Value, Headers: r.Headers})
			}
			b.run(cfg)
			b.AwaitLog("data loss", `"waiting_at_last_commit":11`)
		})
	}
}

func TestDeathIsCountedWhileAWaitingRecordHasNotReturned(t *testing.T) {
	b := newBench(t, 1, everyTenth(consumer.RetryAfter(errDown, time.Millisecond)))
	b.produce(0, 10, 10)
	_, stop := b.run(b.config())
	b.AwaitCommit(group, topic, 0, 10)
	stop()

	running, survive := make(chan struct{}), make(chan struct{})
	brokertest.Go(t, consumer.New(b.config(), func(_ context.Context, a *consumer.Attempt) error {
		if a.Record.Offset == 0 {
			close(running)
			<-survive
		}
		return nil
	}).Run)
	counted := func() bool { return strings.Contains(b.GroupInfo(group).Commits[topic][0].Metadata, "deaths=1") }
	<-running
	b.Produce(topic, &kgo.Record{Key: []byte("another")})
	b.AwaitCommit(group, topic, 0, 11)
	if !counted() {
		t.Error("the progress of other records has erased the death")
	}
	close(survive)
	brokertest.Eventually(t, "the death to be erased", func() bool { return !counted() })
}
