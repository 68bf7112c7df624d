// Package sqlstore makes an effect in a database happen once: the event's id is
// inserted in the transaction that holds the effect, so both commit or neither.
package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/kgen/kgen/templates/engine/client"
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
type Dialect interface {
	// open returns a pool, without connecting. Its errors never repeat the URL.
	open(url string, connections int) (*sql.DB, error)
	// claim inserts the calls' ids, and returns those that were not there.
	claim(ctx context.Context, tx *sql.Tx, cfg Config, calls []*call) (map[idHash]bool, error)
	// protect does whatever it takes for no statement on conn to commit while
	// the loan is out, and for a rollback meanwhile to be noted in it.
	protect(conn *sql.Conn, l *loan) error
	// lockSchema makes other migrations wait for tx.
	lockSchema(ctx context.Context, tx *sql.Tx) error
	// hasSchema is a query for whether the table kgen_schema exists.
	hasSchema() string
	// transient reports whether the database answered with an error that is
	// about its own state, not about the statement.
	transient(err error) bool
	// misconfigured reports whether waiting cannot cure an error in connecting.
	misconfigured(err error) bool
}

// Config configures a Store.
type Config struct {
	Dialect     Dialect
	URL         string
	Connections int
	// Group keeps this consumer's ids apart from those of others.
	Group string
	// HandlerTimeout is the longest that an effect should take.
	HandlerTimeout time.Duration
	Log            *slog.Logger
}

// txTimeout bounds a transaction, so that a silent network cannot hold it.
func (c Config) txTimeout() time.Duration { return c.HandlerTimeout + 15*time.Second }

// Store is safe for concurrent use.
type Store struct {
	cfg Config
	db  *sql.DB

	mu      sync.Mutex
	waiting []*call // for a shared transaction
	slots   int     // shared transactions that may still be opened
}

// Open connects, waiting for as long as the database is down.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	if cfg.URL == "" {
		return nil, errors.New("DATABASE_URL is not set: see README.md for its form")
	}
	db, err := cfg.Dialect.open(cfg.URL, cfg.Connections)
	if err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	// Half of the connections are left for records that run alone.
	s := &Store{cfg: cfg, db: db, slots: max(1, db.Stats().MaxOpenConnections/2)}
	for {
		err := s.ping(ctx)
		if err == nil {
			return s, nil
		}
		if !cfg.Dialect.misconfigured(err) && ctx.Err() == nil {
			cfg.Log.Warn("waiting for the database of DATABASE_URL", "error", err)
			if client.Sleep(ctx, 2*time.Second) {
				continue
			}
		}
		return nil, errors.Join(fmt.Errorf("connecting to DATABASE_URL: %w", err), db.Close())
	}
}

// DB returns the pool, for queries outside a handler.
func (s *Store) DB() *sql.DB { return s.db }

// Close closes the pool.
func (s *Store) Close() error { return s.db.Close() }

func (s *Store) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return s.db.PingContext(ctx)
}
