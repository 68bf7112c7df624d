package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// Postgres is the dialect of PostgreSQL, through pgx.
var Postgres Dialect = postgres{}

type postgres struct{}

func (postgres) open(url string, connections int) (*sql.DB, error) {
	cfg, err := pgx.ParseConfig(url)
	if err != nil || !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, errors.New("want postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded and any files that it names readable")
	}
	if cfg.ConnectTimeout == 0 {
		cfg.ConnectTimeout = 10 * time.Second
	}
	db := stdlib.OpenDB(*cfg)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, nil
}

// The idle timeout frees the locks of a frozen instance, which would otherwise
// stop its successor. Setting it here saves a round trip. The ids are sorted so
// that two transactions with the same ones cannot deadlock.
const postgresClaim = `
INSERT INTO kgen_handled (id_hash, consumer_group, topic, partition_id, record_offset)
SELECT id_hash, $1, topic, partition_id, record_offset
FROM unnest($2::bytea[], $3::text[], $4::integer[], $5::bigint[]) AS r (id_hash, topic, partition_id, record_offset)
WHERE set_config('idle_in_transaction_session_timeout', $6, true) IS NOT NULL
ORDER BY id_hash
ON CONFLICT DO NOTHING
RETURNING id_hash`

func (postgres) claim(ctx context.Context, tx *sql.Tx, cfg Config, calls []*call) (map[idHash]bool, error) {
	n := len(calls)
	ids, topics, partitions, offsets := make([][]byte, n), make([]string, n), make([]int32, n), make([]int64, n)
	for i, c := range calls {
		ids[i], topics[i], partitions[i], offsets[i] = c.id[:], c.record.Topic, c.record.Partition, c.record.Offset
	}
	idle := strconv.FormatInt((cfg.HandlerTimeout + time.Second).Milliseconds(), 10)
	rows, err := tx.QueryContext(ctx, postgresClaim, cfg.Group, ids, topics, partitions, offsets, idle)
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	fresh := make(map[idHash]bool, n)
	for rows.Next() {
		var id []byte
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		fresh[idHash(id)] = true
	}
	return fresh, rows.Err()
}

// After a failed statement, Postgres itself refuses the rest and the commit.
func (postgres) protect(*sql.Conn, *loan) error { return nil }

func (postgres) lockSchema(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtext('kgen_schema'))`)
	return err
}

func (postgres) hasSchema() string { return `SELECT to_regclass('kgen_schema') IS NOT NULL` }

// Connection, deadlock or serialization, resources, shutdown, I/O, a read-only
// replica after a failover, and a lock timeout.
func (postgres) transient(err error) bool {
	return hasSQLState(err, "08", "40", "53", "57P", "58", "25006", "55P03")
}

// Bad credentials, no such database, and no right to connect.
func (postgres) misconfigured(err error) bool { return hasSQLState(err, "28", "3D", "42501") }

func hasSQLState(err error, prefixes ...string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(pgErr.Code, prefix) })
}
