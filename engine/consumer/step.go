package consumer

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Attempt is a record's state from one try to the next.
type Attempt struct {
	Record *kgo.Record
	// TopicID is the UUID of the record's topic.
	TopicID [16]byte
	// Read is the place that a commit must pass for the record not to come again.
	Read Position
	// Lane is the same for records that run one after another, and 0 for one
	// that follows no other.
	Lane uint64
	// ID is the event's id once it is decoded, and empty if it has none. Source
	// is set for a CloudEvent, whose id is unique only within its source.
	ID, Source string
	// Number counts from 1. Tries that an Outage ended are not counted.
	Number int
	// Failure is where a Step notes that it has given up on the record, while
	// it may still need more tries to dispose of it.
	Failure error
	// Refused is set once Verdicts has counted the record.
	Refused bool
	// Behind is for a Step that has finished this record, and goes on to others
	// that must be done before it is committed: the one that it has got to.
	Behind *Attempt
	// Outcome is how a Step finished the record, if not by handling it.
	// OutcomesBehind are the same for those that it went on to.
	Outcome        Outcome
	OutcomesBehind []Outcome
	// Outputs, left by a try that succeeds, are passed to the commit that
	// covers the record. Only the Member knows what their bytes mean.
	Outputs []byte
	// Isolation is set while the record's partition is suspected of killing the process.
	// An Attempt that a Step makes on behalf of this one must get it, and Read too.
	Isolation *Isolation

	task      *task
	envPrefix string
}

// SkipSetting returns the environment variable, with its value, that dead-letters the
// record without running it.
func (a *Attempt) SkipSetting() string {
	return fmt.Sprintf("%sKAFKA_SKIP=%d:%d", a.envPrefix, a.Record.Partition, a.Record.Offset)
}

// GoOnTo sets Behind. If that record gets stuck, the log then names it, and not
// this one.
func (a *Attempt) GoOnTo(behind *Attempt) {
	behind.Isolation, behind.envPrefix = a.Isolation, a.envPrefix
	if a.Behind = behind; a.task != nil {
		a.task.workingOn.Store(behind.Record)
	}
}

// Step tries a record once. Nil finishes the record; after an error it is
// tried again. The context ends when the record is abandoned. The Attempt is the
// Step's only until it returns.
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

// Outage marks err as no fault of the record: something that every record
// needs is away. Outage(nil) is nil.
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
func Call(parent context.Context, timeout time.Duration, handle func(context.Context) error) (err error) {
	ctx := &lazyDeadline{parent: parent, at: now() + instant(timeout)}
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
