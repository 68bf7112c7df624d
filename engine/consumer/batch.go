package consumer

import (
	"cmp"
	"context"
	"log/slog"
	"time"
)

// Batching configures a consumer that tries many records at once.
type Batching struct {
	Step BatchStep
	// A batch runs once it has reached Limit, or Wait after it got its first record.
	Limit Limit
	Wait  time.Duration
	// HoldsOutputs says that Step leaves Outputs. Their expected size then counts towards
	// Limit too.
	HoldsOutputs bool
}

// BatchStep tries two or more records at once. It is only a faster way to succeed: no
// record fails in it, or uses up a try. A record that needs more care is tried alone, by
// the consumer's [Step].
//
// If it returns nil, the records that are still in the batch are finished. After an
// [Outage] they wait, and are tried in a batch again, or in smaller ones if it lasts.
// After an error marked by [Batch.Blame], that record is tried alone. After any other
// error they are tried in smaller and smaller batches, until the one at fault is alone.
//
// Under [CommitBeforeHandling] nothing may run twice, so an error skips them all.
//
// The context ends when any of the records is abandoned. The BatchStep must not keep the
// Batch or its Attempts after it returns.
type BatchStep func(context.Context, *Batch) error

// A Batch is the records of one call of a [BatchStep]. They may be of several partitions,
// and those of one lane are in order. It is not safe for concurrent use.
type Batch struct {
	attempts []*Attempt
	part     []*Attempt // those that Pending looks at
	culprit  *Attempt
}

// A standing is what has become of a record in its batch.
type standing uint8

const (
	inBatch     standing = iota
	setAside             // it is to be tried alone
	behindAside          // it must wait for a record that was set aside
	settled              // it is finished, even if the BatchStep fails
)

// NewBatch returns a batch of new attempts.
func NewBatch(attempts ...*Attempt) *Batch {
	for i, a := range attempts {
		a.index = int32(i)
	}
	return &Batch{attempts: attempts, part: attempts}
}

// Len returns how many records the batch began with.
func (b *Batch) Len() int { return len(b.attempts) }

// Index returns a's place among those records.
func (b *Batch) Index(a *Attempt) int { return int(a.index) }

// Pending returns the records that are still in the batch and have no Outcome, in order.
func (b *Batch) Pending() []*Attempt {
	pending := make([]*Attempt, 0, len(b.part))
	for _, a := range b.part {
		if a.standing == inBatch && a.Outcome == "" {
			pending = append(pending, a)
		}
	}
	return pending
}

// Has reports whether a is still in the batch.
func (b *Batch) Has(a *Attempt) bool { return a.standing == inBatch }

// InParts is for work that cannot be rolled back. It divides the pending records into
// parts, each as long as together holds for its first record and the next, and calls try
// with Pending narrowed to each part in turn. It stops at an error, and the parts before
// that one stay finished.
func (b *Batch) InParts(ctx context.Context, together func(first, next *Attempt) bool, try func() error) error {
	for rest := b.attempts; len(rest) > 0; rest = rest[len(b.part):] {
		var first *Attempt
		b.part = rest
		for i, a := range rest {
			if a.standing != inBatch || a.Outcome != "" {
				continue
			}
			if first = cmp.Or(first, a); !together(first, a) {
				b.part = rest[:i]
				break
			}
		}
		if first != nil {
			if err := try(); err != nil {
				return err
			}
		}
		// A handler whose context ended may have stopped early and still returned nil.
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, a := range b.part {
			if a.standing == inBatch {
				a.standing = settled
			}
		}
	}
	return nil
}

// SetAside takes a record out of the batch, to be tried alone. The later records of its
// lane leave too, and wait for it. None of them must have taken effect.
func (b *Batch) SetAside(a *Attempt) {
	a.standing = setAside
	if a.Lane == 0 {
		return
	}
	for i := len(b.attempts) - 1; b.attempts[i] != a; i-- {
		if later := b.attempts[i]; later.Lane == a.Lane && later.standing == inBatch {
			later.standing = behindAside
		}
	}
}

// SetAllAside takes every record out of the batch, to be tried alone.
func (b *Batch) SetAllAside() {
	for _, a := range b.attempts {
		if a.standing != settled {
			a.standing = setAside
		}
	}
}

// Blame notes that the error which the BatchStep is about to return is a's fault.
func (b *Batch) Blame(a *Attempt) { b.culprit = a }

// Skip finishes records whose one try has failed, as [Once] does.
func Skip(log *slog.Logger, err error, attempts ...*Attempt) {
	for _, a := range attempts {
		a.Outcome = Skipped
		log.Error("record failed and is skipped", Describe(a.Record), "error", err)
	}
}
