package history

import "time"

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

// Send is an event that a producer was given. Its position is the one that came
// with an acknowledgement, and its time that of the outcome.
type Send struct {
	Record
	Process string
	Batch   int // shared by the events that were given together
	Given   time.Time
	Outcome Outcome
	Error   string
}

// Safe reports whether the producer said that the event would not be lost.
func (s Send) Safe() bool { return s.Outcome == Acknowledged || s.Outcome == Spooled }

// SafeSendsArrive promises that every acknowledged or spooled event is in the topic.
func SafeSendsArrive(h History) []Violation {
	var found violations
	first := h.firsts()
	for _, s := range h.Sends {
		mayWait := s.Outcome == Spooled && len(h.Stalls) > 0
		if _, stored := first[s.ID]; s.Safe() && !stored && !mayWait {
			found.add(Lost, s.ID, "%s was %s, and is not in the topic", s.ID, s.Outcome)
		}
	}
	return found
}

// OnlySendsArrive promises that the topic holds nothing but the events that were sent.
func OnlySendsArrive(h History) []Violation {
	var found violations
	sent := map[string]Send{}
	for _, s := range h.Sends {
		sent[s.ID] = s
	}
	for _, r := range h.Input {
		if s, known := sent[r.ID]; !known || s.Key != r.Key || s.Digest != r.Digest {
			found.add(Invented, r.ID, "%s is not an event that was sent", r)
		}
	}
	return found
}

// OutcomesAreTrue promises that the topic holds no event that failed, and holds
// the acknowledged ones where the producer said.
func OutcomesAreTrue(h History) []Violation {
	var found violations
	first, records := h.firsts(), h.records()
	for _, s := range h.Sends {
		switch r, stored := first[s.ID]; {
		case !stored:
		case s.Outcome == Failed:
			found.add(Misreported, s.ID, "%s was reported as failed: %s", r, s.Error)
		case s.Outcome == Acknowledged && s.Offset >= 0 && records[s.position()].ID != s.ID:
			found.add(Misreported, s.ID, "%s was acknowledged, and is elsewhere", s.Record)
		}
	}
	return found
}

// SendsStoredOnce promises that no send is in the topic twice.
func SendsStoredOnce(h History) []Violation {
	var found violations
	copies := h.copies()
	for _, s := range h.Sends {
		if n := copies[s.ID]; n > 1 {
			found.add(RepeatedOutput, s.ID, "%s was sent once, and is in the topic %d times", s.ID, n)
		}
	}
	return found
}

func (h History) copies() map[string]int {
	copies := make(map[string]int, len(h.Input))
	for _, r := range h.Input {
		copies[r.ID]++
	}
	return copies
}

// SendOrder promises that a process's safe sends of one key first arrive on one
// partition, in the order in which they were made.
func SendOrder(h History) []Violation {
	var found violations
	type stream struct{ process, key string }
	first, previous := h.firsts(), map[stream]Record{}
	for _, s := range h.Sends {
		r, arrived := first[s.ID]
		if !arrived || !s.Safe() {
			continue
		}
		if before, follows := previous[stream{s.Process, s.Key}]; follows && overtakes(r, before) {
			found.add(OutOfOrder, r.ID, "%s was sent after %s, under key %s", r, before, s.Key)
		}
		previous[stream{s.Process, s.Key}] = r
	}
	return found
}

func overtakes(r, before Record) bool {
	return r.Partition != before.Partition || r.Offset < before.Offset
}

// SendOrderWithoutHoles is the stricter promise of a producer that fails all
// later sends of a failed key: whatever its outcome, an event arrives only after
// every earlier one of its key.
func SendOrderWithoutHoles(h History) []Violation {
	var found violations
	first, previous := h.firsts(), map[string]Send{}
	for _, s := range h.Sends {
		p, follows := previous[s.Key]
		previous[s.Key] = s
		r, arrived := first[s.ID]
		if !follows || !arrived {
			continue
		}
		if before, ok := first[p.ID]; !ok {
			found.add(OutOfOrder, r.ID, "%s arrived without %s, whose outcome was %q", r, p.ID, p.Outcome)
		} else if overtakes(r, before) {
			found.add(OutOfOrder, r.ID, "%s was sent after %s, under key %s", r, before, s.Key)
		}
	}
	return found
}

// BatchesAreWhole promises that a reader sees all of a batch or none of it.
func BatchesAreWhole(h History) []Violation {
	var found violations
	first, leaders := h.firsts(), map[int]string{}
	for _, s := range h.Sends {
		leader, follows := leaders[s.Batch]
		if !follows {
			leaders[s.Batch] = s.ID
			continue
		}
		_, stored := first[s.ID]
		if _, leaderStored := first[leader]; stored != leaderStored {
			found.add(PartialBatch, s.ID, "%s and %s were one batch, and only one is in the topic", leader, s.ID)
		}
	}
	return found
}
