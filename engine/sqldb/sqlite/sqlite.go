// Package sqlite lets a service keep its store and outbox in SQLite.
package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/kgen/kgen/engine/sqldb"
)

// Dialect is the dialect of SQLite, without cgo. It needs no locks of ours:
// every transaction takes the database's write lock when it begins.
var Dialect = &sqldb.Dialect{
	Name:     "sqlite",
	Now:      `CAST(unixepoch('subsec') * 1000 AS integer)`,
	IfAbsent: func(string) string { return ` ON CONFLICT DO NOTHING` },

	OneWriter: true,
	Connector: newConnector,
	Lend:      lend,
	HasSchema: `SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'kgen_schema'`,
	ReadOnly:  func(error) bool { return false },
	BadData: func(err error) bool {
		liteErr, ok := errors.AsType[*sqlite.Error](err)
		return ok && liteErr.Code() != sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY &&
			hasResultCode(err, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH)
	},
	Transient: func(err error) bool {
		return hasResultCode(err, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_NOMEM,
			sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_FULL)
	},
	Misconfigured: func(err error) bool {
		return !hasResultCode(err, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED) && !errors.Is(err, context.DeadlineExceeded)
	},
}

// file is a data source name that implements driver.Connector.
type file string

func (f file) Connect(context.Context) (driver.Conn, error) { return f.Driver().Open(string(f)) }
func (file) Driver() driver.Driver                          { return &sqlite.Driver{} }

func newConnector(location string, _ time.Duration) (driver.Connector, error) {
	path, ok := strings.CutPrefix(location, "sqlite:")
	if path = strings.TrimPrefix(path, "//"); !ok || path == "" || path == ":memory:" || strings.Contains(path, "?") {
		return nil, errors.New("want sqlite:PATH, naming a file that outlives the process, with no options")
	}
	// With less than synchronous=FULL, a power cut can undo a transaction
	// whose offset is already committed.
	return file("file:" + (&url.URL{Path: path}).EscapedPath() +
		"?_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)"), nil
}

// Some failures make SQLite roll back by itself, and each later statement would
// then commit on its own.
func lend(_ context.Context, conn *sql.Conn, _ *sql.Tx) (takeBack func() error, err error) {
	var returned, rolledBack atomic.Bool
	err = conn.Raw(func(driverConn any) error {
		hooks, ok := driverConn.(sqlite.HookRegisterer)
		if !ok {
			return errors.New("the SQLite driver has no commit hook")
		}
		hooks.RegisterRollbackHook(func() { rolledBack.Store(true) })
		hooks.RegisterCommitHook(func() (veto int32) {
			if returned.Load() {
				return 0
			}
			return 1
		})
		return nil
	})
	return func() error {
		if returned.Store(true); rolledBack.Load() {
			return sqldb.ErrRolledBack
		}
		return nil
	}, err
}

func hasResultCode(err error, codes ...int) bool {
	liteErr, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(codes, liteErr.Code()&0xff)
}
