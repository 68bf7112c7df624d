package sqldb

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// Postgres is the dialect of PostgreSQL, through pgx.
var Postgres = &Dialect{
	Now:       `(extract(epoch FROM clock_timestamp()) * 1000)::bigint`,
	IfAbsent:  func(string) string { return ` ON CONFLICT DO NOTHING` },
	ForUpdate: ` FOR UPDATE`,
	LockKey:   `SELECT pg_advisory_xact_lock(hashtext('kgen_outbox'), ?)`,

	numbered:  true,
	connector: postgresConnector,
	guard: func(idle time.Duration) []string {
		return []string{fmt.Sprintf(`SET idle_in_transaction_session_timeout = %d`, idle.Milliseconds())}
	},
	lockSchema: `SELECT pg_advisory_xact_lock(hashtext('kgen_schema'))`,
	hasSchema:  `SELECT count(*) > 0 FROM pg_tables WHERE tablename = 'kgen_schema' AND schemaname = ANY (current_schemas(false))`,
	// Connection, deadlock or serialization, resources, shutdown, I/O, a
	// read-only replica after a failover, and a lock timeout.
	transient: hasSQLState("08", "40", "53", "57P", "58", "25006", "55P03"),
	// Bad credentials, no such database, and no right to connect.
	misconfigured: hasSQLState("28", "3D", "42501"),
}

func postgresConnector(url string) (driver.Connector, error) {
	cfg, err := pgx.ParseConfig(url)
	if err != nil || !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, errors.New("want postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded and any files that it names readable")
	}
	if cfg.ConnectTimeout == 0 {
		cfg.ConnectTimeout = 10 * time.Second
	}
	return stdlib.GetConnector(*cfg), nil
}

func hasSQLState(prefixes ...string) func(error) bool {
	return func(err error) bool {
		pgErr, ok := errors.AsType[*pgconn.PgError](err)
		return ok && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(pgErr.Code, prefix) })
	}
}
