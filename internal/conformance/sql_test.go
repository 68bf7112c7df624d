package conformance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/redisdb"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqlstore"
	"github.com/kgen/kgen/internal/brokertest"
)

func TestConcurrentMigrationsApplyEachFileOnce(t *testing.T) {
	eachEmptyDatabase(t, func(t *testing.T, db database) {
		files := migrations(t, db.name)
		if err := db.CheckSchema(t.Context(), files); err == nil || !strings.Contains(err.Error(), "migrate") {
			t.Fatalf("CheckSchema = %v, want the cure named", err)
		}
		var (
			applied   atomic.Int64
			instances sync.WaitGroup
		)
		for range 4 {
			instance := open(t, db.name, db.url)
			instances.Go(func() {
				names, err := instance.Migrate(t.Context(), files, createEffects(db.name))
				if applied.Add(int64(len(names))); err != nil {
					t.Error(err)
				}
			})
		}
		instances.Wait()
		if err := db.CheckSchema(t.Context(), files); err != nil || applied.Load() != 9 {
			t.Errorf("CheckSchema = %v after %d files were applied, want 9", err, applied.Load())
		}
	})
}

func TestWorkThatOutlivesItsTransactionCommitsNothing(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		// Each ends the transaction as a deadlock or a full disk would.
		spoil := map[string]string{
			"postgres": `SELECT 1/0`, "mysql": `/*! ROLLBACK */`, "sqlite": `INSERT OR ROLLBACK INTO effects (name) VALUES (NULL)`,
		}[db.name]
		ids := db.ids(t)
		err := ids.Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
			_ = db.effect("before", nil)(ctx, tx)
			_, _ = tx.ExecContext(ctx, spoil)
			_ = db.effect("after", nil)(ctx, tx)
			return nil
		})
		if err == nil || consumer.IsOutage(err) {
			t.Fatalf("Once = %v, want the handler's own failure", err)
		}
		check(t, ids.Once(t.Context(), attempt("1"), db.effect("retried", nil)))
		checkCounts(t, db.effects(t), map[string]int{"retried": 1})
	})
}

func TestRollbackThatWasNotRefusedIsNoticed(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		if db.name != "postgres" {
			t.Skip("TestWorkThatOutlivesItsTransactionCommitsNothing rolls the others back")
		}
		err := db.ids(t).Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
			_, err := tx.ExecContext(ctx, `SELECT 1; ROLLBACK`)
			return err
		})
		if !errors.Is(err, sqldb.ErrRolledBack) || consumer.IsOutage(err) {
			t.Errorf("Once = %v", err)
		}
	})
}

func TestHandlersTimeoutIsItsOwnFault(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		slow := map[string]string{
			"postgres": `SELECT pg_sleep(3)`, "mysql": `DO SLEEP(3)`,
			"sqlite": `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) INSERT INTO effects (name) SELECT max(i) FROM n`,
		}[db.name]
		err := db.ids(t).Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
			return consumer.Call(ctx, 20*time.Millisecond, func(ctx context.Context) error {
				_, err := tx.ExecContext(ctx, slow)
				return err
			})
		})
		if err == nil || consumer.IsOutage(err) {
			t.Errorf("Once = %v", err)
		}
	})
}

func TestDatabasesFailureIsAnOutageWhateverTheHandlerSays(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		sabotage := map[string]string{
			"postgres": `SELECT pg_terminate_backend(pg_backend_pid())`, "mysql": `KILL CONNECTION_ID()`,
			"sqlite": `PRAGMA max_page_count = 1; INSERT INTO effects (name) VALUES (zeroblob(1000000))`,
		}[db.name]
		err := db.ids(t).Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
			_, err := tx.ExecContext(ctx, sabotage)
			return consumer.Permanent(err)
		})
		if !consumer.IsOutage(err) || consumer.IsPermanent(err) {
			t.Errorf("Once = %v", err)
		}
	})
}

func TestFrozenInstanceLosesItsLocks(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		if db.name == "sqlite" {
			t.Skip("SQLite has one instance")
		}
		frozen, thaw, late := make(chan struct{}), make(chan struct{}), make(chan error, 1)
		go func() {
			late <- db.ids(t).Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
				err := db.effect("frozen", nil)(ctx, tx)
				close(frozen)
				<-thaw
				return err
			})
		}()
		<-frozen
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second) // before the frozen one's own timeout
		defer cancel()
		err := db.ids(t).Once(ctx, attempt("1"), db.effect("successor", nil))
		close(thaw)
		if lateErr := <-late; err != nil || !consumer.IsOutage(lateErr) {
			t.Errorf("the successor got %v, and the frozen instance %v", err, lateErr)
		}
		checkCounts(t, db.effects(t), map[string]int{"successor": 1})
	})
}

func TestHungEffectsLeaveRoomForTheRest(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		if db.name == "sqlite" {
			t.Skip("SQLite's one writer waits for the handler")
		}
		ids, want := db.ids(t), make(map[string]int)
		hang := make(chan struct{})
		var all sync.WaitGroup
		var finished atomic.Int64
		for i := range 100 {
			id := fmt.Sprint(i)
			want[id] = 1
			all.Go(func() {
				a := attempt(id)
				untilDone(t, a, func() error {
					return ids.Once(t.Context(), a, func(ctx context.Context, tx sqldb.Tx) error {
						if i%40 == 20 {
							<-hang
						}
						return db.effect(id, nil)(ctx, tx)
					})
				})
				finished.Add(1)
			})
		}
		brokertest.Eventually(t, "all but the hung ones", func() bool { return finished.Load() == 98 })
		close(hang)
		all.Wait()
		checkCounts(t, db.effects(t), want)
	})
}

func TestBadURLNamesTheVariableAndNoSecret(t *testing.T) {
	wantRefusal := func(variable, location string, err error) {
		if err == nil || !strings.Contains(err.Error(), variable) || strings.Contains(err.Error(), "hunter2") || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%q gave %v", location, err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), brokertest.Patience)
	defer cancel()
	for name, locations := range map[string][]string{
		"sqlite":   {"", "postgres://u:hunter2@localhost/db", "sqlite:", "sqlite::memory:", "sqlite:" + t.TempDir() + "/no/such/folder.db"},
		"postgres": {"sqlite:a.db", "postgres://u:hunter2@localhost:port/db", "postgres://u:hunter2%zz@localhost/db", "postgres://u:p@hunter2@localhost/db"},
		"mysql":    {"u:hunter2@tcp(localhost)/db", "mysql://u:hunter2@localhost", "mysql://u:hunter2@localhost/db?timeout=hunter2"},
	} {
		for _, location := range locations {
			_, err := sqldb.Open(ctx, sqldb.Config{Dialect: dialects[name], URL: location, Log: quiet})
			wantRefusal("DATABASE_URL", location, err)
		}
	}
	for _, location := range []string{"", "localhost:6379", "redis://:hunter2%zz@localhost"} {
		_, err := redisdb.Open(ctx, redisdb.Config{URL: location, Log: quiet})
		wantRefusal("REDIS_URL", location, err)
	}
}

// crowd runs n effects at once.
func crowd(t *testing.T, db database, n int, run func(ids sqlstore.IDs, id string)) {
	ids := db.ids(t)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { run(ids, fmt.Sprint(i)) })
	}
	all.Wait()
}

func TestInterruptedEffectIsNotCommitted(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		crowd(t, db, 40, func(ids sqlstore.IDs, id string) {
			ctx, abandon := context.WithCancel(t.Context())
			defer abandon()
			_ = ids.Once(ctx, attempt(id), func(ctx context.Context, tx sqldb.Tx) error {
				err := db.effect("half", nil)(ctx, tx)
				abandon()
				return err
			})
		})
		checkCounts(t, db.effects(t), map[string]int{})
	})
}

func TestOptionThatTheServerRefusesStopsTheStart(t *testing.T) {
	eachEmptyDatabase(t, func(t *testing.T, db database) {
		ctx, cancel := context.WithTimeout(t.Context(), brokertest.Patience)
		defer cancel()
		location, _, _ := strings.Cut(db.url, "?")
		if _, err := sqldb.Open(ctx, sqldb.Config{Dialect: db.Dialect, URL: location + "?no_such_option=1", Log: quiet}); err == nil || ctx.Err() != nil {
			t.Errorf("Open = %v, want a prompt refusal", err)
		}
	})
}
