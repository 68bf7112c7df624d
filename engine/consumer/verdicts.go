package consumer

import (
	"fmt"
	"sync/atomic"
)

const (
	// verdictTries is how often a record is refused before it fails.
	verdictTries = 5
	// maxRefused is how many records may be refused with none accepted between
	// them, and still be thought at fault.
	maxRefused = 3
)

// Verdicts decides whether a record is at fault when a database or a broker refuses
// its data. If others are being accepted, it is. If all are refused, as after a bad
// migration, the fault is elsewhere and the records wait. It is safe for concurrent
// use.
type Verdicts struct {
	refused atomic.Int64 // records that were first refused since one was accepted
	// acceptedAt is the instant of the last Accept.
	acceptedAt atomic.Int64
}

// Accept notes that a record's data was accepted.
func (v *Verdicts) Accept() {
	v.acceptedAt.Store(int64(now()))
	if v.refused.Load() != 0 {
		v.refused.Store(0)
	}
}

// Count notes the first refusal of a record.
func (v *Verdicts) Count() { v.refused.Add(1) }

// Widespread reports whether every record is being refused.
func (v *Verdicts) Widespread() bool { return v.refused.Load() > maxRefused }

// Refuse classifies the error with which a record's data was refused. It returns an
// Outage while refusals are widespread, a Permanent error once the record has had
// verdictTries tries, and otherwise err itself, to be retried.
func (v *Verdicts) Refuse(a *Attempt, err error) error {
	if !a.Refused {
		a.Refused = true
		// The search of a batch lets its good records go first, and leaves the bad ones to
		// be refused in a row. They were in fact refused before those were accepted.
		if accepted := instant(v.acceptedAt.Load()); a.task == nil || a.task.splitAt == 0 || accepted == 0 || accepted <= a.task.splitAt {
			v.Count()
		}
	}
	switch {
	case v.Widespread():
		return Outage(fmt.Errorf("every record is being refused, so this one waits; if it is at fault itself, skip it with %s: %w", a.SkipSetting(), err))
	case a.Number >= verdictTries:
		return Permanent(err)
	}
	return err
}
