package history

// TypesAreRouted promises that a record runs only in the handler of its type, and so
// in none if its type is ignored or unknown.
func TypesAreRouted(h History) []Violation {
	var found violations
	records := h.records()
	for _, run := range h.Runs {
		if r, known := records[run.position()]; known && run.Route != r.Route {
			found.add(Misrouted, r.ID, "%s is for %q, and was given to the handler of %q", r, r.Route, run.Route)
		}
	}
	return found
}

// UnknownTypesFail promises a dead letter for each record whose type is neither
// handled nor ignored.
func UnknownTypesFail(h History) []Violation {
	var found violations
	kept := h.lettered()
	for _, r := range h.Input {
		if r.Unknown && h.passed(r) && !kept[r.position()] {
			found.add(Dropped, r.ID, "%s has the unknown type %q and no dead letter, and the group is past it", r, r.Route)
		}
	}
	return found
}
