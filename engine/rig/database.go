package rig

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/sqldb"
)

// serverTimeout limits connecting to a database server, and cleaning up there.
const serverTimeout = 10 * time.Second

// Database is a service's SQL database. The demo works in a scratch copy: a
// temporary file for SQLite, and otherwise a schema that it creates on the server
// of DATABASE_URL and drops again.
type Database struct {
	Dialect Dialect
	Open    func(context.Context, service.Config) (*sql.DB, error)
	Migrate func(context.Context, service.Config, func(context.Context, sqldb.Tx) error) ([]string, error)
}

// Dialect is a kind of SQL database.
type Dialect string

// The dialects, by their names in kgen.yaml.
const (
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
	SQLite   Dialect = "sqlite"
)

// server is what differs between the databases that run as a server.
type server struct {
	needs      string // the server, and what the demo does there
	dockerArgs string // that start one
	exampleURL string // of that one
	dropSchema string // a format that takes the schema's name
	useSchema  func(location *url.URL, schema string)
}

var servers = map[Dialect]server{
	Postgres: {
		needs:      "Postgres, where it makes a scratch schema",
		dockerArgs: "-p 127.0.0.1:5432:5432 -e POSTGRES_PASSWORD=demo postgres:17",
		exampleURL: "postgres://postgres:demo@localhost:5432/postgres",
		dropSchema: "DROP SCHEMA %s CASCADE",
		useSchema: func(location *url.URL, schema string) {
			location.RawQuery = strings.TrimPrefix(location.RawQuery+"&search_path="+schema, "&")
		},
	},
	MySQL: {
		needs:      "MySQL, where it makes a scratch database",
		dockerArgs: "-p 127.0.0.1:3306:3306 -e MARIADB_ROOT_PASSWORD=demo -e MARIADB_DATABASE=demo mariadb:10.11",
		exampleURL: "mysql://root:demo@localhost:3306/demo",
		dropSchema: "DROP SCHEMA %s",
		useSchema:  func(location *url.URL, schema string) { location.Path = "/" + schema },
	},
}

// missing returns the error that says how to start a server.
func (v server) missing() error {
	return fmt.Errorf(`this demo needs %s and drops it again.
Start one, for example with

  docker run --rm -d %s

and then run

  DATABASE_URL=%s make demo`, v.needs, v.dockerArgs, v.exampleURL)
}

// openDatabase makes a scratch database with kgen's tables and the rig's. A
// SQLite file goes in dir.
func (s *stage) openDatabase(ctx context.Context, db *Database, dir string) (err error) {
	if db.Dialect == SQLite {
		s.cfg.DatabaseURL = "sqlite:" + filepath.Join(dir, "demo.db")
	} else if s.cfg.DatabaseURL, err = s.createSchema(ctx, db); err != nil {
		return err
	}
	if _, err := db.Migrate(ctx, s.cfg, nil); err != nil {
		return err
	}
	if s.db, err = db.Open(ctx, s.cfg); err != nil {
		return err
	}
	s.onClose(func() { warn("closing the scratch database", s.db.Close()) })
	_, err = s.db.ExecContext(ctx, createCredits)
	return err
}

// createSchema makes a schema on the server of DATABASE_URL, which is dropped
// when the stage closes, and returns its URL.
func (s *stage) createSchema(ctx context.Context, db *Database) (string, error) {
	server, known := servers[db.Dialect]
	if !known {
		return "", fmt.Errorf("unknown dialect %q: use %s, %s or %s", db.Dialect, Postgres, MySQL, SQLite)
	}
	cfg := s.cfg
	cfg.DatabaseURL = os.Getenv("DATABASE_URL")
	location, err := url.Parse(cfg.DatabaseURL)
	if err != nil || location.Scheme == "" {
		return "", server.missing() // err would repeat the password
	}
	connecting, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	admin, err := db.Open(connecting, cfg)
	if err != nil {
		return "", errors.Join(err, server.missing())
	}
	s.onClose(func() { warn("disconnecting from the database", admin.Close()) })

	schema := "demo_" + strings.ToLower(rand.Text())
	if _, err := admin.ExecContext(ctx, "CREATE SCHEMA "+schema); err != nil {
		return "", fmt.Errorf("creating the scratch schema: %w", err)
	}
	s.onClose(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), serverTimeout)
		defer cancel()
		_, err := admin.ExecContext(ctx, fmt.Sprintf(server.dropSchema, schema))
		warn("dropping "+schema, err)
	})
	server.useSchema(location, schema)
	return location.String(), nil
}
