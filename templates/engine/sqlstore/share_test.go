package sqlstore

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/sqldb"
)

// What every store must do is in internal/conformance. These tests reach
// inside, to choose which records share a transaction.

func setUp(t *testing.T) *IDs {
	t.Parallel()
	log := slog.New(slog.DiscardHandler)
	db, err := sqldb.Open(t.Context(), sqldb.Config{Dialect: sqldb.SQLite, URL: "sqlite:" + filepath.Join(t.TempDir(), "a.db"), Log: log})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	_, err = db.Pool.Exec(`CREATE TABLE effects (name text);
		CREATE TABLE kgen_handled (id_hash PRIMARY KEY, consumer_group, topic, partition_id, record_offset, handled_at)`)
	if err != nil {
		t.Fatal(err)
	}
	return NewIDs(Store{DB: db, Group: "g", Log: log})
}

func insert(name string) Effect {
	return func(ctx context.Context, tx sqldb.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO effects VALUES (?)`, name)
		return err
	}
}

func checkEffects(t *testing.T, s *IDs, want string) {
	t.Helper()
	var got string
	if err := s.DB.Pool.QueryRow(`SELECT group_concat(name, ' ' ORDER BY name) FROM effects`).Scan(&got); err != nil || got != want {
		t.Errorf("effects = %q, %v; want %q", got, err, want)
	}
}

type job struct {
	id     string
	effect Effect
}

// together runs jobs in one shared transaction, in order, and returns their errors.
func together(t *testing.T, s *IDs, jobs ...job) []error {
	shared := s.shared
	shared.mu.Lock()
	shared.slots--
	shared.mu.Unlock()
	errs := make([]error, len(jobs))
	var done sync.WaitGroup
	for i, j := range jobs {
		done.Go(func() {
			errs[i] = s.Once(t.Context(), &consumer.Attempt{Record: new(kgo.Record), ID: j.id, Number: 1}, j.effect)
		})
		brokertest.Eventually(t, "the call to queue", func() bool {
			shared.mu.Lock()
			defer shared.mu.Unlock()
			return len(shared.waiting) == i+1
		})
	}
	shared.mu.Lock()
	shared.slots++
	shared.launch()
	shared.mu.Unlock()
	done.Wait()
	return errs
}

func TestNeighboursWithOneID(t *testing.T) {
	s := setUp(t)
	if err := errors.Join(together(t, s, job{"1", insert("a")}, job{"1", insert("a")}, job{"2", insert("b")})...); err != nil {
		t.Fatal(err)
	}
	checkEffects(t, s, "a b")
}

func TestFailureInASharedTransaction(t *testing.T) {
	for name, fail := range map[string]Effect{
		"an error": func(context.Context, sqldb.Tx) error { return errors.New("no") },
		"a rollback that the handler ignores": func(ctx context.Context, tx sqldb.Tx) error {
			_, _ = tx.ExecContext(ctx, `INSERT OR ROLLBACK INTO kgen_handled SELECT * FROM kgen_handled`)
			return nil
		},
		"a commit of the handler's own": func(ctx context.Context, tx sqldb.Tx) error {
			_, _ = tx.ExecContext(ctx, `COMMIT`)
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := setUp(t)
			errs := together(t, s, job{"1", insert("a")}, job{"2", func(ctx context.Context, tx sqldb.Tx) error {
				return errors.Join(insert("b")(ctx, tx), fail(ctx, tx))
			}}, job{"3", insert("c")})
			if errs[0] != nil || errs[1] == nil || consumer.IsOutage(errs[1]) || errs[2] != nil {
				t.Fatalf("errors: %v", errs)
			}
			checkEffects(t, s, "a c")
			if err := together(t, s, job{"2", insert("b")})[0]; err != nil {
				t.Fatal(err)
			}
			checkEffects(t, s, "a b c")
		})
	}
}

func TestSlowEffectLetsItsNeighboursGo(t *testing.T) {
	s := setUp(t)
	neighbourDone := make(chan struct{})
	var runs atomic.Int64
	errs := together(t, s, job{"1", func(ctx context.Context, tx sqldb.Tx) error {
		if runs.Add(1) == 1 {
			<-neighbourDone // and never mind the context
		}
		return insert("slow")(context.WithoutCancel(ctx), tx)
	}}, job{"2", func(ctx context.Context, tx sqldb.Tx) error {
		defer close(neighbourDone)
		return insert("quick")(ctx, tx)
	}})
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	checkEffects(t, s, "quick slow")
}

func TestAThirdTransactionOpensOnlyForEnoughWork(t *testing.T) {
	for typical, wantWaiting := range map[time.Duration]int{100 * time.Microsecond: 1, 20 * time.Millisecond: 0} {
		t.Run(typical.String(), func(t *testing.T) {
			s := setUp(t).shared
			c := &call{ctx: t.Context(), attempt: &consumer.Attempt{Record: new(kgo.Record)}, effect: insert("a"), done: make(chan error, 1)}
			s.mu.Lock()
			s.open, s.slots, s.typical, s.waiting = 2, 8, typical, []*call{c}
			if s.launch(); len(s.waiting) != wantWaiting {
				t.Errorf("%d calls wait, want %d", len(s.waiting), wantWaiting)
			}
			s.open--
			s.launch()
			s.mu.Unlock()
			if err := <-c.done; err != nil {
				t.Error(err)
			}
		})
	}
}
