package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"
)

// ErrPanic is the error of a statement during which the application's code panicked, as
// a driver.Valuer may.
var ErrPanic = errors.New("panic in an argument or a result of a statement")

// Queue runs a statement in tx without waiting for its result. Where the driver
// can, the statement is held back, to be sent with others before the next one
// that has a result, or with the commit. Its error then fails the transaction
// and not this call, and args must stay as they are until then.
func Queue(ctx context.Context, tx Execer, query string, args ...any) error {
	if q, ok := tx.(*handlerTx); ok && q.hold(Statement{query, args}) {
		return nil
	}
	_, err := tx.ExecContext(ctx, query, args...)
	return err
}

// Statements returns how many statements have been run or queued in a transaction of
// Transact.
func Statements(tx Tx) int64 { return tx.(*handlerTx).statements.Load() }

// Statement is a query with its arguments.
type Statement struct {
	Query string
	Args  []any
}

// A handlerTx is the transaction that a handler gets. It runs queued and direct
// statements in the order of their calls, and refuses any that would end the
// transaction.
type handlerTx struct {
	tx      *sql.Tx
	conn    *session
	inspect func(query string) (statementKind, error)
	send    func(context.Context, []Statement) error // nil if nothing is ever held

	statements atomic.Int64

	mu       sync.Mutex
	held     []Statement
	unusual  bool  // a statement that was held is not plain
	prepared bool  // a prepared statement can run unseen, so nothing more is held
	err      error // from a flush or a refused statement; later calls return it too
}

func (q *handlerTx) hold(s Statement) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.prepared || q.send == nil {
		return false
	}
	kind, err := q.inspect(s.Query)
	if err != nil {
		return false
	}
	q.statements.Add(1)
	q.held, q.unusual = append(q.held, s), q.unusual || kind != plain
	return true
}

// takePlain removes and returns the held statements, if all are plain. Any other might end
// the transaction after all, and a COMMIT right behind it would not notice.
func (q *handlerTx) takePlain() (held []Statement) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.unusual {
		held, q.held = q.held, nil
	}
	return held
}

// admit is called before each statement that runs directly. It checks the statement,
// and sends the queued ones first.
func (q *handlerTx) admit(ctx context.Context, query string) error {
	q.statements.Add(1)
	if _, err := q.inspect(query); err != nil {
		q.fail(err)
	}
	return q.flush(ctx)
}

func (q *handlerTx) fail(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.err = cmp.Or(q.err, err)
}

func (q *handlerTx) flush(ctx context.Context) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil && len(q.held) > 0 {
		q.err, q.held = q.send(ctx, q.held), nil
	}
	return q.err
}

// cause adds q.err to the handler's error, as the handler may not have seen it.
func (q *handlerTx) cause(err error) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil || errors.Is(err, q.err) {
		return err
	}
	return errors.Join(q.err, err)
}

func (q *handlerTx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if err := q.admit(ctx, query); err != nil {
		return nil, err
	}
	return q.tx.ExecContext(ctx, query, args...)
}

func (q *handlerTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := q.admit(ctx, query); err != nil {
		return nil, err
	}
	return q.tx.QueryContext(ctx, query, args...)
}

func (q *handlerTx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	if q.admit(ctx, query) != nil {
		// A Row cannot be given an error, so it gets that of an ended context.
		ended, end := context.WithCancel(ctx)
		end()
		ctx = ended
	}
	return q.tx.QueryRowContext(ctx, query, args...)
}

func (q *handlerTx) PrepareContext(ctx context.Context, query string) (*sql.Stmt, error) {
	q.mu.Lock()
	q.prepared = true
	q.mu.Unlock()
	if err := q.admit(ctx, query); err != nil {
		return nil, err
	}
	return q.tx.PrepareContext(ctx, query)
}

// Rollback exists because the outbox looks for this method to tell a transaction from a
// *sql.DB.
func (q *handlerTx) Rollback() error { return q.tx.Rollback() }
