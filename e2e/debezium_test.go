//go:build ecosystem

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/e2e/servers"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/outbox"
	"github.com/kgen/kgen/engine/sqldb"
	pg "github.com/kgen/kgen/engine/sqldb/postgres"
)

const (
	withoutRelay  = "OUTBOX_RELAY=false"
	aTraceContext = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
)

// ledgerWithOutbox enqueues deposits, and applies those that come back exactly once.
var ledgerWithOutbox = project.Project{Name: "ledger-with-outbox", Writes: true, Flags: "--semantics exactly-once --dedupe postgres --outbox postgres"}

func TestEcosystemDebeziumRelaysTheOutbox(t *testing.T) {
	database, err := servers.StartLogicalPostgres(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(database.Stop)
	own := lab
	own.Servers.Postgres = database
	r, processor := own.New(t, ledgerWithOutbox), own.New(t, processorIn("postgres"))
	r.CreateWriterTables()
	connectors := []string{documentedConnector(t, r), documentedConnector(t, processor)}
	writing := r.NewCue()
	writers := rig.Writers(slices.Repeat([]probe.Writer{{While: writing.File, RollBack: 0.2}}, 2)...)

	t.Log("Before Debezium runs, nothing is sent and nothing is deleted.")
	a := r.Start("a", withoutRelay, writers)
	a.AwaitLog(30, probe.LogCommitted)
	if sent, rows := len(r.Read(r.Topic)), r.Count("kgen_outbox"); sent > 0 || rows < 30 {
		t.Fatalf("%d records were sent, and %d rows wait", sent, rows)
	}

	connect, err := servers.StartConnect(t.Context(), lab.Servers.Kafka.Brokers, connectors...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(connect.Tail(60))
		}
		connect.Stop()
	})
	restart := func(flushEvery time.Duration) {
		connect.FlushEvery = flushEvery
		if err := connect.Kill(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := connect.Restart(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	nextCommit := func() string {
		return a.AwaitLog(1, probe.LogCommitted, rig.Since(time.Now()))[0].ID
	}
	r.AwaitPublished(nextCommit(), 1)
	requireEveryByte(t, r)
	requireOutputs(t, processor)

	t.Log("Killed before it has stored its offsets, Debezium repeats events.")
	restart(time.Hour)
	repeated := nextCommit()
	r.AwaitPublished(repeated, 1)
	restart(time.Second)
	r.AwaitPublished(repeated, 2)
	if started := r.Log().Find(rig.LogRelaying); len(started) > 0 {
		t.Errorf("a relay started: %s", started[0].Line)
	}

	t.Log("An instance with a relay joins, and leaves again.")
	b := r.Start("b")
	b.AwaitLog(1, rig.LogRelaying)
	r.Await("a record from the relay", func(context.Context) error {
		if !slices.ContainsFunc(r.Read(r.Topic), func(record *kgo.Record) bool { return rig.Header(record, outbox.SeqHeader) == nil }) {
			return errors.New("all are Debezium's")
		}
		return nil
	})
	b.Stop()
	last := nextCommit()
	r.AwaitPublished(last, 1)
	r.AwaitCount("kgen_outbox WHERE id = '"+last+"'", 0)

	t.Log("Debezium dies for good, and a relay sends what it has left.")
	if err := connect.Kill(t.Context()); err != nil {
		t.Fatal(err)
	}
	nextCommit()
	writing.Off()
	a.AwaitLog(1, probe.LogWritten)
	r.Start("b")
	r.AwaitCount("kgen_outbox", 0)
	r.Drain()
	h := r.VerifyOutbox()

	var deposits []rig.Deposit
	for _, write := range h.Writes {
		deposits = append(deposits, rig.Deposit{Account: write.Key, Amount: 1})
	}
	r.RequireBalances(deposits...)
	requireDeadLetters(t, r)
	partitions := map[string]int32{}
	for _, record := range r.Read(r.Topic) {
		if p, seen := partitions[string(record.Key)]; seen && p != record.Partition {
			t.Fatalf("the key %s is in partitions %d and %d", record.Key, p, record.Partition)
		}
		partitions[string(record.Key)] = record.Partition
	}
	if keys := slices.Sorted(maps.Keys(partitions)); !slices.Equal(keys, probe.WriterAccounts) {
		t.Errorf("the keys are %q", keys)
	}
}

// documentedConnector runs the manual's SQL in a rig's database, and returns the manual's
// connector for that.
func documentedConnector(t *testing.T, r *rig.Rig) string {
	manual, err := os.ReadFile("../docs/debezium.md")
	if err != nil {
		t.Fatal(err)
	}
	block := func(language string) string {
		_, text, _ := strings.Cut(string(manual), "```"+language+"\n")
		text, _, _ = strings.Cut(text, "```")
		return text
	}
	r.Exec(block("sql"))
	u, err := url.Parse(r.StoreURL)
	if err != nil {
		t.Fatal(err)
	}
	name := strings.TrimPrefix(u.Path, "/")
	r.CreateTopic("__debezium-heartbeat."+name, 1)
	// Of two values of a property, the later counts.
	return block("properties") + fmt.Sprintf("name=%[1]s\nslot.name=%[1]s\ntopic.prefix=%[1]s\ndatabase.dbname=%[1]s\ndatabase.hostname=%s\ndatabase.port=%s\ndatabase.user=%s\n",
		name, u.Hostname(), u.Port(), u.User.Username())
}

// requireEveryByte enqueues awkward events for a topic of their own.
func requireEveryByte(t *testing.T, r *rig.Rig) {
	r.CreateTopic(r.Output, 1)
	db, err := sqldb.Open(t.Context(), sqldb.Config{Dialect: pg.Dialect, URL: r.StoreURL, Connections: 2, Log: slog.Default()})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	events := []event.Event{
		{ID: "no key", Value: []byte("v")},
		{ID: "tombstone", Key: []byte("k")},
		{ID: "empty", Key: []byte{}, Value: []byte{}},
		{ID: "binary é'", Key: []byte("\xff\x00"), Value: []byte("\x00'\\\xfe"), Headers: event.Headers{{Key: "baggage", Value: []byte("\xff")}}},
		{ID: "large", Key: []byte("k"), Value: bytes.Repeat([]byte("0123456789"), 99_000)},
		{ID: "007", Key: []byte("k"), Value: []byte(`{"b": 1,  "a": null}`), Headers: event.Headers{
			{Key: "type", Value: []byte("Zahlung.geprüft")}, {Key: "traceparent", Value: []byte(aTraceContext)}, {Key: "tracestate", Value: []byte("a=1")},
		}},
	}
	tx, err := r.DB.BeginTx(t.Context(), nil)
	if err == nil {
		_, err = outbox.Outbox{DB: db, Topic: r.Output, MaxRecordBytes: 1_000_000}.Enqueue(t.Context(), tx, events...)
	}
	if err != nil || tx.Commit() != nil {
		t.Fatal("the events were not committed:", err)
	}
	records := awaitOutputs(r, len(events))
	same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
	for i, e := range events {
		got := records[i]
		if string(rig.Header(got, "id")) != e.ID || !same(got.Key, e.Key) || !same(got.Value, e.Value) {
			t.Errorf("%s came out as %#v %#.40v %q", e.ID, got.Key, got.Value, got.Headers)
		}
		for _, name := range []string{"type", "traceparent", "tracestate"} {
			if !same(rig.Header(got, name), e.Headers.Get(name)) {
				t.Errorf("%s has the %s %q", e.ID, name, rig.Header(got, name))
			}
		}
	}
	r.Exec("DELETE FROM kgen_outbox WHERE aggregatetype = '" + r.Output + "'") // no service has that topic
}

// requireOutputs has a processor's outputs relayed, and then leaves its database idle.
func requireOutputs(t *testing.T, r *rig.Rig) {
	inputs := rig.Deposits(0, 0, 20)
	for _, record := range inputs {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: "traceparent", Value: []byte(aTraceContext)})
	}
	r.Send(inputs...)
	in := r.Start("p", withoutRelay)
	for _, record := range awaitOutputs(r, len(inputs)) {
		if string(rig.Header(record, "traceparent")) != aTraceContext || rig.Header(record, event.OriginHeader) == nil || rig.Header(record, outbox.SeqHeader) == nil {
			t.Errorf("an output has the headers %q", record.Headers)
		}
	}
	r.AwaitCount("kgen_outbox", 0)
	if complaints := slices.DeleteFunc(in.Log(), func(e rig.Entry) bool { return !rig.Complaint(e) || !rig.Mentions("outbox")(e) }); len(complaints) > 0 {
		t.Errorf("the processor complains:\n%s", complaints)
	}
	in.Stop()

	now := r.Pairs("SELECT pg_current_wal_lsn()::text, 0")[0][0]
	r.AwaitCount("pg_replication_slots WHERE confirmed_flush_lsn > '"+now+"'", 2)
}

func awaitOutputs(r *rig.Rig, n int) (records []*kgo.Record) {
	r.Await("Debezium's records", func(context.Context) error {
		if records = r.Read(r.Output); len(records) < n {
			return fmt.Errorf("%d of %d", len(records), n)
		}
		return nil
	})
	return records
}
