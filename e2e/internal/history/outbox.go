package history

// Write is an event that a committed transaction put in an outbox.
type Write struct {
	ID      string
	Account string
}

// PublishedIfCommitted promises that the outputs are the committed writes,
// each at least once, and no other.
func PublishedIfCommitted(h History) []Violation {
	var found violations
	committed, published := map[string]bool{}, map[string]bool{}
	for _, w := range h.Writes {
		committed[w.ID] = true
	}
	for _, out := range h.Outputs {
		published[out.ID] = true
	}
	for _, id := range keysOfBoth(committed, published) {
		if !published[id] {
			found.add(Lost, "%s was committed, and not published", id)
		} else if !committed[id] {
			found.add(Invented, "%s was published, and not committed", id)
		}
	}
	return found
}

// CommitOrder promises that each account's writes were first published in the
// order of their commits.
func CommitOrder(h History) []Violation {
	var found violations
	first := map[string]int{}
	for i, out := range h.Outputs {
		if _, seen := first[out.ID]; !seen {
			first[out.ID] = i
		}
	}
	previous := map[string]string{}
	for _, w := range h.Writes {
		at, published := first[w.ID]
		if !published {
			continue
		}
		if p, ok := previous[w.Account]; ok && at < first[p] {
			found.add(OutOfOrder, "%s of %s was published before %s, and committed after it", w.ID, w.Account, p)
		}
		previous[w.Account] = w.ID
	}
	return found
}

// OutputsAtLeastOnce promises an output for each input event, and no other.
func OutputsAtLeastOnce(h History) []Violation {
	var found violations
	want, got := map[int64]bool{}, map[int64]bool{}
	for _, r := range h.Input {
		want[r.Amount] = true
	}
	for _, out := range h.Outputs {
		got[out.Amount] = true
	}
	for _, amount := range keysOfBoth(want, got) {
		if !got[amount] {
			found.add(Lost, "the deposit of %d has no output", amount)
		} else if !want[amount] {
			found.add(Invented, "an output has the amount %d", amount)
		}
	}
	return found
}
