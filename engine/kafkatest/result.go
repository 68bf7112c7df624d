package kafkatest

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/dedupe"
)

// The outcomes of a record that is not finished.
const (
	retrying consumer.Outcome = "retrying"
	waiting  consumer.Outcome = "waiting"
)

// Result is what has become of one delivery so far. It changes if the record is retried, or
// leaves the park. Each Want method ends the test unless the outcome is the one that it names.
type Result struct {
	// Outcome is handled, duplicate, ignored, parked, dead_lettered or skipped, as in the
	// service's metrics, or else retrying or waiting.
	Outcome consumer.Outcome
	// Err is why the record is retrying, dead_lettered or skipped.
	Err error

	driver  driver
	input   int
	record  *kgo.Record
	attempt *consumer.Attempt // of its next try, or nil once it is finished
	held    []byte            // its outputs in a Kafka transaction
}

func (r *Result) String() string {
	if r.Err != nil {
		return fmt.Sprintf("%s (%v)", r.Outcome, r.Err)
	}
	return string(r.Outcome)
}

// WantHandled wants the handler to have succeeded, and its effects and outputs to be stored.
func (r *Result) WantHandled() *Result {
	r.driver.t.Helper()
	return r.want(consumer.Handled, "")
}

// WantDuplicate wants the store to have recognised a repeat.
func (r *Result) WantDuplicate() *Result {
	r.driver.t.Helper()
	return r.want(dedupe.Duplicate, "")
}

// WantIgnored wants the record to have been passed over, for its type or by its decode function.
func (r *Result) WantIgnored() *Result {
	r.driver.t.Helper()
	return r.want(consumer.Ignored, "")
}

// WantParked wants a version to be stored until those before it have come.
func (r *Result) WantParked() *Result {
	r.driver.t.Helper()
	return r.want(dedupe.Parked, "")
}

// WantDeadLetter wants a dead letter whose error contains text.
func (r *Result) WantDeadLetter(text string) *Result {
	r.driver.t.Helper()
	return r.want(deadletter.Stored, text)
}

// WantSkipped wants a service that is at most once to have dropped the record, for an error
// that contains text.
func (r *Result) WantSkipped(text string) *Result {
	r.driver.t.Helper()
	return r.want(consumer.Skipped, text)
}

// WantRetry wants an error that contains text, after which the record would be tried again.
func (r *Result) WantRetry(text string) *Result {
	r.driver.t.Helper()
	return r.want(retrying, text)
}

// WantWaiting wants the record not to have run, as it must follow one that is retrying.
func (r *Result) WantWaiting() *Result {
	r.driver.t.Helper()
	return r.want(waiting, "")
}

func (r *Result) want(outcome consumer.Outcome, text string) *Result {
	t := r.driver.t
	t.Helper()
	about := fmt.Sprintf("record %d of %s: got %s", r.record.Offset, r.record.Topic, r)
	switch {
	case r.Outcome == waiting && outcome != waiting:
		t.Fatalf("%s, want %s: it must follow a record that is retrying, so call Retry first", about, outcome)
	case r.Outcome != outcome:
		t.Fatalf("%s, want %s", about, outcome)
	case !strings.Contains(fmt.Sprint(r.Err), text):
		t.Fatalf("%s, want %q in its error", about, text)
	}
	return r
}
