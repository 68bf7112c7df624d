package service

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/topics"
)

// Definition is what is fixed when a service is written. A number or a duration that is
// left at zero gets its default, and an option that is left empty gets its safest
// value.
//
// A Definition with a store or an outbox can be passed to [Open] only once, because
// those parts keep the connections that they open.
type Definition struct {
	// Name is the service's command, client id and label in metrics.
	Name string
	// Profile is shown in the service's status and metrics.
	Profile string
	// EnvPrefix comes before the name of each environment variable.
	EnvPrefix string
	// Embedded is set for a service that runs inside another program, and so has no
	// commands of its own. It is the name of the generated Go package: where a message
	// would suggest a command, it can name that package's function instead.
	Embedded string

	Role      Role
	Guarantee Guarantee
	Order     Order
	// ID says where an event's id is. By default that is the header "id".
	ID ID
	// Inputs are the topics that the service reads or, as a producer, writes. If there
	// are none, Topics.Main is the only one.
	Inputs []Input

	Topics       Topics
	Producer     Producer
	Consumer     Consumer
	Retries      Retries
	Dedupe       Dedupe
	Outbox       Outbox // nil for none
	Spool        Spool
	Transactions Transactions

	// Registry is nil unless a topic has a schema.
	Registry Registry
	// Formats is the default of the Config field.
	Formats map[string]codec.Format
	// Envelopes has the envelope of each topic that has one, under its declared name.
	Envelopes map[string]Envelope

	// Tracing is nil for a service that makes no spans.
	Tracing Tracing

	// ShutdownTimeout is the default of the Config field.
	ShutdownTimeout time.Duration
}

// Topics names a service's topics, and says how ApplyTopics creates them.
type Topics struct {
	// Main is the topic that the service reads or, as a producer, writes, if it has no
	// Inputs.
	Main string
	// Outputs are the topics that a processor or a consumer writes. An event goes to
	// the first, unless it names another.
	Outputs []string
	// DeadLetters names each input's dead-letter topic.
	DeadLetters deadletter.Pattern
	// Retention has that of each input and output which does not leave it to the cluster,
	// under its declared name.
	Retention map[string]topics.Retention

	Partitions            int
	ReplicationFactor     int
	MinInsyncReplicas     int
	UncleanLeaderElection bool
}

// Producer says how a service writes events, outputs and dead letters.
type Producer struct {
	Partitioner Partitioner
	Compression Compression
	// Acks is "all", "1" or "0". Anything but "all" needs DisableIdempotence.
	Acks               string
	DisableIdempotence bool
	// MaxRecordBytes limits an event's key, value and headers together.
	MaxRecordBytes int
	// BufferRecords and BufferBytes limit the sends that have no outcome yet.
	BufferRecords, BufferBytes int
	DeliveryTimeout            time.Duration
	// Callback gets the outcome of each SendAsync that has no callback of its own.
	// Without it, a send that fails is logged.
	Callback func(*slog.Logger, producer.Result, error)
}

// Consumer says how a service reads its topic.
type Consumer struct {
	// Group, Start, Delay, Workers and SessionTimeout are the defaults of those Config fields.
	Group          string
	Start          consumer.Start
	Delay          time.Duration
	Workers        int
	SessionTimeout time.Duration

	// Commit must be consumer.CommitBeforeHandling under AtMostOnce, and otherwise
	// consumer.CommitAfterHandling. If it is nil, the guarantee chooses.
	Commit         consumer.Rule
	CommitInterval time.Duration
	Balancer       Balancer
	OnFailure      OnFailure
	// MaxAttempts fails a record after that many attempts. At 0, only a permanent error
	// does.
	MaxAttempts                   int
	HandlerTimeout                time.Duration
	RetryBackoff, RetryBackoffMax time.Duration
	// RateLimit is how many tries of records an instance begins in a second, in all its inputs
	// together. At 0 there is no limit.
	RateLimit int
	// WindowRecords and WindowBytes limit the records that are held in memory. Each
	// input gets an equal share.
	WindowRecords, WindowBytes int
	// MaxBatchBytes is the most that one fetched batch may decompress to.
	MaxBatchBytes int
	// A Chain's HandleBatch gets at most BatchRecords messages and BatchBytes. A record
	// waits at most BatchWait for others to join it.
	BatchRecords, BatchBytes int
	BatchWait                time.Duration
}

// Dedupe says how a service tells a repeated event from a new one.
type Dedupe struct {
	Store Store // nil for none
	// Retention is how long an event's id is remembered.
	Retention time.Duration
	// Mismatch says what happens to an event that has the id of a different, earlier
	// event: "fail" fails the record, and "skip" takes it for a repeat.
	Mismatch string
	// Lease is the default of the Config field.
	Lease time.Duration
}

// Spool says where a producer keeps events while Kafka is unreachable.
type Spool struct {
	Storage  SpoolStorage // nil for no spool
	MaxBytes int
	// After is how long a send waits for Kafka before it is spooled.
	After time.Duration
}

// Transactions applies under ExactlyOnce without a store.
type Transactions struct {
	Timeout time.Duration
}

func (d Definition) consumes() bool  { return d.Role != RoleProducer }
func (d Definition) produces() bool  { return d.Role == RoleProducer || d.Role == RoleBoth }
func (d Definition) processes() bool { return d.Role == RoleProcessor }

// usesTransactions covers a producer's atomic batches as well as a processor's commits.
func (d Definition) usesTransactions() bool {
	return d.Guarantee == ExactlyOnce && d.Dedupe.Store == nil
}

func (d Definition) commitsInTransactions() bool { return d.usesTransactions() && d.consumes() }

// hasProducer reports whether the service has a topic to send to.
func (d Definition) hasProducer() bool { return d.produces() || len(d.Topics.Outputs) > 0 }

// HasDeadLetters reports whether the service has a dead-letter topic.
func (d Definition) HasDeadLetters() bool { return d.consumes() && d.Guarantee != AtMostOnce }

// Store describes the service's store. It is the zero value if there is none.
func (d Definition) Store() StoreInfo {
	if d.Dedupe.Store == nil {
		return StoreInfo{}
	}
	return d.Dedupe.Store.Describe()
}

func (d Definition) withDefaults() Definition {
	fallBack(&d.Role, RoleBoth)
	fallBack(&d.Guarantee, AtLeastOnce)
	fallBack(&d.Order, OrderKey)
	fallBack(&d.ShutdownTimeout, 20*time.Second)
	fallBack(&d.Transactions.Timeout, 15*time.Second)
	if d.ID.find == nil {
		d.ID = IDFromHeader("id")
	}

	d.Inputs = d.inputsWithDefaults()

	t := &d.Topics
	t.Main = d.Inputs[0].Topic
	if d.Order == OrderTotal {
		fallBack(&t.Partitions, 1)
	}
	fallBack(&t.Partitions, 6)
	fallBack(&t.ReplicationFactor, 3)
	fallBack(&t.MinInsyncReplicas, 2)

	p := &d.Producer
	fallBack(&p.Partitioner, PartitionerMurmur2)
	fallBack(&p.Compression, CompressionLz4)
	fallBack(&p.Acks, "all")
	fallBack(&p.MaxRecordBytes, 1_000_000)
	fallBack(&p.BufferRecords, 50_000)
	fallBack(&p.BufferBytes, max(32<<20, p.MaxRecordBytes))
	fallBack(&p.DeliveryTimeout, 30*time.Second)

	c := &d.Consumer
	fallBack(&c.Start, consumer.Earliest)
	fallBack(&c.Workers, 64)
	fallBack(&c.SessionTimeout, 20*time.Second)
	fallBack(&c.Commit, d.Guarantee.commitRule())
	fallBack(&c.CommitInterval, time.Second)
	fallBack(&c.Balancer, BalancerCooperativeSticky)
	fallBack(&c.HandlerTimeout, 30*time.Second)
	fallBack(&c.RetryBackoff, 100*time.Millisecond)
	fallBack(&c.RetryBackoffMax, max(10*time.Second, c.RetryBackoff))
	fallBack(&c.WindowRecords, 20_000)
	fallBack(&c.WindowBytes, 32<<20)
	fallBack(&c.MaxBatchBytes, max(32<<20, c.WindowBytes, 4*p.MaxRecordBytes))
	fallBack(&c.BatchRecords, 500)
	fallBack(&c.BatchBytes, 1<<20)
	fallBack(&c.BatchWait, 10*time.Millisecond)
	if c.RateLimit > 0 {
		c.BatchRecords = min(c.BatchRecords, c.RateLimit)
	}
	if c.RateLimit > 0 && d.Guarantee == AtMostOnce { // a stop must have time for all that it has committed
		c.WindowRecords = min(c.WindowRecords, max(1, int(float64(c.RateLimit)*d.ShutdownTimeout.Seconds()/4)))
	}

	fallBack(&d.Retries.MaxAge, 24*time.Hour)
	fallBack(&d.Retries.BackoffMax, max(time.Minute, c.RetryBackoff))
	fallBack(&d.Retries.MaxKeys, 10_000)

	fallBack(&d.Dedupe.Retention, 14*24*time.Hour)
	fallBack(&d.Dedupe.Lease, 15*time.Second)
	fallBack(&d.Spool.MaxBytes, 1<<30)
	fallBack(&d.Spool.After, 5*time.Second)
	return d
}

func fallBack[T comparable](field *T, usual T) { *field = cmp.Or(*field, usual) }

// check refuses a definition that could not keep its guarantee.
func (d Definition) check() error {
	var problems []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	store := d.Store()
	refuse(d.Name == "", "set Name")
	refuse(!slices.Contains([]Role{RoleBoth, RoleProducer, RoleConsumer, RoleProcessor}, d.Role), "there is no Role %q", d.Role)
	refuse(!slices.Contains([]Guarantee{AtMostOnce, AtLeastOnce, ExactlyOnce}, d.Guarantee), "there is no Guarantee %q", d.Guarantee)
	refuse(!hasKey(orders, d.Order), "there is no Order %q", d.Order)
	refuse(!hasKey(codecs, d.Producer.Compression), "there is no Compression %q", d.Producer.Compression)
	refuse(!hasKey(partitioners, d.Producer.Partitioner) && d.Producer.Partitioner != PartitionerCustom, "there is no Partitioner %q", d.Producer.Partitioner)
	refuse(!hasKey(balancers, d.Consumer.Balancer) && d.Consumer.Balancer != BalancerManual, "there is no Balancer %q", d.Consumer.Balancer)
	d.checkInputs(refuse)
	refuse(d.Consumer.RateLimit < 0, "Consumer.RateLimit must not be negative")
	d.checkRetries(refuse)
	d.checkRetention(refuse)
	refuse(d.Topics.DeadLetters.Topic("a", "") == d.Topics.DeadLetters.Topic("b", "") || d.Topics.DeadLetters == "{topic}", "Topics.DeadLetters must have {topic} in it, and more")
	refuse(!hasKey(acks, d.Producer.Acks), `Producer.Acks must be "all", "1" or "0"`)
	refuse(d.Producer.Acks != "all" && !d.Producer.DisableIdempotence, `Producer.Acks must be "all" unless DisableIdempotence is set`)
	refuse(d.Consumer.Commit != d.Guarantee.commitRule(), "Consumer.Commit cannot keep the guarantee %s: leave it nil", d.Guarantee)
	refuse(d.Guarantee == ExactlyOnce && store.Method == ByLease, "a store of leases can repeat an effect: choose AtLeastOnce, or a store of ids")
	refuse(d.Guarantee == AtMostOnce && store.Method != NoStore, "AtMostOnce repeats nothing, and so has no use for Dedupe.Store")
	refuse(d.Guarantee == AtMostOnce && d.Consumer.Balancer == BalancerManual, "AtMostOnce needs a consumer group to refuse a late commit: choose another Balancer")
	refuse(!d.consumes() && store.Method != NoStore, "a producer reads no records, and so has no use for Dedupe.Store")
	refuse(d.commitsInTransactions() && !d.processes(), "ExactlyOnce needs Dedupe.Store, unless the Role is RoleProcessor or RoleProducer")
	refuse(d.Spool.Storage != nil && !d.produces(), "only a service that produces can have a Spool")
	refuse(d.Spool.Storage != nil && len(d.Inputs) > 1, "a Spool holds the events of one topic, and the service writes several")
	refuse(d.processes() && len(d.Topics.Outputs) == 0, "a processor needs Topics.Outputs")
	refuse(d.produces() && len(d.Topics.Outputs) > 0, "only a processor or a consumer has Topics.Outputs")
	if problems != nil {
		return fmt.Errorf("the service's definition is wrong: %w", errors.Join(problems...))
	}
	return nil
}

func hasKey[K comparable, V any](m map[K]V, key K) bool {
	_, has := m[key]
	return has
}
