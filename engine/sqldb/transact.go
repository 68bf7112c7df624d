package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// ErrUnavailable marks an error as the database's fault, not the work's.
var ErrUnavailable = errors.New("the database is unavailable")

// ErrRolledBack is the error of work that went on after its transaction ended.
var ErrRolledBack = errors.New("the transaction ended while the handler was running, and the handler reported no error")

// Transact runs work in a transaction, and commits it if work returns nil. If
// work ignores the error that rolled it back, nothing after that commits.
func (db *DB) Transact(ctx context.Context, work func(context.Context, Tx) error) error {
	return db.TransactAfter(ctx, nil, work)
}

// TransactAfter is Transact for work that starts by calling first.Result. Where the driver
// can, that statement is sent in the round trip that begins the transaction.
func (db *DB) TransactAfter(ctx context.Context, first *Opening, work func(context.Context, Tx) error) error {
	// The wait for a connection is not part of the transaction's time.
	if err := db.txSlots.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	taken, err := db.handlers.Conn(ctx)
	if err != nil {
		db.txSlots.Release(1)
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	conn := &session{Conn: taken, done: sync.OnceFunc(func() { db.txSlots.Release(1) })}
	defer conn.release()
	ctx, cancel := context.WithTimeout(ctx, db.txTimeout())
	defer cancel()
	ends := &Ends{First: first}
	tx, err := conn.BeginTx(context.WithValue(ctx, endsKey{}, ends), nil)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	takeBack := func() error { return nil }
	if db.Lend != nil {
		if takeBack, err = db.Lend(ctx, conn.Conn, tx); err != nil {
			return errors.Join(fmt.Errorf("%w: %w", ErrUnavailable, err), tx.Rollback())
		}
	}
	rollBack := func() {
		_ = tx.Rollback()
		_ = takeBack()
	}
	defer rollBack()
	// Work that never returns must not keep the connection.
	defer context.AfterFunc(ctx, func() {
		rollBack()
		conn.release()
	})()

	if ends.Last, err = db.run(ctx, conn, tx, work, time.Now().Unix() >= db.commitAloneUntil.Load()); err == nil {
		if err = takeBack(); err == nil {
			if err = tx.Commit(); err != nil && ctx.Err() != nil {
				return db.unanswered(ctx, ends, err)
			}
		}
	}
	if err != nil {
		rollBack()
		return db.classify(ctx, conn, err)
	}
	return nil
}

// unanswered returns the error of a commit that was given up, and may yet go through.
//
// If it timed out behind queued statements, those may be what is slow, which would be the
// handler's fault. So for a while they are sent by themselves, and the retry can tell.
func (db *DB) unanswered(ctx context.Context, ends *Ends, err error) error {
	if len(ends.Last) > 0 && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		db.commitAloneUntil.Store(time.Now().Add(lifetime).Unix())
	}
	return fmt.Errorf("%w: the commit got no answer: %w", ErrUnavailable, err)
}

// run gives work the transaction, and sends what work has queued. With withCommit, it may
// return those statements instead, to be sent with the commit.
func (db *DB) run(ctx context.Context, conn *session, tx *sql.Tx, work func(context.Context, Tx) error, withCommit bool) (unsent []Statement, _ error) {
	q := &handlerTx{tx: tx, conn: conn, inspect: func(query string) (statementKind, error) {
		kind, err := db.inspect(query)
		if kind == changesSession && !db.Resets {
			conn.changed.Store(true)
		}
		return kind, err
	}}
	if db.Pipeline != nil {
		q.send = func(ctx context.Context, held []Statement) error {
			return unlessClosed(func() error { return db.Pipeline(ctx, conn.Conn, held) })
		}
	}
	if err := work(ctx, q); err != nil {
		return nil, q.cause(err)
	}
	if withCommit {
		unsent = q.takePlain()
	}
	return unsent, q.flush(ctx)
}

// unlessClosed calls a method of a sql.Conn that a cancellation may be closing
// just then, in which case database/sql dereferences nil.
func unlessClosed(use func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("%w (%v)", sql.ErrConnDone, v)
		}
	}()
	return use()
}

// classify wraps err in ErrUnavailable if the database is at fault. A handler cannot
// tell: it sees its own statement fail either way.
func (db *DB) classify(ctx context.Context, conn *session, err error) error {
	if errors.Is(err, ErrPanic) {
		return err
	}
	db.noticeFailover(err)
	broken := unlessClosed(func() error { return conn.PingContext(ctx) }) != nil
	conn.release()
	timedOut := errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil
	if broken && (timedOut || errors.Is(err, ErrUnfinished) || errors.Is(err, ErrEndsTransaction) || db.BadData(err)) {
		// These faults of the handler's can break a connection too: ask on another.
		broken = ping(context.WithoutCancel(ctx), db.Pool) != nil
	}
	if broken || db.Transient(err) {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}

// A session is a connection while one call of Transact has it.
type session struct {
	*sql.Conn
	done    func()
	changed atomic.Bool // it may hold a variable, a setting or a temporary table
}

// release returns the connection to the pool, or closes it if this record may have left
// session state that the next one would see. It is safe to call twice.
func (s *session) release() {
	if s.changed.Load() {
		_ = unlessClosed(func() error { return s.Raw(func(any) error { return driver.ErrBadConn }) })
	}
	_ = s.Close()
	s.done()
}
