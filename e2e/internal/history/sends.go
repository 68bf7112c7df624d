package history

// Outcome is what a producer said had become of an event.
type Outcome string

// The outcomes. A producer that was killed leaves its last events Unreported.
const (
	Acknowledged Outcome = "acknowledged"
	Spooled      Outcome = "spooled"
	Failed       Outcome = "failed"
	Unknown      Outcome = "unknown"
	Unreported   Outcome = ""
)

// Misreported is the violation of an outcome that the topic contradicts.
const Misreported Kind = "misreported"

// Send is an event that a producer was given. Its position is the one that
// came with an acknowledgement.
type Send struct {
	Record
	Outcome Outcome
	Error   string
}

func (h History) stored() map[string]bool {
	ids := map[string]bool{}
	for _, r := range h.Input {
		ids[r.ID] = true
	}
	return ids
}

// SafeSendsArrive promises that every acknowledged or spooled event is in the topic.
func SafeSendsArrive(h History) []Violation {
	var found violations
	stored := h.stored()
	for _, s := range h.Sends {
		if (s.Outcome == Acknowledged || s.Outcome == Spooled) && !stored[s.ID] {
			found.add(Lost, "%s was %s", s.ID, s.Outcome)
		}
	}
	return found
}

// OutcomesAreTrue promises that the topic holds only events that were sent and
// did not fail, and holds the acknowledged ones where the producer said.
func OutcomesAreTrue(h History) []Violation {
	var found violations
	sends, at := map[string]Send{}, map[position]string{}
	for _, s := range h.Sends {
		sends[s.ID] = s
	}
	for _, r := range h.Input {
		at[r.position()] = r.ID
		if s, sent := sends[r.ID]; !sent || s.Account != r.Account || s.Amount != r.Amount {
			found.add(Invented, "%s", r)
		} else if s.Outcome == Failed {
			found.add(Misreported, "%s was reported as failed: %s", r, s.Error)
		}
	}
	stored := h.stored()
	for _, s := range h.Sends {
		if s.Outcome == Acknowledged && stored[s.ID] && at[s.position()] != s.ID {
			found.add(Misreported, "%s was acknowledged, and is elsewhere", s.Record)
		}
	}
	return found
}

// SendOrder promises that an event first arrives on its key's one partition,
// after every earlier event of that key. So none follows one that never arrived.
func SendOrder(h History) []Violation {
	var found violations
	first := map[string]Record{}
	for _, r := range h.Input {
		if _, seen := first[r.ID]; !seen {
			first[r.ID] = r
		}
	}
	previous := map[string]Send{}
	for _, s := range h.Sends {
		p, follows := previous[s.Account]
		previous[s.Account] = s
		r, arrived := first[s.ID]
		if !follows || !arrived {
			continue
		}
		if before, ok := first[p.ID]; !ok {
			found.add(OutOfOrder, "%s arrived without %s, whose outcome was %q", r, p.ID, p.Outcome)
		} else if before.Partition != r.Partition || before.Offset > r.Offset {
			found.add(OutOfOrder, "%s was sent after %s", r, before)
		}
	}
	return found
}
