package history

import (
	"maps"
	"strings"
	"testing"
)

func TestEachTopicIsJudgedByItself(t *testing.T) {
	// Partitions from 10 up, and ids that end in ', are the second topic's.
	h := faultless()
	h.Input = append(h.Input, Record{ID: "x'", Key: "k", Partition: 10}, Record{ID: "y'", Key: "k", Partition: 10, Offset: 1})
	h.Runs = append(h.Runs, Run{Process: "a1", ID: "x'", Partition: 10, Began: at(1000), Effect: at(1001), Ended: at(1002)})
	h.Effects, h.Reached[10] = append(h.Effects, "x'"), 2
	part := func(second bool) History {
		return h.Only(Part{
			Partition: func(p int32) (int32, bool) { return p % 10, p >= 10 == second },
			Has:       func(id string) bool { return strings.HasSuffix(id, "'") == second },
		})
	}
	if found := part(false).Check(NothingLost, EffectsOnce, OneAtATime(ByKey)); found != nil {
		t.Errorf("the first topic has %v", found)
	}
	second := part(true)
	if found := second.Check(NothingLost, EffectsOnce); len(found) != 2 || !strings.HasPrefix(found[0].Detail, "y' at 0:1 ") || !maps.Equal(second.Reached, map[int32]int64{0: 2}) {
		t.Errorf("the second topic reached %v and has %v, want y' lost", second.Reached, found)
	}
}

func TestEachOutputTopicNeedsItsOwnOutput(t *testing.T) {
	start := func() History {
		h := faultless()
		h.Outputs = []Output{{"1", "x", "ledger"}, {"2", "x", "audit"}, {"3", "y", "ledger"}, {"4", "y", "audit"}}
		return h
	}
	topics := []string{"ledger", "audit"}
	testFlaws(t, start, []Promise{InEachOutput(topics, OutputsOnce), InEachOutput(topics, StableOutputIDs)}, []flaw{
		{"none", func(*History) {}, nil},
		{"one missing", func(h *History) { h.Outputs = h.Outputs[:3] }, []Kind{Lost}},
		{"in the wrong topic", func(h *History) { h.Outputs[3].Topic = "ledger" }, []Kind{RepeatedOutput, Lost, UnstableID}},
	})
}

func TestTypesWithoutAHandler(t *testing.T) {
	start := func() History {
		h := faultless()
		h.Input = append(h.Input, Record{ID: "i", Offset: 5, Route: "Viewed", Ignored: true}, Record{ID: "u", Offset: 6, Route: "New", Unknown: true})
		h.Letters, h.Commits, h.Reached[0] = append(h.Letters, Letter{ID: "u", Offset: 6}), append(h.Commits, committed("a1", 7, 1300)), 7
		return h
	}
	testFlaws(t, start, []Promise{NothingLost, CommitsFollowWork, EffectsOnce, PoisonIsKept, TypesAreRouted, UnknownTypesFail}, []flaw{
		{"none", func(*History) {}, nil},
		{"another type's handler", func(h *History) { h.Runs[0].Route = "Cancelled" }, []Kind{Misrouted}},
		{"ignored, and handled", func(h *History) { h.Runs = append(h.Runs, ran("a1", "i", 5, 1250)) }, []Kind{Misrouted}},
		{"ignored, and dead-lettered", func(h *History) { h.Letters = append(h.Letters, Letter{ID: "i", Offset: 5}) }, []Kind{FalseLetter}},
		{"unknown, and passed over", func(h *History) { h.Letters = h.Letters[:1] }, []Kind{Dropped}},
	})
}

func TestRecordsInAnotherFormat(t *testing.T) {
	start := func() History {
		h := faultless()
		h.Input = append(h.Input, Record{ID: "f", Offset: 5, Foreign: true})
		h.Letters, h.Commits, h.Reached[0] = append(h.Letters, Letter{ID: "f", Offset: 5}), append(h.Commits, committed("a1", 6, 1300)), 6
		return h
	}
	testFlaws(t, start, []Promise{NothingLost, CommitsFollowWork, PoisonIsKept, ForeignRecordsFail}, []flaw{
		{"none", func(*History) {}, nil},
		{"passed over", func(h *History) { h.Letters = h.Letters[:1] }, []Kind{Dropped}},
	})
}
