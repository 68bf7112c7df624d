package conformance

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/dedupe"
	"github.com/kgen/kgen/templates/engine/event"
	"github.com/kgen/kgen/templates/engine/redisdb"
	"github.com/kgen/kgen/templates/engine/redisstore"
	"github.com/kgen/kgen/templates/engine/rig"
	"github.com/kgen/kgen/templates/engine/sqldb"
	"github.com/kgen/kgen/templates/engine/sqlstore"
)

var (
	quiet    = slog.New(slog.DiscardHandler)
	dialects = map[string]*sqldb.Dialect{"postgres": sqldb.Postgres, "mysql": sqldb.MySQL, "sqlite": sqldb.SQLite}
)

// A store is any of the four, as the tests see it. Its effect is to append a
// name to a list, and then to return what after does.
type store struct {
	group   string
	once    func(a *consumer.Attempt, name string, after error) error
	apply   func(a *consumer.Attempt, version int64, name string, after error) error
	seed    func(context.Context, []byte, int64) error
	effects func() []string
	leases  dedupe.Leases
	parking dedupe.Parking
	// sweep removes old ids and done marks.
	sweep func(age time.Duration, commits []consumer.Position) error
	// inGroup returns the same store as another group sees it.
	inGroup func(string) store
}

func eachStore(t *testing.T, test func(*testing.T, store)) {
	eachDatabase(t, func(t *testing.T, db database) { test(t, sqlStore(t, db, "g")) })
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		test(t, redisStore(t, redisURL(t), rand.Text()))
	})
}

// serverURL returns "" for a server that may be left out.
func serverURL(t *testing.T, name string) string {
	variable := "KGEN_" + strings.ToUpper(name) + "_URL"
	location := os.Getenv(variable)
	if location == "" && os.Getenv("KGEN_REAL_STORES") != "" {
		t.Fatalf("%s is not set", variable)
	}
	return location
}

type database struct {
	*sqldb.DB
	name string
	url  string
}

// eachDatabase gives test a new, migrated database of each kind.
func eachDatabase(t *testing.T, test func(*testing.T, database)) {
	eachEmptyDatabase(t, func(t *testing.T, db database) {
		if _, err := db.Migrate(t.Context(), migrations(t, db.name), createEffects(db.name)); err != nil {
			t.Fatal(err)
		}
		test(t, db)
	})
}

func eachEmptyDatabase(t *testing.T, test func(*testing.T, database)) {
	t.Parallel()
	for name := range dialects {
		if name != "sqlite" && serverURL(t, name) == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			location := "sqlite:" + filepath.Join(t.TempDir(), "a #1 100%.db")
			if name != "sqlite" {
				location = scratch(t, name)
			}
			test(t, database{open(t, name, location), name, location})
		})
	}
}

func open(t *testing.T, name, location string) *sqldb.DB {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	db, err := sqldb.Open(ctx, sqldb.Config{Dialect: dialects[name], URL: location, Connections: 8, Idle: 5 * time.Second, Log: quiet})
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// scratch makes a database on a server, and returns its URL.
func scratch(t *testing.T, name string) string {
	location, err := url.Parse(serverURL(t, name))
	check(t, err)
	force := " WITH (FORCE)"
	if name == "mysql" {
		location.Path, force = "/mysql", ""
	}
	server, scratch := open(t, name, location.String()), "conformance_"+strings.ToLower(rand.Text())
	if _, err := server.Pool.Exec("CREATE DATABASE " + scratch); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _, err := server.Pool.Exec("DROP DATABASE " + scratch + force); err != nil {
			t.Error(err)
		}
	})
	location.Path = "/" + scratch
	return location.String()
}

// migrations returns all that kgen can write for a database.
func migrations(t *testing.T, name string) fs.FS {
	all := make(fstest.MapFS)
	for _, profile := range []string{"exactly-once-store", "deduplicated", "versioned"} {
		spec, err := profiles.Resolve(profiles.Answers{"module": "example.com/a", "profile": profile, "dedupe": name, "outbox": name})
		check(t, err)
		files, err := generator.Render(spec)
		check(t, err)
		for _, f := range files {
			if path.Ext(f.Path) == ".sql" {
				all[path.Base(f.Path)] = &fstest.MapFile{Data: f.Content}
			}
		}
	}
	return all
}

func createEffects(name string) func(context.Context, sqldb.Tx) error {
	serial := map[string]string{"postgres": "serial", "mysql": "integer AUTO_INCREMENT", "sqlite": "integer"}[name]
	return func(ctx context.Context, tx sqldb.Tx) error {
		_, err := tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS effects (n `+serial+` PRIMARY KEY, name text NOT NULL)`)
		return err
	}
}

func (db database) effect(name string, after error) sqlstore.Effect {
	return func(ctx context.Context, tx sqldb.Tx) error {
		_, err := db.Exec(ctx, tx, `INSERT INTO effects (name) VALUES (?)`, name)
		return errors.Join(err, after)
	}
}

func (db database) column(t *testing.T, query string) []string {
	t.Helper()
	rows, err := db.Pool.Query(query)
	check(t, err)
	defer rows.Close()
	var values []string
	for rows.Next() {
		var value string
		check(t, rows.Scan(&value))
		values = append(values, value)
	}
	check(t, rows.Err())
	return values
}

func (db database) effects(t *testing.T) []string {
	return db.column(t, `SELECT name FROM effects ORDER BY n`)
}

func (db database) ids(group string) *sqlstore.IDs {
	s := sqlstore.Store{DB: db.DB, Group: group, Log: quiet}
	if db.name == "postgres" {
		return sqlstore.NewPostgresIDs(s)
	}
	return sqlstore.NewIDs(s)
}

func sqlStore(t *testing.T, db database, group string) store {
	ids := db.ids(group)
	versions, leases := sqlstore.NewVersions(ids.Store), sqlstore.Leases{Store: ids.Store}
	return store{
		group: group, seed: versions.Seed, leases: leases, parking: versions,
		once: func(a *consumer.Attempt, name string, after error) error {
			return ids.Once(t.Context(), a, db.effect(name, after))
		},
		apply: func(a *consumer.Attempt, version int64, name string, after error) error {
			return versions.Apply(t.Context(), a, version, db.effect(name, after))
		},
		effects: func() []string { return db.effects(t) },
		sweep: func(age time.Duration, commits []consumer.Position) error {
			return errors.Join(ids.Sweep(t.Context(), age, commits), leases.Sweep(t.Context(), age, commits))
		},
		inGroup: func(other string) store { return sqlStore(t, db, other) },
	}
}

func redisURL(t *testing.T) string {
	if location := serverURL(t, "redis"); location != "" {
		return location
	}
	location, stop, err := rig.Redis()
	check(t, err)
	t.Cleanup(stop)
	return location
}

// openRedis returns a store whose keys, and any others with the group's name in
// them, are removed when the test ends.
func openRedis(t *testing.T, location, group string) *redisstore.Store {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	db, err := redisdb.Open(ctx, location, quiet)
	check(t, err)
	s := redisstore.New(db, group, quiet)
	t.Cleanup(func() {
		ctx := context.Background()
		for _, key := range s.Client.Keys(ctx, "*"+group+"*").Val() {
			s.Client.Del(ctx, key)
		}
		_ = db.Close()
	})
	return s
}

func redisStore(t *testing.T, location, group string) store {
	s, list := openRedis(t, location, group), "effects:"+strings.ToUpper(group)
	effect := func(name string, after error) redisstore.Effect {
		return func(_ context.Context, cmds *redisstore.Commands) error {
			cmds.Queue("RPUSH", list, name)
			return after
		}
	}
	return store{
		group: group, seed: s.Seed, leases: s, parking: s,
		once: func(a *consumer.Attempt, name string, after error) error {
			return s.Once(t.Context(), a, effect(name, after))
		},
		apply: func(a *consumer.Attempt, version int64, name string, after error) error {
			return s.Apply(t.Context(), a, version, effect(name, after))
		},
		effects: func() []string { return s.Client.LRange(t.Context(), list, 0, -1).Val() },
		sweep:   func(age time.Duration, _ []consumer.Position) error { return s.Sweep(t.Context(), age) },
		inGroup: func(other string) store { return redisStore(t, location, other) },
	}
}

// attempt returns a first try at a record of partition 0, read at offset 0.
func attempt(id string) *consumer.Attempt {
	return &consumer.Attempt{Record: event.Event{Key: []byte("k")}.Record("t"), ID: id, Read: consumer.Position{Topic: "t"}, Number: 1}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkCounts(t *testing.T, effects []string, want map[string]int) {
	t.Helper()
	got := make(map[string]int)
	for _, name := range effects {
		got[name]++
	}
	if !maps.Equal(got, want) {
		t.Errorf("effects = %v, want %v", got, want)
	}
}
