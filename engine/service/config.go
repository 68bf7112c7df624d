package service

import (
	"cmp"
	"crypto/tls"
	"errors"
	"log/slog"
	"maps"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/engine/partition"
)

// Config holds the settings that may differ between deployments of a service. Get
// one from DefaultConfig or ConfigFromEnv. A field is ignored by a service that
// lacks the feature that it is for.
type Config struct {
	Brokers  []string
	Security []kgo.Opt // TLS and SASL
	// Topic and OutputTopic are the names in Kafka of the service's only input and only
	// output. Where it has several, the field is empty, and Topics can rename each: it
	// maps a declared name to the name in Kafka.
	Topic, OutputTopic string
	Topics             map[string]string
	// HTTPAddr is where to serve health, status and metrics, if anywhere.
	HTTPAddr        string
	ShutdownTimeout time.Duration
	Log             *slog.Logger
	// ClientOptions, if set, is called for each Kafka client. The options that
	// carry the guarantee are applied after its own.
	ClientOptions func() []kgo.Opt

	// These are for a service that reads a topic.
	Group   string
	Start   consumer.Start
	Workers int // for each input
	Delay   time.Duration
	// Skip lists records to dead-letter without calling the handler.
	Skip deadletter.Positions
	// Middleware runs around each call of a handler, the first outermost.
	Middleware []Middleware
	// Only, if set, is the one input that Lag, Rewind and the functions for dead letters
	// and retries work on. A running service reads all its inputs regardless.
	Only string

	// These are for a member of a consumer group.
	InstanceID       string
	SessionTimeout   time.Duration
	RebalanceTimeout time.Duration

	// Partitions are those that this instance reads under BalancerManual. ReplayOnly says
	// that the service will only replay dead letters, so Partitions may be empty.
	Partitions consumer.Partitions
	ReplayOnly bool

	// Partition chooses each key's partition under PartitionerCustom.
	Partition partition.Func
	// TransactionalID must differ between live instances. If it is empty, it is the
	// group, or else the service's name, followed by the host's name.
	TransactionalID string

	// These are for a store, an outbox or a spool.
	DatabaseURL         string
	DatabaseConnections int
	RedisURL            string
	Lease               time.Duration
	SpoolDir            string
	// WithoutSpool is for a command that sends nothing, and must leave the spool to
	// the running service.
	WithoutSpool bool
	// WithoutRelay leaves the sending of the outbox's rows to another program, such as
	// Debezium. The service then reads the topics as OutboxGroup, to delete the rows that
	// were sent. If that is empty, it is the group, or else the service's name, and ".outbox".
	WithoutRelay bool
	OutboxGroup  string

	// Formats has the format of each topic that has a schema, under its declared name.
	Formats map[string]codec.Format
	// SchemaRegistryURL is one or more URLs of the same registry, separated by commas.
	SchemaRegistryURL string
	// A registry takes either a username and a password, or a bearer token.
	SchemaRegistryUsername, SchemaRegistryPassword, SchemaRegistryToken string
	// SchemaRegistryTLS is nil for the system's authorities, and no client certificate.
	SchemaRegistryTLS *tls.Config

	definition *Definition // the one that made this Config, for Validate
	startIsSet bool        // KAFKA_START was set in the environment
}

// DefaultConfig returns the settings that the definition gives.
func (d Definition) DefaultConfig() Config {
	d = d.withDefaults()
	only := func(names []string) string {
		if len(names) == 1 {
			return names[0]
		}
		return ""
	}
	return Config{
		Topic: only(d.declaredInputs()), OutputTopic: only(d.Topics.Outputs), Topics: make(map[string]string),
		Group: d.Consumer.Group, Start: d.Consumer.Start, Workers: d.Consumer.Workers, Delay: d.Consumer.Delay,
		SessionTimeout: d.Consumer.SessionTimeout, RebalanceTimeout: time.Minute + d.ShutdownTimeout,
		DatabaseConnections: 16, Lease: d.Dedupe.Lease, Formats: maps.Clone(d.Formats),
		ShutdownTimeout: d.ShutdownTimeout, Log: slog.Default(),
		definition: &d,
	}
}

// DefinitionOf returns the definition whose DefaultConfig or ConfigFromEnv made cfg, with its
// defaults filled in.
func DefinitionOf(cfg Config) Definition { return *cfg.definition }

// Validate returns an error that names each setting that the service lacks, or
// cannot use. It connects to nothing. Open does the same.
func (cfg Config) Validate() error {
	if cfg.definition == nil {
		return errors.New("only a Config from DefaultConfig or ConfigFromEnv knows what its service needs: start from one of those")
	}
	return cfg.definition.validate(cfg)
}

// validate takes a definition with its defaults filled in.
func (d Definition) validate(cfg Config) error {
	r := &env.Reader{Prefix: d.EnvPrefix}
	r.Require("KAFKA_BROKERS", len(cfg.Brokers) > 0, "HOST:PORT of one or more brokers, separated by commas")
	r.Require(topicVariable, d.inputTopic(cfg, 0) != "", "the topic's name")
	if d.consumes() && d.Consumer.Balancer == BalancerManual {
		r.Require("KAFKA_PARTITIONS", len(cfg.Partitions) > 0 || cfg.ReplayOnly, "the partitions that this instance reads, such as 0,1,2")
	}
	d.checkNames(r, cfg)
	for _, v := range d.variables(!cfg.WithoutSpool) {
		if v.Check != nil {
			r.Reject(v.Name, v.Check(cfg))
		}
	}
	if d.Producer.Partitioner == PartitionerCustom && cfg.Partition == nil {
		return errors.Join(r.Err(), errors.New("set Config.Partition to the function that places each key"))
	}
	return r.Err()
}

func (d Definition) transactionalID(cfg Config) string {
	if cfg.TransactionalID != "" {
		return cfg.TransactionalID
	}
	host, _ := os.Hostname() // two instances with one id fence each other, and report it
	if d.consumes() {
		return cfg.Group + "-" + host
	}
	return d.Name + "-" + host
}

// OutboxGroup returns the consumer group that a service uses under Config.WithoutRelay.
func (d Definition) OutboxGroup(cfg Config) string {
	return cmp.Or(cfg.OutboxGroup, cmp.Or(cfg.Group, d.Name)+".outbox")
}
