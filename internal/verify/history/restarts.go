package history

import "time"

// Restart is the clean stop of a process that had a stuck record. Its Span runs from
// the SIGTERM until every partition was at work again.
type Restart struct {
	Span
	Process string
}

// RestartsRepeatNothing promises that what a process had finished before such a stop
// does not run again, once the process has made its last commit of that partition.
func RestartsRepeatNothing(h History) []Violation {
	// A record is finished only a little after its handler, once its outputs are stored.
	const toFinish = time.Second
	var found violations
	records, runs := h.records(), h.runsByPosition()
	for _, restart := range h.Restarts {
		last := make(map[int32]Commit)
		for _, c := range h.commitsBy(asked) {
			if c.Process == restart.Process && c.Asked.After(restart.From) {
				last[c.Partition] = c
			}
		}
		for _, run := range h.Runs {
			r, c := records[run.position()], last[run.Partition]
			finished := !run.Returned.IsZero() && run.Returned.Before(restart.From) && run.Returned.Add(toFinish).Before(c.Asked)
			// The retry topic may hold a second copy from an earlier crash.
			if run.Process != restart.Process || !finished || r.Offset < c.Offset || !r.SetAside.IsZero() {
				continue
			}
			for _, again := range runs[run.position()] {
				if (Span{c.Answered, restart.To}).holds(again.Began) {
					found.add(Repeated, r.ID, "%s had finished before %s stopped, and ran again in %s", r, run.Process, again.Process)
				}
			}
		}
	}
	return found
}
