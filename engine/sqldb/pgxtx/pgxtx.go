// Package pgxtx gives the application pgx's own types: a pgx.Tx in its handlers and
// migrations, and a pgxpool.Pool for the rest. Open the database with [Dialect], and
// start with [Lend].
//
// The engine still runs its own statements through database/sql, on the same connection
// and in the same transaction. A pgx.Conn is not safe for concurrent use, and
// database/sql rolls back from another goroutine when a context ends. So the time for
// which a handler has the connection is a "loan", during which the engine never touches
// it. To end the transaction during a loan, the engine closes the socket. The server
// then rolls back, and whatever the handler still tries fails.
package pgxtx

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/kgen/kgen/engine/sqldb"
)

// Lend calls use with the transaction of a handler or a migration as a pgx.Tx, which
// works until use returns. Calling its Commit or Rollback fails the transaction. Lend
// closes any results that use has left open, and returns an error if the transaction can
// no longer commit.
func Lend(ctx context.Context, tx sqldb.Tx, use func(pgx.Tx) error) (err error) {
	var l *loan
	err = sqldb.Bypass(ctx, tx, func(direct sqldb.Direct, driverConn any) (err error) {
		c, ok := driverConn.(*conn)
		if !ok {
			return fmt.Errorf("a %T cannot be lent as a pgx.Tx: open the database with pgxtx.Dialect", driverConn)
		}
		l, err = c.lend(direct)
		return err
	})
	if err != nil {
		return err
	}
	defer func() { err = l.end(err) }() // after a panic too
	return use(&lentTx{Tx: l.tx.Tx, loan: l})
}

// Handler adapts a handler that takes a pgx.Tx to a service.Chain.
func Handler[M, R any](handle func(context.Context, pgx.Tx, M) (R, error)) func(context.Context, sqldb.Tx, M) (R, error) {
	return func(ctx context.Context, tx sqldb.Tx, msg M) (result R, err error) {
		err = Lend(ctx, tx, func(tx pgx.Tx) (err error) {
			result, err = handle(ctx, tx, msg)
			return err
		})
		return result, err
	}
}

// Migration adapts a migration that takes a pgx.Tx to Migrate. It returns nil for nil.
func Migration(own func(context.Context, pgx.Tx) error) func(context.Context, sqldb.Tx) error {
	if own == nil {
		return nil
	}
	return func(ctx context.Context, tx sqldb.Tx) error {
		return Lend(ctx, tx, func(tx pgx.Tx) error { return own(ctx, tx) })
	}
}

// Execer adapts a transaction for the outbox. It may come from any pool or connection to
// the service's database, or from Lend.
func Execer(tx pgx.Tx) sqldb.Execer { return execer{tx} }

type execer struct{ tx pgx.Tx }

func (e execer) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	tag, err := e.tx.Exec(ctx, query, args...)
	return driver.RowsAffected(tag.RowsAffected()), err
}

// Rollback exists because the outbox looks for this method to tell a transaction from a
// pool.
func (e execer) Rollback() error { return e.tx.Rollback(context.Background()) }
