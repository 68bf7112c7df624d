package history

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func at(ms int64) time.Time { return time.UnixMilli(ms) }

// ran is a run of ten milliseconds on partition 0.
func ran(process, id string, offset, ms int64) Run {
	return Run{Process: process, ID: id, Offset: offset, Began: at(ms), Effect: at(ms + 5), Ended: at(ms + 10), Returned: at(ms + 10)}
}

func committed(process string, offset, ms int64) Commit {
	return Commit{Process: process, Offset: offset, Asked: at(ms), Answered: at(ms + 10)}
}

// faultless keeps every promise of a consumer. x was sent twice, offset 2 was
// aborted, and p is poison.
func faultless() History {
	return History{
		Deduped: true,
		Input: []Record{
			{ID: "x", Key: "k", Offset: 0},
			{ID: "y", Key: "k", Offset: 1},
			{ID: "x", Key: "k", Offset: 3},
			{ID: "p", Key: "other", Offset: 4, Poison: true, Digest: 7},
		},
		Runs: []Run{
			ran("a1", "x", 0, 1000), ran("a1", "y", 1, 1100),
			{Process: "a1", ID: "p", Offset: 4, Began: at(1105), Ended: at(1106), Error: "rejected"},
		},
		Commits:   []Commit{committed("a1", 1, 1050), committed("a1", 5, 1200)},
		Reached:   map[int32]int64{0: 5},
		Effects:   []string{"x", "y"},
		Outputs:   []Output{{ID: "ox", Of: "x"}, {ID: "oy", Of: "y"}},
		Letters:   []Letter{{ID: "p", Offset: 4, Digest: 7}},
		Processes: []Process{{Name: "a1", Started: at(0), Stopped: at(2000), Ended: at(2500)}},
	}
}

type flaw struct {
	name  string
	apply func(*History)
	want  []Kind
}

func testFlaws(t *testing.T, start func() History, promises []Promise, flaws []flaw) {
	for _, f := range flaws {
		t.Run(f.name, func(t *testing.T) {
			h := start()
			f.apply(&h)
			found := h.Check(promises...)
			if !slices.EqualFunc(found, f.want, func(v Violation, kind Kind) bool { return v.Kind == kind }) {
				t.Errorf("found %v, want %v", found, f.want)
			}
		})
	}
}

func TestEachFlawOfAConsumerIsNamed(t *testing.T) {
	promises := []Promise{
		NothingLost, NothingInvented, NothingAfterTheMark, NeverEarly(time.Second), InOrder(ByKey), OneAtATime(ByKey),
		CommitsFollowWork, CommitsNeverRewind, EffectsOnce, EffectsInOrder(ByKey), OutputsOnce, StableOutputIDs,
		PoisonIsKept, LettersOnce, NothingStuck, KeepsRunning, StopsWithin(time.Second),
	}
	start := func() History {
		h := faultless()
		for i := range h.Input {
			h.Input[i].Time = at(0)
		}
		return h
	}
	testFlaws(t, start, promises, []flaw{
		{"none", func(*History) {}, nil},
		{"never handled", func(h *History) { h.Runs = h.Runs[1:] }, []Kind{Lost, CommitAhead}},
		{"killed before its effect", func(h *History) { h.Runs[1].Effect, h.Runs[1].Ended = time.Time{}, time.Time{} }, []Kind{Lost, CommitAhead}},
		{"unread, and so not lost", func(h *History) {
			h.Runs, h.Commits, h.Effects, h.Outputs, h.Letters, h.Reached[0] = h.Runs[:1], h.Commits[:1], h.Effects[:1], h.Outputs[:1], nil, 1
		}, []Kind{Stuck}},
		{"a repeat after the end", func(h *History) { h.Input, h.Ends = append(h.Input, Record{ID: "y", Key: "k", Offset: 5}), h.Reached }, nil},
		{"no recovery", func(h *History) { h.Stalls = []Stall{{Awaited: "work"}} }, []Kind{Stuck}},
		{"repeated before its commit", func(h *History) { h.Runs = append(h.Runs, ran("b1", "y", 1, 1150)) }, nil},
		{"repeated after its commit", func(h *History) { h.Runs = append(h.Runs, ran("b1", "x", 3, 1150)) }, []Kind{Repeated}},
		{"repeated in a batch that began before its commit", func(h *History) {
			h.Runs = append(h.Runs, ran("b1", "x", 3, 1150))
			h.Runs[len(h.Runs)-1].BatchBegan = at(900)
		}, nil},
		{"repeated on waking", func(h *History) {
			h.Runs = append(h.Runs, ran("b1", "x", 0, 1150))
			h.Processes = append(h.Processes, Process{Name: "b1", Killed: true, Pauses: []Span{{at(900), at(1149)}}})
		}, nil},
		{"aborted record handled", func(h *History) { h.Runs = append(h.Runs, ran("a1", "z", 2, 1300)) }, []Kind{AbortedRead}},
		{"early", func(h *History) { h.Input[1].Time = at(500) }, []Kind{Early}},
		{"overtaken in another process", func(h *History) { h.Runs[1] = ran("b1", "y", 1, 990) }, []Kind{OutOfOrder}},
		{"overlapping", func(h *History) { h.Runs[1].Began = at(1007) }, []Kind{Overlap}},
		{"committed first", func(h *History) { h.Commits[0].Offset = 2 }, []Kind{CommitAhead}},
		{"stale commit", func(h *History) { h.Commits = append(h.Commits, committed("b1", 2, 1300)) }, []Kind{CommitRewind}},
		{"commits under way together", func(h *History) { h.Commits = append(h.Commits, committed("b1", 2, 1205)) }, nil},
		{"effect missing", func(h *History) { h.Effects = h.Effects[1:] }, []Kind{Lost}},
		{"resend applied", func(h *History) { h.Effects = append(h.Effects, "x") }, []Kind{Repeated}},
		{"poison applied", func(h *History) { h.Effects = append(h.Effects, "p") }, []Kind{Invented}},
		{"effects swapped", func(h *History) { slices.Reverse(h.Effects) }, []Kind{OutOfOrder}},
		{"output missing", func(h *History) { h.Outputs = h.Outputs[1:] }, []Kind{Lost}},
		{"second output", func(h *History) { h.Outputs = append(h.Outputs, h.Outputs[1]) }, []Kind{RepeatedOutput}},
		{"output of an aborted record", func(h *History) { h.Outputs = append(h.Outputs, Output{ID: "oz", Of: "z"}) }, []Kind{AbortedRead}},
		{"new id on a repeat", func(h *History) { h.Outputs = append(h.Outputs, Output{ID: "oz", Of: "y"}) }, []Kind{RepeatedOutput, UnstableID}},
		{"one id for two events", func(h *History) { h.Outputs[1].ID = "ox" }, []Kind{UnstableID}},
		{"letter missing", func(h *History) { h.Letters = nil }, []Kind{Lost}},
		{"letter altered", func(h *History) { h.Letters[0].Digest++ }, []Kind{AlteredLetter}},
		{"letter misplaced", func(h *History) { h.Letters[0].Offset = 9 }, []Kind{AlteredLetter, Lost}},
		{"letter of a healthy record", func(h *History) { h.Letters = append(h.Letters, Letter{ID: "y", Offset: 1}) }, []Kind{FalseLetter}},
		{"second letter", func(h *History) { h.Letters = append(h.Letters, h.Letters[0]) }, []Kind{RepeatedOutput}},
		{"slow to stop", func(h *History) { h.Processes[0].Ended = at(3001) }, []Kind{LateShutdown}},
		{"crashed", func(h *History) { h.Processes[0].Stopped = time.Time{} }, []Kind{UnexpectedDeath}},
		{"crashed in its stop", func(h *History) { h.Processes[0].Panicked = true }, []Kind{UnexpectedDeath}},
	})
}

func TestWithoutDedupeEachCopyIsWork(t *testing.T) {
	h := faultless()
	h.Deduped = false
	if found := h.Check(NothingLost, OutputsOnce); len(found) != 2 || found[0].Detail != "x at 0:3 was never handled, and the group is past it" {
		t.Errorf("found %v, want the copy and its output lost", found)
	}
}

func TestAtMostOnceMayLoseAndNotRepeat(t *testing.T) {
	testFlaws(t, faultless, []Promise{NothingRepeated, OutputsAtMostOnce, InOrderInEachProcess(ByPartition)}, []flaw{
		{"lost", func(h *History) { h.Runs, h.Outputs = h.Runs[1:], h.Outputs[1:] }, nil},
		{"a successor goes ahead", func(h *History) { h.Runs[1] = ran("b1", "y", 1, 900) }, nil},
		{"swapped", func(h *History) { h.Runs[0], h.Runs[1] = h.Runs[1], h.Runs[0] }, []Kind{OutOfOrder}},
		{"failed, and tried again", func(h *History) { h.Runs = append(h.Runs, h.Runs[2]) }, []Kind{Repeated}},
		{"second output", func(h *History) { h.Outputs = append(h.Outputs, h.Outputs[0]) }, []Kind{RepeatedOutput}},
	})
}

func TestEarlyVersionsMayWaitBehindTheCommit(t *testing.T) {
	start := func() History { // 2 comes early, and 4 waits for ever
		return History{
			Deduped: true,
			Input:   []Record{{ID: "v2", Version: 2, Offset: 0}, {ID: "v1", Version: 1, Offset: 1}, {ID: "v4", Version: 4, Offset: 2}},
			Runs:    []Run{ran("a1", "v1", 1, 100), ran("a1", "v2", 0, 120)},
			Commits: []Commit{committed("a1", 1, 50), committed("a1", 3, 200)},
			Effects: []string{"v1", "v2"},
		}
	}
	testFlaws(t, start, []Promise{EffectsOnce, VersionsInOrder, CommitsFollowWork}, []flaw{
		{"none", func(*History) {}, nil},
		{"parked and forgotten", func(h *History) { h.Effects = h.Effects[:1] }, []Kind{Lost}},
		{"gap ignored", func(h *History) { h.Effects = append(h.Effects, "v4") }, []Kind{OutOfOrder}},
		{"next version committed first", func(h *History) { h.Commits[0].Offset = 2 }, []Kind{CommitAhead}},
	})
}

// healed has y erased by a restore, and handled again after the commit moved back.
func healed() History {
	h := faultless()
	h.Restores = []Restore{{Backup: at(1070), Span: Span{at(1300), at(1600)}, Effects: []string{"y"}}}
	h.Commits = append(h.Commits, committed("a1", 1, 1400), committed("a1", 5, 1500))
	h.Runs = append(h.Runs, ran("a1", "y", 1, 1450))
	h.Outputs, h.Letters = append(h.Outputs, h.Outputs[1]), append(h.Letters, h.Letters[0])
	return h
}

func TestRestoreExplainsOnlyItsOwnHealing(t *testing.T) {
	promises := []Promise{
		NothingLost, NothingAfterTheMark, InOrder(ByKey), CommitsFollowWork, CommitsNeverRewind,
		EffectsOnce, EffectsInOrder(ByKey), OutputsAtLeastOnce, StableOutputIDs, PoisonIsKept,
	}
	testFlaws(t, healed, promises, []flaw{
		{"none", func(*History) {}, nil},
		{"no restore", func(h *History) { h.Restores = nil }, []Kind{Repeated, CommitRewind}},
		{"before the restore", func(h *History) { h.Restores[0].From = at(1470) }, []Kind{Repeated, CommitRewind}},
		{"after the healing", func(h *History) { h.Restores[0].To = at(1350) }, []Kind{Repeated, CommitRewind}},
		{"back past the backup", func(h *History) { h.Commits[2].Offset = 0 }, []Kind{CommitRewind}},
		{"back twice", func(h *History) { h.Commits = append(h.Commits, committed("b1", 1, 1550)) }, []Kind{CommitRewind}},
		{"forward in steps", func(h *History) { h.Commits = append(h.Commits, committed("a1", 3, 1470)) }, nil},
		{"a kept effect runs again", func(h *History) { h.Runs = append(h.Runs, ran("a1", "x", 3, 1470)) }, []Kind{Repeated}},
		{"not healed", func(h *History) { h.Runs, h.Commits, h.Effects = h.Runs[:3], h.Commits[:2], h.Effects[:1] }, []Kind{Lost, Lost}},
		{"healed twice", func(h *History) { h.Effects = append(h.Effects, "y") }, []Kind{Repeated}},
		{"healed after a later effect", func(h *History) { slices.Reverse(h.Effects) }, []Kind{OutOfOrder}},
		{"a new id for the output", func(h *History) { h.Outputs[2].ID = "oz" }, []Kind{UnstableID}},
	})
}

func TestPublishedWriteMayBeErasedByARestore(t *testing.T) {
	start := func() History {
		return History{Input: []Record{{ID: "s"}}, Sends: []Send{{Record: Record{ID: "s"}}}, Restores: []Restore{{Writes: []string{"s"}}}}
	}
	testFlaws(t, start, []Promise{PublishedIfCommitted}, []flaw{
		{"none", func(*History) {}, nil},
		{"never committed", func(h *History) { h.Restores[0].Writes = []string{"other"} }, []Kind{Invented}},
	})
}

func TestReusedIDIsNeverDroppedInSilence(t *testing.T) {
	skipped := func() History {
		h := faultless()
		h.Input, h.Reached[0] = append(h.Input, Record{ID: "r", Key: "k", Offset: 5, Reuses: "x", Digest: 9}), 6
		h.Commits = append(h.Commits, committed("a1", 6, 1400))
		return h
	}
	letter := func(h *History) { h.Letters = append(h.Letters, Letter{ID: "r", Offset: 5, Digest: 9}) }
	handle := func(h *History) { h.Runs = append(h.Runs, ran("a1", "r", 5, 1300)) }
	others := []Promise{NothingLost, EffectsOnce, OutputsAtLeastOnce, CommitsFollowWork, PoisonIsKept}

	t.Run("fail", func(t *testing.T) {
		testFlaws(t, skipped, append(others, ReusedIDsFail), []flaw{
			{"dead-lettered", letter, nil},
			{"taken for a resend", func(*History) {}, []Kind{Dropped}},
			{"unread", func(h *History) { h.Reached[0] = 5 }, nil},
			{"handled", func(h *History) { letter(h); handle(h) }, []Kind{Repeated}},
			{"letter altered", func(h *History) { letter(h); h.Letters[1].Digest++ }, []Kind{AlteredLetter}},
			{"a true resend dead-lettered", func(h *History) { letter(h); h.Letters = append(h.Letters, Letter{ID: "x", Offset: 3}) }, []Kind{FalseLetter}},
		})
	})
	t.Run("skip", func(t *testing.T) {
		testFlaws(t, skipped, append(others, ReusedIDsAreSkipped), []flaw{
			{"skipped", func(*History) {}, nil},
			{"dead-lettered", letter, []Kind{FalseLetter}},
			{"handled", handle, []Kind{Repeated}},
		})
	})
}

func TestStoryTellsHowARecordWasLost(t *testing.T) {
	h := faultless()
	h.Input[1].Time = at(1090)
	h.Runs[1].Effect, h.Runs[1].Ended = time.Time{}, time.Time{}
	h.Effects, h.Outputs = h.Effects[:1], nil
	h.Processes[0] = Process{Name: "a1", Killed: true, Ended: at(1400)}
	h.Faults = []Fault{{Span{at(1095), at(1500)}, "kill -9", "a1"}, {Span{at(1500), at(1600)}, "a later one", ""}}

	var got []string
	for _, m := range h.Story(h.Check(NothingLost)[0]) {
		got = append(got, m.Text)
	}
	want := []string{
		"it is written at 0:1, with key k",
		"fault: kill -9, in a1",
		"a1 begins to handle it",
		"a1 commits offset 5, past it",
		"a1 is killed, with the handler still running",
		"its effects in the store: 0",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the story is:\n%s", strings.Join(got, "\n"))
	}
}

func TestTotalsCountWhatIsAllowed(t *testing.T) {
	h := faultless()
	h.Runs = append(h.Runs[1:], ran("b1", "y", 1, 1150))
	h.Outputs = append(h.Outputs, h.Outputs[1])
	want := Totals{Records: 4, Resent: 1, Runs: 3, Repeats: 1, Unhandled: 1, Poison: 1, Commits: 2, Letters: 1, Outputs: 3, Surplus: 1, Processes: 1}
	if got := h.Totals(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
