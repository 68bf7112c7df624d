package simulation

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqldb/sqlite"
)

// dialect is SQLite's, with the process's connections to the shared store.
func (p *process) dialect() *sqldb.Dialect {
	d := *sqlite.Dialect
	d.Now, d.OneWriter, d.Lend = virtualNow, !p.w.Service.pooled, nil
	d.Connector = func(string, time.Duration) (driver.Connector, error) { return connector{p}, nil }
	d.ForHandlers = func(c driver.Connector, _ time.Duration) driver.Connector { return c }
	d.Transient = func(err error) bool { return errors.Is(err, errStoreAway) }
	d.Misconfigured = func(error) bool { return false }
	return &d
}

type connector struct{ p *process }

func (connector) Driver() driver.Driver { return sqliteDriver }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	s := c.p.w.store
	s.mu.Lock()
	defer s.mu.Unlock()
	conn := &storeConn{p: c.p, s: s, restores: s.restores}
	conn.forget = context.AfterFunc(c.p.life, conn.release)
	return conn, nil
}

// A storeConn is a process's connection to the store. Every wait in it ends with its
// context: database/sql holds a sync.Mutex meanwhile, which a cancellation then needs.
type storeConn struct {
	p        *process
	s        *store
	restores int // before it was made
	forget   func() bool
	tx       context.Context // of its transaction, or nil
	begun    bool            // that transaction has taken the turn
	broken   bool
	// retired keeps it from going back to the pool with a result unread. Reading that takes
	// database/sql's lock, which the connection's next user would hold while it waits.
	retired bool
}

// do runs work on the database, in the connection's transaction or else in a turn of its own.
func (c *storeConn) do(ctx context.Context, work func() error) (err error) {
	p, s := c.p, c.s
	if !client.Sleep(ctx, p.w.latency()) {
		return ctx.Err()
	}
	if err := p.proceed(ctx); err != nil {
		return errors.Join(errStoreAway, err)
	}
	takesTurn := !c.begun
	if takesTurn {
		if err := s.awaitTurn(ctx); err != nil {
			return err
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if c.broken = c.broken || c.restores != s.restores; takesTurn {
		if c.tx == nil || c.broken {
			defer func() { <-s.turn }()
		} else {
			_, err := s.db.exec("BEGIN", nil)
			must(err)
			c.begun, s.holder = true, c
		}
	}
	err = errStoreAway
	alive := p.locked(func() {
		if c.broken = c.broken || p.noStore.hit(); !c.broken {
			err = work()
		}
	})
	if c.broken = c.broken || !alive; c.broken {
		s.abort(c)
	}
	return err
}

// answer passes the point after a write, and returns an error if the process is not to
// hear that it succeeded.
func (c *storeConn) answer(ctx context.Context) error {
	if c.p.pass(atStoreWrite, false).Kind == LostReply || c.p.proceed(ctx) != nil {
		c.broken = true
		return errStoreAway
	}
	return nil
}

func (c *storeConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (result driver.Result, err error) {
	err = c.do(ctx, func() (err error) {
		result, err = c.s.db.exec(query, args)
		return err
	})
	if err == nil && c.tx == nil {
		c.retired = true
		err = c.answer(ctx)
	}
	return result, err
}

func (c *storeConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (found driver.Rows, err error) {
	err = c.do(ctx, func() (err error) {
		found, err = c.s.db.query(query, args)
		return err
	})
	return found, err
}

// BeginTx takes the store's turn at once, as the engine has SQLite do. A pooled connection
// takes it with its first statement, as a server takes its locks.
func (c *storeConn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	c.tx, c.begun = ctx, false
	if c.p.w.Service.pooled {
		return c, nil
	}
	err := c.Ping(ctx)
	if err != nil {
		c.tx = nil
	}
	return c, err
}

func (c *storeConn) Commit() error {
	ctx := c.tx
	err := c.do(ctx, func() error {
		_, err := c.s.db.exec("COMMIT", nil)
		if err == nil {
			c.s.holder = nil
			<-c.s.turn
		}
		return err
	})
	if _ = c.Rollback(); err != nil {
		return err
	}
	return c.answer(ctx)
}

func (c *storeConn) Rollback() error {
	c.tx, c.begun = nil, false
	c.release()
	return nil
}

func (c *storeConn) release() {
	c.s.mu.Lock()
	defer c.s.mu.Unlock()
	c.s.abort(c)
}

func (c *storeConn) Ping(ctx context.Context) error {
	return c.do(ctx, func() error { return nil })
}

func (c *storeConn) IsValid() bool { return !c.broken && !c.retired }

func (c *storeConn) Close() error {
	c.forget()
	return c.Rollback()
}

func (*storeConn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (*storeConn) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
