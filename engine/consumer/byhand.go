package consumer

import "context"

// TryBatch is for a test that stands in for the consumer. It calls step once with new attempts,
// and reports which of them are finished. If one must be tried alone before the rest can go on,
// alone is its index, and otherwise -1.
func TryBatch(ctx context.Context, step BatchStep, attempts []*Attempt) (finished []bool, alone int, err error) {
	batch := NewBatch(attempts...)
	err = func() (err error) {
		defer catch(&err)
		return step(ctx, batch)
	}()
	finished, alone = make([]bool, len(attempts)), -1
	for i, a := range attempts {
		finished[i] = a.standing == settled || a.standing == inBatch && err == nil
		if alone < 0 && (a.standing == setAside || a == batch.culprit) {
			alone = i
		}
	}
	return finished, alone, err
}

// BatchingOf returns how c tries batches. Its Step is nil if c tries none.
func BatchingOf(c *Consumer) Batching { return c.cfg.Batching }
