// Package kafkatest runs a service's own chain inside a unit test. Each project has a small
// package of the same name, whose New calls [Start] with the project's types.
//
// A [Harness] takes the place of the consumer alone. [Harness.Deliver] gives an event one try
// on the test's goroutine, through the steps that production runs, and returns a [Result].
// Nothing is retried until the test calls [Harness.Retry], so no test waits for a backoff.
// What the service writes goes to a broker in the process, where [Harness.Sent] reads it.
package kafkatest

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/service"
)

// patience limits each wait for the harness's own servers.
const patience = 30 * time.Second

// Options are the team's functions that main passes beside the handlers. T is the service's
// transaction.
type Options[T any] struct {
	// Configure adjusts the settings, as to add middleware. The harness then replaces every
	// address, credential and client option.
	Configure func(*service.Config) error
	// Migrate creates the team's tables, in a service that has a database.
	Migrate func(context.Context, T) error
}

// Wiring is a project's Service.
type Wiring interface{ Engine() *service.Service }

// A Server starts something that a service needs, points cfg at it, and has t clean it up.
type Server func(t testing.TB, cfg *service.Config)

// Harness is an open service with servers of its own, which end with the test. Call its
// methods from the test's goroutine. In a subtest, use [Harness.In].
type Harness[S any] struct {
	// Service is for the code under test that sends or enqueues, and has the store's
	// connections. Do not call its Run or Close.
	Service S
	// Config has the addresses of the test's servers.
	Config service.Config

	driver
}

// A driver is a harness's state, together with the test that its failures end.
type driver struct {
	t testing.TB
	*state
}

type state struct {
	engine  *service.Service
	parts   service.Parts
	log     *testLog
	topicID [16]byte
	// results has the latest of each record, by input and offset.
	results [][]*Result
	// tries are those of the running step.
	tries []try
}

// In returns the same harness for a subtest, which its failures then end.
func (h *Harness[S]) In(t testing.TB) *Harness[S] {
	return &Harness[S]{h.Service, h.Config, driver{t, h.state}}
}

// Start opens a service on servers of its own. It takes the service's DefaultConfig, and reads
// none of its environment variables.
func Start[S Wiring, T any](t testing.TB, cfg service.Config, opts Options[T], open func(service.Config) (S, error), servers ...Server) *Harness[S] {
	t.Helper()
	d, log := service.DefinitionOf(cfg), newTestLog(t)
	usualLog := slog.New(slog.NewTextHandler(log, nil))
	if cfg.Log = usualLog; opts.Configure != nil {
		if err := opts.Configure(&cfg); err != nil {
			t.Fatalf("kafkatest: Configure: %v", err)
		}
	}
	cfg = isolated(cfg)
	cfg.Log = slog.New(skipNoter{cmp.Or(cfg.Log, usualLog).Handler(), log})
	if d.Spool.Storage != nil {
		cfg.SpoolDir = t.TempDir()
	}
	for _, start := range append(servers, startBroker) {
		start(t, &cfg)
	}

	svc, err := open(cfg)
	if err != nil {
		t.Fatalf("kafkatest: opening the service: %v", err)
	}
	s := &state{engine: svc.Engine(), log: log}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err := s.engine.Close(ctx); err != nil {
			t.Errorf("kafkatest: closing the service: %v", err)
		}
	})
	s.parts, err = service.TakeApart(t.Context(), s.engine, func(a *consumer.Attempt, err error) { s.tries = append(s.tries, try{a, err}) })
	if err != nil {
		t.Fatalf("kafkatest: %v", err)
	}
	s.results = make([][]*Result, len(s.parts.Inputs))
	_, _ = rand.Read(s.topicID[:]) // it never fails
	return &Harness[S]{svc, cfg, driver{t, s}}
}

// isolated returns cfg without anything that could lead to a real server.
func isolated(cfg service.Config) service.Config {
	cfg.Brokers, cfg.Security, cfg.ClientOptions, cfg.HTTPAddr = nil, nil, nil, ""
	cfg.DatabaseURL, cfg.RedisURL, cfg.SpoolDir, cfg.WithoutRelay = "", "", "", false
	cfg.SchemaRegistryURL, cfg.SchemaRegistryTLS = "", nil
	cfg.SchemaRegistryUsername, cfg.SchemaRegistryPassword, cfg.SchemaRegistryToken = "", "", ""
	if cfg.Partitions = (consumer.Partitions{0}); cfg.Partition == nil {
		cfg.Partition = func([]byte, int) int { return 0 } // each topic has only that one
	}
	return cfg
}

// startBroker gives each topic one partition, so that its records keep the order of their sends.
func startBroker(t testing.TB, cfg *service.Config) {
	t.Helper()
	d := service.DefinitionOf(*cfg)
	topics := slices.Concat(d.InputTopics(*cfg), d.OutputTopics(*cfg))
	for _, input := range d.InputTopics(*cfg) {
		topics = append(topics, d.Topics.DeadLetters.Topic(input, cfg.Group))
	}
	slices.Sort(topics) // the service explains a name that is used twice
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, slices.Compact(topics)...),
		kfake.BrokerConfigs(map[string]string{"message.max.bytes": "2147483647"})) // the service has its own limit
	if err != nil {
		t.Fatalf("kafkatest: starting the broker: %v", err)
	}
	t.Cleanup(cluster.Close)
	cfg.Brokers = cluster.ListenAddrs()
}

// Redis returns the Server for a function such as memredis.Start.
func Redis(start func() (url string, stop func(), err error)) Server {
	return func(t testing.TB, cfg *service.Config) {
		t.Helper()
		url, stop, err := start()
		if err != nil {
			t.Fatalf("kafkatest: starting Redis: %v", err)
		}
		t.Cleanup(stop)
		cfg.RedisURL = url
	}
}

// Registry returns the Server for a function such as memregistry.Start. It registers the
// service's schemas.
func Registry[R interface {
	URL() string
	Close()
}, O any](start func(...O) (R, error)) Server {
	return func(t testing.TB, cfg *service.Config) {
		t.Helper()
		registry, err := start()
		if err != nil {
			t.Fatalf("kafkatest: starting the schema registry: %v", err)
		}
		t.Cleanup(registry.Close)
		cfg.SchemaRegistryURL = registry.URL()
		if err := service.DefinitionOf(*cfg).ApplySchemas(t.Context(), *cfg, io.Discard); err != nil {
			t.Fatalf("kafkatest: registering the schemas: %v", err)
		}
	}
}
