package rig

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // The "pgx" driver.
	"github.com/redis/go-redis/v9"
	_ "modernc.org/sqlite" // The "sqlite" driver.

	"github.com/kgen/kgen/e2e/servers"
)

// store is the rig's side of the service's database.
type store struct {
	ownServer  bool
	unmigrated bool
	server     *servers.Store // nil for SQLite
	redis      *redis.Client
}

// OwnServer gives the rig a database server that no other test uses, so that it may be killed.
func OwnServer(r *Rig) { r.store.ownServer = true }

// Unmigrated leaves the database empty.
func Unmigrated(r *Rig) { r.store.unmigrated = true }

// openStore gives the rig a database of the project's kind.
func (r *Rig) openStore() {
	r.t.Helper()
	kind := r.project.Database()
	if r.StoreURL == "" {
		r.createStore(kind)
	}
	if kind == "redis" {
		r.env = append(r.env, "REDIS_URL="+r.StoreURL)
		return
	}
	r.env = append(r.env, "DATABASE_URL="+r.StoreURL)
	if !r.store.unmigrated {
		r.Run("migrate")
	}
}

func (r *Rig) createStore(kind string) {
	r.t.Helper()
	switch kind {
	case "postgres":
		r.createDatabase(r.lab.Servers.Postgres, servers.StartPostgres, " WITH (FORCE)")
	case "mysql":
		r.createDatabase(r.lab.Servers.MySQL, servers.StartMySQL, "")
	case "sqlite":
		r.StoreURL = "sqlite:" + r.path("store.db")
		r.DB = r.OpenDB(r.StoreURL)
	case "redis":
		r.openRedis()
	default:
		r.t.Fatalf("the rig has no server for the store %q", kind)
	}
}

// openRedis always starts a server: that is quick, and the starter's key is the same for every rig.
func (r *Rig) openRedis() {
	r.t.Helper()
	server, err := servers.StartRedis(r.t.Context())
	r.must(err, "start Redis")
	r.t.Cleanup(server.Stop)
	options, err := redis.ParseURL(server.URL)
	r.must(err, "parse the URL of Redis")
	r.StoreURL, r.store.server, r.store.redis = server.URL, server, redis.NewClient(options)
	r.t.Cleanup(func() { _ = r.store.redis.Close() })
}

func (r *Rig) createDatabase(server *servers.Store, start func(context.Context) (*servers.Store, error), dropOptions string) {
	r.t.Helper()
	name := strings.ReplaceAll(r.Topic, "-", "_")
	if r.store.ownServer {
		var err error
		server, err = start(r.t.Context())
		r.must(err, "start a database server")
		r.t.Cleanup(server.Stop)
		r.store.server = server
	}
	admin := r.OpenDB(server.URL)
	_, err := admin.Exec("CREATE DATABASE " + name)
	r.must(err, "create a database")
	r.t.Cleanup(func() {
		if _, err := admin.Exec("DROP DATABASE " + name + dropOptions); err != nil {
			r.t.Logf("drop the test's database: %v", err)
		}
	})
	u, err := url.Parse(server.URL)
	r.must(err, "parse the URL of the database server")
	u.Path = name
	r.StoreURL = u.String()
	r.DB = r.OpenDB(r.StoreURL)
}

// OpenDB opens a DATABASE_URL, until the test ends.
func (r *Rig) OpenDB(address string) (db *sql.DB) {
	r.t.Helper()
	var err error
	switch scheme, path, _ := strings.Cut(address, ":"); scheme {
	case "mysql":
		db, err = servers.OpenMySQL(address)
	case "sqlite":
		db, err = sql.Open("sqlite", path+"?_pragma=busy_timeout(5000)")
	default:
		db, err = sql.Open("pgx", address)
	}
	r.must(err, "open the database")
	if r.store.ownServer {
		db.SetMaxIdleConns(0) // none would survive a kill
	}
	r.t.Cleanup(func() { _ = db.Close() })
	return db
}

// CreateUser adds a user with a password and every right to the rig's own server.
func (r *Rig) CreateUser(name, password string) {
	r.t.Helper()
	switch r.project.Database() {
	case "postgres":
		r.Exec(fmt.Sprintf("CREATE USER %s SUPERUSER PASSWORD '%s'", name, password))
	case "mysql":
		r.Exec(fmt.Sprintf("CREATE USER %[1]s IDENTIFIED BY '%[2]s'; GRANT ALL ON *.* TO %[1]s", name, password))
	case "redis":
		r.must(r.store.redis.ACLSetUser(r.t.Context(), name, "on", ">"+password, "~*", "+@all").Err(), "create a user")
		r.must(r.store.redis.Do(r.t.Context(), "ACL", "SAVE").Err(), "save the user")
	}
}
