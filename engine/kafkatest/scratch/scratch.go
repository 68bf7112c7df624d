// Package scratch gives a test a SQL database of its own.
package scratch

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/kafkatest"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/sqldb"
)

const (
	variable = "TEST_DATABASE_URL"
	patience = 30 * time.Second
)

// Database returns the Server of a database that migrate and own have set up. For SQLite that is
// a temporary file. Otherwise it is a database on the server of TEST_DATABASE_URL, which is dropped
// when the test ends, and the test is skipped if that variable is not set.
func Database[T any](dialect *sqldb.Dialect, migrate func(context.Context, service.Config, func(context.Context, T) error) ([]string, error), own func(context.Context, T) error) kafkatest.Server {
	return func(t testing.TB, cfg *service.Config) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		if dialect.OneWriter {
			cfg.DatabaseURL = "sqlite:" + filepath.Join(t.TempDir(), "test.db")
		} else {
			cfg.DatabaseURL = newDatabase(ctx, t, dialect)
		}
		if _, err := migrate(ctx, *cfg, own); err != nil {
			t.Fatalf("kafkatest: migrating: %v", err)
		}
	}
}

// newDatabase returns the URL of an empty database. A schema would not do in Postgres, where a
// statement may name any other schema of its database.
func newDatabase(ctx context.Context, t testing.TB, dialect *sqldb.Dialect) string {
	t.Helper()
	server := os.Getenv(variable)
	if server == "" {
		t.Skipf("set %s to a %s server on which this test may create a database", variable, dialect.Name)
	}
	location, err := url.Parse(server)
	if err != nil || location.Scheme == "" {
		t.Fatalf("kafkatest: %s must be a URL, such as %s://USER:PASSWORD@HOST:PORT/DATABASE", variable, dialect.Name) // err would repeat the password
	}
	name := "kafkatest_" + strings.ToLower(rand.Text())
	drop, current := "DROP DATABASE "+name, "SELECT database()"
	if dialect.Name == "postgres" {
		drop, current = drop+" WITH (FORCE)", "SELECT current_database()"
	}
	location.Path, location.RawPath = "/"+name, ""
	location.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(location.RawQuery, "&"), func(pair string) bool {
		option, _, _ := strings.Cut(pair, "=")
		return option == "dbname" || option == "database" || option == "search_path"
	}), "&")

	if err := using(dialect, server, exec(ctx, "CREATE DATABASE "+name)); err != nil {
		t.Fatalf("kafkatest: the account of %s must be able to create a database: %v", variable, err)
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err := using(dialect, server, exec(ctx, drop)); err != nil {
			t.Errorf("kafkatest: dropping %s: %v", name, err)
		}
	})
	// A pooler may send every name to one database, and the test would then work on real tables.
	err = using(dialect, location.String(), func(db *sql.DB) error {
		var reached sql.NullString
		err := db.QueryRowContext(ctx, current).Scan(&reached)
		if err == nil && reached.String != name {
			return fmt.Errorf("a connection reaches %q instead", reached.String)
		}
		return err
	})
	if err != nil {
		t.Fatalf("kafkatest: cannot use the scratch database: %v: set %s to the server itself, and not to a pooler", err, variable)
	}
	return location.String()
}

func exec(ctx context.Context, statement string) func(*sql.DB) error {
	return func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, statement)
		return err
	}
}

func using(dialect *sqldb.Dialect, location string, use func(*sql.DB) error) error {
	connector, err := dialect.Connector(location, 0)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer func() { _ = db.Close() }()
	return use(db)
}
