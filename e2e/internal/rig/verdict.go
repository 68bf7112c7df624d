package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/internal/verify/history"
)

// Finish lets the running instances drain the topic, stops them, and returns the history.
func (r *Rig) Finish() history.History {
	r.t.Helper()
	r.Drain()
	for _, in := range r.Running() {
		in.Stop()
	}

	h := history.History{Input: r.input(), Commits: r.commits(), Deduped: r.project.KeepsBalances()}
	for _, e := range r.Log().Find(LogHandled) {
		h.Runs = append(h.Runs, history.Run{ID: e.ID, Partition: e.Partition, Offset: e.Offset, Began: e.Time, Effect: e.Time, Ended: e.Time})
	}
	if r.project.IsProcessor() {
		h.Outputs = r.Outputs()
	}
	r.t.Logf("%d records, %d handlings, %d commits, %d processes", len(h.Input), len(h.Runs), len(h.Commits), len(r.instances))
	return h
}

// record stands a deposit's amount for its content: no two events have the same.
func (d Deposit) record() history.Record {
	return history.Record{ID: d.ID, Key: d.Account, Digest: uint64(d.Amount)}
}

func (r *Rig) input() []history.Record {
	r.t.Helper()
	var input []history.Record
	for _, record := range r.Read(r.Topic) {
		in := r.decode(record).record()
		in.Key, in.Partition, in.Offset = string(record.Key), record.Partition, record.Offset
		input = append(input, in)
	}
	return input
}

// Outputs returns what a read-committed reader sees of a processor's output.
func (r *Rig) Outputs() []history.Output {
	r.t.Helper()
	sources := map[uint64]string{}
	for _, in := range r.input() {
		sources[in.Digest] = in.ID
	}
	var outputs []history.Output
	for _, record := range r.Read(r.Output) {
		out := r.decode(record).record()
		outputs = append(outputs, history.Output{ID: out.ID, Of: sources[out.Digest]})
	}
	return outputs
}

func (r *Rig) decode(record *kgo.Record) Deposit {
	r.t.Helper()
	var d Deposit
	r.must(json.Unmarshal(record.Value, &d), "decode a record of "+record.Topic)
	d.ID = string(Header(record, "id"))
	return d
}

// Verify finishes the run and fails the test for each broken promise. Where the
// service keeps balances, each event must be in them once, however often it was sent.
func (r *Rig) Verify(promises ...history.Promise) history.History {
	r.t.Helper()
	h := r.Finish()
	r.Judge(h, promises...)
	if r.project.KeepsBalances() {
		r.requireExactBalances()
	}
	return h
}

func (r *Rig) requireExactBalances() {
	r.t.Helper()
	var events []Deposit
	applied := map[string]bool{}
	for _, record := range r.Read(r.Topic) {
		if d := r.decode(record); !applied[d.ID] {
			events = append(events, d)
			applied[d.ID] = true
		}
	}
	r.RequireBalances(events...)
}

// RequireBalances fails the test unless the store has had each of these deposits once, and no other.
func (r *Rig) RequireBalances(deposits ...Deposit) {
	r.t.Helper()
	if err := r.checkBalances(deposits); err != nil {
		r.t.Error(err)
	}
}

// AwaitBalances waits until RequireBalances would pass.
func (r *Rig) AwaitBalances(deposits ...Deposit) {
	r.t.Helper()
	r.Await("exact balances", func(context.Context) error { return r.checkBalances(deposits) })
}

func (r *Rig) checkBalances(deposits []Deposit) error {
	r.t.Helper()
	want := map[string]int64{}
	for _, d := range deposits {
		want[d.Account] += d.Amount
	}
	if got := r.Balances(); !maps.Equal(got, want) {
		return fmt.Errorf("the balances are %v, not %v", got, want)
	}
	return nil
}

// Judge fails the test for each promise that a history breaks.
func (r *Rig) Judge(h history.History, promises ...history.Promise) {
	r.t.Helper()
	const examples = 5
	count := map[history.Kind]int{}
	for _, v := range h.Check(promises...) {
		if count[v.Kind]++; count[v.Kind] <= examples {
			r.t.Errorf("%s: %s", v.Kind, v.Detail)
		}
	}
	if len(count) > 0 {
		r.t.Errorf("violations in all: %v", count)
	}
}
