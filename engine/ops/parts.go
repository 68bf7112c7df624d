package ops

import (
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/spool"
)

// Store measures how often a consumer has found that its store lost writes.
func (m Meter) Store(s consumer.Status) {
	m.counter("store_rollbacks_total", "Times that the store was found to have lost writes.")(float64(s.Rollbacks))
}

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

// Sends measures a service's producers.
func (m Meter) Sends(s producer.Sends) {
	sends := m.counter("sends_total", "Sends ended, by outcome.", "outcome")
	sends(float64(s.Acknowledged), string(producer.Acknowledged))
	sends(float64(s.Spooled), string(producer.Spooled))
	sends(float64(s.Failed), string(producer.Failed))
	sends(float64(s.Unknown), string(producer.Unknown))
}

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

// RegistryHealth says whether a schema registry answers, accepts the credentials, and has
// not been found to have lost its schemas.
type RegistryHealth struct {
	Up    bool   `json:"up"`
	Error string `json:"error,omitempty"`
}

// Registry measures a schema registry.
func (m Meter) Registry(h RegistryHealth) {
	m.gauge("schema_registry_up", "Whether the schema registry answers, accepts the credentials and has its schemas.")(oneIf(h.Up))
}
