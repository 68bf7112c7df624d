package retry_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
)

var plenty = consumer.Limit{Records: 1000, Bytes: 1 << 30}

func (b *bench) take(history time.Duration, end int64) consumer.Taken {
	b.t.Helper()
	taken, err := b.open(history).Take(b.t.Context(), 0, end)
	if err != nil {
		b.t.Fatal(err)
	}
	return taken
}

// adding returns an update that gives key 7, which has entries from 0 at a position, these up to next.
func adding(from int64, next uint64, values ...string) consumer.Update {
	k := consumer.KeyUpdate{KeyState: consumer.KeyState{ID: 7, Next: next, From: from}}
	for _, value := range values {
		k.Added = append(k.Added, consumer.Entry{Record: &kgo.Record{Value: []byte(value)}})
	}
	return consumer.Update{Keys: []consumer.KeyUpdate{k}, Oldest: from}
}

func (b *bench) append(taken consumer.Taken, u consumer.Update) int64 {
	b.t.Helper()
	at, err := taken.Log.Append(b.t.Context(), u)
	if err != nil {
		b.t.Fatal(err)
	}
	return at
}

// entries reads the only key that waits, one entry at a time.
func (b *bench) entries(taken consumer.Taken) (entries []consumer.Entry) {
	b.t.Helper()
	if len(taken.Keys) != 1 {
		b.t.Fatalf("the keys are %+v", taken.Keys)
	}
	k := taken.Keys[0]
	for want := (consumer.Want{ID: k.ID, First: k.First, Next: k.Next, From: k.From, Limit: consumer.Limit{Records: 1, Bytes: 1}}); want.First < want.Next; {
		pages, err := taken.Log.Read(b.t.Context(), []consumer.Want{want}, plenty)
		if err != nil {
			b.t.Fatal(err)
		}
		entries = append(entries, pages[0].Entries...)
		want.First, want.From = pages[0].First+uint64(len(pages[0].Entries)), pages[0].From
	}
	return entries
}

func (b *bench) checkValues(taken consumer.Taken, want ...string) {
	b.t.Helper()
	var values []string
	for _, e := range b.entries(taken) {
		values = append(values, string(e.Record.Value))
	}
	if !slices.Equal(values, want) {
		b.t.Fatalf("the queue holds %q, want %q", values, want)
	}
}

func TestRecordsComeBackAsTheyWere(t *testing.T) {
	b := newBench(t, 1, nil)
	at := time.UnixMilli(1_700_000_000_123)
	u := adding(consumer.ThisUpdate, 3)
	for i, r := range []*kgo.Record{
		{Key: []byte{}, Headers: []kgo.RecordHeader{{Key: "a"}, {Key: "", Value: []byte{}}, {Key: "a", Value: []byte{0, 255}}}},
		{Value: []byte{}},
		{Key: []byte("k"), Value: bytes.Repeat([]byte("larger than a topic allows "), 100_000)},
	} {
		r.Topic, r.Offset, r.Timestamp, r.LeaderEpoch = topic, int64(40+i), at, -1
		u.Keys[0].Added = append(u.Keys[0].Added, consumer.Entry{Record: r, TopicID: [16]byte{1, 15: 2}, Since: at.Add(time.Second), At: 1})
	}
	state := &u.Keys[0].KeyState
	state.Key, state.Offset, state.Attempts, state.Refused, state.Since, state.Due, state.Error = "k", 40, 3, true, at, at.Add(time.Hour), "boom"
	state.Unproven = true
	state.From = b.append(b.take(0, consumer.WholeLog), u)

	taken := b.take(0, consumer.WholeLog)
	if entries := b.entries(taken); !reflect.DeepEqual(entries, u.Keys[0].Added) {
		t.Error("the entries have changed")
	}
	if taken.Keys[0] != *state || taken.Reached <= state.From || taken.Incomplete {
		t.Errorf("it was taken as %+v, want %+v", taken, *state)
	}
}

func TestOwnerThatWasReplacedCanWriteNothing(t *testing.T) {
	b := newBench(t, 1, nil)
	old := b.take(0, consumer.WholeLog)
	from := b.append(old, adding(consumer.ThisUpdate, 1, "a"))
	current := b.take(0, consumer.WholeLog)
	for range 2 {
		if _, err := old.Log.Append(t.Context(), adding(from, 2, "late")); !errors.Is(err, consumer.ErrRejoin) {
			t.Fatalf("the old owner got %v", err)
		}
	}
	b.checkValues(b.take(0, consumer.WholeLog), "a")
	if _, err := current.Log.Woken(t.Context()); !errors.Is(err, consumer.ErrRejoin) {
		t.Fatalf("an idle owner that was replaced got %v", err)
	}
}

func TestUpdateIsWrittenAgainAfterAnotherRecord(t *testing.T) {
	b := newBench(t, 1, nil)
	owner := b.take(0, consumer.WholeLog)
	from := b.append(owner, adding(consumer.ThisUpdate, 1, "a"))
	b.Produce(retryTopic, &kgo.Record{Value: []byte("another program's")})
	b.append(owner, adding(from, 2, "b"))
	b.checkValues(b.take(0, consumer.WholeLog), "a", "b")
}

func TestLogGoesBackWithItsStore(t *testing.T) {
	b := newBench(t, 1, nil)
	owner := b.take(time.Hour, consumer.WholeLog)
	from := b.append(owner, adding(consumer.ThisUpdate, 1, "a"))
	backup := owner.Log.End()
	b.append(owner, adding(from, 3, "undone", "undone"))
	b.append(owner, consumer.Update{Keys: []consumer.KeyUpdate{{KeyState: consumer.KeyState{ID: 7, First: 3, Next: 3}}}, Oldest: consumer.ThisUpdate})
	if err := owner.Log.Trim(t.Context()); err != nil {
		t.Fatal(err)
	}

	owner = b.take(time.Hour, backup)
	if keys := b.waiting(); len(keys) != 1 || keys[0].Records != 1 {
		t.Fatalf("a listing shows %+v", keys)
	}
	b.append(owner, adding(from, 2, "b"))
	b.checkValues(b.take(time.Hour, owner.Log.End()), "a", "b")
	b.checkValues(b.take(time.Hour, consumer.WholeLog), "a", "b")
	if taken := b.take(time.Hour, 0); len(taken.Keys) > 0 || taken.Incomplete {
		t.Errorf("an empty store finds %+v", taken)
	}
}

func TestTrimKeepsWhatWaits(t *testing.T) {
	for name, history := range map[string]time.Duration{"no store": 0, "store": time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 1, nil)
			owner := b.take(history, consumer.WholeLog)
			b.append(owner, adding(consumer.ThisUpdate, 1, "finished"))
			backup := owner.Log.End()
			u := adding(consumer.ThisUpdate, 2, "a")
			u.Keys[0].First = 1
			from := b.append(owner, u)
			u = adding(from, 3, "b")
			u.Keys[0].First = 1
			b.append(owner, u)
			time.Sleep(3 * history)
			if err := owner.Log.Trim(t.Context()); err != nil {
				t.Fatal(err)
			}
			if first := b.Read(retryTopic)[0].Offset; first != from {
				t.Errorf("the log begins at %d, want %d", first, from)
			}
			b.checkValues(b.take(history, consumer.WholeLog), "a", "b")
			if b.take(history, backup).Reached != 0 {
				t.Error("a backup that is older than the log was not noticed")
			}
		})
	}
}

func TestDeletedEntriesAreNoticed(t *testing.T) {
	b := newBench(t, 1, nil)
	owner := b.take(0, consumer.WholeLog)
	from := b.append(owner, adding(consumer.ThisUpdate, 2, "a", "b"))
	var before kadm.Offsets
	before.AddOffset(retryTopic, 0, b.append(owner, adding(from, 3, "c")), -1)
	if _, err := kadm.NewClient(b.Client()).DeleteRecords(t.Context(), before); err != nil {
		t.Fatal(err)
	}
	pages, err := owner.Log.Read(t.Context(), []consumer.Want{{ID: 7, Next: 3, From: from, Limit: plenty}, {ID: 8, Next: 5, From: from, Limit: plenty}}, plenty)
	if err != nil || pages[0].First != 2 || len(pages[0].Entries) != 1 || pages[1].First != 5 {
		t.Errorf("the pages are %+v, %v", pages, err)
	}
	if !b.take(0, consumer.WholeLog).Incomplete || b.take(0, consumer.WholeLog).Incomplete {
		t.Error("the next owner, and only that one, should report it")
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	b := newBench(t, 1, nil)
	b.take(0, consumer.WholeLog)
	b.Produce(retryTopic, &kgo.Record{Headers: []kgo.RecordHeader{{Key: "kgen_retry", Value: []byte("2 update")}}})
	if _, err := b.open(0).Take(t.Context(), 0, consumer.WholeLog); !errors.Is(err, consumer.ErrFatal) {
		t.Errorf("it was taken with %v", err)
	}
}

func TestTopicGrowsWithItsInput(t *testing.T) {
	b := newBench(t, 1, everyTenth(errLater))
	cfg := b.config()
	_, stop := b.run(cfg)
	b.produce(0, 1, 1)
	b.awaitWaiting(1)
	stop()
	if _, err := kadm.NewClient(b.Client()).UpdatePartitions(t.Context(), 3, topic); err != nil {
		t.Fatal(err)
	}
	b.produce(2, 1, 2)
	b.run(cfg)
	b.awaitWaiting(3)
}
