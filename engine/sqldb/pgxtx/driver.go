package pgxtx

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqldb/postgres"
)

// Dialect is postgres.Dialect with connections that can be lent.
var Dialect = newDialect()

func newDialect() *sqldb.Dialect {
	d := *postgres.Dialect
	d.Connector = func(url string, _ time.Duration) (driver.Connector, error) {
		inner, err := postgres.NewConnector(url, stdlib.OptionBeforeConnect(func(_ context.Context, cfg *pgx.ConnConfig) error {
			cfg.Tracer = &gate{closed: make(chan struct{})}
			return nil
		}))
		return connector{inner}, err
	}
	d.ForHandlers = func(inner driver.Connector, idle time.Duration) driver.Connector {
		return resetting{inner, postgres.BeginClean(idle)}
	}
	d.Pipeline = func(ctx context.Context, c *sql.Conn, statements []sqldb.Statement) error {
		return postgres.Dialect.Pipeline(admitted(ctx), c, statements)
	}
	d.OpenNative = openAppPool
	return &d
}

type connector struct{ driver.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	inner, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	std := inner.(*stdConn)
	return &conn{stdConn: std, gate: std.Conn().Config().Tracer.(*gate), beginning: postgres.Beginning{`BEGIN`}}, nil
}

// resetting makes connections whose transactions have a given beginning.
type resetting struct {
	driver.Connector
	beginning postgres.Beginning
}

func (r resetting) Connect(ctx context.Context) (driver.Conn, error) {
	c, err := r.Connector.Connect(ctx)
	if err == nil {
		c.(*conn).beginning = r.beginning
	}
	return c, err
}

type stdConn = stdlib.Conn // under its own name, the field would hide the method Conn

// A conn is a connection as database/sql sees it. Its methods are called one at a time,
// and recall any loan before they touch the pgx.Conn.
type conn struct {
	*stdConn
	gate      *gate
	beginning postgres.Beginning
	tx        *driverTx // nil outside a transaction
	loan      *loan     // the latest
}

func (c *conn) lend(direct sqldb.Direct) (*loan, error) {
	if c.tx == nil || !c.recall() {
		return nil, pgx.ErrTxClosed
	}
	c.loan = &loan{direct: direct, tx: c.tx, conn: c.Conn(), gate: c.gate}
	return c.loan, nil
}

// recall reports whether the engine may touch the connection. If the handler still has
// it, recall closes the socket, and reports false from then on.
func (c *conn) recall() bool { return c.loan == nil || c.loan.recall() }

func (c *conn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	if !c.recall() || c.Conn().IsClosed() {
		return nil, driver.ErrBadConn
	}
	ctx = admitted(ctx)
	tx, err := c.beginning.Begin(ctx, c.Conn())
	if err != nil {
		return nil, err
	}
	c.tx = &driverTx{Tx: tx, ctx: ctx, conn: c}
	return c.tx, nil
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if !c.recall() {
		return nil, driver.ErrBadConn
	}
	return c.stdConn.ExecContext(admitted(ctx), query, args)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if !c.recall() {
		return nil, driver.ErrBadConn
	}
	return c.stdConn.QueryContext(admitted(ctx), query, args)
}

func (c *conn) Ping(ctx context.Context) error {
	if !c.recall() {
		return driver.ErrBadConn
	}
	return c.stdConn.Ping(admitted(ctx))
}

func (c *conn) ResetSession(ctx context.Context) error {
	if !c.recall() {
		return driver.ErrBadConn
	}
	return c.stdConn.ResetSession(ctx)
}

func (c *conn) Close() error {
	defer close(c.gate.closed)
	if !c.recall() {
		return nil
	}
	return c.stdConn.Close()
}

// A driverTx is a transaction as database/sql sees it.
type driverTx struct {
	pgx.Tx
	ctx  context.Context
	conn *conn
}

func (t *driverTx) Commit() error {
	return t.end(func(ctx context.Context) error { return postgres.Commit(ctx, t.Tx) })
}

func (t *driverTx) Rollback() error { return t.end(t.Tx.Rollback) }

func (t *driverTx) end(with func(context.Context) error) error {
	t.conn.tx = nil
	if !t.conn.recall() {
		return driver.ErrBadConn
	}
	return with(t.ctx)
}
