// Package history judges what a service did against what it promises. It does no I/O.
package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Record is a deposit at a position in the input topic. An event that was
// sent twice is two records with one ID.
type Record struct {
	ID        string
	Account   string
	Amount    int64
	Partition int32
	Offset    int64
}

// Handling is one run of the handler's effect.
type Handling struct {
	Partition int32
	Offset    int64
	Time      time.Time
}

// Commit is one offset that the broker stored for the group.
type Commit struct {
	Partition int32
	Offset    int64
	Time      time.Time // to the millisecond
}

// Output is a record in a processor's output topic.
type Output struct {
	ID     string
	Amount int64 // names the input, as no two events have the same amount
}

// History is everything that was observed of one consumer group.
type History struct {
	Input     []Record   // in offset order within each partition
	Handlings []Handling // by every instance
	Commits   []Commit   // in the order stored
	Outputs   []Output   // as a read-committed reader sees them
	Balances  map[string]int64
	Writes    []Write // to an outbox, each account's in the order of their commits
	Sends     []Send  // to the input topic, in the order of their lines
}

// Kind is a way of breaking a promise.
type Kind string

// The kinds of violation.
const (
	Lost         Kind = "lost"
	Repeated     Kind = "repeated"
	Invented     Kind = "not in the input"
	OutOfOrder   Kind = "out of order"
	CommitAhead  Kind = "commit ahead of the work"
	CommitRewind Kind = "commit moved back"
	WrongBalance Kind = "wrong balance"
	UnstableID   Kind = "output id changed"
)

// Violation is one broken promise.
type Violation struct {
	Kind   Kind
	Detail string
}

// Promise finds the violations of one rule.
type Promise func(History) []Violation

// Check returns the violations of all the promises.
func (h History) Check(promises ...Promise) []Violation {
	var all []Violation
	for _, promise := range promises {
		all = append(all, promise(h)...)
	}
	return all
}

type position struct {
	partition int32
	offset    int64
}

func (r Record) position() position { return position{r.Partition, r.Offset} }

func (r Record) String() string { return fmt.Sprintf("%s at %d:%d", r.ID, r.Partition, r.Offset) }

// handled returns the times at which each position was handled, earliest first.
func (h History) handled() map[position][]time.Time {
	times := map[position][]time.Time{}
	for _, run := range slices.SortedFunc(slices.Values(h.Handlings), func(a, b Handling) int { return a.Time.Compare(b.Time) }) {
		at := position{run.Partition, run.Offset}
		times[at] = append(times[at], run.Time)
	}
	return times
}

type violations []Violation

func (v *violations) add(kind Kind, format string, args ...any) {
	*v = append(*v, Violation{kind, fmt.Sprintf(format, args...)})
}

// NothingLost promises that every record was handled.
func NothingLost(h History) []Violation {
	var found violations
	handled := h.handled()
	for _, r := range h.Input {
		if len(handled[r.position()]) == 0 {
			found.add(Lost, "%s", r)
		}
	}
	return found
}

// NothingRepeated promises that no record was handled twice.
func NothingRepeated(h History) []Violation {
	var found violations
	handled := h.handled()
	for _, r := range h.Input {
		if n := len(handled[r.position()]); n > 1 {
			found.add(Repeated, "%s was handled %d times", r, n)
		}
	}
	return found
}

// NothingInvented promises that only input records were handled, and so no aborted one.
func NothingInvented(h History) []Violation {
	var found violations
	input := map[position]bool{}
	for _, r := range h.Input {
		input[r.position()] = true
	}
	for _, run := range h.Handlings {
		if !input[position{run.Partition, run.Offset}] {
			found.add(Invented, "%d:%d was handled", run.Partition, run.Offset)
		}
	}
	return found
}

// KeyOrder promises that each account's records were first handled in the log's order.
func KeyOrder(h History) []Violation {
	var found violations
	handled := h.handled()
	previous := map[string]Record{}
	for _, r := range h.Input {
		times := handled[r.position()]
		if len(times) == 0 {
			continue
		}
		if p, ok := previous[r.Account]; ok && p.Partition == r.Partition && times[0].Before(handled[p.position()][0]) {
			found.add(OutOfOrder, "%s was handled before %s", r, p)
		}
		previous[r.Account] = r
	}
	return found
}

// CommitsFollowWork promises that each record was handled before any commit
// passed it. The brokers and the service must share a clock.
func CommitsFollowWork(h History) []Violation {
	var found violations
	handled := h.handled()
	for _, r := range h.Input {
		i := slices.IndexFunc(h.Commits, func(c Commit) bool { return c.Partition == r.Partition && c.Offset > r.Offset })
		if i < 0 {
			continue
		}
		commit, times := h.Commits[i], handled[r.position()]
		if len(times) == 0 || times[0].Truncate(time.Millisecond).After(commit.Time) {
			found.add(CommitAhead, "%d was committed at %s, before %s was handled", commit.Offset, commit.Time.Format(time.StampMilli), r)
		}
	}
	return found
}

// CommitsNeverRewind promises that no commit is below the one before it.
func CommitsNeverRewind(h History) []Violation {
	var found violations
	last := map[int32]int64{}
	for _, c := range h.Commits {
		if c.Offset < last[c.Partition] {
			found.add(CommitRewind, "partition %d went from %d to %d at %s", c.Partition, last[c.Partition], c.Offset, c.Time.Format(time.StampMilli))
		}
		last[c.Partition] = c.Offset
	}
	return found
}

// OutputsOnce promises one output for each input record, and no other.
func OutputsOnce(h History) []Violation {
	var found violations
	want, got := map[int64]int{}, map[int64]int{}
	for _, r := range h.Input {
		want[r.Amount]++
	}
	for _, out := range h.Outputs {
		got[out.Amount]++
	}
	for _, amount := range keysOfBoth(want, got) {
		switch want, got := want[amount], got[amount]; {
		case want == 0:
			found.add(Invented, "an output has the amount %d", amount)
		case got < want:
			found.add(Lost, "the deposit of %d has %d outputs, not %d", amount, got, want)
		case got > want:
			found.add(Repeated, "the deposit of %d has %d outputs, not %d", amount, got, want)
		}
	}
	return found
}

// StableOutputIDs promises that outputs share an id exactly when they come from one event.
func StableOutputIDs(h History) []Violation {
	var found violations
	ids, amounts := map[int64]string{}, map[string]int64{}
	for _, out := range h.Outputs {
		if id, seen := ids[out.Amount]; out.ID == "" || seen && id != out.ID {
			found.add(UnstableID, "the deposit of %d has the output id %q after %q", out.Amount, out.ID, id)
		}
		if amount, seen := amounts[out.ID]; seen && amount != out.Amount {
			found.add(UnstableID, "the deposits of %d and %d share the output id %q", amount, out.Amount, out.ID)
		}
		ids[out.Amount], amounts[out.ID] = out.ID, out.Amount
	}
	return found
}

// ExactBalances promises that each event was added to its account once, however often it was sent.
func ExactBalances(h History) []Violation {
	var found violations
	want, applied := map[string]int64{}, map[string]bool{}
	for _, r := range h.Input {
		if !applied[r.ID] {
			want[r.Account] += r.Amount
		}
		applied[r.ID] = true
	}
	for _, account := range keysOfBoth(want, h.Balances) {
		if got := h.Balances[account]; got != want[account] {
			found.add(WrongBalance, "%s has %d, not %d", account, got, want[account])
		}
	}
	return found
}

func keysOfBoth[K cmp.Ordered, V any](a, b map[K]V) []K {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
