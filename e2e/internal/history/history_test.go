package history

import (
	"slices"
	"testing"
	"time"
)

// faultless is a history that keeps every promise. Its first event was sent twice.
func faultless() History {
	return History{
		Input: []Record{
			{ID: "x", Account: "a", Amount: 1, Offset: 0},
			{ID: "y", Account: "a", Amount: 2, Offset: 1},
			{ID: "x", Account: "a", Amount: 1, Offset: 3},
		},
		Handlings: []Handling{{0, 0, time.UnixMilli(10)}, {0, 1, time.UnixMilli(20)}, {0, 3, time.UnixMicro(30_500)}},
		Commits:   []Commit{{0, 1, time.UnixMilli(15)}, {1, 0, time.UnixMilli(16)}, {0, 4, time.UnixMilli(30)}},
		Outputs:   []Output{{"ox", 1}, {"oy", 2}, {"ox", 1}},
		Balances:  map[string]int64{"a": 3},
	}
}

func TestEachFaultIsFoundAndNamed(t *testing.T) {
	late := time.UnixMilli(99)
	tests := []struct {
		name  string
		fault func(*History)
		want  []Kind
	}{
		{"none", func(*History) {}, nil},
		{"never handled", func(h *History) { h.Handlings = h.Handlings[1:] }, []Kind{Lost, CommitAhead}},
		{"handled twice", func(h *History) { h.Handlings = append(h.Handlings, Handling{0, 0, late}) }, []Kind{Repeated}},
		{"aborted record handled", func(h *History) { h.Handlings = append(h.Handlings, Handling{0, 2, late}) }, []Kind{Invented}},
		{"overtaken", func(h *History) { h.Handlings[1].Time = time.UnixMilli(5) }, []Kind{OutOfOrder}},
		{"committed first", func(h *History) { h.Handlings[2].Time = late }, []Kind{CommitAhead}},
		{"stale commit", func(h *History) { h.Commits = append(h.Commits, Commit{0, 2, late}) }, []Kind{CommitRewind}},
		{"missing output", func(h *History) { h.Outputs = h.Outputs[1:] }, []Kind{Lost}},
		{"second output", func(h *History) { h.Outputs = append(h.Outputs, Output{"oy", 2}) }, []Kind{Repeated}},
		{"stray output", func(h *History) { h.Outputs = append(h.Outputs, Output{"oz", 9}) }, []Kind{Invented}},
		{"new id on a repeat", func(h *History) { h.Outputs[2].ID = "oz" }, []Kind{UnstableID}},
		{"one id for two events", func(h *History) { h.Outputs[1].ID = "ox" }, []Kind{UnstableID, UnstableID}},
		{"resend applied", func(h *History) { h.Balances["a"] = 4 }, []Kind{WrongBalance}},
		{"stray account", func(h *History) { h.Balances["b"] = 1 }, []Kind{WrongBalance}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			h := faultless()
			test.fault(&h)
			found := h.Check(NothingLost, NothingRepeated, NothingInvented, KeyOrder,
				CommitsFollowWork, CommitsNeverRewind, OutputsOnce, StableOutputIDs, ExactBalances)
			if !slices.EqualFunc(found, test.want, func(v Violation, kind Kind) bool { return v.Kind == kind }) {
				t.Errorf("found %v, want %v", found, test.want)
			}
		})
	}
}
