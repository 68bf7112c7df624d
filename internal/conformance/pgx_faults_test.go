package conformance

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqldb/pgxtx"
	"github.com/kgen/kgen/internal/brokertest"
)

func running(query string) pgxHandler {
	return func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, query)
		return err
	}
}

// wantFailure runs fault between two writes, in a handler that ignores every error, and
// checks that the record fails with want, by its own fault.
func (s pgxStore) wantFailure(name string, want error, fault pgxHandler) {
	s.t.Helper()
	err := s.handle("1", func(ctx context.Context, tx pgx.Tx) error {
		_ = add(ctx, tx, "before "+name)
		_ = fault(ctx, tx)
		_ = add(ctx, tx, "after "+name)
		return nil
	})
	if !errors.Is(err, want) || consumer.IsOutage(err) {
		s.t.Errorf("%s gave %v, want %v", name, err, want)
	}
}

func TestPgxHandlerCannotEndItsTransaction(t *testing.T) {
	s := newPgxStore(t)
	for name, end := range map[string]pgxHandler{
		"Commit":   func(ctx context.Context, tx pgx.Tx) error { return tx.Commit(ctx) },
		"Rollback": func(ctx context.Context, tx pgx.Tx) error { return tx.Rollback(ctx) },
		"Exec":     running(`SELECT 1; COMMIT`),
		"QueryRow": func(ctx context.Context, tx pgx.Tx) error { return tx.QueryRow(ctx, `COMMIT`).Scan() },
		"Query": func(ctx context.Context, tx pgx.Tx) error {
			rows, _ := tx.Query(ctx, `END`)
			rows.Close()
			return rows.Err()
		},
		"SendBatch": func(ctx context.Context, tx pgx.Tx) error { return tx.SendBatch(ctx, batchOf(`COMMIT`)).Close() },
		"Prepare": func(ctx context.Context, tx pgx.Tx) error {
			_, _ = tx.Prepare(ctx, "finish", `COMMIT`)
			return running("finish")(ctx, tx)
		},
		"a savepoint": func(ctx context.Context, tx pgx.Tx) error {
			return pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error { return running(`COMMIT`)(ctx, tx) })
		},
		"Conn.Begin": func(ctx context.Context, tx pgx.Tx) error {
			return pgx.BeginFunc(ctx, tx.Conn(), func(pgx.Tx) error { return nil })
		},
		"Conn.SendBatch": func(ctx context.Context, tx pgx.Tx) error { return tx.Conn().SendBatch(ctx, batchOf(`COMMIT`)).Close() },
		"Rows.Conn": func(ctx context.Context, tx pgx.Tx) error {
			rows, _ := tx.Query(ctx, `SELECT 1`)
			rows.Close()
			_, err := rows.Conn().Exec(ctx, `COMMIT`)
			return err
		},
	} {
		s.wantFailure(name, sqldb.ErrEndsTransaction, end)
	}
	s.wantOnlyRetry()
}

func TestPgxWorkThatOutlivesItsTransactionCommitsNothing(t *testing.T) {
	s := newPgxStore(t)
	s.wantFailure("an error", sqldb.ErrRolledBack, running(`SELECT 1/0`))
	for name, write := range pgxWrites {
		s.wantFailure(name, sqldb.ErrRolledBack, func(ctx context.Context, tx pgx.Tx) error {
			_ = running(`SELECT 1; ROLLBACK`)(ctx, tx) // which is not refused
			return write(ctx, tx, name)
		})
	}
	s.wantOnlyRetry()
}

func TestPgxResultsThatAreLeftOpenAreFinished(t *testing.T) {
	s, want := newPgxStore(t), make(map[string]int)
	for name, leave := range map[string]func(ctx context.Context, tx pgx.Tx, query string, arg any){
		"Query":     func(ctx context.Context, tx pgx.Tx, query string, arg any) { _, _ = tx.Query(ctx, query, arg) }, //nolint:sqlclosecheck // that is the fault
		"QueryRow":  func(ctx context.Context, tx pgx.Tx, query string, arg any) { tx.QueryRow(ctx, query, arg) },
		"SendBatch": func(ctx context.Context, tx pgx.Tx, query string, arg any) { tx.SendBatch(ctx, batchOf(query, arg)) },
	} {
		want[name] = 1
		for _, value := range []any{nil, name} {
			err := s.handle(name, func(ctx context.Context, tx pgx.Tx) error {
				leave(ctx, tx, addEffect+` RETURNING n, name`, value)
				return nil
			})
			if (err != nil) != (value == nil) || err != nil && !s.BadData(err) {
				t.Errorf("%s of %v gave %v", name, value, err)
			}
		}
	}
	checkCounts(t, s.effects(t), want)
}

func TestPgxStatementThatCannotBeFinishedFailsTheRecord(t *testing.T) {
	s := newPgxStore(t)
	release := make(chan struct{})
	var leaked sync.WaitGroup
	for name, leave := range map[string]pgxHandler{
		"rows of Conn": func(ctx context.Context, tx pgx.Tx) error {
			_, err := tx.Conn().Query(ctx, `SELECT 1`) //nolint:sqlclosecheck // that is the fault
			return err
		},
		"rows whose context has ended": func(ctx context.Context, tx pgx.Tx) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			_, err := tx.Query(ctx, `SELECT repeat('x', 100000), pg_sleep(0.1) FROM generate_series(1, 100)`) //nolint:sqlclosecheck // that is the fault
			return err
		},
		"a goroutine": func(ctx context.Context, tx pgx.Tx) error {
			started := make(chan struct{})
			leaked.Go(func() {
				_ = copyEffects(context.WithoutCancel(ctx), tx, pgx.CopyFromSlice(1, func(int) ([]any, error) {
					close(started)
					<-release
					return []any{"late"}, nil
				}))
			})
			<-started
			return nil
		},
	} {
		s.wantFailure(name, sqldb.ErrUnfinished, leave)
	}
	close(release)
	leaked.Wait()
	s.wantOnlyRetry()
}

func TestPgxTransactionIsUselessOnceItsHandlerHasReturned(t *testing.T) {
	s := newPgxStore(t)
	var kept pgx.Tx
	var rows pgx.Rows
	check(t, s.handle("1", func(ctx context.Context, tx pgx.Tx) (err error) {
		kept = tx
		rows, err = tx.Query(ctx, `SELECT generate_series(1, 3)`) //nolint:sqlclosecheck // that is the fault
		return err
	}))
	check(t, s.handle("2", func(ctx context.Context, _ pgx.Tx) error { // on the same connection
		for name, write := range pgxWrites {
			err := consumer.Call(ctx, time.Minute, func(ctx context.Context) error { return write(ctx, kept, name) })
			if panics := name == "Conn" || name == "LargeObjects"; panics != consumer.IsPermanent(err) || !panics && !errors.Is(err, pgx.ErrTxClosed) {
				t.Errorf("%s gave %v", name, err)
			}
		}
		return nil
	}))
	if rows.Next() || !errors.Is(rows.Err(), pgx.ErrTxClosed) {
		t.Errorf("the rows ended with %v", rows.Err())
	}
	checkCounts(t, s.effects(t), map[string]int{})
}

func TestPgxLeakedGoroutineWritesOnlyInItsOwnTransaction(t *testing.T) {
	s := newPgxStore(t)
	var leaked sync.WaitGroup
	for i := range 40 {
		id := fmt.Sprint(i)
		err := s.handle(id, func(ctx context.Context, tx pgx.Tx) error {
			var on execer = tx
			if i%2 == 0 {
				on = tx.Conn()
			}
			check(t, add(ctx, tx, id))
			wrote := make(chan struct{})
			leaked.Go(func() {
				_ = add(t.Context(), on, id)
				close(wrote)
				for add(t.Context(), on, id) == nil {
					time.Sleep(time.Duration(i) * 10 * time.Microsecond) // so that the handler may return in a pause
				}
			})
			<-wrote
			return nil
		})
		if err != nil && (!errors.Is(err, sqldb.ErrUnfinished) || consumer.IsOutage(err)) {
			t.Errorf("record %d gave %v", i, err)
		}
	}
	leaked.Wait()
	if strays := s.column(t, `SELECT name FROM effects WHERE xmin::text NOT IN (SELECT xmin::text FROM kgen_handled)
		UNION ALL SELECT min(name) FROM effects GROUP BY xmin::text HAVING count(DISTINCT name) > 1`); len(strays) > 0 {
		t.Errorf("the records %v wrote outside their transactions", strays)
	}
}

func TestPgxAbandonedHandlerLosesItsConnectionAndItsLocks(t *testing.T) {
	s := newPgxStore(t)
	ctx, abandon := context.WithCancel(t.Context())
	hung, thaw, late := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		late <- s.try(ctx, attempt("1"), time.Minute, func(ctx context.Context, tx pgx.Tx) error {
			_ = add(ctx, tx, "before")
			close(hung)
			<-thaw
			for name, write := range pgxWrites {
				if write(t.Context(), tx, name) == nil {
					t.Errorf("%s worked after the rollback", name)
				}
			}
			return nil
		})
	}()
	<-hung
	abandon()
	s.wantOnlyRetry() // which needs the one connection, and the lock on the id
	close(thaw)
	if err := <-late; err == nil {
		t.Error("the abandoned handler succeeded")
	}
	checkCounts(t, s.effects(t), map[string]int{"retry": 1})
}

func TestPgxRollbackThatRacesWithTheHandlerLeavesNothing(t *testing.T) {
	s := newPgxStore(t)
	for name, write := range pgxWrites {
		for i := range 4 {
			ctx, abandon := context.WithCancel(t.Context())
			err := s.try(ctx, attempt("1"), time.Minute, func(_ context.Context, tx pgx.Tx) error {
				time.AfterFunc(time.Duration(i)*time.Millisecond, abandon)
				for {
					if write(t.Context(), tx, name) != nil {
						return nil
					}
				}
			})
			if abandon(); err == nil {
				t.Errorf("%s succeeded", name)
			}
		}
	}
	s.wantOnlyRetry()
}

type panicking struct{}

func (panicking) Value() (driver.Value, error) { panic("in Value") }
func (panicking) Scan(any) error               { panic("in Scan") }

func TestPgxPanicFailsItsRecordAtOnce(t *testing.T) {
	s := newPgxStore(t)
	for name, fault := range map[string]pgxHandler{
		"the handler": func(ctx context.Context, tx pgx.Tx) error {
			tx.QueryRow(ctx, `SELECT 1`)
			panic("with a row unread")
		},
		"an argument": func(ctx context.Context, tx pgx.Tx) error {
			_, err := tx.Exec(ctx, addEffect, panicking{})
			return err
		},
		"a batch": func(ctx context.Context, tx pgx.Tx) error {
			return tx.SendBatch(ctx, batchOf(addEffect, panicking{})).Close()
		},
		"a result": func(ctx context.Context, tx pgx.Tx) error { return tx.QueryRow(ctx, `SELECT 1`).Scan(panicking{}) },
		"a source": func(ctx context.Context, tx pgx.Tx) error {
			return copyEffects(ctx, tx, pgx.CopyFromFunc(func() ([]any, error) { panic("in Next") }))
		},
	} {
		err := s.handle("1", func(ctx context.Context, tx pgx.Tx) error { return errors.Join(add(ctx, tx, name), fault(ctx, tx)) })
		if !consumer.IsPermanent(err) || consumer.IsOutage(err) {
			t.Errorf("a panic in %s gave %v", name, err)
		}
	}
	s.wantOnlyRetry()
}

func TestPgxTellsAnOutageFromTheHandlersFault(t *testing.T) {
	s := newPgxStore(t)
	if err := s.try(t.Context(), attempt("1"), 50*time.Millisecond, running(`SELECT pg_sleep(3)`)); err == nil || consumer.IsOutage(err) {
		t.Errorf("a timeout gave %v", err)
	}
	for _, report := range []func(error) error{consumer.Permanent, func(error) error { return nil }} {
		err := s.handle("1", func(ctx context.Context, tx pgx.Tx) error {
			return report(running(`SELECT pg_terminate_backend(pg_backend_pid())`)(ctx, tx))
		})
		if !consumer.IsOutage(err) || consumer.IsPermanent(err) {
			t.Errorf("a lost connection gave %v", err)
		}
	}
	err := s.handle("1", func(ctx context.Context, tx pgx.Tx) error {
		return copyEffects(ctx, tx, pgx.CopyFromFunc(func() ([]any, error) { return nil, consumer.Outage(errors.New("upstream")) }))
	})
	if !consumer.IsOutage(err) {
		t.Errorf("an outage in the source of a copy gave %v", err)
	}
	s.wantOnlyRetry()
}

func TestPgxDataThatTheDatabaseRefusesFailsItsRecord(t *testing.T) {
	s := newPgxStore(t)
	// Records are failed only while others are accepted, so each way must count as a statement.
	refused := func(name string, handle pgxHandler) {
		err := lastTry(attempt("bad "+name), func(a *consumer.Attempt) error { return s.try(t.Context(), a, brokertest.Patience, handle) })
		if !consumer.IsPermanent(err) {
			t.Errorf("%s gave %v, want it failed", name, err)
		}
	}
	for name, write := range pgxWrites {
		for i := range 4 {
			id := fmt.Sprint(name, i)
			check(t, s.handle(id, func(ctx context.Context, tx pgx.Tx) error { return write(ctx, tx, "good") }))
			refused(id, func(ctx context.Context, tx pgx.Tx) error { return add(ctx, tx, "\x00") })
		}
	}
	check(t, s.handle("good", running(`SELECT 1`)))
	refused("a later statement of a batch that cannot be encoded", func(ctx context.Context, tx pgx.Tx) error {
		var batch pgx.Batch
		batch.Queue(`SELECT $1::int4`, 1)
		batch.Queue(`SELECT $1::int4`, int64(1)<<40)
		return tx.SendBatch(ctx, &batch).Close()
	})
	refused("a copy of a number that is too large", func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.CopyFrom(ctx, pgx.Identifier{"effects"}, []string{"n"}, pgx.CopyFromRows([][]any{{int64(1) << 40}}))
		return err
	})
}

func TestPgxErrorOfTheLoanCannotBeDropped(t *testing.T) {
	s := newPgxStore(t)
	err := s.guard.Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
		_ = pgxtx.Lend(ctx, tx, func(tx pgx.Tx) error {
			tx.QueryRow(ctx, addEffect, make(chan int)) // it cannot be sent, so the server sees no error
			return nil
		})
		return nil
	})
	if err == nil {
		t.Error("the record succeeded without its write")
	}
	s.wantOnlyRetry()
}
