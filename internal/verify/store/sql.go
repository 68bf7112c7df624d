package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqldb/mysql"
	"github.com/kgen/kgen/engine/sqldb/postgres"
	"github.com/kgen/kgen/engine/sqldb/sqlite"
	"github.com/kgen/kgen/internal/verify/probe"
)

// SQL is a schema in Postgres, a database in MySQL, or a SQLite file.
type SQL struct {
	url     string
	db      *sqldb.DB // kgen's own connection, which no gate cuts
	gate    *gate
	catalog catalog

	server *sqldb.DB // nil for SQLite
	drop   string
}

// A server is a kind of database that others may be using too.
type server struct {
	dialect      *sqldb.Dialect
	catalog      catalog
	port, serial string
	create, drop string // with the scratch name for %s
	current      string // a query for where unqualified tables go
	enter        func(u *url.URL, name string)
}

var (
	postgresServer = server{
		dialect: postgres.Dialect, catalog: postgresCatalog, port: "5432", serial: "bigserial PRIMARY KEY",
		create: "CREATE SCHEMA %s", drop: "DROP SCHEMA IF EXISTS %s CASCADE", current: "SELECT current_schema()",
		enter: func(u *url.URL, name string) {
			if u.RawQuery != "" {
				u.RawQuery += "&"
			}
			u.RawQuery += "search_path=" + name
		},
	}
	mysqlServer = server{
		dialect: mysql.Dialect, catalog: mysqlCatalog, port: "3306", serial: "bigint AUTO_INCREMENT PRIMARY KEY",
		create: "CREATE DATABASE %s", drop: "DROP DATABASE IF EXISTS %s", current: "SELECT DATABASE()",
		enter: func(u *url.URL, name string) { u.Path, u.RawPath = "/"+name, "" },
	}
)

// Postgres makes a schema in the database at location.
func Postgres(ctx context.Context, location, name string) (*SQL, error) {
	return postgresServer.scratch(ctx, location, name)
}

// MySQL makes a database on the server at location.
func MySQL(ctx context.Context, location, name string) (*SQL, error) {
	return mysqlServer.scratch(ctx, location, name)
}

// SQLite makes a database in dir.
func SQLite(ctx context.Context, dir string) (*SQL, error) {
	s := &SQL{url: "sqlite:" + filepath.Join(dir, "store.db"), catalog: sqliteCatalog}
	var err error
	if s.db, err = open(ctx, sqlite.Dialect, s.url); err != nil {
		return nil, err
	}
	if err := s.createTables(ctx, "integer PRIMARY KEY AUTOINCREMENT"); err != nil {
		return nil, errors.Join(err, s.Remove(ctx))
	}
	return s, nil
}

func open(ctx context.Context, dialect *sqldb.Dialect, location string) (*sqldb.DB, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	return sqldb.Open(ctx, sqldb.Config{Dialect: dialect, URL: location, Connections: 2, Log: quiet})
}

func (kind server) scratch(ctx context.Context, location, name string) (*SQL, error) {
	s := &SQL{catalog: kind.catalog, drop: fmt.Sprintf(kind.drop, name)}
	var err error
	if s.server, err = open(ctx, kind.dialect, location); err != nil {
		return nil, err
	}
	// From here an interrupt waits, so that what is made is also removed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 6*reachTimeout)
	defer cancel()
	if _, err := s.server.Pool.ExecContext(ctx, fmt.Sprintf(kind.create, name)); err != nil {
		return nil, errors.Join(fmt.Errorf("the account of DATABASE_URL must be able to run %s: %w", fmt.Sprintf(kind.create, name), err), s.server.Close())
	}
	if err := s.enter(ctx, kind, location, name); err != nil {
		return nil, errors.Join(err, s.Remove(ctx))
	}
	return s, nil
}

func (s *SQL) enter(ctx context.Context, kind server, location, name string) error {
	u, err := url.Parse(location)
	if err != nil { // its text may hold the password
		return errors.New("DATABASE_URL must be a URL with one host")
	}
	kind.enter(u, name)
	if s.db, err = open(ctx, kind.dialect, u.String()); err != nil {
		return err
	}
	// A connection pooler may drop the setting, and the service would then use the real tables.
	var current sql.NullString
	if err := s.db.Pool.QueryRowContext(ctx, kind.current).Scan(&current); err != nil {
		return err
	}
	if current.String != name {
		return fmt.Errorf("connections go to %q, not to the scratch %s: give DATABASE_URL with no search_path and no pooler", current.String, name)
	}
	s.gate, s.url = behindGate(*u, kind.port, func(gated string) error {
		db, err := open(ctx, kind.dialect, gated)
		if err != nil {
			return err
		}
		return db.Close()
	})
	return s.createTables(ctx, kind.serial)
}

func (s *SQL) createTables(ctx context.Context, serial string) error {
	for _, table := range []string{probe.EffectsTable, probe.WritesTable} {
		if _, err := s.db.Pool.ExecContext(ctx, "CREATE TABLE "+table+" (seq "+serial+", id varchar(32) NOT NULL)"); err != nil {
			return fmt.Errorf("creating %s: %w", table, err)
		}
	}
	return nil
}

// URL is what the service connects to.
func (s *SQL) URL() string { return s.url }

// Effects returns the ids of the events that took effect, in that order.
func (s *SQL) Effects(ctx context.Context) ([]string, error) {
	return ids(ctx, s.db.Pool, probe.EffectsTable)
}

// Writes returns the ids of the events whose outbox transactions committed.
func (s *SQL) Writes(ctx context.Context) ([]string, error) {
	return ids(ctx, s.db.Pool, probe.WritesTable)
}

func ids(ctx context.Context, tx sqldb.Tx, table string) ([]string, error) {
	return texts(ctx, tx, "SELECT id FROM "+table+" ORDER BY seq")
}

// texts runs a query for one column.
func texts(ctx context.Context, tx sqldb.Tx, query string) (all []string, err error) {
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("running %s: %w", query, err)
	}
	defer rows.Close()
	for rows.Next() {
		var text string
		if err := rows.Scan(&text); err != nil {
			return nil, err
		}
		all = append(all, text)
	}
	return all, rows.Err()
}

// Unsent counts the rows of the outbox.
func (s *SQL) Unsent(ctx context.Context) (n int64, err error) {
	err = s.db.Pool.QueryRowContext(ctx, "SELECT count(*) FROM kgen_outbox").Scan(&n)
	return n, err
}

// serviceWaits is how long a connection waits for SQLite's write lock.
const serviceWaits = 5 * time.Second

// Interrupt implements fault.Store. SQLite has no server to lose, so its write
// lock is taken, for longer than the service waits for that.
func (s *SQL) Interrupt(ctx context.Context) error {
	if s.server != nil {
		return s.gate.interrupt(ctx)
	}
	tx, err := s.lock(ctx)
	if err != nil {
		return fmt.Errorf("taking SQLite's write lock: %w", err)
	}
	client.Sleep(ctx, serviceWaits+outage/3)
	return tx.Rollback()
}

// lock tries often. SQLite's own wait backs off, and would miss the short gaps
// that a busy service leaves.
func (s *SQL) lock(ctx context.Context) (*sql.Tx, error) {
	if _, err := s.db.Pool.ExecContext(ctx, "PRAGMA busy_timeout = 2"); err != nil {
		return nil, err
	}
	for giveUp := time.Now().Add(time.Minute); ; {
		tx, err := s.db.Pool.BeginTx(ctx, nil)
		if err == nil {
			// The pool has this one connection, whose later statements wait as usual.
			if _, err := tx.ExecContext(ctx, fmt.Sprint("PRAGMA busy_timeout = ", serviceWaits.Milliseconds())); err != nil {
				return nil, errors.Join(err, tx.Rollback())
			}
			return tx, nil
		}
		if time.Now().After(giveUp) || !client.Sleep(ctx, time.Millisecond) {
			return nil, err
		}
	}
}

// Remove deletes all that the run made. A SQLite file goes with its folder.
func (s *SQL) Remove(ctx context.Context) (err error) {
	s.gate.close()
	if s.db != nil {
		err = s.db.Close()
	}
	if s.server == nil {
		return err
	}
	if _, dropErr := s.server.Pool.ExecContext(ctx, s.drop); dropErr != nil {
		err = fmt.Errorf("scratch tables may be left, so run %s: %w", s.drop, dropErr)
	}
	return errors.Join(err, s.server.Close())
}
