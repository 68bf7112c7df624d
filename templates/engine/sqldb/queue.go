package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// ErrPanic is the error of a queued statement whose argument panicked.
var ErrPanic = errors.New("panic in an argument of a queued statement")

// Queue runs a statement in tx without waiting for its result. Where the driver
// can, the statement is held back, to be sent with others before the next one
// that has a result, or before the commit. Its error then fails the transaction
// and not this call, and args must stay as they are until then.
func Queue(ctx context.Context, tx Tx, query string, args ...any) error {
	if q, ok := tx.(*queuingTx); ok && q.hold(statement{query, args}) {
		return nil
	}
	_, err := tx.ExecContext(ctx, query, args...)
	return err
}

// Flush sends what Queue has held back in tx.
func Flush(ctx context.Context, tx Tx) error {
	if q, ok := tx.(*queuingTx); ok {
		return q.flush(ctx)
	}
	return nil
}

type statement struct {
	query string
	args  []any
}

// A queuingTx keeps held and other statements in the order of their calls. It
// has no Commit, which would store the ids without what is held.
type queuingTx struct {
	tx   *sql.Tx
	send func(context.Context, []statement) error

	mu       sync.Mutex
	held     []statement
	prepared bool  // a prepared statement can run unseen, so nothing more is held
	err      error // of a flush; it lasts, whoever ignores it
}

func (q *queuingTx) hold(s statement) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.prepared {
		q.held = append(q.held, s)
	}
	return !q.prepared
}

func (q *queuingTx) flush(ctx context.Context) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil && len(q.held) > 0 {
		q.err, q.held = q.send(ctx, q.held), nil
	}
	return q.err
}

// cause adds to err the failure of a flush, which the handler may not have seen.
func (q *queuingTx) cause(err error) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil || errors.Is(err, q.err) {
		return err
	}
	return errors.Join(q.err, err)
}

func (q *queuingTx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if err := q.flush(ctx); err != nil {
		return nil, err
	}
	return q.tx.ExecContext(ctx, query, args...)
}

func (q *queuingTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := q.flush(ctx); err != nil {
		return nil, err
	}
	return q.tx.QueryContext(ctx, query, args...)
}

func (q *queuingTx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	if q.flush(ctx) != nil {
		// A Row cannot be given an error, so it gets that of an ended context.
		ended, end := context.WithCancel(ctx)
		end()
		ctx = ended
	}
	return q.tx.QueryRowContext(ctx, query, args...)
}

func (q *queuingTx) PrepareContext(ctx context.Context, query string) (*sql.Stmt, error) {
	q.mu.Lock()
	q.prepared = true
	q.mu.Unlock()
	if err := q.flush(ctx); err != nil {
		return nil, err
	}
	return q.tx.PrepareContext(ctx, query)
}

// Rollback is how the outbox tells a transaction from a database.
func (q *queuingTx) Rollback() error { return q.tx.Rollback() }
