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

// Verdicts weighs the refusals of a database or a broker. A record that is refused
// among others that are accepted is at fault itself. When all are refused, as
// after a bad migration, the fault is elsewhere and they wait. It is safe for
// concurrent use.
type Verdicts struct {
	refused atomic.Int64 // records that were first refused since one was accepted
}

// Accept notes that a record's data was taken.
func (v *Verdicts) Accept() {
	if v.refused.Load() != 0 {
		v.refused.Store(0)
	}
}

// Count notes the first refusal of a record.
func (v *Verdicts) Count() { v.refused.Add(1) }

// Widespread reports whether every record is being refused.
func (v *Verdicts) Widespread() bool { return v.refused.Load() > maxRefused }

// Refuse takes the error with which a record's data was refused, and returns it
// as one to retry, as Permanent, or as an Outage.
func (v *Verdicts) Refuse(a *Attempt, err error) error {
	if !a.Refused {
		a.Refused = true
		v.Count()
	}
	switch {
	case v.Widespread():
		return Outage(fmt.Errorf("every record is being refused, so this one waits; if it is at fault itself, skip it with %s: %w", a.SkipSetting(), err))
	case a.Number >= verdictTries:
		return Permanent(err)
	}
	return err
}
