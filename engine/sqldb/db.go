// Package sqldb opens the service's database and migrates it. All that differs
// between databases is in a Dialect, and each Dialect is in a package of its own,
// so that a service links only its own driver.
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

// Tx is a transaction that someone else commits. *sql.Tx is one, and it is what
// sqlc's generated code takes.
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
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
	// IfAbsent ends an INSERT, given a column of the table, so that a duplicate
	// key affects no row.
	IfAbsent func(column string) string
	// ForUpdate ends a SELECT so that it locks its rows.
	ForUpdate string
	// LockKey is a statement that takes a number below 2^20 and holds a lock on
	// it until the transaction ends. It is empty if every write does that.
	LockKey string

	Numbered  bool // placeholders are $1, $2 and not ?
	OneWriter bool
	// Connector does not connect. Its errors never repeat the URL. A limit above
	// zero is for a driver whose commit heeds no context.
	Connector func(url string, limit time.Duration) (driver.Connector, error)
	// SetUp are statements for each connection of the engine's own.
	SetUp []string
	// ForHandlers sets up the connections of Transact.
	ForHandlers func(connector driver.Connector, idle time.Duration) driver.Connector
	// Resets is set if ForHandlers clears the session before each transaction.
	Resets bool
	// Committing are the first words of statements that commit without saying so.
	Committing []string
	// Lend, if set, is for a database that rolls back by itself and then goes on
	// running statements. Nothing may commit until the function that it returns
	// is called, whose error says whether tx is still whole.
	Lend func(ctx context.Context, conn *sql.Conn, tx *sql.Tx) (takeBack func() error, err error)
	// Pipeline, if set, runs statements in conn's transaction with one round trip.
	Pipeline func(ctx context.Context, conn *sql.Conn, statements []Statement) error

	LockSchema, UnlockSchema string
	HasSchema                string // a query for whether the table kgen_schema exists
	// Transient reports whether the database answered with an error that is
	// about its own state, not about the statement.
	Transient func(error) bool
	// ReadOnly reports whether that state is being a replica.
	ReadOnly func(error) bool
	// BadData reports whether an error is the database's verdict on a statement's
	// values, which it would give again. A missing parent row is none: it may come.
	BadData func(error) bool
	// Misconfigured reports whether waiting cannot cure an error in connecting.
	Misconfigured func(error) bool
}

// CheckURL does not connect, and its error never repeats the URL.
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
func (d *Dialect) Exec(ctx context.Context, tx Tx, query string, args ...any) (int64, error) {
	result, err := tx.ExecContext(ctx, d.Bind(query), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Placeholders returns a list of n of them, for an IN.
func Placeholders(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }

// Config configures a DB.
type Config struct {
	Dialect *Dialect
	URL     string
	// Variable is where the URL came from, as messages name it.
	Variable string
	// Connections is the size of each pool.
	Connections int
	// Idle is the longest pause between two statements of Transact. After it,
	// the database ends the transaction, so that the locks of a frozen instance
	// cannot stop its successor.
	Idle time.Duration
	Log  *slog.Logger
}

// DB is a database.
type DB struct {
	*Dialect
	// Team is for the team's code. The engine has pools of its own, so that busy
	// handlers cannot keep a lease from being renewed.
	Team *sql.DB
	// Pool is for the engine's single statements.
	Pool    *sql.DB
	guarded *sql.DB
	idle    time.Duration
	// turns lets only as many calls of Transact wait for a connection as there are
	// connections. So where there is one, a single statement gets it next.
	turns *semaphore.Weighted
	// renewing is set while connections are replaced after a failover.
	renewing atomic.Bool
}

// Open connects, waiting for as long as the database is down.
func Open(ctx context.Context, cfg Config) (*DB, error) {
	variable := cmp.Or(cfg.Variable, "DATABASE_URL")
	if err := cfg.Dialect.CheckURL(cfg.URL); err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	db := &DB{Dialect: cfg.Dialect, idle: max(cfg.Idle, 5*time.Second)}
	connector, _ := db.Connector(cfg.URL, 0) // the URL is good
	limited, _ := db.Connector(cfg.URL, db.txTimeout())
	if db.OneWriter {
		db.Pool = newPool(connector, 1) // the others queue here, not in the database
		db.Team, db.guarded = db.Pool, db.Pool
	} else {
		db.Team = newPool(connector, cfg.Connections)
		db.Pool = newPool(WithSetUp(connector, db.SetUp...), cfg.Connections)
		db.guarded = newPool(db.ForHandlers(WithSetUp(limited, db.SetUp...), db.idle), cfg.Connections)
		db.guarded.SetConnMaxIdleTime(db.idle / 2)
		db.setLifetime(lifetime)
	}
	db.turns = semaphore.NewWeighted(int64(db.guarded.Stats().MaxOpenConnections))

	for {
		err := ping(ctx, db.Team)
		if err == nil {
			return db, nil
		}
		_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
		if !badCertificate && !db.Misconfigured(err) && ctx.Err() == nil {
			cfg.Log.Warn("waiting for the database of "+variable, "error", err)
			if client.Sleep(ctx, 2*time.Second) {
				continue
			}
		}
		return nil, errors.Join(fmt.Errorf("connecting to %s: %w", variable, err), db.Close())
	}
}

// Brief bounds a single statement of the engine's. Where it must first wait for a
// handler to give up the only connection, it gets that long too.
func (db *DB) Brief(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if db.OneWriter {
		limit += db.txTimeout()
	}
	return context.WithTimeout(ctx, limit)
}

// txTimeout bounds Transact, so that a silent network cannot hold it.
func (db *DB) txTimeout() time.Duration { return db.idle + 15*time.Second }

// Close closes the pools.
func (db *DB) Close() error { return errors.Join(db.Team.Close(), db.Pool.Close(), db.guarded.Close()) }

// TeamOnly closes the engine's pools, and leaves Team to the caller.
func (db *DB) TeamOnly() *sql.DB {
	if !db.OneWriter {
		_, _ = db.Pool.Close(), db.guarded.Close() // they hold no transaction
	}
	return db.Team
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
