package history

import "time"

// NothingStuck promises that the service recovered from each fault, and got to
// the end of its topic.
func NothingStuck(h History) []Violation {
	if len(KeepsRunning(h)) > 0 {
		return nil // the run ended there, and that is the finding
	}
	var found violations
	named := map[int32]bool{}
	for _, r := range h.Input {
		if due := h.Ends == nil || r.Offset < h.Ends[r.Partition]; due && !h.committed(r) && !named[r.Partition] {
			named[r.Partition] = true
			found.add(Stuck, r.ID, "partition %d was never committed past %s", r.Partition, r)
		}
	}
	for _, s := range h.Stalls {
		found.add(Stuck, "", "verify gave up waiting for %s", s.Awaited)
	}
	return found
}

// KeepsRunning promises that no process ended unless it was told to, and none
// in a panic.
func KeepsRunning(h History) []Violation {
	var found violations
	for _, p := range h.Processes {
		if !p.Killed && p.Stopped.IsZero() {
			found.blame(UnexpectedDeath, p.Name, "%s exited with no signal from verify", p.Name)
		} else if p.Panicked {
			found.blame(UnexpectedDeath, p.Name, "%s panicked while it was stopping", p.Name)
		}
	}
	return found
}

// StopsWithin promises that each process ended within limit of its SIGTERM.
func StopsWithin(limit time.Duration) Promise {
	return func(h History) []Violation {
		var found violations
		for _, p := range h.Processes {
			if took := p.Ended.Sub(p.Stopped); !p.Stopped.IsZero() && took > limit {
				found.blame(LateShutdown, p.Name, "%s was still running %v after SIGTERM", p.Name, took.Round(100*time.Millisecond))
			}
		}
		return found
	}
}
