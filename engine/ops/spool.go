package ops

import "github.com/kgen/kgen/engine/spool"

// Spool measures a spool. A depth that is not known is left out, not shown as 0.
func (m Meter) Spool(d spool.Depth) {
	m.gauge("spool_up", "Whether the spool could be read.")(oneIf(d.Error == ""))
	m.gauge("spool_max_bytes", "The limit on all that the spool holds.")(float64(d.MaxBytes))
	bytes := m.gauge("spool_bytes", "Size of the spooled events, by state.", "state")
	if d.Error == "" {
		bytes(float64(d.WaitingBytes), "waiting")
		bytes(float64(d.SetAsideBytes), "set_aside")
	}
}
