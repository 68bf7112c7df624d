package history

import (
	"maps"
	"slices"
)

// A quota is how many results an event may have: one for each of its pieces,
// once the group has passed that.
type quota struct{ least, most int }

func (h History) quotas() map[string]quota {
	quotas, parking := make(map[string]quota, len(h.Input)), h.parking()
	for _, r := range h.pieces() {
		q := quotas[r.ID]
		if !r.Poison {
			q.most++
			if h.passed(r) && !parking[r.ID] {
				q.least++
			}
		}
		quotas[r.ID] = q
	}
	return quotas
}

// tally compares each event's number of results with its quota. An excess is of
// the given kind, or allowed if that is empty.
func (h History) tally(noun string, results []string, excess Kind) []Violation {
	var found violations
	quotas, counts := h.quotas(), count(results)
	for _, r := range h.Input {
		q, unjudged := quotas[r.ID]
		switch n := counts[r.ID]; {
		case !unjudged:
		case n < q.least:
			found.add(Lost, r.ID, "%s has %d %s, not %d, and the group is past it", r, n, noun, q.least)
		case n > 0 && q.most == 0:
			found.add(Invented, r.ID, "%s failed, and has %d %s", r, n, noun)
		case n > q.most && excess != "":
			found.add(excess, r.ID, "%s has %d %s, not %d", r, n, noun, q.most)
		}
		delete(quotas, r.ID)
		delete(counts, r.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(counts)) {
		found.add(AbortedRead, id, "%s has %d %s, and no committed transaction wrote it", id, counts[id], noun)
	}
	return found
}

func count(ids []string) map[string]int {
	counts := make(map[string]int, len(ids))
	for _, id := range ids {
		counts[id]++
	}
	return counts
}

// EffectsOnce promises that each event took effect in the store once.
func EffectsOnce(h History) []Violation { return h.tally("effects in the store", h.Effects, Repeated) }

// OutputsOnce promises one output for each input record, and no other.
func OutputsOnce(h History) []Violation { return h.tally("outputs", h.sources(), RepeatedOutput) }

// OutputsAtLeastOnce promises an output for each input record, and none without one.
func OutputsAtLeastOnce(h History) []Violation {
	if len(h.Stalls) > 0 {
		h.Reached = map[int32]int64{} // an outbox may still hold any of them
	}
	return h.tally("outputs", h.sources(), "")
}

// OutputsAtMostOnce promises that no input record has two outputs.
func OutputsAtMostOnce(h History) []Violation {
	h.Reached = map[int32]int64{}
	return OutputsOnce(h)
}

func (h History) sources() []string {
	ids := make([]string, len(h.Outputs))
	for i, out := range h.Outputs {
		ids[i] = out.Of
	}
	return ids
}

// StableOutputIDs promises that outputs share an id exactly when they come from one event.
func StableOutputIDs(h History) []Violation {
	var found violations
	ids, sources := map[string]string{}, map[string]string{}
	for _, out := range h.Outputs {
		if id, seen := ids[out.Of]; out.ID == "" || seen && id != out.ID {
			found.add(UnstableID, out.Of, "the output of %s has the id %q after %q", out.Of, out.ID, id)
		}
		if source, seen := sources[out.ID]; seen && source != out.Of {
			found.add(UnstableID, out.Of, "the outputs of %s and %s share the id %q", source, out.Of, out.ID)
		}
		ids[out.Of], sources[out.ID] = out.ID, out.Of
	}
	return found
}
