package kafkatest

import (
	"cmp"
	"errors"
	"hash/fnv"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/service"
)

// ErrNoRoute is the error of the functions that stand in for a route which a test left out.
var ErrNoRoute = errors.New("the test has no route for this event: add one to the Routes that it passes to NewWithRoutes")

// A try is one pass of a record through the chain.
type try struct {
	attempt *consumer.Attempt
	err     error
}

// Deliver adds an event to its topic, and gives it one try. To deliver the same event twice
// is a producer's resend.
func (d driver) Deliver(e Event) *Result {
	d.t.Helper()
	return d.DeliverAll(e)[0]
}

// DeliverAll is Deliver for events that arrive together. A handler of batches gets those of
// one topic in one batch, up to its limit of records.
func (d driver) DeliverAll(events ...Event) []*Result {
	d.t.Helper()
	results := make([]*Result, len(events))
	for i, e := range events {
		record, input, err := d.record(d.t.Context(), e)
		if err != nil {
			d.t.Fatalf("kafkatest: cannot deliver the event: %v", err)
		}
		d.parts.FetchSchemas(d.t.Context(), input, record)
		results[i] = d.newResult(input, record)
		d.results[input] = append(d.results[input], results[i])
	}
	for input, in := range d.parts.Inputs {
		own := slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return r.input != input })
		for batch := range slices.Chunk(own, max(1, in.Batching.Limit.Records)) {
			d.tryTogether(in, batch)
		}
	}
	return results
}

// Redeliver delivers the same record again, as Kafka does after a crash that came before its
// commit. Where outputs are in a Kafka transaction, that crash has aborted the earlier ones.
func (d driver) Redeliver(earlier *Result) *Result {
	d.t.Helper()
	if d.parts.Definition.Guarantee == service.AtMostOnce {
		d.t.Fatal("kafkatest: the service is at most once, so no record is delivered again: for a producer's resend, call Deliver again")
	}
	r := d.newResult(earlier.input, earlier.record)
	d.results[r.input][r.record.Offset] = r
	d.tryAlone(r)
	return r
}

// Retry gives each record that is retrying its next try at once, and runs those that waited
// for it. Their Results change.
func (d driver) Retry() {
	d.t.Helper()
	unfinished := slices.DeleteFunc(slices.Concat(d.results...), func(r *Result) bool { return r.attempt == nil })
	if len(unfinished) == 0 {
		d.t.Fatal("kafkatest: no record is retrying")
	}
	for _, r := range unfinished {
		d.tryAlone(r)
	}
}

func (d driver) newResult(input int, record *kgo.Record) *Result {
	r := &Result{Outcome: waiting, driver: d, input: input, record: record}
	r.attempt = d.firstAttempt(r)
	return r
}

func (s *state) firstAttempt(r *Result) *consumer.Attempt {
	a := &consumer.Attempt{Record: r.record, TopicID: s.topicID, Read: consumer.Position{Topic: r.record.Topic, Offset: r.record.Offset}, Number: 1}
	switch order := s.parts.Inputs[r.input].Order; {
	case order == consumer.ByPartition || order == consumer.Total:
		a.Lane = 1
	case order == consumer.ByKey && len(r.record.Key) > 0:
		hash := fnv.New64a()
		hash.Write(r.record.Key)
		a.Lane = hash.Sum64() | 1
	}
	return a
}

// mustWait reports whether r must follow an unfinished record that is not in its batch.
func (s *state) mustWait(r *Result, batch []*Result) bool {
	return r.attempt.Lane != 0 && slices.ContainsFunc(s.results[r.input][:r.record.Offset], func(earlier *Result) bool {
		return earlier.attempt != nil && earlier.attempt.Lane == r.attempt.Lane && !slices.Contains(batch, earlier)
	})
}

// tryTogether runs a batch and, as the consumer does, searches a failed one for the record at fault.
func (d driver) tryTogether(in service.InputParts, all []*Result) {
	d.t.Helper()
	var (
		batch    []*Result
		attempts []*consumer.Attempt
	)
	for _, r := range all {
		if r.attempt != nil && !d.mustWait(r, batch) {
			batch, attempts = append(batch, r), append(attempts, d.firstAttempt(r))
		}
	}
	if len(batch) < 2 {
		for _, r := range batch {
			d.tryAlone(r)
		}
		return
	}
	finished, alone, err := consumer.TryBatch(d.t.Context(), in.Batching.Step, attempts)
	for i, r := range batch {
		switch {
		case finished[i]:
			d.finish(r, attempts[i])
		case consumer.IsOutage(err) && !d.mustWait(r, nil):
			r.Outcome, r.Err = retrying, err
		}
	}
	switch {
	case consumer.IsOutage(err):
	case alone >= 0:
		d.tryTogether(in, batch[:alone])
		d.tryTogether(in, batch[alone:alone+1])
		d.tryTogether(in, batch[alone+1:])
	case err != nil:
		d.tryTogether(in, batch[:len(batch)/2])
		d.tryTogether(in, batch[len(batch)/2:])
	}
}

func (d driver) tryAlone(r *Result) {
	d.t.Helper()
	if d.mustWait(r, nil) {
		return
	}
	a := r.attempt
	d.tries = nil
	err := d.parts.Inputs[r.input].Step(d.t.Context(), a)
	for _, try := range d.tries {
		if errors.Is(try.err, ErrNoRoute) {
			d.t.Fatalf("kafkatest: record %d of %s: %v", r.record.Offset, r.record.Topic, ErrNoRoute)
		}
		if try.attempt != a {
			d.unparked(d.results[r.input][try.attempt.Record.Offset], try)
		}
	}
	if err == nil {
		d.finish(r, a)
		return
	}
	r.Outcome, r.Err, a.Outputs = retrying, err, nil
	if !consumer.IsOutage(err) {
		a.Number++
	}
}

func (s *state) finish(r *Result, a *consumer.Attempt) {
	r.Outcome, r.Err, r.attempt, r.held = cmp.Or(a.Outcome, consumer.Handled), a.Failure, nil, a.Outputs
	if r.Outcome == consumer.Skipped {
		r.Err = s.log.errorOf(r.record)
	}
}

// unparked notes the try of a parked version. If that fails, it is the record which let it out
// that is retried.
func (s *state) unparked(r *Result, try try) {
	if r.attempt == nil && (try.err == nil || try.attempt.Outcome == deadletter.Stored) {
		s.finish(r, try.attempt)
	} else if r.Outcome == dedupe.Parked {
		r.Err = try.err
	}
}
