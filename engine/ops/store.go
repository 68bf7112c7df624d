package ops

import "github.com/kgen/kgen/engine/consumer"

// Store measures a consumer's dealings with its store.
func (m Meter) Store(s consumer.Status) {
	m.counter("store_rollbacks_total", "Times that the store was found to have lost writes.")(float64(s.Rollbacks))
}
