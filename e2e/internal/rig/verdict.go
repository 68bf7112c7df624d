package rig

import (
	"encoding/json"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/history"
)

// Finish lets the running instances drain the topic, stops them, and returns the history.
func (r *Rig) Finish() history.History {
	r.t.Helper()
	r.Drain()
	for _, in := range r.Running() {
		in.Stop()
	}

	h := history.History{Commits: r.commits()}
	for _, record := range r.Read(r.Topic) {
		d := r.decode(record)
		h.Input = append(h.Input, history.Record{
			ID: d.ID, Account: d.Account, Amount: d.Amount, Partition: record.Partition, Offset: record.Offset,
		})
	}
	for _, e := range r.Log().Find(LogHandled) {
		h.Handlings = append(h.Handlings, history.Handling{Partition: e.Partition, Offset: e.Offset, Time: e.Time})
	}
	if r.project.IsProcessor() {
		h.Outputs = r.Outputs()
	}
	if r.project.KeepsBalances() {
		h.Balances = r.Balances()
	}
	r.t.Logf("%d records, %d handlings, %d commits, %d processes", len(h.Input), len(h.Handlings), len(h.Commits), len(r.instances))
	return h
}

// Outputs returns what a read-committed reader sees of a processor's output.
func (r *Rig) Outputs() []history.Output {
	r.t.Helper()
	var outputs []history.Output
	for _, record := range r.Read(r.Output) {
		d := r.decode(record)
		outputs = append(outputs, history.Output{ID: d.ID, Amount: d.Amount})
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

// Verify finishes the run and fails the test for each broken promise.
func (r *Rig) Verify(promises ...history.Promise) history.History {
	r.t.Helper()
	h := r.Finish()
	r.judge(h, promises...)
	return h
}

func (r *Rig) judge(h history.History, promises ...history.Promise) {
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
