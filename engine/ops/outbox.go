package ops

// OutboxDepth is what waits in an outbox, for all instances together.
type OutboxDepth struct {
	Rows int64 `json:"rows"`
	// OldestRow is the seq of the next to be sent, or 0. It stays the same while
	// the relay is held up.
	OldestRow int64  `json:"oldest_row"`
	Error     string `json:"error,omitempty"` // why the rest is not known
}

// Outbox measures an outbox. A depth that is not known is left out, not shown as 0.
func (m Meter) Outbox(d OutboxDepth) {
	m.gauge("outbox_up", "Whether the outbox could be read.")(oneIf(d.Error == ""))
	rows := m.gauge("outbox_rows", "Events that are committed and not yet sent.")
	oldest := m.gauge("outbox_oldest_row", "The number of the next row to be sent, or 0.")
	if d.Error == "" {
		rows(float64(d.Rows))
		oldest(float64(d.OldestRow))
	}
}
