package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqldb/mysql"
	"github.com/kgen/kgen/engine/sqldb/postgres"
	"github.com/kgen/kgen/engine/sqldb/sqlite"
	"github.com/kgen/kgen/specs"
)

// Database is a whole scratch database, for the team's own code. A schema would not do in
// Postgres, where a statement may name any other schema of its database.
type Database struct {
	SQL
	kind    specs.Store
	dialect *sqldb.Dialect
	name    string // for SQLite, its folder
}

// Separate makes a database with that name on the server at location or, for SQLite, in dir.
// Call Empty before each use.
func Separate(ctx context.Context, kind specs.Store, location, name, dir string) (*Database, error) {
	if kind == specs.SQLite {
		dir = filepath.Join(dir, name)
		return &Database{SQL: SQL{url: "sqlite:" + filepath.Join(dir, "store.db")}, kind: kind, dialect: sqlite.Dialect, name: dir}, nil
	}
	u, err := url.Parse(location)
	if err != nil { // its text may hold the password
		return nil, errors.New("DATABASE_URL must be a URL with one host")
	}
	options := u.Query()
	for _, leadsElsewhere := range []string{"dbname", "database", "search_path"} {
		options.Del(leadsElsewhere)
	}
	u.Path, u.RawPath, u.RawQuery = "/"+name, "", strings.ReplaceAll(options.Encode(), "+", "%20")
	d := &Database{SQL: SQL{url: u.String(), drop: "DROP DATABASE IF EXISTS " + name}, kind: kind, dialect: mysql.Dialect, name: name}
	current := "SELECT DATABASE()"
	if kind == specs.Postgres {
		d.dialect, d.drop, current = postgres.Dialect, d.drop+" WITH (FORCE)", "SELECT current_database()"
	}
	if d.server, err = open(ctx, d.dialect, location); err != nil {
		return nil, err
	}
	// From here an interrupt waits, so that what is made is also removed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 6*reachTimeout)
	defer cancel()
	if _, err := d.server.Pool.ExecContext(ctx, "CREATE DATABASE "+name); err != nil {
		return nil, errors.Join(fmt.Errorf("the account of DATABASE_URL must be able to run CREATE DATABASE %s: %w", name, err), d.server.Close())
	}
	var reached string
	if d.db, err = open(ctx, d.dialect, d.url); err == nil {
		err = d.db.Pool.QueryRowContext(ctx, current).Scan(&reached)
	}
	if err == nil && reached != name { // Empty would then drop real tables
		err = fmt.Errorf("connections go to %q, not to the scratch %s: give DATABASE_URL with no pooler", reached, name)
	}
	if err != nil {
		return nil, errors.Join(err, d.Remove(ctx))
	}
	return d, nil
}

// Empty drops all that the database holds.
func (d *Database) Empty(ctx context.Context) (err error) {
	switch d.kind {
	case specs.Postgres:
		return d.runEach(ctx, `
			SELECT format('DROP SCHEMA %I CASCADE', nspname) FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'`,
			"CREATE SCHEMA public")
	case specs.MySQL:
		// Both or neither, or one could still be under way when the database is removed.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 6*reachTimeout)
		defer cancel()
		if _, err = d.server.Pool.ExecContext(ctx, d.drop); err == nil {
			_, err = d.server.Pool.ExecContext(ctx, "CREATE DATABASE "+d.name)
		}
		return err
	}
	if d.db != nil {
		err, d.db = d.db.Close(), nil
	}
	if err = errors.Join(err, os.RemoveAll(d.name), os.Mkdir(d.name, 0o700)); err == nil {
		d.db, err = open(ctx, d.dialect, d.url)
	}
	return err
}

// runEach runs the statements that a query returns, and then some more.
func (d *Database) runEach(ctx context.Context, query string, more ...string) error {
	statements, err := texts(ctx, d.db.Pool, query)
	if err != nil {
		return err
	}
	for _, statement := range append(statements, more...) {
		if _, err := d.db.Pool.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("running %s: %w", statement, err)
		}
	}
	return nil
}

var leavesDatabase = regexp.MustCompile(`(?im)(^|;)\s*(USE\s|(CREATE|DROP)\s+(DATABASE|SCHEMA)\s)`)

// RunScript runs any number of statements, on a connection of their own.
func (d *Database) RunScript(ctx context.Context, script string) error {
	location := d.url
	if d.kind == specs.MySQL {
		if found := leavesDatabase.FindString(script); found != "" {
			return fmt.Errorf("it has %s, which would reach beyond the scratch database: remove that statement", strings.Trim(found, "; \t\r\n"))
		}
		u, _ := url.Parse(location) // Separate made it
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&multiStatements=true", "&")
		location = u.String()
	}
	db, err := open(ctx, d.dialect, location)
	if err != nil {
		return err
	}
	_, err = db.Pool.ExecContext(ctx, script)
	return errors.Join(err, db.Close())
}

// AdvanceCounters adds n to each counter that numbers the team's rows and has room for it.
// SQLite's are left alone, as a rollback skips none of their numbers.
func (d *Database) AdvanceCounters(ctx context.Context, n int) error {
	switch d.kind {
	case specs.Postgres:
		return d.runEach(ctx, fmt.Sprintf(`
			SELECT format('SELECT setval(%%L, %%s)', format('%%I.%%I', schemaname, sequencename), coalesce(last_value, start_value - increment_by) + %[1]d)
			FROM pg_sequences WHERE sequencename !~ '^kgen_' AND increment_by > 0 AND coalesce(last_value, start_value) < max_value - %[1]d - 10000`, n))
	case specs.MySQL:
		return d.runEach(ctx, fmt.Sprintf(`
			SELECT CONCAT('ALTER TABLE ', %s, ' AUTO_INCREMENT = ', coalesce(auto_increment, 1) + %d) FROM information_schema.tables
			WHERE table_schema = DATABASE() AND LEFT(table_name, 5) <> 'kgen_' AND table_name IN (
				SELECT table_name FROM information_schema.columns
				WHERE table_schema = DATABASE() AND extra LIKE '%%auto_increment%%' AND data_type <> 'tinyint')`, mysqlQuotedTable, n))
	}
	return nil
}

// EndRelayLeases spares the successor of a killed process its wait to relay the outbox.
func (d *Database) EndRelayLeases(ctx context.Context) error {
	_, err := d.db.Pool.ExecContext(ctx, "UPDATE kgen_outbox_relay SET lease_until = 0")
	return err
}

// Table is the contents of one of the team's tables.
type Table struct {
	Name    string
	Columns []string
	Rows    [][]any
}

const mysqlQuotedTable = "CONCAT('`', REPLACE(table_name, '`', '``'), '`')"

// ownTables are queries for the quoted name of each table that is not kgen's.
var ownTables = map[specs.Store]string{
	specs.Postgres: `SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
		WHERE schemaname !~ '^pg_' AND schemaname <> 'information_schema' AND tablename !~ '^kgen_'`,
	specs.MySQL: `SELECT ` + mysqlQuotedTable + ` FROM information_schema.tables
		WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' AND LEFT(table_name, 5) <> 'kgen_'`,
	specs.SQLite: `SELECT format('"%w"', name) FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'kgen_*'`,
}

// Tables reads every table but kgen's own, none of which may have more than maxRows.
func (d *Database) Tables(ctx context.Context, maxRows int) (all []Table, _ error) {
	names, err := texts(ctx, d.db.Pool, ownTables[d.kind])
	if err != nil {
		return nil, err
	}
	for _, quoted := range names {
		name := strings.NewReplacer(`"`, "", "`", "").Replace(strings.TrimPrefix(quoted, "public."))
		t, err := readTable(ctx, d.db.Pool, fmt.Sprint(quoted, " LIMIT ", maxRows+1))
		if err != nil {
			return nil, fmt.Errorf("reading the table %s: %w", name, err)
		}
		if len(t.rows) > maxRows {
			return nil, fmt.Errorf("the table %s has more than %d rows, which is the most that verify compares: start it with fewer", name, maxRows)
		}
		all = append(all, Table{name, t.columns, t.rows})
	}
	return all, nil
}
