package history

import (
	"encoding/binary"
	"testing"
	"time"
)

func stored(values ...string) (data []byte) {
	for _, value := range values {
		data = append(binary.AppendVarint(append(data, "other fields"...), int64(len(value))), value...)
	}
	return data
}

// waited is a faultless history. x asks for a retry after a second, y queues behind it, the
// commit passes both, and another process handles them.
func waited() History {
	retried := ran("b1", "x", 0, 2100)
	retried.Attempt = 2
	return History{
		Deduped: true,
		Input:   []Record{{ID: "x", Key: "k", Offset: 0, Value: "value of x"}, {ID: "y", Key: "k", Offset: 1, Value: "value of y"}},
		Runs: []Run{
			{Process: "a1", ID: "x", Began: at(1000), Ended: at(1010), Error: "later", Attempt: 1, Deferral: time.Second},
			retried, ran("b1", "y", 1, 2200),
		},
		Queued:  []Queued{{Data: stored("value of x", "value of y"), Time: at(1100)}},
		Commits: []Commit{committed("a1", 2, 1200)},
		Reached: map[int32]int64{0: 2},
	}
}

func TestEachFlawOfDurableRetriesIsNamed(t *testing.T) {
	all := func(h History) []Violation {
		h.NoteSetAside()
		return h.Check(NothingLost, CommitsFollowWork, InOrder(ByKey), WaitsSurvive, NothingAfterTheMark, NothingAfterItsSuccessor, NothingStuck)
	}
	again := func(ms int64) func(*History) {
		return func(h *History) { h.Runs = append(h.Runs, ran("c1", "x", 0, ms)) }
	}
	testFlaws(t, waited, []Promise{all}, []flaw{
		{"none", func(*History) {}, nil},
		{"stored in two writes", func(h *History) {
			data := h.Queued[0].Data
			h.Queued = []Queued{{Data: data[:len(data)-3], Time: at(1090)}, {Data: data[len(data)-3:], Time: at(1100)}}
		}, nil},
		{"not stored", func(h *History) { h.Queued[0].Data = stored("value of x") }, []Kind{CommitAhead}},
		{"stored for another partition", func(h *History) { h.Queued[0].Partition = 1 }, []Kind{CommitAhead, CommitAhead}},
		{"stored after the commit", func(h *History) { h.Queued[0].Time = at(1300) }, []Kind{CommitAhead, CommitAhead}},
		{"dropped from the queue", func(h *History) { h.Runs = h.Runs[:2] }, []Kind{Lost}},
		{"still waiting at a stall", func(h *History) { h.Runs, h.Stalls = h.Runs[:1], []Stall{{Awaited: "the queue"}} }, []Kind{Stuck}},
		{"overtaken", func(h *History) { h.Runs[2] = ran("a1", "y", 1, 1500) }, []Kind{OutOfOrder}},
		{"attempts count from one", func(h *History) { h.Runs[1].Attempt = 1 }, []Kind{LostAttempts}},
		{"first tried on waking", func(h *History) {
			h.Runs[1].Attempt, h.Processes = 1, []Process{{Name: "a1", Pauses: []Span{{at(500), at(1000)}}}}
		}, nil},
		{"frozen before the record was written", func(h *History) {
			h.Runs[1].Attempt, h.Processes = 1, []Process{{Name: "a1", Pauses: []Span{{at(500), at(800)}}}}
			h.Input[0].Time = at(900)
		}, []Kind{LostAttempts}},
		{"due too soon", func(h *History) { h.Runs[1].Began = at(1900) }, []Kind{Early}},
		{"started afresh by a restore", func(h *History) {
			h.Runs[1].Attempt, h.Restores = 1, []Restore{{Span: Span{at(1500), at(1600)}}}
		}, nil},
		{"repeated before its mark", again(2150), nil},
		{"repeated after its successor", again(2300), []Kind{Repeated}},
	})
}

func TestACleanRestartMayRepeatOnlyWhatHadNotFinished(t *testing.T) {
	// x is stuck, and y finishes above it.
	start := func() History {
		return History{
			Input:    []Record{{ID: "x", Key: "k", Offset: 0}, {ID: "y", Key: "other", Offset: 1}},
			Runs:     []Run{{Process: "a1", ID: "x", Began: at(100)}, ran("a1", "y", 1, 200), ran("a2", "x", 0, 4000)},
			Commits:  []Commit{committed("a1", 0, 3000)},
			Restarts: []Restart{{Span{at(1500), at(5000)}, "a1"}},
		}
	}
	repeat := func(h *History) { h.Runs = append(h.Runs, ran("a2", "y", 1, 4000)) }
	testFlaws(t, start, []Promise{RestartsRepeatNothing}, []flaw{
		{"none", func(*History) {}, nil},
		{"repeated", repeat, []Kind{Repeated}},
		{"its batch never returned", func(h *History) { repeat(h); h.Runs[1].Returned = time.Time{} }, nil},
		{"no last commit got through", func(h *History) { repeat(h); h.Commits = nil }, nil},
		{"repeated in a later fault", func(h *History) { repeat(h); h.Restarts[0].To = at(3500) }, nil},
	})
}
