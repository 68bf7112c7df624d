package verify

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/kgen/kgen/internal/verify/cluster"
	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/internal/verify/store"
	"github.com/kgen/kgen/internal/verify/wire"
	"github.com/kgen/kgen/internal/verify/workload"
	"github.com/kgen/kgen/specs"
)

// ScratchPrefix begins the name of every topic, group and transactional id of a run.
const ScratchPrefix = probe.ScratchPrefix

// A run is one use of a subject.
type run struct {
	Options
	spec specs.Spec
	rand *rand.Rand

	name     string // of the scratch group, and the start of each topic's
	topics   scratch.Topics
	numbers  probe.Topics
	queues   probe.Topics
	dir      string
	cluster  *cluster.Cluster
	replicas int // 0 until topics may exist
	sql      *store.SQL
	redis    *store.Redis
	wire     *wire.Wire
	fleet    *fleet.Fleet
	stage    *fault.Stage
	load     *workload.Load
	readers  []*cluster.Reader // of the topics that have a workload

	began   time.Time
	history history.History
	missed  map[string]string // why a fault did not fire, by its name
}

// Check returns an error if env lacks something that a run of spec needs.
func Check(spec specs.Spec, env []string) error {
	if kind := spec.SQL(); (kind == specs.Postgres || kind == specs.MySQL) && LookUp(spec, env, "DATABASE_URL") == "" {
		return fmt.Errorf("%s is not set, and no embedded database can stand in for %s: set it to a server on which verify may create and drop a scratch schema",
			spec.Var("DATABASE_URL"), kind)
	}
	return nil
}

// deploy prepares all that the service needs, and starts no instance.
func (r *run) deploy(ctx context.Context, s *Subject) (err error) {
	if err := Check(r.spec, r.Env); err != nil {
		return err
	}
	r.name = ScratchPrefix + strings.ToLower(cryptorand.Text()[:10])
	r.topics = scratch.Name(r.spec, r.name)
	if r.dir, err = os.MkdirTemp(s.dir, "run-"); err != nil {
		return err
	}
	if len(r.Brokers) == 0 {
		r.cluster, err = cluster.Embed(ctx)
	} else {
		r.cluster, err = cluster.Connect(ctx, r.Brokers, security(r.spec, r.Env))
	}
	if err != nil {
		return err
	}
	if err := r.openStores(ctx); err != nil {
		return err
	}
	if r.wire, err = wire.Open(r.spec); err != nil {
		return err
	}

	r.fleet = fleet.New(s.program, r.environment)
	session := session(r.spec, r.cluster)
	r.stage = &fault.Stage{
		Spec: r.spec, Fleet: r.fleet, Registry: r.wire, Rand: r.rand, Failed: func() error { return nil }, Ends: r.ends,
		Delay: shorten(r.spec).Delay, Session: session, Shutdown: shortShutdown + shutdownSlack + time.Second, Patience: patience(r.spec, session),
	}
	if r.sql != nil {
		r.stage.Stores = append(r.stage.Stores, r.sql)
	}
	if r.spec.HasRedis() {
		r.stage.Stores = append(r.stage.Stores, r.redis)
	}
	switch {
	case r.spec.Atomic() && r.spec.HasRedis():
		r.stage.Ledger = r.redis
	case r.spec.Atomic():
		r.stage.Ledger = r.sql
	}

	if !r.cluster.Embedded() {
		r.Progress("creating scratch topics named " + r.name + "*")
	}
	// An interrupt waits for this, or a topic could appear after its removal.
	settingUp, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	r.replicas = min(r.spec.Settings.Topic.ReplicationFactor, r.cluster.Size)
	if err := r.fleet.SetUp(settingUp, fault.Instances(r.spec)[0], r.replicas); err != nil {
		return err
	}
	return r.describeTopics(ctx)
}

// describeTopics learns what the service made of its topics.
func (r *run) describeTopics(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.stage.Patience)
	defer cancel()
	r.numbers = make(probe.Topics)
	for i, t := range r.topics.Loaded {
		id, partitions, err := r.cluster.Describe(ctx, t.Name)
		if err != nil {
			return err
		}
		r.topics.Loaded[i].Spec.Settings.Topic.Partitions = partitions
		if i > 0 {
			r.numbers[t.Name], r.numbers[probe.TopicID(id)] = i, i
		}
	}
	r.stage.Inputs = r.topics.Inputs()
	if r.spec.RetriesDurably() {
		return r.describeQueues(ctx)
	}
	return nil
}

func (r *run) describeQueues(ctx context.Context) error {
	r.queues = make(probe.Topics)
	for _, t := range r.stage.Inputs {
		name := r.topics.Retries(t)
		id, _, err := r.cluster.Describe(ctx, name)
		if err != nil {
			return err
		}
		r.queues[name], r.queues[probe.TopicID(id)] = t.Index, t.Index
	}
	return nil
}

// inputs names the topics that the service reads, in the order of their numbers.
func (r *run) inputs() (names []string) {
	for _, t := range r.topics.Inputs() {
		names = append(names, t.Name)
	}
	return names
}

func (r *run) ends(ctx context.Context) (map[int32]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, r.stage.Patience)
	defer cancel()
	return r.cluster.AwaitEnds(ctx, r.inputs()...)
}

func (r *run) openStores(ctx context.Context) (err error) {
	location, schema := LookUp(r.spec, r.Env, "DATABASE_URL"), strings.ReplaceAll(r.name, "-", "_")
	switch r.spec.SQL() {
	case specs.Postgres:
		r.sql, err = store.Postgres(ctx, location, schema)
	case specs.MySQL:
		r.sql, err = store.MySQL(ctx, location, schema)
	case specs.SQLite:
		r.sql, err = store.SQLite(ctx, r.dir)
	}
	if err == nil && r.spec.UsesRedis() {
		r.redis, err = store.OpenRedis(ctx, LookUp(r.spec, r.Env, "REDIS_URL"), r.name)
	}
	return err
}

// dismantle removes whatever the run has got as far as making.
func (r *run) dismantle(ctx context.Context) error {
	limit := time.Minute
	if r.fleet != nil {
		r.fleet.Kill()
		limit += r.stage.Session
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, reader := range r.readers {
		reader.Close()
	}

	var errs []error
	if r.sql != nil {
		errs = append(errs, r.sql.Remove(ctx))
	}
	if r.redis != nil {
		errs = append(errs, r.redis.Remove(ctx))
	}
	if r.replicas > 0 && !r.cluster.Embedded() {
		r.Progress("removing the scratch topics and group")
		errs = append(errs, r.removeFromKafka(ctx))
	}
	if r.wire != nil {
		r.wire.Close()
	}
	if r.cluster != nil {
		r.cluster.Close()
	}
	return errors.Join(append(errs, os.RemoveAll(r.dir))...)
}

func (r *run) removeFromKafka(ctx context.Context) error {
	group := ""
	if r.spec.Consumes() {
		group = r.name
	}
	return r.cluster.Remove(ctx, group, r.topics.Names())
}
