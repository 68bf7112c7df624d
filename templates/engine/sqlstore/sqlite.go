package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// SQLite is the dialect of SQLite, without cgo.
var SQLite Dialect = sqliteDialect{}

type sqliteDialect struct{}

func (sqliteDialect) open(location string, _ int) (*sql.DB, error) {
	path, ok := strings.CutPrefix(location, "sqlite:")
	if path = strings.TrimPrefix(path, "//"); !ok || path == "" || path == ":memory:" || strings.Contains(path, "?") {
		return nil, errors.New("want sqlite:PATH, naming a file that outlives the process, with no options")
	}
	// With less than synchronous=FULL, a power cut can undo a transaction
	// whose offset is already committed.
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+
		"?_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // SQLite has one writer; the others queue here
	return db, nil
}

func (sqliteDialect) claim(ctx context.Context, tx *sql.Tx, cfg Config, calls []*call) (map[idHash]bool, error) {
	insert, err := tx.PrepareContext(ctx, `
		INSERT INTO kgen_handled (id_hash, consumer_group, topic, partition_id, record_offset)
		VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`)
	if err != nil {
		return nil, err
	}
	defer insert.Close()

	fresh := make(map[idHash]bool, len(calls))
	for _, c := range calls {
		result, err := insert.ExecContext(ctx, c.id[:], cfg.Group, c.record.Topic, c.record.Partition, c.record.Offset)
		if err != nil {
			return nil, err
		}
		inserted, err := result.RowsAffected()
		if err != nil {
			return nil, err
		}
		fresh[c.id] = fresh[c.id] || inserted > 0
	}
	return fresh, nil
}

// Some failures make SQLite roll back by itself. If the handler went on, each
// later statement would commit on its own, without the id.
func (sqliteDialect) protect(conn *sql.Conn, l *loan) error {
	return conn.Raw(func(driverConn any) error {
		hooks, ok := driverConn.(sqlite.HookRegisterer)
		if !ok {
			return errors.New("the SQLite driver has no commit hook")
		}
		hooks.RegisterRollbackHook(func() { l.rolledBack.Store(true) })
		hooks.RegisterCommitHook(func() (veto int32) {
			if l.out.Load() {
				return 1
			}
			return 0
		})
		return nil
	})
}

// Every transaction takes the database's write lock when it begins.
func (sqliteDialect) lockSchema(context.Context, *sql.Tx) error { return nil }

func (sqliteDialect) hasSchema() string {
	return `SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'kgen_schema'`
}

func (sqliteDialect) transient(err error) bool {
	return hasResultCode(err, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_NOMEM,
		sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_FULL)
}

func (sqliteDialect) misconfigured(err error) bool {
	return !hasResultCode(err, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
}

func hasResultCode(err error, codes ...int) bool {
	liteErr, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(codes, liteErr.Code()&0xff)
}
