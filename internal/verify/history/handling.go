package history

import (
	"cmp"
	"slices"
	"time"
)

// NothingLost promises that every record was handled, and again if a restore
// erased its effect.
func NothingLost(h History) []Violation {
	var found violations
	work, erased, effects := h.work(), count(h.erased()), count(h.Effects)
	for _, r := range h.pieces() {
		switch {
		case !h.passed(r):
		case work[h.piece(r)].done.IsZero():
			found.add(Lost, r.ID, "%s was never handled, and the group is past it", r)
		case erased[r.ID] > 0 && effects[r.ID] == 0:
			found.add(Lost, r.ID, "%s lost its effect in a restore of the store, and the group is past it", r)
		}
	}
	return found
}

// NothingRepeated promises that no record was given to the handler twice.
func NothingRepeated(h History) []Violation {
	var found violations
	work := h.work()
	for _, r := range h.pieces() {
		if n := work[h.piece(r)].runs; n > 1 {
			found.add(Repeated, r.ID, "%s was handled %d times", r, n)
		}
	}
	return found
}

// ApartFromDecoding returns a promise that overlooks the records that could not be
// decoded. A batch is decoded before any of it is handled, and may be decoded again.
func ApartFromDecoding(promise Promise) Promise {
	return func(h History) []Violation {
		h.Runs = keep(h.Runs, func(run Run) bool { return !run.Decoding })
		return promise(h)
	}
}

// NothingInvented promises that only input records were handled, and so no aborted one.
func NothingInvented(h History) []Violation {
	var found violations
	records := h.records()
	for _, run := range h.Runs {
		if _, known := records[run.position()]; !known {
			found.add(AbortedRead, run.ID, "%s at %d:%d was handled, and no committed transaction wrote it", run.ID, run.Partition, run.Offset)
		}
	}
	return found
}

// NothingAfterTheMark promises that no run of an event began once it was marked
// done. The mark itself is not seen, but it comes before any commit of the event
// that was not parked or set aside. A restore that erases the mark lets the event run again.
func NothingAfterTheMark(h History) []Violation {
	var found violations
	first, work, commits, parking := h.firsts(), h.work(), h.progress(answered), h.parking()
	for _, run := range h.Runs {
		r, known := first[run.ID]
		called := cmp.Or(run.BatchBegan, run.Began) // a service cannot stop a handler within its batch
		if done := work[h.piece(r)].done; !known || r.Poison || done.IsZero() || done.After(called) {
			continue
		}
		if _, parked := parking[r.ID]; parked || !r.SetAside.IsZero() || h.healing(r.ID, run.Began) {
			continue
		}
		// A frozen process may have made its claim long before its handler began.
		if c, passed := commits.firstPast(r); passed && c.Answered.Before(called) && !h.paused(run.Process, c.Answered, called) {
			found.add(Repeated, r.ID, "%s ran again in %s after it was done and committed", r.ID, run.Process)
		}
	}
	return found
}

func (h History) paused(process string, from, to time.Time) bool {
	return slices.ContainsFunc(h.Processes, func(p Process) bool {
		return p.Name == process && slices.ContainsFunc(p.Pauses, func(s Span) bool { return s.From.Before(to) && s.To.After(from) })
	})
}

// NeverEarly promises that no record ran until delay after its timestamp.
func NeverEarly(delay time.Duration) Promise {
	return func(h History) []Violation {
		// The service's clock and the one that stamps the runs may drift this far apart.
		const slack = 50 * time.Millisecond
		var found violations
		records := h.records()
		for _, run := range h.Runs {
			if r, known := records[run.position()]; known && run.Began.Sub(r.Time) < delay-slack {
				found.add(Early, r.ID, "%s ran %v after its timestamp, with a delay of %v", r, run.Began.Sub(r.Time).Round(time.Millisecond), delay)
			}
		}
		return found
	}
}
