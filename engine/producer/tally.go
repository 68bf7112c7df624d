package producer

import "sync/atomic"

// Tally counts the sends of any number of producers. A nil one counts nothing.
type Tally struct{ acknowledged, spooled, failed, unknown atomic.Int64 }

// Sends are the outcomes so far.
type Sends struct {
	Acknowledged int64 `json:"acknowledged"`
	Spooled      int64 `json:"spooled"`
	Failed       int64 `json:"failed"`
	Unknown      int64 `json:"unknown"`
}

// Sends returns the counts.
func (t *Tally) Sends() Sends {
	return Sends{t.acknowledged.Load(), t.spooled.Load(), t.failed.Load(), t.unknown.Load()}
}

func (t *Tally) add(outcome Outcome, n int) {
	if t == nil {
		return
	}
	switch outcome {
	case Acknowledged:
		t.acknowledged.Add(int64(n))
	case Spooled:
		t.spooled.Add(int64(n))
	case Failed:
		t.failed.Add(int64(n))
	case Unknown:
		t.unknown.Add(int64(n))
	}
}
