package pgxtx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/kgen/kgen/engine/sqldb"
)

var errConcurrent = errors.New("conn busy: a pgx.Tx runs one call at a time, so do not share it between goroutines")

// The values of PgConn.TxStatus that say that the transaction cannot commit.
const (
	noTx     = 'I'
	failedTx = 'E'
)

type loanState int

const (
	lent     loanState = iota // the handler may use the connection
	ending                    // the handler has returned, and end is cleaning up
	returned                  // the engine has the connection back
	severed                   // the socket is closed, and the engine never touches the connection again
)

// A loan is the time for which a handler has a connection.
type loan struct {
	direct sqldb.Direct
	tx     *driverTx
	conn   *pgx.Conn
	gate   *gate

	mu      sync.Mutex
	state   loanState
	calling bool // a function is running in call
	running int  // statements that came through the gate, and have not finished

	// These are used only within call and end, which exclude each other.
	unread   []result
	prepared []string
}

// call runs use, which may touch the connection, unless the loan is over.
func (l *loan) call(use func() error) error {
	l.mu.Lock()
	switch {
	case l.state != lent:
		l.mu.Unlock()
		return pgx.ErrTxClosed
	case l.calling:
		l.mu.Unlock()
		return errConcurrent
	}
	l.calling = true
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.calling = false
	}()
	return l.severOnPanic(use)
}

// statement is call for a function that runs query.
func (l *loan) statement(ctx context.Context, query string, run func(context.Context) error) error {
	return l.call(func() error {
		if err := l.admit(ctx, query); err != nil {
			return err
		}
		return run(admitted(ctx))
	})
}

// admit returns an error unless query would run inside the transaction, and leave it open.
func (l *loan) admit(ctx context.Context, query string) error {
	if l.conn.PgConn().TxStatus() == noTx {
		l.direct.Fail(sqldb.ErrRolledBack)
	}
	return l.direct.Admit(ctx, query)
}

// severOnPanic gives the connection up if use panics, as pgx may then be halfway through
// a message. The panic goes on.
func (l *loan) severOnPanic(use func() error) error {
	finished := false
	defer func() {
		if !finished {
			l.direct.Fail(sqldb.ErrPanic)
			l.recall()
		}
	}()
	err := use()
	finished = true
	return err
}

// recall reports whether the connection has been returned, and otherwise severs it.
func (l *loan) recall() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == lent || l.state == ending {
		l.state = severed
		l.direct.Discard()
		_ = l.conn.PgConn().Conn().Close() // unlike the pgx.Conn, the socket is safe for concurrent use
	}
	return l.state == returned
}

// advance moves to the next state, unless the connection has been severed.
func (l *loan) advance(to loanState) (ok, inUse bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state != severed {
		l.state = to
	}
	return l.state == to, l.calling || l.running > 0
}

// end takes the connection back from a handler that has returned handlerErr. If that is
// nil, it returns any reason why the transaction cannot commit.
func (l *loan) end(handlerErr error) error {
	ok, inUse := l.advance(ending)
	var err error
	switch {
	case !ok:
		err = pgx.ErrTxClosed
	case inUse:
		err = l.abandon(sqldb.ErrUnfinished)
	default:
		err = l.severOnPanic(l.cleanUp)
	}
	if ok, _ := l.advance(returned); !ok && err == nil {
		err = pgx.ErrTxClosed
	}
	if handlerErr == nil && err != nil {
		l.direct.Fail(err) // in case a middleware drops it
	}
	return cmp.Or(handlerErr, err)
}

func (l *loan) abandon(cause error) error {
	l.direct.Fail(cause)
	l.recall()
	return cause
}

// cleanUp leaves the connection idle and without the handler's prepared statements.
func (l *loan) cleanUp() error {
	if l.conn.IsClosed() {
		return pgconn.ErrConnClosed
	}
	var unseen error
	for _, r := range slices.Clone(l.unread) {
		unseen = cmp.Or(unseen, r.finish())
	}
	if unseen != nil && l.conn.IsClosed() { // as when the statement's context has ended
		return l.abandon(fmt.Errorf("%w: %w", sqldb.ErrUnfinished, unseen))
	}
	if l.conn.PgConn().IsBusy() {
		return l.abandon(sqldb.ErrUnfinished)
	}
	// This must happen within the transaction, after which a pooler gives the server's
	// session to another client.
	for _, name := range l.prepared {
		if err := l.conn.Deallocate(l.tx.ctx, name); err != nil {
			l.direct.Discard()
			return fmt.Errorf("removing the prepared statement %q: %w", name, err)
		}
	}
	if unseen != nil {
		return fmt.Errorf("a statement whose result the handler did not close has failed: %w", unseen)
	}
	if status := l.conn.PgConn().TxStatus(); status == noTx || status == failedTx {
		return sqldb.ErrRolledBack
	}
	return nil
}

// expose is called before the handler gets something that uses the pgx.Conn without
// going through call. That cannot be taken back, so no other record gets the connection.
func (l *loan) expose() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == ending || l.state == returned {
		// The connection may be another record's by now, and the callers have no error to return.
		panic("Conn or LargeObjects was called on the transaction of a handler that has returned")
	}
	l.direct.Discard()
	l.gate.loan.Store(l)
}
