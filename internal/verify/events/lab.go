package events

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/cluster"
	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/store"
	"github.com/kgen/kgen/specs"
)

// A lab is what the runs of one verification share.
type lab struct {
	*Subject
	Options
	began time.Time

	name     string // of the scratch database
	scratch  string // a folder
	database *store.Database
	registry *registry // nil without schemas
	places   []hook.Place
	fleeting []string // the patterns of Redis keys that expire too soon to compare
}

// topicsDir holds the data of a broker with the service's topics, still empty.
func (l *lab) topicsDir() string { return filepath.Join(l.scratch, "topics") }

func (l *lab) prepare(ctx context.Context) (err error) {
	if err := verify.Check(l.spec, l.Env); err != nil {
		return err
	}
	if l.scratch, err = os.MkdirTemp(l.work, "lab-"); err != nil {
		return err
	}
	location := verify.LookUp(l.spec, l.Env, "DATABASE_URL")
	switch kind := databaseKind(l.spec, location); {
	case kind != specs.NoStore:
		if l.database, err = store.Separate(ctx, kind, location, l.name, l.scratch); err != nil {
			return err
		}
	case location != "" || verify.LookUp(l.spec, l.Env, "DATABASE_URL_FILE") != "":
		// Without it, a driver would fall back on PGHOST and that server's default database.
		return errors.New("verify can put a scratch database in the place of DATABASE_URL only if that begins with postgres://, mysql:// or sqlite:, " +
			"and is not in a file: set it to such a URL, or unset it and DATABASE_URL_FILE if the handler uses no database")
	case l.SQL != "":
		return errors.New("--sql needs a database, and the service has none: set DATABASE_URL to a postgres:// or mysql:// server")
	}
	if l.spec.UsesRegistry() {
		if l.registry, err = startRegistry(); err != nil {
			return err
		}
	}
	return l.encode(ctx)
}

// databaseKind is the service's or, if it has none, that of one which its handler may use by itself.
func databaseKind(spec specs.Spec, location string) specs.Store {
	if spec.HasSQL() {
		return spec.SQL()
	}
	switch scheme, _, _ := strings.Cut(location, ":"); scheme {
	case "postgres", "postgresql":
		return specs.Postgres
	case "mysql":
		return specs.MySQL
	case "sqlite":
		return specs.SQLite
	}
	return specs.NoStore
}

// encode has the program create its topics and register its schemas, and turn each event into a
// record. That is done once, so that all runs have the same topic ids, schema ids and event ids.
func (l *lab) encode(ctx context.Context) error {
	broker, err := cluster.EmbedIn(ctx, l.topicsDir())
	if err != nil {
		return err
	}
	defer broker.Close()
	plan := hook.Plan{Events: filepath.Join(l.scratch, "events.json"), Commands: [][]string{{"topics", "apply", "--replication-factor", "1"}}}
	if l.registry != nil {
		plan.Commands = append(plan.Commands, []string{"schemas", "apply"})
	}
	plan.Commands = append(plan.Commands, []string{hook.EncodeCommand})
	text, _ := json.Marshal(l.Events) // bytes and strings always encode
	if err := os.WriteFile(plan.Events, text, 0o600); err != nil {
		return err
	}
	if err := l.setUp(ctx, site{folder: l.scratch, broker: broker}, plan); err != nil {
		return err
	}
	l.Events = nil // the caller's stay as they are
	if text, err = os.ReadFile(plan.Events); err == nil {
		err = json.Unmarshal(text, &l.Events)
	}
	ends := make(map[string]int64)
	for _, e := range l.Events {
		if e.Problem != "" {
			return fmt.Errorf("%s: line %d: %s", l.File, e.Line, e.Problem)
		}
		l.places = append(l.places, hook.Place{Topic: e.Topic, Offset: ends[e.Topic]})
		ends[e.Topic]++
	}
	return err
}

// setUp runs commands of the program that end by themselves.
func (l *lab) setUp(ctx context.Context, at site, plan hook.Plan) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return fleet.New(l.program.Path, func(string) []string { return l.environment(at, plan) }).SetUp(ctx, "", 1)
}

// A site is the servers and the folder of one run.
type site struct {
	folder string
	broker *cluster.Cluster
	redis  *store.Redis // nil if the program needs none
}

// isWithheld reports whether a variable would lead the service to real servers.
func isWithheld(name string) bool {
	return slices.Contains([]string{"DATABASE_URL", "REDIS_URL", "HTTP_ADDR", "SPOOL_DIR", "WORKERS"}, strings.TrimSuffix(name, "_FILE")) ||
		slices.ContainsFunc([]string{"KAFKA_", "SCHEMA_REGISTRY_", "OTEL_"}, func(start string) bool { return strings.HasPrefix(name, start) })
}

// environment returns all the variables of a process. The handler needs the user's own.
func (l *lab) environment(at site, plan hook.Plan) []string {
	plan.Dir, plan.Notes, plan.Variables = l.dir, at.notes(), l.variables(at)
	env := slices.DeleteFunc(slices.Clone(l.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return isWithheld(name) || isWithheld(strings.TrimPrefix(name, l.spec.Var("")))
	})
	text, _ := json.Marshal(plan) // strings and numbers always encode
	// Of two entries with one name, a process gets the last.
	return slices.Concat(env, plan.Variables, []string{hook.PlanVariable + "=" + string(text)})
}

// variables returns those that the service's settings are read from.
func (l *lab) variables(at site) (env []string) {
	// The handler's own connections may go by the name without the project's prefix.
	setBoth := func(name, value string) { env = append(env, name+"="+value, l.spec.Var(name)+"="+value) }
	set := func(name, value string) { env = append(env, l.spec.Var(name)+"="+value) }
	setBoth("KAFKA_BROKERS", strings.Join(at.broker.Brokers, ","))
	if l.database != nil {
		setBoth("DATABASE_URL", l.database.URL())
		env = append(env, "PGDATABASE="+l.name)
	}
	if at.redis != nil {
		setBoth("REDIS_URL", at.redis.URL())
	}
	if l.registry != nil {
		setBoth("SCHEMA_REGISTRY_URL", l.registry.URL())
	}
	set("KAFKA_PARTITIONS", "0")
	set("KAFKA_START", "earliest")
	set("SPOOL_DIR", filepath.Join(at.folder, "spool"))
	set("LOG_LEVEL", "warn")
	if timeout := verify.LookUp(l.spec, l.Env, "SHUTDOWN_TIMEOUT"); timeout != "" {
		set("SHUTDOWN_TIMEOUT", timeout)
	}
	return append(env, "OTEL_TRACES_EXPORTER=none")
}

func (s site) notes() string { return filepath.Join(s.folder, "notes.jsonl") }

// dismantle removes whatever the lab has got as far as making.
func (l *lab) dismantle(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if l.database != nil {
		err = l.database.Remove(ctx)
	}
	if l.registry != nil {
		l.registry.Close()
	}
	return errors.Join(err, os.RemoveAll(l.scratch))
}
