// Package postgres lets a service keep its store and outbox in PostgreSQL.
package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/kgen/kgen/engine/sqldb"
)

// Dialect is the dialect of PostgreSQL, through pgx.
var Dialect = &sqldb.Dialect{
	Name:      "postgres",
	Now:       `(extract(epoch FROM clock_timestamp()) * 1000)::bigint`,
	IfAbsent:  func(string) string { return ` ON CONFLICT DO NOTHING` },
	ForUpdate: ` FOR UPDATE`,
	LockKeys:  lockKeys,

	Numbered:     true,
	Arrays:       true,
	WritesInWith: true,
	Connector:    func(url string, _ time.Duration) (driver.Connector, error) { return NewConnector(url) },
	ForHandlers: func(connector driver.Connector, idle time.Duration) driver.Connector {
		return resetting{connector, BeginClean(idle)}
	},
	Resets:     true,
	Pipeline:   sendTogether,
	LockSchema: `SELECT pg_advisory_xact_lock(hashtext('kgen_schema'))`,
	HasSchema:  `SELECT count(*) > 0 FROM pg_tables WHERE tablename = 'kgen_schema' AND schemaname = ANY (current_schemas(false))`,
	ReadOnly:   hasSQLState("25006"),
	Duplicate:  hasSQLState("23505"),
	BadData: func(err error) bool {
		// Bad values, limits, and the constraints NOT NULL, UNIQUE, CHECK and EXCLUDE.
		// The driver has no type for a value that it cannot encode.
		return hasSQLState("22", "54000", "23502", "23505", "23514", "23P01")(err) || strings.Contains(err.Error(), "failed to encode args") ||
			hasSQLState("57014")(err) && strings.Contains(err.Error(), "unable to encode") // in a COPY
	},
	Transient: isTransient,
	Misconfigured: func(err error) bool {
		_, answered := errors.AsType[*pgconn.PgError](err)
		if answered {
			// PgBouncer gives all its errors the code of a failed connection.
			return !isTransient(err) || strings.Contains(err.Error(), "unsupported startup parameter")
		}
		return strings.Contains(err.Error(), "server refused TLS") && !strings.Contains(err.Error(), "\n") // with no fallback to try
	},
}

// Connection, deadlock or serialization, resources, shutdown, I/O, a read-only
// replica after a failover, and a lock timeout.
var isTransient = hasSQLState("08", "40", "53", "57P", "58", "25006", "55P03")

// NewConnector parses a URL, and does not connect. Its errors never repeat the URL.
func NewConnector(url string, options ...stdlib.OptionOpenDB) (driver.Connector, error) {
	cfg, err := pgx.ParseConfig(url)
	// With a second @, part of the password would be taken for a name, and logged.
	beforeOptions, _, _ := strings.Cut(url, "?")
	if err != nil || strings.Count(beforeOptions, "@") > 1 || strings.Contains(cfg.Host+cfg.Database, "@") ||
		!strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, errors.New("want postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded and any files that it names readable")
	}
	if cfg.ConnectTimeout == 0 {
		cfg.ConnectTimeout = 10 * time.Second
	}
	if strings.Contains(url, "default_query_exec_mode") {
		return stdlib.GetConnector(*cfg, options...), nil
	}
	unnamed := cfg.Copy()
	unnamed.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	return &poolerAware{Connector: stdlib.GetConnector(*cfg, options...), pooled: stdlib.GetConnector(*unnamed, options...)}, nil
}

// poolerAware detects a pooler such as PgBouncer, and then uses only unnamed prepared
// statements. Behind a pooler each transaction may get a different server session,
// which lacks the named ones.
type poolerAware struct {
	driver.Connector
	pooled    driver.Connector
	hasPooler atomic.Bool
}

func (p *poolerAware) Connect(ctx context.Context) (driver.Conn, error) {
	if p.hasPooler.Load() {
		return p.pooled.Connect(ctx)
	}
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	// A pooler makes up the process id that it gives to a new connection.
	c, pid := conn.(*pgxConn).Conn(), uint32(0)
	if err := c.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	if pid == c.PgConn().PID() {
		return conn, nil
	}
	_ = conn.Close() // it has done nothing
	p.hasPooler.Store(true)
	return p.pooled.Connect(ctx)
}

// lockKeys locks a row for each number: DO UPDATE with a false condition writes nothing.
//
// A service from kgen 0.1.0 takes advisory locks instead, and may write to the same outbox.
// So that a key's events stay in order then, a transaction takes those too, but only 32: the
// server's table of locks has room for 64 a connection by default.
func lockKeys(values string) string {
	const countKey = `set_config('kgen.keys', (coalesce(nullif(current_setting('kgen.keys', true), ''), '0')::int + 1)::text, true)::int`
	return `INSERT INTO kgen_outbox_locks (slot) SELECT slot FROM (VALUES ` + strings.ReplaceAll(values, `?`, `?::int`) + `) given (slot)
		WHERE CASE WHEN ` + countKey + ` > 32 THEN true ELSE pg_advisory_xact_lock(hashtext('kgen_outbox'), slot) IS NOT NULL END
		ON CONFLICT (slot) DO UPDATE SET slot = excluded.slot WHERE false`
}

func hasSQLState(prefixes ...string) func(error) bool {
	return func(err error) bool {
		pgErr, ok := errors.AsType[*pgconn.PgError](err)
		return ok && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(pgErr.Code, prefix) })
	}
}
