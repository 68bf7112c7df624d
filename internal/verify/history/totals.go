package history

// Totals count what happened in a history, whether or not its guarantee allows it.
type Totals struct {
	Records   int `json:"records"`
	Resent    int `json:"resent"`         // records that are a further copy of an event
	Reused    int `json:"reused_ids"`     // records that are another event under a used id
	Erased    int `json:"erased_effects"` // by restores of the store
	Runs      int `json:"handler_calls"`
	Repeats   int `json:"repeats"`   // calls that succeeded for what had succeeded before
	Unhandled int `json:"unhandled"` // healthy records that no call finished
	Poison    int `json:"poison"`    // records that failed for good
	Cured     int `json:"cured"`     // records that failed, and then succeeded
	Parked    int `json:"parked"`    // versions that came early
	Commits   int `json:"commits"`
	Letters   int `json:"dead_letters"`
	Outputs   int `json:"outputs"`
	Surplus   int `json:"repeated_outputs"`
	Sends     int `json:"sends"`
	Spooled   int `json:"spooled"`
	Unsafe    int `json:"unsafe_sends"` // failed, unknown or never reported
	Processes int `json:"processes"`
	Kills     int `json:"kills"`
}

// Totals counts.
func (h History) Totals() Totals {
	t := Totals{
		Records: len(h.Input), Resent: len(h.Input) - len(h.firsts()), Runs: len(h.Runs), Commits: len(h.Commits),
		Letters: len(h.Letters), Outputs: len(h.Outputs), Sends: len(h.Sends), Processes: len(h.Processes),
	}
	work, parking := h.work(), h.parking()
	t.Parked, t.Erased = len(parking), len(h.erased())
	for _, r := range h.Input {
		if r.Reuses != "" {
			t.Reused++
		}
	}
	for _, r := range h.pieces() {
		w := work[h.piece(r)]
		t.Repeats += max(0, w.effects-1)
		if w.failures > 0 && w.effects > 0 {
			t.Cured++
		}
		if r.Poison && w.runs > 0 {
			t.Poison++
		} else if !r.Poison && w.effects == 0 && !parking[r.ID] && len(h.Runs) > 0 {
			t.Unhandled++
		}
	}
	quotas := h.quotas()
	for id, n := range count(h.sources()) {
		t.Surplus += max(0, n-quotas[id].most)
	}
	for _, s := range h.Sends {
		switch s.Outcome {
		case Spooled:
			t.Spooled++
		case Failed, Unknown, Unreported:
			t.Unsafe++
		}
	}
	for _, p := range h.Processes {
		if p.Killed {
			t.Kills++
		}
	}
	return t
}
