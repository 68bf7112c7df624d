package conformance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqlstore"
)

func TestRecordSeesNothingOfAnothersSession(t *testing.T) {
	// Each statement leaves something that its query counts.
	type leak struct{ leave, count string }
	const tenant = `SELECT length(coalesce(current_setting('app.tenant', true), ''))`
	leaks := map[string][]leak{
		"postgres": {
			{`SELECT set_config('app.tenant', 'a', true)`, tenant},
			{`SET app.tenant = 'a'`, tenant},
			{`SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY`, `SELECT current_setting('default_transaction_read_only')::bool::integer`},
			{`CREATE TEMP TABLE scratch (n integer)`, `SELECT count(to_regclass('pg_temp.scratch'))`},
			{`SELECT pg_advisory_lock_shared(1)`, `SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`},
		},
		"mysql": {
			{`SET @tenant = 'a'`, `SELECT count(@tenant)`},
			{"-- name: SetTenant :exec\nSELECT 'a' INTO @tenant", `SELECT count(@tenant)`},
			{`SET SESSION div_precision_increment = 5`, `SELECT @@session.div_precision_increment - 4`},
		},
		"sqlite": {
			{`CREATE TEMP TABLE scratch (n integer)`, `SELECT count(*) FROM sqlite_temp_schema`},
			{`PRAGMA recursive_triggers = 1`, `PRAGMA recursive_triggers`},
		},
	}
	eachDatabase(t, func(t *testing.T, db database) {
		crowd(t, db, 60, func(ids sqlstore.IDs, id string) {
			for i, l := range leaks[db.name] {
				var before, after int
				err := ids.Once(t.Context(), attempt(fmt.Sprint(id, "-", i)), func(ctx context.Context, tx sqldb.Tx) error {
					err := tx.QueryRowContext(ctx, l.count).Scan(&before)
					if err == nil {
						_, err = tx.ExecContext(ctx, l.leave)
					}
					return errors.Join(err, tx.QueryRowContext(ctx, l.count).Scan(&after))
				})
				if err != nil || before != 0 || after != 1 {
					t.Errorf("%s: %v, with %d before and %d after", l.leave, err, before, after)
				}
			}
		})
	})
}

func TestStatementThatWouldEndTheTransactionIsRefused(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		statements := []string{`COMMIT`, " /* done */ commit work;", `ROLLBACK`, `SELECT 1; COMMIT;`}
		if db.name == "mysql" {
			statements = append(statements, `CREATE TABLE other (n integer)`, `TRUNCATE effects`, `START TRANSACTION`)
		}
		ids := db.ids(t)
		for _, statement := range statements {
			err := ids.Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
				_ = db.effect("half", nil)(ctx, tx)
				_ = sqldb.Queue(ctx, tx, statement)
				return nil
			})
			if !errors.Is(err, sqldb.ErrEndsTransaction) || consumer.IsOutage(err) {
				t.Errorf("%s gave %v", statement, err)
			}
		}
		check(t, ids.Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
			for _, statement := range []string{`SAVEPOINT mine`, `INSERT INTO effects (name) VALUES ('undone; COMMIT')`, `ROLLBACK TO SAVEPOINT mine`} {
				if _, err := tx.ExecContext(ctx, statement); err != nil {
					return err
				}
			}
			return db.effect("whole", nil)(ctx, tx)
		}))
		checkCounts(t, db.effects(t), map[string]int{"whole": 1})
	})
}

func TestMigrationKeepsTheIDsOfTheFirstFour(t *testing.T) {
	eachEmptyDatabase(t, func(t *testing.T, db database) {
		all, first := migrations(t, db.name), make(fstest.MapFS)
		names, err := fs.Glob(all, "000[1-4]_*")
		check(t, err)
		for _, name := range names {
			first[name] = all.(fstest.MapFS)[name]
		}
		_, err = db.Migrate(t.Context(), first, createEffects(db.name))
		check(t, err)
		id := dedupe.HashOf("g", []byte("1"))
		_, err = db.Exec(t.Context(), db.Pool, `INSERT INTO kgen_handled VALUES (?, 'g', 't', 0, 0, 0)`, id[:])
		check(t, err)

		_, err = db.Migrate(t.Context(), all, nil)
		check(t, err)
		if db.name == "mysql" { // where a crash can come between a change and its number
			db.exec(t, `DELETE FROM kgen_schema WHERE version > 4`)
			_, err = db.Migrate(t.Context(), all, nil)
			check(t, err)
		}
		ids := db.ids(t)
		check(t, errors.Join(ids.Once(t.Context(), attempt("1"), db.effect("old", nil)), ids.Once(t.Context(), attempt("2"), db.effect("new", nil))))
		checkCounts(t, db.effects(t), map[string]int{"new": 1})
	})
}
