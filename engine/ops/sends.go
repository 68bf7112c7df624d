package ops

import "github.com/kgen/kgen/engine/producer"

// Sends measures a service's producers.
func (m Meter) Sends(s producer.Sends) {
	sends := m.counter("sends_total", "Sends ended, by outcome.", "outcome")
	sends(float64(s.Acknowledged), string(producer.Acknowledged))
	sends(float64(s.Spooled), string(producer.Spooled))
	sends(float64(s.Failed), string(producer.Failed))
	sends(float64(s.Unknown), string(producer.Unknown))
}
