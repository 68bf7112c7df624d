package history

// Totals count what happened in a history, whether or not its guarantee allows it.
type Totals struct {
	Records   int `json:"records"`
	Resent    int `json:"resent"`         // records that are a further copy of an event
	Reused    int `json:"reused_ids"`     // records that are another event under a used id
	Erased    int `json:"erased_effects"` // by restores of the store
	Runs      int `json:"handler_calls"`
	Repeats   int `json:"repeats"`       // calls that succeeded for what had succeeded before
	Unhandled int `json:"unhandled"`     // healthy records that no call finished
	Poison    int `json:"poison"`        // records that failed for good
	Cured     int `json:"cured"`         // records that failed, and then succeeded
	Parked    int `json:"parked"`        // versions that came early
	SetAside  int `json:"set_aside"`     // records that waited in the retry topic
	Ignored   int `json:"ignored_types"` // records of a type that the service ignores
	Unknown   int `json:"unknown_types"` // and of one that it does not know
	Foreign   int `json:"other_formats"` // records without their topic's codec or envelope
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

// Add adds the totals of another topic of the same run, which had the same processes.
func (t Totals) Add(u Totals) Totals {
	return Totals{
		Records: t.Records + u.Records, Resent: t.Resent + u.Resent, Reused: t.Reused + u.Reused, Erased: t.Erased + u.Erased,
		Runs: t.Runs + u.Runs, Repeats: t.Repeats + u.Repeats, Unhandled: t.Unhandled + u.Unhandled,
		Poison: t.Poison + u.Poison, Cured: t.Cured + u.Cured, Parked: t.Parked + u.Parked, SetAside: t.SetAside + u.SetAside,
		Ignored: t.Ignored + u.Ignored, Unknown: t.Unknown + u.Unknown, Foreign: t.Foreign + u.Foreign, Commits: t.Commits + u.Commits,
		Letters: t.Letters + u.Letters, Outputs: t.Outputs + u.Outputs, Surplus: t.Surplus + u.Surplus,
		Sends: t.Sends + u.Sends, Spooled: t.Spooled + u.Spooled, Unsafe: t.Unsafe + u.Unsafe,
		Processes: u.Processes, Kills: u.Kills,
	}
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
		if !r.SetAside.IsZero() {
			t.SetAside++
		}
		switch {
		case r.Reuses != "":
			t.Reused++
		case r.Ignored:
			t.Ignored++
		case r.Unknown:
			t.Unknown++
		case r.Foreign:
			t.Foreign++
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
	copies := make(map[Output]int)
	for _, out := range h.Outputs {
		out.ID = ""
		if copies[out]++; copies[out] > quotas[out.Of].most {
			t.Surplus++
		}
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
