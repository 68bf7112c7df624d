package service

import (
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/engine/ops"
)

// Variable is an environment variable of a store, an outbox, a spool or a registry.
type Variable struct {
	Name string
	// Read sets the variable's field of a Config.
	Read func(r *env.Reader, cfg *Config, name string)
	// Check, if set, returns what is wrong with that field.
	Check func(Config) error
}

// ConfigFromEnv returns DefaultConfig with the environment's changes, and a log of
// JSON lines on standard error. Its error names every variable that is wrong.
func (d Definition) ConfigFromEnv() (Config, error) {
	d = d.withDefaults()
	cfg, level, r := d.DefaultConfig(), slog.LevelInfo, &env.Reader{Prefix: d.EnvPrefix}
	env.Var(r, &cfg.Brokers, "KAFKA_BROKERS", client.ParseBrokers)
	cfg.Security = client.Security(r)
	d.readTopics(r, &cfg)
	if d.consumes() {
		d.readConsumer(r, &cfg)
	}
	d.checkNames(r, cfg)
	if d.usesTransactions() {
		env.Var(r, &cfg.TransactionalID, "KAFKA_TRANSACTIONAL_ID", env.Text)
	}
	for _, v := range d.variables(true) {
		v.Read(r, &cfg, v.Name)
	}
	env.Var(r, &cfg.HTTPAddr, "HTTP_ADDR", ops.ParseAddr)
	env.Var(r, &cfg.ShutdownTimeout, "SHUTDOWN_TIMEOUT", env.Duration(2*time.Second, time.Hour))
	env.Var(r, &level, "LOG_LEVEL", env.Level)
	cfg.Log = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	if d.Tracing != nil {
		cfg.Log = d.Tracing.Log(cfg.Log)
	}
	return cfg, r.Err()
}

func (d Definition) readConsumer(r *env.Reader, cfg *Config) {
	env.Var(r, &cfg.Group, "KAFKA_GROUP", env.Name)
	env.Var(r, &cfg.Start, "KAFKA_START", consumer.ParseStart)
	cfg.startIsSet = r.IsSet("KAFKA_START")
	env.Var(r, &cfg.Workers, "WORKERS", env.Int(1, 100_000))
	if d.Consumer.Balancer == BalancerManual {
		env.Var(r, &cfg.Partitions, "KAFKA_PARTITIONS", consumer.ParsePartitions)
	} else {
		env.Var(r, &cfg.InstanceID, "KAFKA_INSTANCE_ID", env.Text)
	}
	if d.Consumer.Balancer != BalancerManual || d.HasDeadLetters() { // a replay joins a group in any case
		env.Var(r, &cfg.SessionTimeout, "KAFKA_SESSION_TIMEOUT", env.Duration(time.Second, time.Hour))
		env.Var(r, &cfg.RebalanceTimeout, "KAFKA_REBALANCE_TIMEOUT", env.Duration(time.Second, 24*time.Hour))
	}
	if d.HasDeadLetters() {
		env.Var(r, &cfg.Skip, "KAFKA_SKIP", deadletter.ParsePositions)
	}
}

// variables returns the environment variables of the store, the outbox, the registry
// and, if withSpool is set, the spool. A variable that two of them share is listed once.
func (d Definition) variables(withSpool bool) (all []Variable) {
	add := func(part interface{ Variables() []Variable }) {
		for _, v := range part.Variables() {
			if !slices.ContainsFunc(all, func(known Variable) bool { return known.Name == v.Name }) {
				all = append(all, v)
			}
		}
	}
	if d.Dedupe.Store != nil {
		add(d.Dedupe.Store)
	}
	if d.Outbox != nil {
		add(d.Outbox)
	}
	if d.Registry != nil {
		add(d.Registry)
	}
	if d.Spool.Storage != nil && withSpool {
		add(d.Spool.Storage)
	}
	return all
}
