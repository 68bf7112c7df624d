package conformance

import (
	"context"
	"database/sql/driver"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqlstore"
)

func (db database) queue(ctx context.Context, tx sqldb.Tx, name *string) error {
	return sqldb.Queue(ctx, tx, db.Bind(`INSERT INTO effects (name) VALUES (?)`), name)
}

func TestQueuedStatementsKeepTheirOrder(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		var seen int
		check(t, db.ids(t).Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
			check(t, db.queue(ctx, tx, new("a")))
			check(t, db.effect("b", nil)(ctx, tx))
			check(t, db.queue(ctx, tx, new("c")))
			check(t, tx.QueryRowContext(ctx, `SELECT count(*) FROM effects`).Scan(&seen))
			return db.queue(ctx, tx, new("d"))
		}))
		if got := db.column(t, `SELECT name FROM effects ORDER BY n`); seen != 3 || !slices.Equal(got, []string{"a", "b", "c", "d"}) {
			t.Errorf("the handler saw %d effects, and they are %v", seen, got)
		}
	})
}

func TestQueuedStatementThatFailsCostsOnlyItsOwnRecord(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		crowd(t, db, 40, func(ids sqlstore.IDs, id string) {
			name := new("neighbour")
			if strings.HasSuffix(id, "5") {
				name = nil // which the table refuses
			}
			effect := func(ctx context.Context, tx sqldb.Tx) error { return db.queue(ctx, tx, name) }
			if err := ids.Once(t.Context(), attempt(id), effect); (err != nil) != (name == nil) {
				t.Errorf("%s: Once = %v", id, err)
			}
			// A failure has left no id behind, and a success has.
			name = new("retried")
			if err := ids.Once(t.Context(), attempt(id), effect); err != nil {
				t.Error(err)
			}
		})
		checkCounts(t, db.effects(t), map[string]int{"neighbour": 36, "retried": 4})
	})
}

func TestQueuedStatementNeverRunsOutsideItsTransaction(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		err := db.ids(t).Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
			check(t, tx.(interface{ Rollback() error }).Rollback())
			_ = db.queue(ctx, tx, new("stray"))
			return nil
		})
		if err == nil {
			t.Error("Once reported success")
		}
		checkCounts(t, db.effects(t), map[string]int{})
	})
}

type explosive struct{}

func (explosive) Value() (driver.Value, error) { panic("boom") }

func TestQueuedStatementsFailureIsBlamedRightly(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		if db.name != "postgres" {
			t.Skip("only Postgres holds statements back")
		}
		err := db.ids(t).Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
			return sqldb.Queue(ctx, tx, `INSERT INTO effects (name) VALUES ($1)`, explosive{})
		})
		if !consumer.IsPermanent(err) {
			t.Errorf("a panic gave %v", err)
		}
		err = db.ids(t).Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
			check(t, sqldb.Queue(ctx, tx, `DO $$ BEGIN RAISE disk_full; END $$`))
			return tx.QueryRowContext(ctx, `SELECT 1`).Scan(new(int))
		})
		if !consumer.IsOutage(err) {
			t.Errorf("a full disk gave %v", err)
		}
	})
}
