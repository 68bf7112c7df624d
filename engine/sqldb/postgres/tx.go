package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/kgen/kgen/engine/sqldb"
)

// Beginning is the statements that begin a handler's transaction. The first is BEGIN.
type Beginning []string

// BeginClean returns the beginning of a transaction that the server ends if it is ever
// idle for longer than idle. It clears whatever an earlier handler has left in the
// session. That is committed first, because it includes the defaults with which a
// transaction begins.
func BeginClean(idle time.Duration) Beginning {
	return Beginning{
		`BEGIN`, `RESET ALL`, `RESET ROLE`, `DISCARD TEMP`, `CLOSE ALL`, `SELECT pg_advisory_unlock_all()`, `COMMIT`,
		`BEGIN`, fmt.Sprintf(`SET LOCAL idle_in_transaction_session_timeout = %d`, idle.Milliseconds()),
	}
}

// Begin begins a transaction, and in the same round trip runs the first of the
// [sqldb.Ends] in ctx. The error of that statement is not Begin's.
func (b Beginning) Begin(ctx context.Context, conn *pgx.Conn) (pgx.Tx, error) {
	first := sqldb.EndsOf(ctx).First
	if first == nil {
		return b.alone(ctx, conn)
	}
	var batch pgx.Batch
	batch.BeginTx(pgx.TxOptions{BeginQuery: b[0]})
	for _, statement := range b[1:] {
		batch.Queue(statement)
	}
	batch.Queue(first.Query, first.Args...)

	results := conn.SendBatch(ctx, &batch)
	if err := skip(results, len(b)); err != nil {
		_ = results.Close() // it repeats err
		if _, unsent := errors.AsType[pgx.ErrPreprocessingBatch](err); unsent {
			// A new statement is prepared before the batch runs, and so in the session as the
			// last handler left it. Its search_path may hide the tables.
			return b.alone(ctx, conn)
		}
		return nil, errors.Join(err, conn.Close(ctx)) // it may be in either transaction
	}
	tag, err := results.Exec()
	first.SetResult(tag.RowsAffected(), cmp.Or(err, results.Close()))
	return results.Tx(), nil
}

func (b Beginning) alone(ctx context.Context, conn *pgx.Conn) (pgx.Tx, error) {
	return conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: strings.Join(b, "; ")})
}

// skip reads the results of a batch's next n statements.
func skip(results pgx.BatchResults, n int) error {
	for range n {
		if _, err := results.Exec(); err != nil {
			return err
		}
	}
	return nil
}

// Commit runs the last of the [sqldb.Ends] in ctx and commits, in one round trip. The
// transaction is over even if it fails.
func Commit(ctx context.Context, tx pgx.Tx) error {
	last := sqldb.EndsOf(ctx).Last
	switch {
	case tx.Conn().PgConn().TxStatus() == 'I':
		return sqldb.ErrRolledBack // outside a transaction, the server would only warn
	case len(last) == 0:
		return tx.Commit(ctx)
	}
	// After a statement that fails, the server skips the rest of the batch.
	err := sendQueued(ctx, tx.Conn(), last, `COMMIT`)
	if err != nil && tx.Conn().PgConn().TxStatus() != 'I' {
		_ = tx.Rollback(ctx) // if it fails, it closes the connection
	}
	return err
}

func sendTogether(ctx context.Context, conn *sql.Conn, statements []sqldb.Statement) error {
	return conn.Raw(func(driverConn any) error {
		return sendQueued(ctx, driverConn.(interface{ Conn() *pgx.Conn }).Conn(), statements)
	})
}

// sendQueued runs a handler's queued statements and then the engine's own, in one round trip.
func sendQueued(ctx context.Context, conn *pgx.Conn, queued []sqldb.Statement, own ...string) (err error) {
	// This goes around database/sql, which may have rolled back. Outside the
	// transaction, the statements would commit by themselves, without their ids.
	if conn.PgConn().TxStatus() != 'T' {
		return sqldb.ErrRolledBack
	}
	var batch pgx.Batch
	for _, s := range queued {
		batch.Queue(s.Query, s.Args...)
	}
	for _, statement := range own {
		batch.Queue(statement)
	}
	// The arguments are encoded only now, outside the handler that gave them.
	defer func() {
		if v := recover(); v != nil {
			_ = conn.PgConn().Conn().Close() // it may be halfway through a message
			err = fmt.Errorf("%w: %v", sqldb.ErrPanic, v)
		}
	}()
	results := conn.SendBatch(ctx, &batch)
	if err := skip(results, len(queued)); err != nil {
		_ = results.Close() // it repeats err
		return fmt.Errorf("running the queued statements: %w", err)
	}
	return results.Close()
}

// resetting makes connections whose transactions have a given beginning.
type resetting struct {
	driver.Connector
	beginning Beginning
}

func (r resetting) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := r.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return resettingConn{conn.(*pgxConn), r.beginning}, nil
}

type pgxConn = stdlib.Conn // under its own name, the field would hide the method Conn

type resettingConn struct {
	*pgxConn
	beginning Beginning
}

func (c resettingConn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	if c.Conn().IsClosed() {
		return nil, driver.ErrBadConn
	}
	tx, err := c.beginning.Begin(ctx, c.Conn())
	return pgxTx{ctx, tx}, err
}

type pgxTx struct {
	ctx context.Context
	tx  pgx.Tx
}

func (t pgxTx) Commit() error   { return Commit(t.ctx, t.tx) }
func (t pgxTx) Rollback() error { return t.tx.Rollback(t.ctx) }
