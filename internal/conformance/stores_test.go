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
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/redisdb"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/engine/rig/memredis"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqldb/mysql"
	"github.com/kgen/kgen/engine/sqldb/postgres"
	"github.com/kgen/kgen/engine/sqldb/sqlite"
	"github.com/kgen/kgen/engine/sqlstore"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
)

var (
	quiet    = slog.New(slog.DiscardHandler)
	dialects = map[string]*sqldb.Dialect{"postgres": postgres.Dialect, "mysql": mysql.Dialect, "sqlite": sqlite.Dialect}
)

// A store is any of the four, as the tests see it. Its effect is to append a
// name to a list, and then to return what after does.
type store struct {
	group   string
	once    func(a *consumer.Attempt, name string, after error) error
	apply   func(a *consumer.Attempt, version int64, name string, after error) error
	seed    func(context.Context, []byte, int64) error
	effects func() []string
	// onceEach is once for a batch, with the values of its pending records as the names.
	onceEach func(b *consumer.Batch, after error) error
	leases   dedupe.Leases
	parking  dedupe.Parking
	depth    func(context.Context) dedupe.ParkedDepth
	// ids and versions are the ledgers of once and of apply.
	ids, versions *dedupe.Ledger
	// sweep removes old ids and done marks.
	sweep func(age time.Duration, commits []consumer.Position) error
	// open returns the same store as another instance sees it.
	open func(dedupe.Rules) store
	// backUp copies the store, and returns a function that puts the copy back.
	backUp func() (restore func())
	// dropDigests leaves the ids as format 1 stored them.
	dropDigests func()
}

func guard(group string) dedupe.Rules {
	return dedupe.Rules{Group: group, IDFrom: "header:id", Log: quiet}
}

// take gives a ledger a partition, as an assignment does.
func take(t *testing.T, ledger *dedupe.Ledger, at consumer.Position) {
	t.Helper()
	saved, err := ledger.Load(t.Context(), at.Topic)
	check(t, err)
	was := saved[at.Partition]
	check(t, ledger.Take(t.Context(), at.Topic, at.Partition, consumer.Saved{Offset: at.Offset, Metadata: "any text", Owner: was.Owner, Serial: was.Serial}))
}

// taking returns a function that gives a ledger each attempt's partition, once.
func taking(t *testing.T, ledger *dedupe.Ledger) func(*consumer.Attempt) *consumer.Attempt {
	var mu sync.Mutex
	taken := make(map[consumer.Position]bool)
	return func(a *consumer.Attempt) *consumer.Attempt {
		mu.Lock()
		defer mu.Unlock()
		if at := (consumer.Position{Topic: a.Read.Topic, Partition: a.Read.Partition}); !taken[at] {
			taken[at] = true
			take(t, ledger, at)
		}
		return a
	}
}

func eachStore(t *testing.T, test func(*testing.T, store)) {
	eachDatabase(t, func(t *testing.T, db database) { test(t, sqlStore(t, db, guard("g"))) })
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		test(t, redisStore(t, redisURL(t), guard(rand.Text())))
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

var (
	rendering sync.Mutex
	rendered  = make(map[string]fs.FS) // rendering takes longer than most tests
)

// migrations returns all that kgen can write for a database.
func migrations(t *testing.T, name string) fs.FS {
	rendering.Lock()
	defer rendering.Unlock()
	if all, done := rendered[name]; done {
		return all
	}
	all := make(fstest.MapFS)
	for _, profile := range []string{"exactly-once-store", "deduplicated", "versioned"} {
		spec, err := profiles.Resolve(questions.Answers{"module": "example.com/a", "profile": profile, "dedupe": name, "outbox": name})
		check(t, err)
		files, err := generator.Render(spec)
		check(t, err)
		for _, f := range files {
			if path.Ext(f.Path) == ".sql" {
				all[path.Base(f.Path)] = &fstest.MapFile{Data: f.Content}
			}
		}
	}
	rendered[name] = all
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

// service returns the name of the one that a group belongs to. A group that ends
// in -2 is the same service under a new name.
func service(g dedupe.Rules) string { return strings.TrimSuffix(g.Group, "-2") }

func (db database) config(g dedupe.Rules) sqlstore.Config {
	return sqlstore.Config{Rules: g, DB: db.DB, Service: service(g), Topic: "t"}
}

// ids returns a guard that has taken the partition of attempt.
func (db database) ids(t *testing.T) sqlstore.IDs {
	ids := sqlstore.NewIDs(db.config(guard("g")))
	take(t, ids.Ledger, consumer.Position{Topic: "t"})
	return ids
}

func (db database) exec(t *testing.T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := db.Pool.Exec(statement)
		check(t, err)
	}
}

func (db database) backUp(t *testing.T) (restore func()) {
	tables := []string{"effects", "kgen_handled", "kgen_leases", "kgen_versions", "kgen_version_digests", "kgen_parked", "kgen_positions", "kgen_groups"}
	suffix := "_" + strings.ToLower(rand.Text())
	for _, table := range tables {
		db.exec(t, `CREATE TABLE `+table+suffix+` AS SELECT * FROM `+table)
	}
	return func() {
		for _, table := range tables {
			db.exec(t, `DELETE FROM `+table, `INSERT INTO `+table+` SELECT * FROM `+table+suffix)
		}
	}
}

func sqlStore(t *testing.T, db database, g dedupe.Rules) store {
	cfg := db.config(g)
	ids, versions, leases := sqlstore.NewIDs(cfg), sqlstore.NewVersions(cfg), sqlstore.NewLeases(cfg)
	forIDs, forVersions := taking(t, ids.Ledger), taking(t, versions.Ledger)
	return store{
		group: g.Group, seed: versions.Seed, leases: leases, parking: versions, depth: versions.ParkedDepth,
		ids: ids.Ledger, versions: versions.Ledger,
		once: func(a *consumer.Attempt, name string, after error) error {
			return ids.Once(t.Context(), forIDs(a), db.effect(name, after))
		},
		apply: func(a *consumer.Attempt, version int64, name string, after error) error {
			return versions.Apply(t.Context(), forVersions(a), version, db.effect(name, after))
		},
		onceEach: func(b *consumer.Batch, after error) error {
			for _, a := range b.Pending() {
				forIDs(a)
			}
			return ids.OnceEach(t.Context(), b, func(ctx context.Context, tx sqldb.Tx) error {
				for _, name := range pendingValues(b) {
					if err := db.effect(name, after)(ctx, tx); err != nil {
						return err
					}
				}
				return nil
			})
		},
		effects: func() []string { return db.effects(t) },
		sweep: func(age time.Duration, commits []consumer.Position) error {
			return errors.Join(ids.Sweep(t.Context(), age, commits), leases.Sweep(t.Context(), age, commits), versions.Sweep(t.Context(), age, commits))
		},
		open:   func(other dedupe.Rules) store { return sqlStore(t, db, other) },
		backUp: func() func() { return db.backUp(t) },
		dropDigests: func() {
			db.exec(t, `UPDATE kgen_handled SET digest = NULL`, `UPDATE kgen_leases SET digest = NULL`,
				`DELETE FROM kgen_version_digests`, `DELETE FROM kgen_positions`, `DELETE FROM kgen_groups`)
		},
	}
}

func redisURL(t *testing.T) string {
	if location := serverURL(t, "redis"); location != "" {
		return location
	}
	location, stop, err := memredis.Start()
	check(t, err)
	t.Cleanup(stop)
	return location
}

// openRedis returns a store whose keys, and any others with the group's name in
// them, are removed when the test ends.
func openRedis(t *testing.T, location string, g dedupe.Rules) *redisstore.Store {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	db, err := redisdb.Open(ctx, redisdb.Config{URL: location, Log: quiet})
	check(t, err)
	s := redisstore.New(redisstore.Config{Rules: g, Client: db, Service: service(g), Topic: "t"})
	t.Cleanup(func() {
		ctx := context.Background()
		for _, key := range s.Client.Keys(ctx, "*"+g.Group+"*").Val() {
			s.Client.Del(ctx, key)
		}
		_ = db.Close()
	})
	return s
}

// backUpRedis copies the keys that match a pattern.
func backUpRedis(t *testing.T, db *redis.Client, pattern string) (restore func()) {
	ctx, prefix := t.Context(), "backup:"+rand.Text()+":"
	keys := func() []string {
		return slices.DeleteFunc(db.Keys(ctx, pattern).Val(), func(key string) bool { return strings.HasPrefix(key, "backup:") })
	}
	saved := keys()
	// The embedded Redis has COPY, but shares what it copies.
	clone := func(from, to string) {
		switch db.Type(ctx, from).Val() {
		case "hash":
			check(t, db.HSet(ctx, to, db.HGetAll(ctx, from).Val()).Err())
		case "zset":
			check(t, db.ZAdd(ctx, to, db.ZRangeWithScores(ctx, from, 0, -1).Val()...).Err())
		case "list":
			check(t, db.RPush(ctx, to, db.LRange(ctx, from, 0, -1).Val()).Err())
		default:
			check(t, db.Set(ctx, to, db.Get(ctx, from).Val(), 0).Err())
		}
	}
	for _, key := range saved {
		clone(key, prefix+key)
	}
	return func() {
		for _, key := range keys() {
			check(t, db.Del(ctx, key).Err())
		}
		for _, key := range saved {
			clone(prefix+key, key)
		}
	}
}

func redisStore(t *testing.T, location string, g dedupe.Rules) store {
	s, list := openRedis(t, location, g), "effects:"+strings.ToUpper(g.Group)
	taken := taking(t, s.Ledger)
	effect := func(name string, after error) redisstore.Effect {
		return func(_ context.Context, cmds *redisstore.Commands) error {
			cmds.Queue("RPUSH", list, name)
			return after
		}
	}
	return store{
		group: g.Group, seed: s.Seed, leases: s, parking: s, ids: s.Ledger, versions: s.Ledger,
		depth: func(ctx context.Context) dedupe.ParkedDepth {
			check(t, s.IndexParked(ctx))
			return s.ParkedDepth(ctx)
		},
		once: func(a *consumer.Attempt, name string, after error) error {
			return s.Once(t.Context(), taken(a), effect(name, after))
		},
		apply: func(a *consumer.Attempt, version int64, name string, after error) error {
			return s.Apply(t.Context(), taken(a), version, effect(name, after))
		},
		onceEach: func(b *consumer.Batch, after error) error {
			for _, a := range b.Pending() {
				taken(a)
			}
			return s.OnceEach(t.Context(), b, func(_ context.Context, cmds *redisstore.Commands) error {
				for _, name := range pendingValues(b) {
					cmds.Queue("RPUSH", list, name)
				}
				return after
			})
		},
		effects: func() []string { return s.Client.LRange(t.Context(), list, 0, -1).Val() },
		sweep:   func(age time.Duration, commits []consumer.Position) error { return s.Sweep(t.Context(), age, commits) },
		open:    func(other dedupe.Rules) store { return redisStore(t, location, other) },
		backUp:  func() func() { return backUpRedis(t, s.Client, "*"+g.Group+"*") },
		dropDigests: func() {
			check(t, s.Client.Del(t.Context(), s.Client.Keys(t.Context(), "kgen:2:*"+g.Group+"*").Val()...).Err())
		},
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
