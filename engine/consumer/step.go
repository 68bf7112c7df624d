package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
)

// Attempt is a record's state from one try to the next.
type Attempt struct {
	// Record is as it was read, and is what a dead letter or a parked record keeps.
	Record *kgo.Record
	// Unwrapped is set if the record's topic has an envelope or a schema. See Content.
	Unwrapped *kgo.Record
	// Payload is set if the record's topic has a schema.
	Payload Payload
	// TopicID is the UUID of the record's topic.
	TopicID [16]byte
	// Read is where the consumer read the record that this try is for. It is Record's
	// own position, unless a Step runs Record on behalf of another, as a replay does
	// for a dead letter. The work is delivered again until a commit passes Read.
	Read Position
	// Lane is the same for records that run one after another, and 0 for one
	// that follows no other.
	Lane uint64
	// ID is the event's id once it is decoded, and empty if it has none. Source
	// is set for a CloudEvent, whose id is unique only within its source.
	ID, Source string
	// Rename is nil but in a replay that applies the event under a new id.
	Rename *Renaming
	// Number counts from 1. Tries that an Outage ended are not counted.
	Number int
	// Failure is set by a Step that has given up on the record. The Step may still need
	// more tries, for example to store the dead letter.
	Failure error
	// Refused is set once Verdicts has counted the record.
	Refused bool
	// Behind is for a Step that has finished this record, and must run others before it
	// may be committed, such as later versions that were parked until it came. It is
	// the Attempt of the one that the Step has reached. See GoOnTo.
	Behind *Attempt
	// Outcome is how a Step finished the record, and is empty if it was handled.
	// OutcomesBehind are the outcomes of the records that ran as Behind.
	Outcome        Outcome
	OutcomesBehind []Outcome
	// Outputs, left by a try that succeeds, are passed to the commit that
	// covers the record. Only the Member knows what their bytes mean.
	Outputs []byte
	// Isolation is set if a record of this partition may be killing the process. A Step
	// that makes another Attempt on behalf of this one must copy Isolation and Read to
	// it.
	Isolation *Isolation

	task   *task
	waited *waited        // as in task
	client *client.Config // of its consumer
	// These three save readings of the clock and allocations for each record.
	began     instant        // the last reading before this try, or zero in a batch
	claim     *claim         // if it has other tries too
	deadlines []lazyDeadline // unused ones, allocated together with those of its claim or batch
	standing  standing       // in a Batch
	index     int32          // in a Batch
}

// Expired reports whether the record has been in the retry queue for Retries.MaxAge.
func (a *Attempt) Expired() bool {
	return a.waited != nil && !a.waited.expires.IsZero() && !time.Now().Before(a.waited.expires)
}

// spent returns how many attempts have failed, of the record that the Step has reached.
func (a *Attempt) spent() int { return cmp.Or(a.Behind, a).Number - 1 }

// SkipSetting returns the environment variable, with its value, that dead-letters the
// record without running it.
func (a *Attempt) SkipSetting() string {
	return cmp.Or(a.client, new(client.Config)).SkipSetting(a.Record.Partition, a.Record.Offset)
}

// GoOnTo sets Behind. If that record gets stuck, the log and Status name it in place
// of this one.
func (a *Attempt) GoOnTo(behind *Attempt) {
	behind.Isolation, behind.client, behind.waited = a.Isolation, a.client, a.waited
	if a.Behind = behind; a.task != nil {
		a.task.workingOn.Store(behind.Record)
	}
}

// Step tries a record once. If it returns nil the record is finished, and after an
// error it is tried again. The context ends when the record is abandoned in a
// rebalance or a stop. The Step must not keep the Attempt after it returns.
type Step func(context.Context, *Attempt) error

type (
	permanentError struct{ error }
	outageError    struct{ error }
)

func (e permanentError) Unwrap() error { return e.error }
func (e outageError) Unwrap() error    { return e.error }

// Permanent marks err as the record's own fault, which no retry can cure.
// Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// Outage marks err as no fault of the record: something that every record needs is
// unavailable. Outage(nil) is nil.
func Outage(err error) error {
	if err == nil {
		return nil
	}
	return outageError{err}
}

// IsPermanent reports whether err is marked Permanent. An Outage never is.
func IsPermanent(err error) bool {
	_, permanent := errors.AsType[permanentError](err)
	return permanent && !IsOutage(err)
}

// IsOutage reports whether err is marked Outage.
func IsOutage(err error) bool {
	_, outage := errors.AsType[outageError](err)
	return outage
}

// Call runs a handler with a deadline, and turns its panic into a permanent
// error. It waits for a handler that ignores the deadline: going on without it
// would let its key run twice at once.
func Call(parent context.Context, timeout time.Duration, handle func(context.Context) error) error {
	return call(parent, new(lazyDeadline), now(), timeout, handle)
}

// Call is the function [Call], for the handler of a record that has been decoded.
func (a *Attempt) Call(parent context.Context, timeout time.Duration, handle func(context.Context) error) error {
	return call(parent, a.newDeadline(), a.roughlyNow(), timeout, handle)
}

// roughlyNow returns the present, or a moment up to recallAfter later. A claim that has not
// been recalled is younger than that, so its tries need not read the clock.
func (a *Attempt) roughlyNow() instant {
	if a.claim != nil && a.claim.at.Load() != recalled {
		return a.began + instant(recallAfter)
	}
	return now()
}

// newDeadline never returns the same one twice, as a handler may keep its context.
func (a *Attempt) newDeadline() *lazyDeadline {
	if len(a.deadlines) == 0 {
		return new(lazyDeadline)
	}
	d := &a.deadlines[0]
	a.deadlines = a.deadlines[1:]
	return d
}

func call(parent context.Context, ctx *lazyDeadline, from instant, timeout time.Duration, handle func(context.Context) error) (err error) {
	ctx.parent, ctx.from, ctx.timeout = parent, from, timeout
	defer ctx.end()
	defer catch(&err)
	if err = handle(ctx); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the handler ran out of its %v: %w (%w)", timeout, err, ctx.Err())
	}
	return err
}

func catch(err *error) {
	if v := recover(); v != nil {
		*err = Permanent(fmt.Errorf("panic: %v\n%s", v, debug.Stack()))
	}
}
