package conformance

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/internal/brokertest"
)

// lastTry retries as the consumer does, and returns the error that ended or that
// outlasted twenty tries.
func lastTry(a *consumer.Attempt, try func(*consumer.Attempt) error) (err error) {
	for range 20 {
		if err = try(a); err == nil || consumer.IsPermanent(err) {
			break
		}
		if !consumer.IsOutage(err) {
			a.Number++
		}
	}
	return err
}

func TestDataThatTheDatabaseRefusesFailsItsRecord(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		db.exec(t, `CREATE TABLE parents (id integer PRIMARY KEY)`, `INSERT INTO parents VALUES (1)`,
			`CREATE TABLE children (name varchar(5) NOT NULL UNIQUE, age smallint CHECK (age >= 0), parent integer, FOREIGN KEY (parent) REFERENCES parents (id))`)
		ids, n := db.ids(t), 0
		insert := func(mark func(error) error, values ...any) error {
			n++
			return lastTry(attempt(fmt.Sprint(n)), func(a *consumer.Attempt) error {
				return ids.Once(t.Context(), a, func(ctx context.Context, tx sqldb.Tx) error {
					return mark(sqldb.Queue(ctx, tx, db.Bind(`INSERT INTO children VALUES (?, ?, ?)`), values...))
				})
			})
		}
		plain := func(err error) error { return err }

		bad := [][]any{{nil, 1, 1}, {"0", 1, 1}, {"x", -1, 1}}
		if db.name != "sqlite" {
			bad = append(bad, []any{"too long", 1, 1}, []any{"x", 1 << 20, 1})
		}
		if db.name == "postgres" {
			bad = append(bad, []any{"\x00", 1, 1})
		}
		for i, values := range bad {
			check(t, insert(plain, fmt.Sprint(i), 1, 1))
			if err := insert(plain, values...); !consumer.IsPermanent(err) {
				t.Errorf("%q gave %v, want it failed", values, err)
			}
		}
		if err := insert(plain, "x", 1, 2); err == nil || consumer.IsPermanent(err) {
			t.Errorf("a missing parent gave %v, want it retried", err)
		}
		err := lastTry(attempt("marked"), func(a *consumer.Attempt) error {
			return ids.Once(t.Context(), a, func(ctx context.Context, tx sqldb.Tx) error {
				_, err := tx.ExecContext(ctx, `INSERT INTO children VALUES (NULL, 1, 1)`)
				return consumer.Outage(err)
			})
		})
		if !consumer.IsOutage(err) {
			t.Errorf("what the handler called an outage gave %v", err)
		}
	})
}

func TestWhenEveryRecordIsRefusedTheyWait(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		ids := db.ids(t)
		try := func(a *consumer.Attempt) error {
			return ids.Once(t.Context(), a, func(ctx context.Context, tx sqldb.Tx) error { return db.queue(ctx, tx, nil) })
		}
		var attempts []*consumer.Attempt
		for i := range 10 {
			attempts = append(attempts, attempt(fmt.Sprint(i)))
			_ = try(attempts[i])
		}
		check(t, ids.Once(t.Context(), attempt("of no interest"), func(context.Context, sqldb.Tx) error { return nil }))
		for _, a := range attempts {
			if err := lastTry(a, try); !consumer.IsOutage(err) {
				t.Fatalf("with nothing accepted, a record gave %v", err)
			}
		}
		check(t, ids.Once(t.Context(), attempt("good"), db.effect("good", nil)))
		for _, a := range attempts {
			if err := lastTry(a, try); !consumer.IsPermanent(err) {
				t.Fatalf("once another was accepted, a record gave %v", err)
			}
		}
	})
}

func TestValueThatRedisRefusesFailsItsRecord(t *testing.T) {
	t.Parallel()
	const group = "conformance-refused"
	s := openRedis(t, redisURL(t), guard(group))
	take(t, s.Ledger, consumer.Position{Topic: "t"})
	err := lastTry(attempt("1"), func(a *consumer.Attempt) error {
		return s.Once(t.Context(), a, func(_ context.Context, cmds *redisstore.Commands) error {
			cmds.Queue("INCRBY", group+":counter", "1.5")
			return nil
		})
	})
	if !consumer.IsPermanent(err) {
		t.Errorf("got %v, want it failed", err)
	}
}

func TestConnectionsThatAFailoverLeftReadOnlyAreDropped(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		demote, has := map[string]string{"postgres": `SET default_transaction_read_only = on`, "mysql": `SET SESSION TRANSACTION READ ONLY`}[db.name]
		if !has {
			t.Skip("SQLite has no replicas")
		}
		// Every open connection is now as one to the old primary, and new ones are not.
		for _, pool := range []*sql.DB{db.Pool, db.App} {
			var conns []*sql.Conn
			for range pool.Stats().MaxOpenConnections {
				conn, err := pool.Conn(t.Context())
				check(t, err)
				_, err = conn.ExecContext(t.Context(), demote)
				check(t, err)
				conns = append(conns, conn)
			}
			for _, conn := range conns {
				check(t, conn.Close())
			}
		}
		brokertest.Eventually(t, "both pools to write again", func() bool {
			_, teamErr := db.App.Exec(`INSERT INTO effects (name) VALUES ('team')`)
			return errors.Join(db.effect("engine", nil)(t.Context(), db.Pool), teamErr) == nil
		})
	})
}
