package ops

import "github.com/kgen/kgen/engine/outbox"

// Outbox measures an outbox. A depth that is not known is left out, not shown as 0.
func (m Meter) Outbox(d outbox.Depth) {
	m.gauge("outbox_up", "Whether the outbox could be read.")(oneIf(d.Error == ""))
	rows := m.gauge("outbox_rows", "Events that are committed and not yet sent.")
	oldest := m.gauge("outbox_oldest_row", "The number of the next row to be sent, or 0.")
	if d.Error == "" {
		rows(float64(d.Rows))
		oldest(float64(d.OldestRow))
	}
}
