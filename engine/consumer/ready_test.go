package consumer

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestOldestComesFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h oldestFirst
		var model []uint64
		for _, seq := range rapid.SliceOfDistinct(rapid.Uint64Range(1, 999), rapid.ID).Draw(t, "seqs") {
			h.push(&task{seq: seq})
			model = append(model, seq)
			if seq%7 == 0 {
				h.remove(func(t *task) bool { return t.seq%2 == 0 })
				model = slices.DeleteFunc(model, func(seq uint64) bool { return seq%2 == 0 })
			}
			for slices.Sort(model); len(model) > int(seq%20); model = model[1:] {
				if got := h.pop().seq; got != model[0] {
					t.Fatalf("got %d, want the first of %v", got, model)
				}
			}
		}
	})
}
