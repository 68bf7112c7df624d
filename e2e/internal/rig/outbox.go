package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/internal/verify/history"
)

// Writers returns the variable that gives an instance its writers.
func Writers(writers ...probe.Writer) string {
	text, _ := json.Marshal(writers) // Strings and numbers always encode.
	return probe.WritersVar + "=" + string(text)
}

// CreateWriterTables prepares the database for writers.
func (r *Rig) CreateWriterTables() {
	r.t.Helper()
	r.Exec(probe.WriterTables)
	for _, account := range probe.WriterAccounts {
		r.Exec("INSERT INTO turns (account, turn) VALUES ('" + account + "', 0)")
	}
}

// JamRelay stops the relay in the middle of a batch, under a load: Kafka has a
// row's event, and a foreign key keeps the row from being deleted. It returns
// the event's id.
func (r *Rig) JamRelay() (id string, unjam func()) {
	r.t.Helper()
	r.Exec("CREATE TABLE jam (seq bigint NOT NULL, FOREIGN KEY (seq) REFERENCES kgen_outbox (seq))")
	r.Await("a row in the outbox", func(ctx context.Context) error {
		_, err := r.DB.ExecContext(ctx, "INSERT INTO jam (seq) SELECT max(seq) FROM kgen_outbox")
		return err
	})
	id = r.Pairs("SELECT id, jam.seq FROM kgen_outbox JOIN jam ON jam.seq = kgen_outbox.seq")[0][0]
	r.AwaitPublished(id, 1)
	return id, func() {
		r.t.Helper()
		r.Exec("DELETE FROM jam")
	}
}

func (r *Rig) relayedTopic() string {
	if r.project.IsProcessor() {
		return r.Output
	}
	return r.Topic
}

// Published returns how often the relay has delivered an event.
func (r *Rig) Published(id string) int {
	r.t.Helper()
	return len(slices.DeleteFunc(r.Read(r.relayedTopic()), func(record *kgo.Record) bool { return string(Header(record, "id")) != id }))
}

// AwaitPublished waits until the relay has delivered an event at least n times.
func (r *Rig) AwaitPublished(id string, n int) {
	r.t.Helper()
	r.Await(id+" to be published", func(context.Context) error {
		if got := r.Published(id); got < n {
			return fmt.Errorf("%d of %d times", got, n)
		}
		return nil
	})
}

// VerifyOutbox waits for the writers to end and the outbox to empty, stops the
// instances, and fails the test unless what was committed was published in order.
func (r *Rig) VerifyOutbox() history.History {
	r.t.Helper()
	for _, in := range r.Running() {
		in.AwaitLog(1, probe.LogWritten)
	}
	r.AwaitCount("kgen_outbox", 0)
	for _, in := range r.Running() {
		in.Stop()
	}

	var h history.History
	for _, write := range r.Pairs("SELECT id, account FROM writes ORDER BY turn") {
		h.Writes = append(h.Writes, history.Write{ID: write[0], Key: write[1]})
	}
	for _, record := range r.Read(r.Topic) {
		published := history.Record{ID: string(Header(record, "id")), Partition: record.Partition, Offset: record.Offset}
		// Every event in the topic came from a writer.
		h.Input, h.Sends = append(h.Input, published), append(h.Sends, history.Send{Record: published})
	}
	r.t.Logf("%d commits, %d rollbacks, %d records", len(h.Writes), len(r.Log().Find(probe.LogRolledBack)), len(h.Input))
	r.Judge(h, history.PublishedIfCommitted, history.CommitOrder)
	return h
}
