package sqldb

import (
	"context"
	"errors"
	"fmt"
)

// ErrUnfinished is the error of a handler that left a statement running or unread.
var ErrUnfinished = errors.New("the handler returned before one of its statements had finished: " +
	"close all rows and batch results, and wait for any goroutine that uses the transaction")

// NativePool is a pool of the driver's own type. It is an interface so that this package
// links no driver.
type NativePool interface {
	// Reset replaces all connections.
	Reset()
	Close()
}

// Direct is a handler's transaction, for code that runs statements on the driver's
// connection and not through database/sql.
type Direct struct{ q *handlerTx }

// Bypass sends the statements that are queued in tx, and then calls take with the
// driver's connection, which database/sql leaves alone during that call only. The
// transaction must come from Transact, or from Migrate if the dialect has OpenNative.
func Bypass(ctx context.Context, tx Tx, take func(d Direct, driverConn any) error) error {
	q, ok := tx.(*handlerTx)
	if !ok {
		return fmt.Errorf("a %T does not give access to its connection: pass the transaction that the engine began, with the dialect of the driver's own API", tx)
	}
	if err := q.flush(ctx); err != nil {
		return err
	}
	return unlessClosed(func() error {
		return q.conn.Raw(func(driverConn any) error { return take(Direct{q}, driverConn) })
	})
}

// Admit must be called before each statement. It returns an error if the statement would
// end the transaction, or if the transaction has failed.
func (d Direct) Admit(ctx context.Context, query string) error { return d.q.admit(ctx, query) }

// Fail makes the transaction fail with err, whatever the handler returns.
func (d Direct) Fail(err error) { d.q.fail(err) }

// Discard has the connection closed when the transaction ends.
func (d Direct) Discard() { d.q.conn.changed.Store(true) }
