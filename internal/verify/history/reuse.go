package history

// ReusedIDsFail promises that an event under the id of another is not handled,
// and has a dead letter.
func ReusedIDsFail(h History) []Violation {
	found, kept := h.reusesHandled(), h.lettered()
	for _, r := range h.Input {
		if r.Reuses != "" && h.passed(r) && !kept[r.position()] {
			found.add(Dropped, r.ID, "%s is another event under the id of %s, has no dead letter, and the group is past it", r, r.Reuses)
		}
	}
	return found
}

// ReusedIDsAreSkipped promises that such an event is not handled, and has none.
func ReusedIDsAreSkipped(h History) []Violation {
	found, kept := h.reusesHandled(), h.lettered()
	for _, r := range h.Input {
		if r.Reuses != "" && kept[r.position()] {
			found.add(FalseLetter, r.ID, "%s has the id of %s, and was dead-lettered where it should be skipped", r, r.Reuses)
		}
	}
	return found
}

func (h History) reusesHandled() violations {
	var found violations
	work := h.work()
	for _, r := range h.Input {
		if r.Reuses != "" && work[h.piece(r)].runs > 0 {
			found.add(Repeated, r.ID, "%s was handled, though %s had used its id", r, r.Reuses)
		}
	}
	return found
}
