package deadletter_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/internal/consumertest"
)

func (f *fixture) addStore() *consumertest.Rows {
	store := new(consumertest.Rows)
	f.kept = store.Positions()
	return store
}

func TestNewStoreDoesNotUndoEarlierReplays(t *testing.T) {
	f := setUp(t)
	f.fail(2)
	f.wantReplay(deadletter.Selection{ID: "0-1"}, 1)
	f.addStore()
	f.wantReplay(deadletter.Selection{}, 0)
}

func TestRewindAfterARestoreKeepsTheReplaysThatTheStoreHas(t *testing.T) {
	f := setUp(t)
	f.fail(4)
	store := f.addStore()
	f.wantReplay(deadletter.Selection{ID: "0-3"}, 3)
	backup := maps.Clone(store.Saved)
	f.wantReplay(deadletter.Selection{ID: "0-0"}, 0)
	f.wantReplay(deadletter.Selection{ID: "0-2"}, 2)
	store.Saved = backup

	to, _ := consumer.ParseTarget("0:1")
	plan, err := consumer.PlanRewind(t.Context(), f.backlog().Replaying(), to, 0)
	if err == nil {
		err = plan.Apply(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	f.wantReplay(deadletter.Selection{}, 1, 2)
}

func TestAsNewGivesOneIDToAnEventAndItsRepeats(t *testing.T) {
	f := setUp(t)
	record := func(value, header, text string) *kgo.Record {
		return event.Event{ID: "x", Key: []byte("k"), Value: []byte(value), Headers: event.Headers{{Key: header, Value: []byte(text)}}}.Record(topic)
	}
	origin := fmt.Sprintf("1:%016x%08x", 7, crc32.ChecksumIEEE([]byte(topic+"x")))
	f.Produce(topic,
		record("at 10:00", event.OriginHeader, origin), record("at 10:01", event.OriginHeader, origin),
		record("v", "kind", "A"), record("v", "kind", "B"), record("v", "kind", "A"))
	f.run(t, func(context.Context, *consumer.Attempt) error {
		return consumer.Permanent(fmt.Errorf("%s x", consumer.IDReused))
	})
	f.AwaitCommit(group, topic, 0, 5)

	var ids []string // one key's letters run in turn
	handling := f.handling(consumertest.Decoded(consumer.HeaderID("id"), func(consumer.Record) (int, error) { return 0, nil },
		func(_ context.Context, _ *consumer.Attempt, m consumer.Message[int]) error {
			ids = append(ids, m.ID)
			return nil
		}))
	handling.Renaming.TypeHeader = "kind"
	_, err := f.backlog().Replay(t.Context(), deadletter.Selection{ID: "x", AsNew: true}, handling)
	var firsts []int
	for _, id := range ids {
		firsts = append(firsts, slices.Index(ids, id))
	}
	if err != nil || !slices.Equal(firsts, []int{0, 0, 2, 3, 2}) || slices.Contains(ids, "x") {
		t.Errorf("the ids are %q (%v)", ids, err)
	}
}
