package history

import (
	"slices"
	"time"
)

// WaitsSurvive promises that once a commit has passed a record which asked for a later
// retry, its attempts do not count from one again, and it does not run sooner
// than it asked to. A restore of the store may start it afresh.
func WaitsSurvive(h History) []Violation {
	// The service keeps a due time by the wall clock, and rounds it.
	const slack = 50 * time.Millisecond
	var found violations
	work, commits, runs := h.work(), h.progress(answered), h.runsByPosition()
	for _, r := range h.pieces() {
		c, passed := commits.firstPast(r)
		failure, deferred := lastDeferral(runs[r.position()], c.Process, r.SetAside)
		if !passed || !deferred || r.Poison {
			continue
		}
		done := work[h.piece(r)].done
		for _, run := range runs[r.position()] {
			switch {
			case run.Began.Before(c.Answered), !run.Began.After(failure.Began), !done.IsZero() && run.Began.After(done):
			case h.paused(run.Process, failure.Ended, run.Began), h.restored(failure.Ended, run.Began):
			case run.Process != c.Process && keepsItsOwnWait(runs[r.position()], run, failure):
			case run.Attempt == failure.Attempt && h.paused(failure.Process, r.Time, failure.Began):
				// It failed in a process that woke without its partition, so that try was never stored.
			case run.Attempt <= 1:
				found.add(LostAttempts, r.ID, "%s was set aside after attempt %d, and ran as attempt %d in %s", r, failure.Attempt, run.Attempt, run.Process)
			case run.Began.Sub(failure.Ended) < failure.Deferral-slack:
				found.add(Early, r.ID, "%s asked for a retry after %v, and ran after %v in %s",
					r, failure.Deferral, run.Began.Sub(failure.Ended).Round(time.Millisecond), run.Process)
			}
		}
	}
	return found
}

// keepsItsOwnWait reports whether run is the due retry of an earlier owner, which failed the record
// before the new owner did, and has not yet learnt that it has lost the partition.
func keepsItsOwnWait(runs []Run, run, failure Run) bool {
	own, deferred := lastDeferral(runs, run.Process, run.Began)
	return deferred && own.Began.Before(failure.Began) && run.Attempt == own.Attempt+1 && run.Began.Sub(own.Ended) >= own.Deferral
}

func (h History) runsByPosition() map[position][]Run {
	runs := make(map[position][]Run, len(h.Input))
	for _, run := range h.Runs {
		runs[run.position()] = append(runs[run.position()], run)
	}
	return runs
}

// lastDeferral returns the last of a process's runs before a time, if that asked for a later retry.
func lastDeferral(runs []Run, process string, before time.Time) (Run, bool) {
	for _, run := range slices.Backward(runs) {
		if run.Process == process && run.Began.Before(before) {
			return run, run.Deferral > 0
		}
	}
	return Run{}, false
}

// NothingAfterItsSuccessor is NothingAfterTheMark for the records that were set aside,
// which a commit passes early. Where a key's records run one by one, each is marked
// done before the next takes effect.
func NothingAfterItsSuccessor(h History) []Violation {
	var found violations
	work, runs, previous := h.work(), h.runsByPosition(), map[string]Record{}
	for _, r := range h.pieces() {
		done := work[h.piece(r)].done
		if r.Poison || done.IsZero() {
			continue
		}
		if p := previous[ByKey(r)]; !p.SetAside.IsZero() && work[h.piece(p)].done.Before(done) {
			for _, run := range runs[p.position()] {
				if run.Began.After(done) && !h.paused(run.Process, done, run.Began) {
					found.add(Repeated, p.ID, "%s ran again in %s after it was done and followed by %s", p.ID, run.Process, r.ID)
				}
			}
		}
		previous[ByKey(r)] = r
	}
	return found
}
