package ops

import "github.com/kgen/kgen/engine/dedupe"

// Parked measures the versions that wait for earlier ones. A depth that is not
// known is left out, not shown as 0.
func (m Meter) Parked(d dedupe.ParkedDepth) {
	records := m.gauge("parked_records", "Records that wait in the store for an earlier version of their key.")
	oldest := m.gauge("parked_oldest_seconds", "How long the oldest parked record has waited, or 0.")
	if d.Error == "" {
		records(float64(d.Records))
		oldest(d.Oldest)
	}
}
