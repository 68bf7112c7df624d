package sqlstore

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/event"
)

var migrations = os.DirFS("migrations/sqlite")

func config(url string) Config {
	return Config{Dialect: SQLite, URL: url, Group: "g", HandlerTimeout: time.Minute, Log: slog.New(slog.DiscardHandler)}
}

func open(t *testing.T, cfg Config) *Store {
	t.Helper()
	s, err := Open(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func createEffects(ctx context.Context, tx Tx) error {
	_, err := tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS effects (name text NOT NULL)`)
	return err
}

func setUp(t *testing.T) *Store {
	t.Parallel()
	s := open(t, config("sqlite:"+filepath.Join(t.TempDir(), "a #1 100%.db")))
	if _, err := s.Migrate(t.Context(), migrations, createEffects); err != nil {
		t.Fatal(err)
	}
	return s
}

func attempt(id string) *consumer.Attempt {
	return &consumer.Attempt{Record: event.Event{ID: id}.Record("t"), Number: 1}
}

func insert(name string) Effect {
	return func(ctx context.Context, tx Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO effects VALUES ($1)`, name)
		return err
	}
}

func checkEffects(t *testing.T, s *Store, want map[string]int) {
	t.Helper()
	var names string
	if err := s.DB().QueryRow(`SELECT coalesce(group_concat(name, ' '), '') FROM effects`).Scan(&names); err != nil {
		t.Fatal(err)
	}
	got := make(map[string]int)
	for name := range strings.FieldsSeq(names) {
		got[name]++
	}
	if !maps.Equal(got, want) {
		t.Errorf("effects = %v, want %v", got, want)
	}
}

type job struct {
	id     string
	effect Effect
}

// together runs jobs in one shared transaction, in order, and returns their errors.
func together(t *testing.T, s *Store, jobs ...job) []error {
	s.mu.Lock()
	s.slots--
	s.mu.Unlock()
	errs := make([]error, len(jobs))
	var done sync.WaitGroup
	for i, j := range jobs {
		done.Go(func() { errs[i] = s.Once(t.Context(), attempt(j.id), j.effect) })
		brokertest.Eventually(t, "the call to queue", func() bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			return len(s.waiting) == i+1
		})
	}
	s.mu.Lock()
	s.slots++
	s.launch()
	s.mu.Unlock()
	done.Wait()
	return errs
}

func TestIDsAreComparedExactlyAndPerGroup(t *testing.T) {
	s := setUp(t)
	long := strings.Repeat("x", 10_000)
	ids := []string{"a", "A", "a ", "a\x00", "\xff", long + "1", long + "2"}
	for range 2 {
		for _, id := range ids {
			if err := s.Once(t.Context(), attempt(id), insert("first")); err != nil {
				t.Fatal(err)
			}
		}
	}
	cfg := s.cfg
	cfg.Group = "other"
	if err := open(t, cfg).Once(t.Context(), attempt("a"), insert("other")); err != nil {
		t.Fatal(err)
	}
	if err := s.Once(t.Context(), attempt(""), insert("nameless")); !consumer.IsPermanent(err) {
		t.Errorf("a record without an id gave %v", err)
	}
	checkEffects(t, s, map[string]int{"first": len(ids), "other": 1})
}

func TestNeighboursWithOneID(t *testing.T) {
	s := setUp(t)
	if err := errors.Join(together(t, s, job{"1", insert("a")}, job{"1", insert("a")}, job{"2", insert("b")})...); err != nil {
		t.Fatal(err)
	}
	checkEffects(t, s, map[string]int{"a": 1, "b": 1})
}

func TestFailureInASharedTransaction(t *testing.T) {
	for name, fail := range map[string]Effect{
		"an error": func(context.Context, Tx) error { return errors.New("no") },
		"a rollback that the handler ignores": func(ctx context.Context, tx Tx) error {
			_, _ = tx.ExecContext(ctx, `INSERT OR ROLLBACK INTO effects VALUES (NULL)`)
			_ = insert("stray")(ctx, tx)
			return nil
		},
		"a commit of the handler's own": func(ctx context.Context, tx Tx) error {
			_, _ = tx.ExecContext(ctx, `COMMIT`)
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := setUp(t)
			errs := together(t, s, job{"1", insert("a")}, job{"2", func(ctx context.Context, tx Tx) error {
				return errors.Join(insert("b")(ctx, tx), fail(ctx, tx))
			}}, job{"3", insert("c")})
			if errs[0] != nil || errs[1] == nil || consumer.IsOutage(errs[1]) || errs[2] != nil {
				t.Fatalf("errors: %v", errs)
			}
			checkEffects(t, s, map[string]int{"a": 1, "c": 1})
			if err := s.Once(t.Context(), attempt("2"), insert("b")); err != nil {
				t.Fatal(err)
			}
			checkEffects(t, s, map[string]int{"a": 1, "b": 1, "c": 1})
		})
	}
}

func TestSlowEffectLetsItsNeighboursGo(t *testing.T) {
	s := setUp(t)
	neighbourDone := make(chan struct{})
	var runs atomic.Int64
	errs := together(t, s, job{"1", func(ctx context.Context, tx Tx) error {
		if runs.Add(1) == 1 {
			<-neighbourDone // and never mind the context
		}
		return insert("slow")(context.WithoutCancel(ctx), tx)
	}}, job{"2", func(ctx context.Context, tx Tx) error {
		defer close(neighbourDone)
		return insert("quick")(ctx, tx)
	}})
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	checkEffects(t, s, map[string]int{"slow": 1, "quick": 1})
}

func TestWhoIsToBlame(t *testing.T) {
	s := setUp(t)
	timedOut := s.Once(t.Context(), attempt("1"), func(ctx context.Context, tx Tx) error {
		return consumer.Call(ctx, 20*time.Millisecond, func(ctx context.Context) error {
			_, err := tx.ExecContext(ctx, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) INSERT INTO effects SELECT max(i) FROM n`)
			return err
		})
	})
	if timedOut == nil || consumer.IsOutage(timedOut) {
		t.Errorf("a handler's timeout gave %v, want its own fault", timedOut)
	}

	if _, err := s.DB().Exec(`PRAGMA max_page_count = 20`); err != nil {
		t.Fatal(err)
	}
	full := s.Once(t.Context(), attempt("1"), func(ctx context.Context, tx Tx) error {
		return consumer.Permanent(insert(strings.Repeat("x", 1<<20))(ctx, tx))
	})
	if !consumer.IsOutage(full) || consumer.IsPermanent(full) {
		t.Errorf("a full disk gave %v, want an outage", full)
	}
	checkEffects(t, s, map[string]int{})
}

func TestMigrateIsAtomicAndRepeatable(t *testing.T) {
	s := open(t, config("sqlite:"+filepath.Join(t.TempDir(), "a.db")))
	if _, err := s.Migrate(t.Context(), migrations, insert("no such table")); err == nil {
		t.Fatal("a failed migration gave no error")
	}
	if err := s.CheckSchema(t.Context()); err == nil || !strings.Contains(err.Error(), "migrate") {
		t.Fatalf("CheckSchema = %v, want the cure named", err)
	}
	for _, want := range []int{schemaVersion, 0} {
		if applied, err := s.Migrate(t.Context(), migrations, createEffects); err != nil || len(applied) != want {
			t.Fatalf("Migrate = %v, %v; want %d files", applied, err, want)
		}
	}
	if err := s.CheckSchema(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestBadURLNamesTheVariableAndNoSecret(t *testing.T) {
	for dialect, urls := range map[Dialect][]string{
		SQLite:   {"", "postgres://u:hunter2@localhost/db", "sqlite:", "sqlite::memory:", "sqlite:" + t.TempDir() + "/no/such/folder.db"},
		Postgres: {"sqlite:a.db", "postgres://u:hunter2@localhost:port/db", "postgres://u:hunter2%zz@localhost/db"},
	} {
		for _, url := range urls {
			cfg := config(url)
			cfg.Dialect = dialect
			if _, err := Open(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "DATABASE_URL") || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q gave %v", url, err)
			}
		}
	}
}
