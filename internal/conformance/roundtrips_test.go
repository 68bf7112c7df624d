package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqldb/pgxtx"
	"github.com/kgen/kgen/engine/sqldb/postgres"
	"github.com/kgen/kgen/internal/brokertest"
)

// eachPostgresDialect gives test a migrated database whose handlers have one connection,
// and the number of requests that have been sent to it.
func eachPostgresDialect(t *testing.T, test func(t *testing.T, db database, requests *atomic.Int64)) {
	if serverURL(t, "postgres") == "" {
		t.Skip("it needs the server of KGEN_POSTGRES_URL")
	}
	t.Parallel()
	for name, dialect := range map[string]*sqldb.Dialect{"database-sql": postgres.Dialect, "pgx": pgxtx.Dialect} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			direct := scratch(t, "postgres")
			location, requests := countRequests(t, direct)
			opened, err := sqldb.Open(t.Context(), sqldb.Config{Dialect: dialect, URL: location, Connections: 1, Idle: time.Minute, Log: quiet})
			check(t, err)
			t.Cleanup(func() { _ = opened.Close() })
			_, err = opened.Migrate(t.Context(), migrations(t, "postgres"), createEffects("postgres"))
			check(t, err)
			test(t, database{opened, "postgres", direct}, requests)
		})
	}
}

// countRequests returns the URL of a proxy, which counts how often a client writes.
func countRequests(t *testing.T, location string) (string, *atomic.Int64) {
	u, err := url.Parse(location)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	address, requests := u.Host, new(atomic.Int64)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", address)
			if err != nil {
				_ = client.Close()
				continue
			}
			pass := func(to net.Conn, from io.Reader) {
				_, _ = io.Copy(to, from)
				_ = to.Close()
			}
			go pass(client, server)
			go pass(server, io.TeeReader(client, writeCounter{requests}))
		}
	}()
	u.Host = listener.Addr().String()
	return u.String(), requests
}

type writeCounter struct{ n *atomic.Int64 }

func (c writeCounter) Write(p []byte) (int, error) {
	c.n.Add(1)
	return len(p), nil
}

func TestRoundTripsOfATransaction(t *testing.T) {
	eachPostgresDialect(t, func(t *testing.T, db database, requests *atomic.Int64) {
		ids, box := db.ids(t), outboxOf(t, db)
		for _, c := range []struct {
			name string
			want int64
			run  func(id string) error
		}{
			{"plain", 3, func(id string) error { return ids.Once(t.Context(), attempt(id), db.effect(id, nil)) }},
			{"queued", 2, func(id string) error {
				return ids.Once(t.Context(), attempt(id), func(ctx context.Context, tx sqldb.Tx) error {
					return errors.Join(db.queue(ctx, tx, &id), db.queue(ctx, tx, &id))
				})
			}},
			{"enqueued", 3, func(id string) error {
				box.commit(keyed(id, "k"))
				return nil
			}},
		} {
			var counts []int64 // some include preparing a statement, or a ping after a pause
			for i := range 10 {
				before := requests.Load()
				check(t, c.run(fmt.Sprint(c.name, i)))
				counts = append(counts, requests.Load()-before)
			}
			if slices.Min(counts) != c.want {
				t.Errorf("%s: %v round trips, want %d", c.name, counts, c.want)
			}
		}
	})
}

func TestIDIsStoredWhateverSearchPathWasLeft(t *testing.T) {
	eachPostgresDialect(t, func(t *testing.T, db database, _ *atomic.Int64) {
		ids := db.ids(t)
		for _, id := range []string{"1", "2", "3"} {
			a := attempt(id)
			a.Lane = 1 // so the second needs a statement that has not been prepared
			check(t, ids.Once(t.Context(), a, func(ctx context.Context, tx sqldb.Tx) error {
				return errors.Join(db.queue(ctx, tx, &id), sqldb.Queue(ctx, tx, `SELECT set_config('search_path', 'nowhere', false)`))
			}))
		}
		// Behind a pooler, only the reset keeps that setting from the other pools.
		check(t, db.Transact(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			var n int
			err := tx.QueryRowContext(ctx, `SELECT count(*) FROM effects`).Scan(&n)
			if n != 3 {
				t.Errorf("%d effects", n)
			}
			return err
		}))
	})
}

func TestIDThatCannotBeStoredRunsNoHandler(t *testing.T) {
	eachPostgresDialect(t, func(t *testing.T, db database, _ *atomic.Int64) {
		ids := db.ids(t)
		check(t, ids.Once(t.Context(), attempt("1"), db.effect("first", nil)))
		for _, fault := range [][2]string{
			{`ALTER TABLE kgen_handled ADD CONSTRAINT never CHECK (false) NOT VALID`, `ALTER TABLE kgen_handled DROP CONSTRAINT never`},
			{`ALTER TABLE kgen_handled RENAME TO away`, `ALTER TABLE away RENAME TO kgen_handled`},
		} {
			db.exec(t, fault[0])
			for range 2 { // the first failure has the statement prepared again
				err := ids.Once(t.Context(), attempt("2"), func(context.Context, sqldb.Tx) error { return errors.New("the handler ran") })
				if !consumer.IsOutage(err) || !strings.Contains(err.Error(), "storing the id") {
					t.Errorf("after %s: %v", fault[0], err)
				}
			}
			db.exec(t, fault[1])
		}
		check(t, ids.Once(t.Context(), attempt("2"), db.effect("second", nil)))
		checkCounts(t, db.effects(t), map[string]int{"first": 1, "second": 1})
	})
}

func TestCommitBehindQueuedStatementsHidesNoFailure(t *testing.T) {
	eachPostgresDialect(t, func(t *testing.T, db database, _ *atomic.Int64) {
		db.exec(t, `ALTER TABLE effects ADD UNIQUE (name) DEFERRABLE INITIALLY DEFERRED`)
		ids := db.ids(t)
		for name, fault := range map[string]func(context.Context, sqldb.Tx){
			"a statement that fails":   func(ctx context.Context, tx sqldb.Tx) { _ = db.queue(ctx, tx, nil) },
			"one that does not parse":  func(ctx context.Context, tx sqldb.Tx) { _ = sqldb.Queue(ctx, tx, `SELECT FROM FROM`) },
			"one that cannot be sent":  func(ctx context.Context, tx sqldb.Tx) { _ = sqldb.Queue(ctx, tx, `SELECT $1::int4`, int64(1)<<40) },
			"a rollback that slips by": func(ctx context.Context, tx sqldb.Tx) { _ = sqldb.Queue(ctx, tx, `ROLLBACK -- to the start`) },
			"a deferred constraint":    func(ctx context.Context, tx sqldb.Tx) { _ = db.queue(ctx, tx, new("half")) },
			"an error that was ignored": func(ctx context.Context, tx sqldb.Tx) {
				_, _ = tx.ExecContext(ctx, `SELECT 1/0`)
				_ = db.queue(ctx, tx, new("after"))
			},
		} {
			err := ids.Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
				check(t, db.queue(ctx, tx, new("half")))
				fault(ctx, tx)
				return nil
			})
			if err == nil || consumer.IsOutage(err) {
				t.Errorf("%s gave %v", name, err)
			}
		}
		check(t, ids.Once(t.Context(), attempt("1"), db.effect("retried", nil)))
		checkCounts(t, db.effects(t), map[string]int{"retried": 1})
	})
}

// deadline is a context that times out when the test says so.
type deadline struct {
	context.Context
	passed chan struct{}
}

func (d deadline) Done() <-chan struct{} { return d.passed }

func (d deadline) Err() error {
	select {
	case <-d.passed:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

// awaitSession waits until another session of the database meets a condition.
func (db database) awaitSession(t *testing.T, condition string) {
	t.Helper()
	brokertest.Eventually(t, "a session where "+condition, func() bool {
		return len(db.column(t, `SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND `+condition)) > 0
	})
}

func TestSlowQueuedStatementIsBlamedOnceNoCommitIsInDoubt(t *testing.T) {
	eachPostgresDialect(t, func(t *testing.T, db database, _ *atomic.Int64) {
		ids := db.ids(t)
		for i, wantOutage := range []bool{true, false} {
			ctx, result := deadline{context.Background(), make(chan struct{})}, make(chan error)
			query := fmt.Sprint(`SELECT pg_sleep(60), `, i)
			go func() {
				result <- ids.Once(ctx, attempt(fmt.Sprint(i)), func(ctx context.Context, tx sqldb.Tx) error { return sqldb.Queue(ctx, tx, query) })
			}()
			db.awaitSession(t, `wait_event = 'PgSleep' AND query = '`+query+`'`)
			close(ctx.passed)
			if err := <-result; err == nil || consumer.IsOutage(err) != wantOutage {
				t.Errorf("timeout %d gave %v", i+1, err)
			}
		}
	})
}
