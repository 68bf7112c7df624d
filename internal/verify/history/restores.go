package history

import (
	"slices"
	"time"
)

// Restore is one return of the store to an earlier state. Its Span runs from
// then until the service should have healed the store.
type Restore struct {
	Span
	Backup time.Time // of that state, or just before
	// The IDs of the effects and of the outbox's writes that it erased.
	Effects, Writes []string
}

func (s Span) holds(t time.Time) bool { return !t.Before(s.From) && !t.After(s.To) }

// healing reports whether a restore explains that an event is handled again at a time.
func (h History) healing(id string, at time.Time) bool {
	return slices.ContainsFunc(h.Restores, func(r Restore) bool { return r.holds(at) && slices.Contains(r.Effects, id) })
}

// restored reports whether the store was restored, or healing, at some moment between two.
func (h History) restored(from, to time.Time) bool {
	return slices.ContainsFunc(h.Restores, func(r Restore) bool { return r.From.Before(to) && r.To.After(from) })
}

// A rewind is the one step back that a restore allows a partition.
type rewind struct {
	restore   int
	partition int32
}

// rewindFor returns the rewind that c can be: it is asked for while the store
// heals, and undoes nothing that was committed before the backup.
func (h History) rewindFor(c Commit) (rewind, bool) {
	i := slices.IndexFunc(h.Restores, func(r Restore) bool { return r.holds(c.Asked) })
	return rewind{i, c.Partition}, i >= 0 && !slices.ContainsFunc(h.Commits, func(old Commit) bool {
		return old.Partition == c.Partition && old.Offset > c.Offset && old.Answered.Before(h.Restores[i].Backup)
	})
}

// erased returns the IDs of the effects that restores took out of the store.
func (h History) erased() (ids []string) {
	for _, r := range h.Restores {
		ids = append(ids, r.Effects...)
	}
	return ids
}
