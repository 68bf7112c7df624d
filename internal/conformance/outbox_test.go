package conformance

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/outbox"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/internal/brokertest"
)

const topic = "out"

type relayed struct {
	*brokertest.Broker
	outbox.Outbox
	t  *testing.T
	db database
}

func eachOutbox(t *testing.T, test func(*testing.T, relayed)) {
	eachDatabase(t, func(t *testing.T, db database) {
		r := outboxOf(t, db)
		r.Broker = brokertest.Start(t, kfake.SeedTopics(1, topic))
		test(t, r)
	})
}

// outboxOf returns an outbox without a broker.
func outboxOf(t *testing.T, db database) relayed {
	return relayed{nil, outbox.Outbox{DB: db.DB, Topic: topic, MaxRecordBytes: 1000}, t, db}
}

func (r relayed) startRelay() (stop func()) {
	newProducer := func() *producer.Producer {
		p, err := producer.New(producer.Config{
			Client: r.Config(), Topic: topic, MaxRecordBytes: 1000, BufferRecords: 1000, BufferBytes: 1 << 20, DeliveryTimeout: time.Minute,
		})
		check(r.t, err)
		r.t.Cleanup(func() { _ = p.Close(r.t.Context()) })
		return p
	}
	stop = client.Beside(r.t.Context(), outbox.Relay{Outbox: r.Outbox, Producer: newProducer(), Retrier: newProducer(), Log: r.Config().Log}.Run)
	r.t.Cleanup(stop)
	return stop
}

// begin returns an open transaction with events in it.
func (r relayed) begin(events ...event.Event) (*sql.Tx, error) {
	tx, err := r.DB.Pool.BeginTx(r.t.Context(), nil)
	if err == nil {
		if _, err = r.Enqueue(r.t.Context(), tx, events...); err != nil {
			_ = tx.Rollback()
		}
	}
	return tx, err
}

func (r relayed) commit(events ...event.Event) {
	r.t.Helper()
	tx, err := r.begin(events...)
	check(r.t, err)
	check(r.t, tx.Commit())
}

// published waits for the outbox to empty, and returns the topic's ids.
func (r relayed) published() []string {
	brokertest.Eventually(r.t, "an empty outbox", func() bool { return len(r.db.column(r.t, `SELECT id FROM kgen_outbox`)) == 0 })
	return r.IDs(topic)
}

func keyed(id, key string) event.Event { return event.Event{ID: id, Key: []byte(key)} }

func TestOutboxKeepsEveryByte(t *testing.T) {
	eachOutbox(t, func(t *testing.T, r relayed) {
		events := []event.Event{
			{ID: "nil"},
			{ID: "empty", Key: []byte{}, Value: []byte{}},
			{ID: "binary é'", Key: []byte("\xff\x00"), Value: []byte("\x00'\\\xfe"), Headers: event.Headers{{Key: "a"}, {Key: "a", Value: []byte("\xff")}}},
			{ID: "text", Key: []byte("a1"), Value: []byte("{}"), Headers: event.Headers{{Key: "type", Value: []byte("Deposited")}}},
		}
		r.commit(events...)
		debezium := r.db.column(t, `SELECT payload FROM kgen_outbox WHERE id = 'text' AND aggregatetype = 'out' AND aggregateid = 'a1' AND type = 'Deposited'`)
		if !slices.Equal(debezium, []string{"{}"}) {
			t.Errorf("by Debezium's columns, found %q", debezium)
		}
		r.startRelay()
		r.published()
		for i, got := range r.Read(topic) {
			if want := events[i].Record(topic); !reflect.DeepEqual([]any{got.Key, got.Value, got.Headers}, []any{want.Key, want.Value, want.Headers}) {
				t.Errorf("%s came out as %#v %#v %#v", events[i].ID, got.Key, got.Value, got.Headers)
			}
		}
		if n := len(r.Read(topic)); n != len(events) {
			t.Errorf("%d records", n)
		}
	})
}

func TestOutboxRefusesWhatItCouldNeverSend(t *testing.T) {
	eachOutbox(t, func(t *testing.T, r relayed) {
		_, tooLarge := r.begin(keyed("1", "a"), event.Event{Value: make([]byte, 1000)})
		_, badID := r.begin(keyed("\xff", "a"))
		_, noTx := r.Enqueue(t.Context(), r.DB.Pool, keyed("1", "a"))
		for _, err := range []error{tooLarge, badID, noTx} {
			if !errors.Is(err, outbox.ErrRefused) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestRowThatCommitsLateIsStillPublished(t *testing.T) {
	eachOutbox(t, func(t *testing.T, r relayed) {
		if r.db.name == "sqlite" {
			t.Skip("SQLite's transactions cannot overlap")
		}
		r.startRelay()
		late, err := r.begin(keyed("late", "a"))
		check(t, err)
		rolledBack, err := r.begin(keyed("rolled back", "b"))
		check(t, err)
		r.commit(keyed("prompt", "c"))
		r.published()

		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		rival, err := r.DB.Pool.BeginTx(ctx, nil)
		check(t, err)
		if _, err := r.Enqueue(ctx, rival, keyed("rival", "a")); err == nil {
			t.Error("a second transaction enqueued for a key that was locked")
		}
		check(t, errors.Join(rolledBack.Rollback(), late.Commit()))
		if got := r.published(); !slices.Equal(got, []string{"prompt", "late"}) {
			t.Errorf("published %v", got)
		}
	})
}

func TestEventThatWaitsForItsKeyIsNumberedAfterwards(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		if db.name != "postgres" {
			t.Skip("only Postgres locks and inserts in one statement")
		}
		r := outboxOf(t, db)
		// After many other keys, a transaction has no advisory lock on this one, only its row.
		for _, others := range []int{0, 40} {
			db.exec(t, `DELETE FROM kgen_outbox`)
			first, err := r.begin()
			check(t, err)
			for i := range others {
				_, err = r.Enqueue(t.Context(), first, keyed("other", fmt.Sprint(i)))
				check(t, err)
			}
			_, err = r.Enqueue(t.Context(), first, keyed("1", "k"))
			check(t, err)
			waited := make(chan error)
			go func() {
				tx, err := r.begin(keyed("3", "k"))
				if err == nil {
					err = tx.Commit()
				}
				waited <- err
			}()
			db.awaitSession(t, `wait_event_type = 'Lock'`)
			_, err = r.Enqueue(t.Context(), first, keyed("2", "k"))
			check(t, errors.Join(err, first.Commit(), <-waited))
			if got := db.column(t, `SELECT id FROM kgen_outbox WHERE id <> 'other' ORDER BY seq`); !slices.Equal(got, []string{"1", "2", "3"}) {
				t.Errorf("after %d other keys, the rows are in the order %v", others, got)
			}
		}
	})
}

func TestRelaysTakeTurnsAndKeepCommitOrder(t *testing.T) {
	eachOutbox(t, func(t *testing.T, r relayed) {
		stopFirst := r.startRelay()
		r.AwaitLog("relay started")
		r.startRelay()
		r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidRecord, Count: 2})

		// The effect is written under the key's lock, so it gives the commit order.
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for i := range 25 {
					id := fmt.Sprint(writer, "-", i)
					tx, err := r.begin(keyed(id, "k"))
					if err == nil && i%5 == 4 {
						err = tx.Rollback()
					} else if err == nil {
						err = errors.Join(r.db.effect(id, nil)(t.Context(), tx), tx.Commit())
					}
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		if n := r.Log.Count("relay started"); n != 1 {
			t.Errorf("%d relays started, want one at a time", n)
		}
		stopFirst()
		r.commit(keyed("last", "k"))

		r.published()
		if first, want := r.FirstDeliveries(topic), append(r.db.effects(t), "last"); !slices.Equal(first, want) {
			t.Errorf("first deliveries: %v\ncommits: %v", first, want)
		}
	})
}

func TestRowsThatCannotBeSentHoldUpOnlyTheirKeys(t *testing.T) {
	eachOutbox(t, func(t *testing.T, r relayed) {
		const bad = 600 // more than the relay reads at once
		events := make([]event.Event, bad)
		for i := range events {
			events[i] = keyed(fmt.Sprint("bad-", i), fmt.Sprint(i))
			events[i].Value = make([]byte, 2000)
		}
		r.MaxRecordBytes = 10_000 // as before the limit was lowered
		r.commit(append(events, keyed("behind", "0"), keyed("damaged", "d"), keyed("free", "free"))...)
		r.db.exec(t, `UPDATE kgen_outbox SET headers = '{' WHERE id = 'damaged'`)
		r.startRelay()
		brokertest.Eventually(t, "the free key's event", func() bool { return len(r.IDs(topic)) > 0 })
		r.commit(keyed("later", "0"), keyed("free again", "free"))
		r.AwaitLog("the outbox is held up")

		type listed struct {
			Seq       int64
			ID, Error string
		}
		byID := make(map[string]listed)
		brokertest.Eventually(t, "every held row to be listed", func() bool {
			var lines bytes.Buffer
			check(t, outbox.Set{r.Outbox}.ListHeld(t.Context(), &lines))
			for line := range bytes.Lines(lines.Bytes()) {
				var l listed
				check(t, json.Unmarshal(line, &l))
				byID[l.ID] = l
			}
			return len(byID) == bad+3
		})
		if !strings.Contains(byID["bad-0"].Error, "too large") || !strings.Contains(byID["damaged"].Error, "headers") || byID["later"].Error != "" {
			t.Errorf("the listing has %+v, %+v and %+v", byID["bad-0"], byID["damaged"], byID["later"])
		}

		check(t, outbox.Set{r.Outbox}.Discard(t.Context(), byID["bad-0"].Seq))
		if (outbox.Set{r.Outbox}).Discard(t.Context(), byID["bad-0"].Seq) == nil {
			t.Error("a row was discarded twice")
		}
		brokertest.Eventually(t, "the key to go on", func() bool { return len(r.FirstDeliveries(topic)) >= 4 })
		if got := r.FirstDeliveries(topic); !slices.Equal(got, []string{"free", "free again", "behind", "later"}) {
			t.Errorf("published %v", got)
		}
	})
}

func TestOneTransactionEnqueuesAnyNumberOfKeys(t *testing.T) {
	eachOutbox(t, func(t *testing.T, r relayed) {
		if r.db.name != "postgres" {
			t.Skip("only Postgres has locks to run out of")
		}
		events := make([]event.Event, 200)
		for i := range events {
			events[i].Key = fmt.Append(nil, i)
		}
		tx, err := r.begin(events...)
		check(t, err)
		var advisory, others, rows int
		err = tx.QueryRow(`
			SELECT count(*) FILTER (WHERE locktype = 'advisory'), count(*) FILTER (WHERE locktype <> 'advisory'), (SELECT count(*) FROM kgen_outbox_locks)
			FROM pg_locks WHERE pid = pg_backend_pid()`).Scan(&advisory, &others, &rows)
		check(t, errors.Join(err, tx.Commit()))
		if advisory != 32 || others > 20 {
			t.Errorf("%d keys took %d advisory locks and %d other places in the server's table of locks, which is of fixed size", len(events), advisory, others)
		}
		if rows != len(events) {
			t.Errorf("%d keys locked %d rows", len(events), rows)
		}
	})
}
