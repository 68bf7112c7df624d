package ops

import (
	"context"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kgen/kgen/engine/consumer"
)

// Ends returns the end offsets of the monitor's topics, for the status of a consumer.
func (m *Monitor) Ends(ctx context.Context) kadm.ListedOffsets {
	ends, _ := askKafka(ctx, func(ctx context.Context) (kadm.ListedOffsets, error) {
		return kadm.NewClient(m.client).ListEndOffsets(ctx, m.cfg.Topics...)
	}) // Health reports an outage, and a consumer's Status copes with one
	return ends
}

// Consumer measures a consumer.
func (m Meter) Consumer(s consumer.Status) {
	records := m.counter("records_total", "Records finished, by outcome.", "outcome")
	for outcome, n := range s.Records {
		records(float64(n), string(outcome))
	}
	m.counter("retries_total", "Tries that failed, and were to be made again.")(float64(s.Retries))
	m.timings(s.Timings)

	m.gauge("assigned_partitions", "Partitions that this instance owns.")(float64(len(s.Partitions)))
	lag := m.gauge("lag_records", "Offsets from the commit to the end of a partition.", "partition")
	age := m.gauge("oldest_unfinished_seconds", "Time since the first try of the record that a commit waits for.", "partition")
	stuck := m.gauge("stuck", "Whether a record has held back the commit for longer than the handler's timeout.", "partition")
	for _, p := range s.Partitions {
		var oldest consumer.Unfinished
		if p.Oldest != nil {
			oldest = *p.Oldest
		}
		partition := strconv.Itoa(int(p.Partition))
		lag(float64(p.Lag), partition)
		age(oldest.Age, partition)
		stuck(oneIf(oldest.Stuck), partition)
	}
}

func (m Meter) timings(t consumer.Timings) {
	desc := m.declare("handler_seconds", "Time of one try at a record: its handler, with decoding and any store or send.")
	if m.metrics == nil {
		return
	}
	buckets := make(map[float64]uint64)
	var within uint64
	for i, bound := range consumer.TimingBounds {
		within += t.Within[i]
		buckets[bound.Seconds()] = within
	}
	m.metrics <- prometheus.MustNewConstHistogram(desc, t.Count, t.Sum, buckets)
}

// Retries measures the records that wait in a consumer's retry queue.
func (m Meter) Retries(s consumer.Status) {
	records := m.gauge("retry_waiting_records", "Records that wait in the retry queue.", "partition")
	keys := m.gauge("retry_waiting_keys", "Keys that have records in the retry queue.", "partition")
	age := m.gauge("retry_oldest_seconds", "How long the oldest record in the retry queue has waited, or 0.", "partition")
	for _, p := range s.Partitions {
		partition := strconv.Itoa(int(p.Partition))
		records(float64(p.Waiting.Records), partition)
		keys(float64(p.Waiting.Keys), partition)
		age(p.Waiting.Age, partition)
	}
}
