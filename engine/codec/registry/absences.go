package registry

import (
	"sync"
	"time"
)

// maxAbsences is above the default window, in which each record may name another id.
const maxAbsences = 50_000

// absences holds since when the registry has been saying that it lacks each id. The cache
// is too small for that: records that push each other's ids out of it would never fail.
type absences struct {
	mu    sync.Mutex
	since map[schemaID]time.Time
}

// note records that the registry lacks an id, and returns for how long it has said so.
func (a *absences) note(id schemaID) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	since, known := a.since[id]
	if known {
		return time.Since(since)
	}
	for other := range a.since {
		if len(a.since) < maxAbsences {
			break
		}
		delete(a.since, other)
	}
	a.since[id] = time.Now()
	return 0
}

func (a *absences) forget(id schemaID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.since, id)
}
