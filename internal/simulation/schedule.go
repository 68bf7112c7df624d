package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// busyFor is how long events arrive and faults begin.
const busyFor = 8 * time.Second

// Schedule is all that a seed decides. The order in which goroutines run is not part of it.
type Schedule struct {
	Seed    uint64
	Service Service
	Faults  []Fault // in the order of their times

	events []*scripted // likewise
}

// Draw returns the schedule of a seed. The built-in profiles take turns.
func Draw(seed uint64) Schedule {
	d := dice{rand.New(rand.NewPCG(seed, 0x6b67656e))}
	s := Schedule{Seed: seed, Service: drawService(d, seed)}
	s.events = drawEvents(d, s.Service)
	for range 3 + d.IntN(4) {
		f := drawFault(d, s.Service)
		// With two rollbacks, the history could not say which one moved a commit back.
		if f.Kind != StoreRollback || !slices.ContainsFunc(s.Faults, func(other Fault) bool { return other.Kind == f.Kind }) {
			s.Faults = append(s.Faults, f)
		}
	}
	slices.SortStableFunc(s.Faults, func(a, b Fault) int { return cmp.Compare(a.At, b.At) })
	for i := range s.Faults {
		s.Faults[i].Number = i + 1
	}
	return s
}

// Only returns the schedule with just the faults that have one of the numbers.
func (s Schedule) Only(numbers []int) Schedule {
	s.Faults = slices.DeleteFunc(slices.Clone(s.Faults), func(f Fault) bool { return !slices.Contains(numbers, f.Number) })
	return s
}

// Numbers returns those of the schedule's faults.
func (s Schedule) Numbers() (numbers []int) {
	for _, f := range s.Faults {
		numbers = append(numbers, f.Number)
	}
	return numbers
}

func (s Schedule) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d: %d events for %s\n", s.Seed, len(s.events), s.Service)
	for _, f := range s.Faults {
		fmt.Fprintf(&text, "  %s\n", f)
	}
	return text.String()
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// between returns a duration in whole microseconds, so that few things happen at once.
func (d dice) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(d.Int64N(int64(most-least)))).Truncate(time.Microsecond)
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }
