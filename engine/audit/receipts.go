package audit

import (
	"cmp"
	"errors"
)

// Receipts needs the topic that says which dead letters were replayed or discarded to keep
// its records for ever, if it exists.
type Receipts struct{ Stored }

func (n Receipts) judge(f Facts) []Finding {
	const risk = "Once it has deleted a receipt, dlq replay and dlq discard refuse to run."
	c, t := check{"retention-receipts", n.Topic}, f.Topics[n.Topic]
	if errors.Is(t.Err, ErrMissing) {
		return []Finding{c.ok("it does not exist, so no letter has a receipt")}
	}
	kept, err := t.Configs.retention()
	size, sizeErr := t.Configs.number("retention.bytes")
	finding := c.ok("it keeps receipts for ever")
	switch {
	case cmp.Or(err, sizeErr) != nil:
		finding = c.unknown("its retention", cmp.Or(err, sizeErr))
	case kept != forever:
		finding = c.found(Unsafe, "it keeps receipts for %s", formatDuration(kept)).withRisk(risk, f.set(n.Topic, "retention.ms", -1))
	case size >= 0:
		finding = c.found(Unsafe, "it keeps only %d bytes", size).withRisk(risk, f.set(n.Topic, "retention.bytes", -1))
	}
	return append(n.Stored.judge(f), finding)
}
