package history

// Write is an event that a committed transaction put in an outbox.
type Write struct {
	ID  string
	Key string
}

// PublishedIfCommitted promises that each committed write is in the topic, and
// that no event which was offered to the outbox is there without one, unless a
// restore has erased that.
func PublishedIfCommitted(h History) []Violation {
	var found violations
	first, committed := h.firsts(), map[string]bool{}
	for _, w := range h.Writes {
		committed[w.ID] = true
		if _, published := first[w.ID]; !published && len(h.Stalls) == 0 {
			found.add(Lost, w.ID, "%s was committed, and not published", w.ID)
		}
	}
	for _, r := range h.Restores {
		for _, id := range r.Writes {
			committed[id] = true
		}
	}
	for _, s := range h.Sends {
		if r, published := first[s.ID]; published && !committed[s.ID] {
			found.add(Invented, s.ID, "%s was published, and its transaction did not commit", r)
		}
	}
	return found
}

// CommitOrder promises that each key's writes were first published in the order
// of their commits.
func CommitOrder(h History) []Violation {
	var found violations
	first, previous := h.firsts(), map[string]Record{}
	for _, w := range h.Writes {
		r, published := first[w.ID]
		if !published {
			continue
		}
		if before, follows := previous[w.Key]; follows && overtakes(r, before) {
			found.add(OutOfOrder, r.ID, "%s was committed after %s, under key %s", r, before, w.Key)
		}
		previous[w.Key] = r
	}
	return found
}
