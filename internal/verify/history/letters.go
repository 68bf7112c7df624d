package history

func (l Letter) position() position { return position{l.Partition, l.Offset} }

// lettered returns the positions that have a dead letter.
func (h History) lettered() map[position]bool {
	kept := make(map[position]bool, len(h.Letters))
	for _, l := range h.Letters {
		kept[l.position()] = true
	}
	return kept
}

// PoisonIsKept promises a dead letter, with the original bytes, for each record
// that cannot succeed, and for no other but one that reuses an id, has an unknown type
// or is in another format.
func PoisonIsKept(h History) []Violation {
	var found violations
	records, kept := h.records(), h.lettered()
	for _, l := range h.Letters {
		switch r, known := records[l.position()]; {
		case !known:
			found.add(AlteredLetter, l.ID, "a dead letter names %d:%d, where the topic has no record", l.Partition, l.Offset)
		case l.Digest != r.Digest:
			found.add(AlteredLetter, r.ID, "the dead letter of %s differs from it in key, value or headers", r)
		case !r.Poison && r.Reuses == "" && !r.Unknown && !r.Foreign:
			found.add(FalseLetter, r.ID, "%s was dead-lettered through no fault of its own", r)
		}
	}
	for _, r := range h.Input {
		if r.Poison && h.passed(r) && !kept[r.position()] {
			found.add(Lost, r.ID, "%s failed and has no dead letter, and the group is past it", r)
		}
	}
	return found
}

// ForeignRecordsFail promises a dead letter for each record that is in another format than
// its topic's.
func ForeignRecordsFail(h History) []Violation {
	var found violations
	kept := h.lettered()
	for _, r := range h.Input {
		if r.Foreign && h.passed(r) && !kept[r.position()] {
			found.add(Dropped, r.ID, "%s is in another format and has no dead letter, and the group is past it", r)
		}
	}
	return found
}

// LettersOnce promises that no record has two dead letters.
func LettersOnce(h History) []Violation {
	var found violations
	counts := map[position]int{}
	for _, l := range h.Letters {
		if counts[l.position()]++; counts[l.position()] == 2 {
			found.add(RepeatedOutput, l.ID, "%s at %d:%d has a second dead letter", l.ID, l.Partition, l.Offset)
		}
	}
	return found
}
