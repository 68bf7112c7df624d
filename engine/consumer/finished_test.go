package consumer

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"
)

func TestFinishedSetKeepsItsFirstSpansWithinAnyLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := commitID{offset: rapid.Int64Range(0, 1<<50).Draw(t, "commit")}
		set := finishedSet{epoch: rapid.Int32Range(-1, 1<<30).Draw(t, "epoch")}
		for next := id.offset - 1; len(set.spans) == 0 || rapid.IntRange(0, 20).Draw(t, "more") > 0; {
			from := next + rapid.Int64Range(1, 1<<40).Draw(t, "gap")
			next = from + rapid.Int64Range(1, 1<<40).Draw(t, "length")
			set.spans = append(set.spans, span{from, next})
		}
		limit := rapid.OneOf(rapid.IntRange(-5, 100), rapid.Just(1<<20)).Draw(t, "limit")
		text := set.encode(id, limit)
		got, err := decodeFinished(text, id)
		if err != nil || len(text) > max(0, limit) || !slices.Equal(got.spans, set.spans[:len(got.spans)]) {
			t.Fatalf("%q gives %v, %v", text, got, err)
		}
		if limit == 1<<20 && (len(got.spans) != len(set.spans) || got.epoch != set.epoch) {
			t.Fatalf("%v came back as %v", set, got)
		}
	})
}

func TestDamagedOrMisplacedListSkipsNothing(t *testing.T) {
	const stored = "09JNZAAAAAdCYAM-gA" // version 4
	id := commitID{[16]byte{1}, 2, 100}
	if set, err := decodeFinished(stored, id); err != nil || set.epoch != 7 || !slices.Equal(set.spans, []span{{101, 110}, {111, 3433}}) {
		t.Fatalf("the list is %v, %v; want %s", set, err, finishedSet{[]span{{101, 110}, {111, 3433}}, 7}.encode(id, 100))
	}
	refuse := func(text string, id commitID) {
		if set, err := decodeFinished(text, id); err == nil || len(set.spans) > 0 {
			t.Errorf("%q for %v gives %v", text, id, set)
		}
	}
	for _, other := range []commitID{{[16]byte{2}, 2, 100}, {[16]byte{1}, 3, 100}, {[16]byte{1}, 2, 0}} {
		refuse(stored, other)
	}
	for i := 1; i < len(stored); i++ {
		refuse(stored[:i], id)
		refuse(stored[:i-1]+"_"+stored[i:], id)
	}
}

func TestRecordsThatReplaceTruncatedOnesAreNotSkipped(t *testing.T) {
	set := finishedSet{[]span{{5, 10}}, 3}
	if !set.take(5, 3) || set.take(6, 4) || set.take(7, 3) {
		t.Error("only the record of the old leader should be skipped")
	}
	b := newTracker(Config{Rule: CommitAfterHandling, Window: Limit{Records: 10, Bytes: 1000}})
	w := b.open(TopicPartition{}, kgo.EpochOffset{}, true)
	arrive(w, Unordered, &kgo.Record{Offset: 0}, &kgo.Record{Offset: 1}, &kgo.Record{Offset: 1, LeaderEpoch: 1}, &kgo.Record{Offset: 2, LeaderEpoch: 1})
	b.admit(w)
	_, old, _, later := b.next(), b.next(), b.next(), b.next()
	b.succeed(old)
	b.succeed(later)
	if set := w.finishedAbove(); set.epoch != 0 || !slices.Equal(set.spans, []span{{1, 2}}) {
		t.Errorf("the list is %v", set)
	}
}

func TestDefaultWindowFitsInTheMetadata(t *testing.T) {
	random, set := rand.New(rand.NewPCG(1, 1)), finishedSet{}
	for offset := range int64(20_000) {
		if n := len(set.spans); random.IntN(10) == 0 {
			continue
		} else if n > 0 && set.spans[n-1].to == offset {
			set.spans[n-1].to++
		} else {
			set.spans = append(set.spans, span{offset, offset + 1})
		}
	}
	_, list, _ := cutExtent(extent{finished: set}.addTo("kgen/1 partitions=1", commitID{}, maxMetadata))
	if got, _ := decodeFinished(list, commitID{}); len(got.spans) != len(set.spans) {
		t.Errorf("%d of %d spans fit", len(got.spans), len(set.spans))
	}
}

func TestExtentLeavesTheOtherFieldsReadable(t *testing.T) {
	e, died := extent{finishedSet{spans: []span{{3, 9}}}, 12, 34}, crashes{deaths: 2, owner: "a", activity: working, suspects: []suspect{{read: 4, blame: 3}}}
	for _, base := range []metadata{{partitions: 6, origin: -1}, {partitions: 6, since: 99, store: "postgres", topicID: "0badcafe", origin: 5, moves: 1}} {
		text := e.addTo(died.addTo(base.String()), commitID{}, maxMetadata)
		got, rest := cutCrashes(text)
		said, list, rest := cutExtent(rest)
		if parseMetadata(text) != base || rest != base.String() || got.deaths != 2 || len(got.suspects) != 1 || said.waiting != 12 || said.queueEnd != 34 || list == "" || strings.Contains(list, " ") {
			t.Errorf("%q was misread", text)
		}
	}
}
