package consumer

import "time"

// Outcome is how a Step finished a record.
type Outcome string

// The outcomes of every Step. Others are defined beside the Steps that have them.
const (
	Handled Outcome = "handled"
	Ignored Outcome = "ignored"
	// Deferred leaves a record for a later run. The consumer goes on, but no offset that it stores
	// passes the record. Status reports the commit as if they did.
	Deferred Outcome = "deferred"
)

// Timings is a histogram of how long tries took.
type Timings struct {
	// Within has a count for each of TimingBounds. The counts are not cumulative.
	Within [len(TimingBounds)]uint64
	Count  uint64
	Sum    float64 // seconds
}

// TimingBounds are the upper bounds of the buckets of Timings.
var TimingBounds = [...]time.Duration{
	100 * time.Microsecond, time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond,
	250 * time.Millisecond, time.Second, 5 * time.Second, 30 * time.Second,
}

// counters are the totals of a consumer's work. They are plain numbers under the lock
// that a worker takes anyway, so counting adds almost nothing to a record's cost.
type counters struct {
	handled int64
	others  map[Outcome]int64
	retries int64
	timings Timings
}

func newCounters(outcomes []Outcome) counters {
	t := counters{others: map[Outcome]int64{Ignored: 0}}
	for _, o := range outcomes {
		t.others[o] = 0
	}
	return t
}

func (t *counters) tried(took time.Duration) {
	t.timings.Count++
	t.timings.Sum += float64(took) / float64(time.Second)
	for i := range TimingBounds {
		if took <= TimingBounds[i] {
			t.timings.Within[i]++
			return
		}
	}
}

func (t *counters) finished(outcome Outcome, behind []Outcome) {
	t.count(outcome)
	for _, o := range behind {
		t.count(o)
	}
}

func (t *counters) count(o Outcome) {
	if o == "" {
		t.handled++
	} else {
		t.others[o]++
	}
}
