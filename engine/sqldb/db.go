// Package sqldb opens the service's SQL database, migrates it, and runs each handler in
// a transaction that the handler cannot commit. Start with [DB.Transact].
//
// Everything that differs between databases is in a [Dialect]. The dialects are in the
// packages postgres, mysql and sqlite below this one, so that a service links only the
// driver that it uses. Package pgxtx has a second one for Postgres, which gives the
// application pgx's own types.
package sqldb

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kgen/kgen/engine/client"
)

// Execer runs statements that return no rows.
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Tx is a transaction without Commit, because the caller of the handler commits it.
// *sql.Tx implements it, and sqlc's generated code accepts it.
type Tx interface {
	Execer
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Dialect is what differs between databases.
type Dialect struct {
	// Name is the kind of server, such as "postgres".
	Name string
	// Now is an expression for the database's clock, in Unix milliseconds.
	Now string
	// IfAbsent returns the clause that makes an INSERT affect no row if the key exists
	// already. It takes the name of any column of the table.
	IfAbsent func(column string) string
	// ForUpdate is the clause that makes a SELECT lock its rows.
	ForUpdate string
	// LockKeys returns a statement that locks numbers below 2^20, in their order, until the
	// transaction ends. It gets their placeholders, as in "(?),(?)". The outbox locks
	// events' keys with it. It is nil if transactions already run one at a time.
	LockKeys func(values string) string

	Numbered     bool // placeholders are $1, $2 and not ?
	Arrays       bool // an argument may be a slice, which unnest turns into rows, as in Postgres
	WritesInWith bool // a WITH clause may hold an INSERT
	OneWriter    bool // only one transaction can write at a time, so one connection is used
	// Connector parses a URL, and does not connect. Its errors never repeat the URL. A
	// limit above zero is an I/O timeout, for a driver whose commit ignores its context.
	Connector func(url string, limit time.Duration) (driver.Connector, error)
	// SetUp are statements to run on each new connection of the engine's own pools.
	SetUp []string
	// ForHandlers wraps the connector of the pool that Transact uses. The database must
	// end a transaction that stays idle for longer than idle.
	ForHandlers func(connector driver.Connector, idle time.Duration) driver.Connector
	// Resets is set if ForHandlers clears the session before each transaction.
	Resets bool
	// Committing lists the first words of the statements that commit implicitly.
	Committing []string
	// Lend, if set, is called before a handler gets tx. It is for a database that may roll
	// a transaction back by itself and then go on running statements. It must keep
	// anything from committing until takeBack is called, and takeBack returns an error if
	// tx was rolled back in between.
	Lend func(ctx context.Context, conn *sql.Conn, tx *sql.Tx) (takeBack func() error, err error)
	// Pipeline, if set, runs statements in conn's transaction with one round trip. The
	// connections of ForHandlers must then heed [Ends].
	Pipeline func(ctx context.Context, conn *sql.Conn, statements []Statement) error
	// OpenNative is set if the application uses the driver's own API in place of
	// database/sql. It makes the application's pool, and may use db.App to do so.
	OpenNative func(ctx context.Context, db *DB, cfg Config) (NativePool, error)

	LockSchema, UnlockSchema string
	HasSchema                string // a query for whether the table kgen_schema exists
	// Transient reports whether the database answered with an error that is
	// about its own state, not about the statement.
	Transient func(error) bool
	// ReadOnly reports whether an error says that the server is read-only, as a former
	// primary is after a failover.
	ReadOnly func(error) bool
	// BadData reports whether the database refused a statement's values, and would refuse
	// them again. A broken foreign key does not count, as the parent row may still arrive.
	BadData func(error) bool
	// Duplicate, if set, reports whether an INSERT failed because a key exists already. It
	// is for a database in which IfAbsent makes a large INSERT much slower.
	Duplicate func(error) bool
	// Misconfigured reports whether an error in connecting is one that waiting cannot fix.
	Misconfigured func(error) bool
}

// CheckURL returns an error if the URL is malformed. It does not connect, and its error
// never repeats the URL.
func (d *Dialect) CheckURL(url string) error {
	_, err := d.Connector(url, 0)
	if url == "" {
		return fmt.Errorf("not set: %w", err)
	}
	return err
}

// Bind rewrites a query's ? placeholders for the dialect.
func (d *Dialect) Bind(query string) string {
	if !d.Numbered {
		return query
	}
	parts := strings.Split(query, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// Exec runs a statement with ? placeholders, and returns the rows it affected.
func (d *Dialect) Exec(ctx context.Context, tx Execer, query string, args ...any) (int64, error) {
	result, err := tx.ExecContext(ctx, d.Bind(query), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Placeholders returns n question marks separated by commas, for an IN list.
func Placeholders(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }

// Config configures a DB.
type Config struct {
	Dialect *Dialect
	URL     string
	// Variable is the environment variable that the URL came from, for messages.
	Variable string
	// Connections is the size of each pool.
	Connections int
	// Shares is the number of parts into which [DB.Share] divides the handlers'
	// connections. Each part has at least one, even if that exceeds Connections.
	Shares int
	// Idle is the longest pause between two statements of Transact. After it,
	// the database ends the transaction, so that the locks of a frozen instance
	// cannot stop its successor.
	Idle time.Duration
	Log  *slog.Logger
}

// DB is an open database with three pools: for the application, for the engine's own
// statements, and for the handlers' transactions. Under OneWriter they are one pool.
type DB struct {
	*Dialect
	// App is the pool for the application's code. The engine has pools of its own, so that
	// busy handlers cannot keep a lease from being renewed.
	App *sql.DB
	// Native takes the place of App if the dialect has OpenNative.
	Native NativePool
	// Pool is for the engine's single statements.
	Pool     *sql.DB
	handlers *sql.DB
	idle     time.Duration
	// txSlots admits only as many calls of Transact as there are connections. With
	// SQLite's single connection, a statement of the engine's therefore waits for one
	// transaction, and not for a queue of them.
	txSlots *semaphore.Weighted
	shares  int
	// renewing is set while connections are replaced after a failover.
	renewing *atomic.Bool
	// commitAloneUntil is the Unix time until which no statement is sent with a COMMIT.
	commitAloneUntil *atomic.Int64
	log              *slog.Logger
}

// Open connects, waiting for as long as the database is down.
func Open(ctx context.Context, cfg Config) (*DB, error) {
	variable := cmp.Or(cfg.Variable, "DATABASE_URL")
	if err := cfg.Dialect.CheckURL(cfg.URL); err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	db := &DB{Dialect: cfg.Dialect, idle: max(cfg.Idle, 5*time.Second), shares: cfg.Shares, log: cfg.Log}
	db.renewing, db.commitAloneUntil = new(atomic.Bool), new(atomic.Int64)
	connector, _ := db.Connector(cfg.URL, 0) // the URL is good
	limited, _ := db.Connector(cfg.URL, db.txTimeout())
	if db.OneWriter {
		db.Pool = newPool(connector, 1) // the others queue here, not in the database
		db.App, db.handlers = db.Pool, db.Pool
	} else {
		db.App = newPool(connector, cfg.Connections)
		db.Pool = newPool(WithSetUp(connector, db.SetUp...), cfg.Connections)
		db.handlers = newPool(db.ForHandlers(WithSetUp(limited, db.SetUp...), db.idle), max(cfg.Connections, cfg.Shares))
		db.handlers.SetConnMaxIdleTime(db.idle / 2)
		db.setLifetime(lifetime)
	}
	db.txSlots = semaphore.NewWeighted(int64(db.handlers.Stats().MaxOpenConnections))

	for {
		err := ping(ctx, db.App)
		if err == nil && db.OpenNative != nil {
			db.Native, err = db.OpenNative(ctx, db, cfg)
		}
		if err == nil {
			return db, nil
		}
		if db.mayReturn(err) && ctx.Err() == nil {
			cfg.Log.Warn("waiting for the database of "+variable, "error", err)
			if client.Sleep(ctx, 2*time.Second) {
				continue
			}
		}
		return nil, errors.Join(fmt.Errorf("connecting to %s: %w", variable, err), db.Close())
	}
}

// mayReturn reports whether an error in connecting is one that waiting can fix.
func (db *DB) mayReturn(err error) bool {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	return !badCertificate && !db.Misconfigured(err)
}

// Share returns a view of db whose Transact has its own part of the handlers'
// connections, so that handlers that hang in one view delay no other view. Call it once
// for each of Config.Shares. Under OneWriter there is nothing to divide, and it returns db.
func (db *DB) Share() *DB {
	if db.OneWriter || db.shares < 2 {
		return db
	}
	view := *db
	view.txSlots = semaphore.NewWeighted(int64(db.handlers.Stats().MaxOpenConnections / db.shares))
	return &view
}

// StatementContext returns a context that limits one statement of the engine's. Under
// OneWriter the statement may first have to wait for a handler's transaction, so that
// transaction's timeout is added to the limit.
func (db *DB) StatementContext(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if db.OneWriter {
		limit += db.txTimeout()
	}
	return context.WithTimeout(ctx, limit)
}

// txTimeout bounds Transact, so that a silent network cannot hold it.
func (db *DB) txTimeout() time.Duration { return db.idle + 15*time.Second }

// Close closes the pools.
func (db *DB) Close() error {
	if db.Native != nil {
		db.Native.Close()
	}
	return errors.Join(db.App.Close(), db.Pool.Close(), db.handlers.Close())
}

// AppOnly closes the engine's pools, and returns App for the caller to close.
func (db *DB) AppOnly() *sql.DB {
	if !db.OneWriter {
		_, _ = db.Pool.Close(), db.handlers.Close() // they hold no transaction
	}
	return db.App
}

func newPool(connector driver.Connector, size int) *sql.DB {
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool
}

func ping(ctx context.Context, pool *sql.DB) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return pool.PingContext(ctx)
}

// WithSetUp returns a connector that runs statements on each new connection.
func WithSetUp(connector driver.Connector, statements ...string) driver.Connector {
	return prepared{connector, statements}
}

type prepared struct {
	driver.Connector
	statements []string
}

func (p prepared) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, statement := range p.statements {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}
