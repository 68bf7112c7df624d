package consumer

import (
	"math/rand/v2"
	"testing"
)

func TestLastTasksAgreeWithAMap(t *testing.T) {
	// With a factor of 1 all small lanes have the first slot as their home, and with -1 the last.
	for name, factor := range map[string]uint64{"spread": 0x9e3779b97f4a7c15, "crowded": 1, "crowded past the end": ^uint64(0)} {
		t.Run(name, func(t *testing.T) {
			var table lastTasks
			table.remove(&task{lane: 1})
			table.grow()
			table.factor = factor
			random, want := rand.New(rand.NewPCG(1, 2)), make(map[lane]*task)
			for step := range 20_000 {
				lanes := 60 // too few for the table to grow, and to take another factor
				if step > 10_000 {
					lanes = 2000
				}
				l := lane(1 + random.IntN(lanes))
				if got := table.get(l); got != want[l] || table.lanes != len(want) {
					t.Fatalf("step %d: lane %d ends in %p among %d lanes, want %p among %d", step, l, got, table.lanes, want[l], len(want))
				}
				switch next := (&task{lane: l}); {
				case random.IntN(8) == 0:
					table.remove(next) // it never joined
					table.remove(&task{lane: noLane})
				case want[l] != nil && random.IntN(2) == 0:
					table.remove(want[l])
					delete(want, l)
				case table.swap(next) != want[l]:
					t.Fatalf("step %d: swap did not return the last task of lane %d", step, l)
				default:
					want[l] = next
				}
			}
		})
	}
}
