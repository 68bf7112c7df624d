package audit

import "errors"

// Receipts needs the topic that says which dead letters were replayed or discarded to keep
// its records for ever, if it exists.
type Receipts struct{ Stored }

func (n Receipts) judge(f Facts) []Finding {
	const risk = "Once it has deleted a receipt, dlq replay and dlq discard refuse to run."
	c, t := check{"retention-receipts", n.Topic}, f.Topics[n.Topic]
	if errors.Is(t.Err, ErrMissing) {
		return []Finding{c.ok("it does not exist, so no letter has a receipt")}
	}
	return append(n.Stored.judge(f), c.keepsForEver(f, "receipts", Unsafe, risk))
}
