package conformance

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/outbox"
	engine "github.com/kgen/kgen/engine/service"
	servicedb "github.com/kgen/kgen/engine/service/database"
	"github.com/kgen/kgen/internal/brokertest"
)

// An outboxService is a running producer with an outbox. Its topics have the prefix
// "prod." in Kafka.
type outboxService struct {
	*outbox.Table
	t    *testing.T
	db   database
	stop func()
	// fresh returns what a command needs.
	fresh func() (*outbox.Table, engine.Definition, engine.Config)
}

func startOutboxService(t *testing.T, b *brokertest.Broker, db database, name string, topics ...string) outboxService {
	s := outboxService{t: t, db: db, fresh: func() (*outbox.Table, engine.Definition, engine.Config) {
		table := outbox.NewTable(&servicedb.Database{Dialect: db.Dialect, Migrations: migrations(t, db.name)})
		d := engine.Definition{Name: name, Role: engine.RoleProducer, Outbox: table}
		for _, topic := range topics {
			d.Inputs = append(d.Inputs, engine.Input{Topic: topic})
		}
		cfg := d.DefaultConfig()
		cfg.Brokers, cfg.Log, cfg.DatabaseURL, cfg.DatabaseConnections = b.ListenAddrs(), b.Config().Log, db.url, 2
		for _, topic := range topics {
			cfg.Topics[topic] = "prod." + topic
		}
		return table, d, cfg
	}}
	table, d, cfg := s.fresh()
	svc, err := engine.OpenProducer(t.Context(), d, cfg)
	check(t, err)
	stop := brokertest.Go(t, svc.Run)
	s.Table, s.stop = table, sync.OnceFunc(func() { _, _ = stop(), svc.Close(t.Context()) })
	t.Cleanup(s.stop)
	return s
}

func (s outboxService) commit(events ...event.Event) {
	tx, err := s.db.Pool.BeginTx(s.t.Context(), nil)
	check(s.t, err)
	check(s.t, errors.Join(s.Emit(s.t.Context(), tx, events), tx.Commit()))
}

func (s outboxService) list() string {
	var lines bytes.Buffer
	table, d, cfg := s.fresh()
	check(s.t, table.List(s.t.Context(), d, cfg, &lines))
	return lines.String()
}

func (s outboxService) discard(seq int64) error {
	table, d, cfg := s.fresh()
	return table.Discard(s.t.Context(), d, cfg, seq)
}

func TestEachTopicOfAnOutboxHasItsOwnRelay(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		b := brokertest.Start(t, kfake.SeedTopics(1, "prod.ledger", "prod.audit", "prod.mail"))
		b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "prod.audit", Err: kerr.InvalidRecord, Count: -1})
		stall := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "prod.mail", Err: kerr.RequestTimedOut, Count: -1})
		s := startOutboxService(t, b, db, "s", "ledger", "audit", "mail")
		key := []byte("k")
		s.commit(event.Event{ID: "stalled", Key: key, Topic: "mail"}, event.Event{ID: "refused", Key: key, Topic: "audit"}, keyed("free", "k"))
		brokertest.Eventually(t, "the refused row to be listed", func() bool { return strings.Contains(s.list(), `"seq":2,"id":"refused","topic":"prod.audit"`) })
		brokertest.Eventually(t, "the free row to go", func() bool { return s.Depth(t.Context()).Rows == 2 })
		if depth := s.Depth(t.Context()); depth.OldestRow != 1 || !slices.Equal(b.IDs("prod.ledger"), []string{"free"}) {
			t.Errorf("the depth is %+v, and the first topic holds %v", depth, b.IDs("prod.ledger"))
		}
		if s.discard(1) == nil {
			t.Error("a row that is not held was discarded")
		}
		check(t, s.discard(2))
		stall.Remove()
		brokertest.Eventually(t, "an empty outbox", func() bool { return s.Depth(t.Context()).Rows == 0 })
		if got := b.FirstDeliveries("prod.mail"); !slices.Equal(got, []string{"stalled"}) {
			t.Errorf("the third topic holds %v", got)
		}
	})
}

func TestRowsForATopicThatIsNoLongerWrittenAreReported(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		b := brokertest.Start(t, kfake.SeedTopics(1, "prod.ledger", "prod.audit"))
		before := startOutboxService(t, b, db, "s", "ledger", "audit")
		b.AwaitLog("relay started", "prod.audit")
		before.stop()
		db.exec(t, `INSERT INTO kgen_outbox_relay (topic, lease_owner, lease_until) VALUES ('theirs', 'other/X', 0), ('old', 'X', 0)`)
		db.exec(t, `INSERT INTO kgen_outbox (id, aggregatetype, headers) VALUES ('1', 'prod.audit', '[]'), ('2', 'theirs', '[]'), ('3', 'old', '[]')`)

		s := startOutboxService(t, b, db, "s", "ledger")
		b.AwaitLog("ERROR", "no longer writes", `"topic":"prod.audit","rows":1`)
		b.AwaitLog("WARN", "no relay is sending", `"topic":"old"`)
		depth, listing := s.Depth(t.Context()), s.list()
		if depth.Rows != 1 || strings.Count(listing, "\n") != 1 || !strings.Contains(listing, "no longer writes") || b.Log.Count("theirs") > 0 {
			t.Errorf("the depth is %+v, and the listing %s", depth, listing)
		}
		if check(t, s.discard(1)); s.discard(2) == nil || s.discard(3) == nil {
			t.Error("another service's row was discarded")
		}
	})
}

// countedTx has only what Enqueue asks of a transaction.
type countedTx struct {
	tx         *sql.Tx
	statements int
}

func (c *countedTx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	c.statements++
	return c.tx.ExecContext(ctx, query, args...)
}

func (c *countedTx) Rollback() error { return c.tx.Rollback() }

func twoOutboxes(db database) outbox.Set {
	return outbox.Set{{DB: db.DB, Topic: "a", MaxRecordBytes: 1 << 20}, {DB: db.DB, Topic: "b", MaxRecordBytes: 1 << 20}}
}

func spread(n int) (events []event.Event) {
	for i := range n {
		events = append(events, event.Event{ID: fmt.Sprint(i), Key: fmt.Append(nil, i%300), Topic: "ab"[i%2 : i%2+1]})
	}
	return events
}

func TestManyEventsTakeFewStatementsAndKeepTheirOrder(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		tx, err := db.Pool.BeginTx(t.Context(), nil)
		check(t, err)
		counted, events := &countedTx{tx: tx}, spread(500)
		if _, err := twoOutboxes(db).Enqueue(t.Context(), counted, append(spread(2), event.Event{Topic: "c"})...); !errors.Is(err, event.ErrUndeclared) || counted.statements > 0 {
			t.Errorf("with an undeclared topic, Enqueue = %v after %d statements", err, counted.statements)
		}
		for i := range 3 {
			events[100+i].Value = make([]byte, 600_000) // no two fit in a statement
		}
		ids, err := twoOutboxes(db).Enqueue(t.Context(), counted, events...)
		check(t, errors.Join(err, tx.Commit()))
		if got := db.column(t, `SELECT id FROM kgen_outbox ORDER BY seq`); !slices.Equal(got, ids) || len(ids) != len(events) {
			t.Errorf("the rows are %v", got)
		}
		if counted.statements > 15 && !db.OneWriter {
			t.Errorf("%d events took %d statements", len(events), counted.statements)
		}
	})
}

func TestEnqueuesInOppositeOrdersDoNotDeadlock(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		var writers sync.WaitGroup
		for writer := range 2 {
			events := spread(40)
			if writer == 1 {
				slices.Reverse(events)
			}
			writers.Go(func() {
				for range 20 {
					tx, err := db.Pool.BeginTx(t.Context(), nil)
					if err == nil {
						_, err = twoOutboxes(db).Enqueue(t.Context(), tx, events...)
						err = errors.Join(err, tx.Commit())
					}
					if err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		writers.Wait()
	})
}
