// Package profiles turns a team's answers into a checked Spec: it defines the
// answers, loads the built-in profiles, selects one and applies the rules.
package profiles

import (
	"strings"
	"time"
)

// Spec is everything that rendering needs: the answers with every default
// filled in, and the settings and guarantee of the profile that they select.
type Spec struct {
	Profile string
	Summary string // the profile's, in one line

	Layout          Layout
	Module          string
	Name            string
	EnvPrefix       string // empty, or ends in _
	Topic           string
	OutputTopic     string // a processor's only
	Group           string // empty for a producer
	DeadLetterTopic string // empty unless DeadLetters
	PositionsTopic  string // empty unless the service reads a topic and has no store

	Semantics   Semantics
	Ordering    Ordering
	Dedupe      Store
	DedupeBy    DedupeBy
	Outbox      Store
	Role        Role
	Codec       Codec
	OnFailure   OnFailure
	Balancer    Balancer
	Start       string // "earliest", "latest" or an RFC 3339 time in UTC
	Delay       time.Duration
	Spool       Spool
	Partitioner string // key, round-robin, random or custom
	Compression string
	KeyHash     string
	IDFrom      string

	Settings  Settings
	Guarantee Guarantee
	Brief     Guarantee // the lines of Guarantee that matter most
	Advice    []string  // well-known advice that the service departs from

	Given    Answers    // the explicit answers and settings
	Resolved Answers    // every answer that applies, without the settings
	Applied  []Setting  // the settings that apply, each with its reason
	Files    []TeamFile // of the team's policy and profile
}

// Setting is the value that a setting has in a service, and why.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	Source string `json:"source"` // "default", "policy", "set" or a profile's name
}

// Settings are the values that profiles and --set choose.
type Settings struct {
	Producer    ProducerSettings
	Consumer    ConsumerSettings
	Dedupe      DedupeSettings
	Spool       SpoolSettings
	Transaction TransactionSettings
	Topic       TopicSettings
	Service     ServiceSettings
}

// ProducerSettings are the producer.* settings.
type ProducerSettings struct {
	Acks            string
	Idempotent      bool
	MaxRecordBytes  int
	BufferRecords   int
	BufferBytes     int
	DeliveryTimeout time.Duration
}

// ConsumerSettings are the consumer.* settings.
type ConsumerSettings struct {
	Workers         int
	MaxAttempts     int // 0 is unlimited
	HandlerTimeout  time.Duration
	RetryBackoff    time.Duration
	RetryBackoffMax time.Duration
	WindowRecords   int
	WindowBytes     int
	CommitInterval  time.Duration
	SessionTimeout  time.Duration
}

// SpoolSettings are the spool.* settings.
type SpoolSettings struct {
	MaxBytes int
	After    time.Duration
}

// DedupeSettings are the dedupe.* settings.
type DedupeSettings struct {
	Retention time.Duration
	Lease     time.Duration
	Mismatch  string // fail or skip
}

// TransactionSettings are the transaction.* settings.
type TransactionSettings struct {
	Timeout time.Duration
}

// TopicSettings are the topic.* settings.
type TopicSettings struct {
	Partitions            int
	ReplicationFactor     int
	MinInsyncReplicas     int
	UncleanLeaderElection bool
}

// ServiceSettings are the service.* settings.
type ServiceSettings struct {
	ShutdownTimeout time.Duration
}

// Guarantee is what a service promises, in plain sentences.
type Guarantee struct {
	Promises []string `json:"promises"`
	Limits   []string `json:"limits"`
}

// Consumes reports whether the service reads a topic.
func (s Spec) Consumes() bool { return s.Role != RoleProducer }

// Produces reports whether the service's own code and its produce command
// write to Topic. A processor's outputs are not counted.
func (s Spec) Produces() bool { return s.Role == RoleProducer || s.Role == RoleBoth }

// Processes reports whether the handler's outputs go to OutputTopic.
func (s Spec) Processes() bool { return s.Role == RoleProcessor }

// HasStore reports whether the service remembers handled events in a database.
func (s Spec) HasStore() bool { return s.Dedupe != NoStore }

// Transactional reports whether outputs and offsets share a Kafka transaction.
func (s Spec) Transactional() bool {
	return s.Semantics == ExactlyOnce && !s.HasStore() && s.Consumes()
}

// DeadLetters reports whether the service has a dead-letter topic. One that
// blocks on failure has it too, as the place where a skipped record goes.
func (s Spec) DeadLetters() bool { return s.Consumes() && s.Semantics != AtMostOnce }

// Atomic reports whether the handler's effect commits together with its guard,
// an id or a version, in the dedupe store.
func (s Spec) Atomic() bool { return s.HasStore() && s.Semantics == ExactlyOnce }

// Leased reports whether the handler runs under a lease on the event's id.
func (s Spec) Leased() bool { return s.HasStore() && s.Semantics != ExactlyOnce }

// Versioned reports whether the guard is a version for each key.
func (s Spec) Versioned() bool { return s.HasStore() && s.DedupeBy == ByVersion }

// KeepsIDs reports whether the store holds ids, which expire, and not versions.
func (s Spec) KeepsIDs() bool { return s.HasStore() && !s.Versioned() }

// HasOutbox reports whether events can be enqueued in a SQL transaction.
func (s Spec) HasOutbox() bool { return s.Outbox != NoStore }

// HasRedis reports whether the dedupe store is Redis.
func (s Spec) HasRedis() bool { return s.Dedupe == Redis }

// SQL returns the service's one SQL database, for dedupe or the outbox or both.
func (s Spec) SQL() Store {
	if s.HasStore() && !s.HasRedis() {
		return s.Dedupe
	}
	return s.Outbox
}

// HasSQL reports whether the service uses a SQL database.
func (s Spec) HasSQL() bool { return s.SQL() != NoStore }

// IDKind is the first part of IDFrom: header, field, key or offset.
func (s Spec) IDKind() string {
	kind, _, _ := strings.Cut(s.IDFrom, ":")
	return kind
}

// IDName is the header's name or the field's path in IDFrom, if it has one.
func (s Spec) IDName() string {
	_, name, _ := strings.Cut(s.IDFrom, ":")
	return name
}

// HasSpool reports whether events are kept while Kafka is away.
func (s Spec) HasSpool() bool { return s.Spool != NoSpool }

// UsesRedis reports whether the service needs Redis, for dedupe or its spool.
func (s Spec) UsesRedis() bool { return s.HasRedis() || s.Spool == RedisSpool }

// Batches reports whether the service is a producer of atomic batches.
func (s Spec) Batches() bool { return s.Semantics == ExactlyOnce && !s.Consumes() }

// Sends reports whether the service writes events or outputs with the
// producer.* settings, as all do but a consumer and a transactional processor.
func (s Spec) Sends() bool { return s.Produces() || s.Processes() && !s.Transactional() }

// UsesTransactions reports whether the service opens Kafka transactions.
func (s Spec) UsesTransactions() bool { return s.Transactional() || s.Batches() }
