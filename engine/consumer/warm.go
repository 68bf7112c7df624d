package consumer

import "github.com/twmb/franz-go/pkg/kgo"

// warm reads a byte of each part of the records, to bring them into the processor's cache.
// Another core has written them, and a fast try would spend much of its time waiting for one
// part after another. In a loop as short as this one, those waits overlap.
//
// The result means nothing. It and the directive keep the compiler from dropping the reads.
//
//go:noinline
func warm(records []*kgo.Record) (sum byte) {
	for _, r := range records {
		sum += byte(r.Offset) + byte(len(r.Topic))
		if len(r.Value) > 0 {
			sum += r.Value[0]
		}
		if n := len(r.Headers); n > 0 {
			if h := &r.Headers[n-1]; len(h.Key) > 0 && len(h.Value) > 0 {
				sum += h.Key[0] + h.Value[len(h.Value)-1]
			}
		}
	}
	return sum
}
