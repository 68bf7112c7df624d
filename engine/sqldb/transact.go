package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
)

// ErrUnavailable marks an error as the database's fault, not the work's.
var ErrUnavailable = errors.New("the database is unavailable")

// ErrRolledBack is the error of work that went on after its transaction ended.
var ErrRolledBack = errors.New("the transaction ended under the handler, which reported no error")

// Transact runs work in a transaction, and commits it if work returns nil. If
// work ignores the error that rolled it back, nothing after that commits.
func (db *DB) Transact(ctx context.Context, work func(context.Context, Tx) error) error {
	// The wait for a connection is not part of the transaction's time.
	if err := db.turns.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	taken, err := db.guarded.Conn(ctx)
	if err != nil {
		db.turns.Release(1)
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	conn := &session{Conn: taken, done: sync.OnceFunc(func() { db.turns.Release(1) })}
	defer conn.release()
	ctx, cancel := context.WithTimeout(ctx, db.txTimeout())
	defer cancel()
	tx, err := conn.BeginTx(ctx, nil)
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

	if err = db.run(ctx, conn, tx, work); err == nil {
		if err = takeBack(); err == nil {
			if err = tx.Commit(); err != nil && ctx.Err() != nil {
				return fmt.Errorf("%w: the commit got no answer: %w", ErrUnavailable, err)
			}
		}
	}
	if err != nil {
		rollBack()
		return db.blame(ctx, conn, err)
	}
	return nil
}

// run gives work the transaction, and sends what work has queued.
func (db *DB) run(ctx context.Context, conn *session, tx *sql.Tx, work func(context.Context, Tx) error) error {
	q := &lentTx{tx: tx, inspect: func(query string) error {
		changes, err := db.inspect(query)
		if changes && !db.Resets {
			conn.changed.Store(true)
		}
		return err
	}}
	if db.Pipeline != nil {
		q.send = func(ctx context.Context, held []Statement) error {
			return unlessClosed(func() error { return db.Pipeline(ctx, conn.Conn, held) })
		}
	}
	if err := work(ctx, q); err != nil {
		return q.cause(err)
	}
	return q.flush(ctx)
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

// blame marks err if the database is at fault. A handler cannot tell: it sees
// its own statement fail either way.
func (db *DB) blame(ctx context.Context, conn *session, err error) error {
	if errors.Is(err, ErrPanic) {
		return err
	}
	db.noticeFailover(err)
	broken := unlessClosed(func() error { return conn.PingContext(ctx) }) != nil
	conn.release()
	if broken && (errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil) {
		// Running out of time breaks a connection too: ask on another.
		broken = ping(context.WithoutCancel(ctx), db.Pool) != nil
	}
	if broken || db.Transient(err) {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}
