package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/retry"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Virtual time is not free, as an idle service still polls. So these waits are shortened.
const (
	sessionTimeout  = 3 * time.Second
	shutdownTimeout = 4 * time.Second
	leaseLength     = 3 * time.Second
	delay           = 2 * time.Second
)

// Service is the service under test: a built-in profile, answers that it allows, and sizes
// that are small enough for a few dozen records to reach the engine's limits.
type Service struct {
	Spec specs.Spec

	partitions, workers, batchRecords int
	window                            int // in records, or 0 for the profile's
	// pooled gives a process several connections to the store, as Postgres and MySQL do.
	pooled bool
	// oldBrokers has the brokers speak as Kafka 3.9, whose transactions differ.
	oldBrokers bool
}

func drawService(d dice, seed uint64) Service {
	all := profiles.Builtin().Profiles()
	profile := all[seed%uint64(len(all))]
	answers := profile.Example().With(questions.Answers{specs.KeyModule: "example.com/shop", specs.KeyName: "shop", specs.KeyTopic: "orders"})
	for _, key := range []string{specs.KeyDedupe, specs.KeyOutbox} {
		if answers[key] != "" {
			answers[key] = string(specs.SQLite)
		}
	}
	if answers[specs.KeyDelay] != "" {
		answers[specs.KeyDelay] = delay.String()
	}

	// Each choice is kept if kgen would generate such a service.
	try := func(key string, values ...string) {
		if allowed := profile.Answers[key]; len(allowed) > 0 {
			values = slices.DeleteFunc(values, func(value string) bool { return !slices.Contains(allowed, value) })
		}
		if len(values) == 0 {
			return
		}
		changed := answers.With(questions.Answers{key: pick(d, values...)})
		if _, err := resolve(changed); err == nil {
			answers = changed
		}
	}
	try(specs.KeyRole, "consumer", "consumer", "consumer", "processor", "processor", "processor", "producer")
	if answers[specs.KeyRole] != string(specs.RoleProducer) {
		try(specs.KeyHandler, "record", "record", "batch")
		try(specs.KeyRetry, "memory", "durable")
		try(specs.KeyBalancer, "cooperative-sticky", "cooperative-sticky", "range", "server")
		try(specs.KeyOrdering, "key", "key", "key", "key", "partition", "none")
	}
	try(specs.KeyTopic, "orders", "orders", "orders,refunds")

	spec, err := resolve(answers)
	if err != nil {
		panic(fmt.Sprintf("the simulation has no answers for the profile %s: %v", profile.Name, err))
	}
	return Service{
		Spec: spec, partitions: 2 + d.IntN(2), workers: pick(d, 1, 3, 6), batchRecords: pick(d, 3, 8), window: pick(d, 0, 0, 24),
		pooled: d.oneIn(2), oldBrokers: spec.UsesTransactions() && spec.Balancer != specs.BalanceServer && d.oneIn(2),
	}
}

var resolved sync.Map // of functions, by the answers as text

func resolve(answers questions.Answers) (specs.Spec, error) {
	known, _ := resolved.LoadOrStore(fmt.Sprint(answers), sync.OnceValues(func() (specs.Spec, error) { return profiles.Resolve(answers) }))
	return known.(func() (specs.Spec, error))()
}

func (s Service) String() string {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(s.Spec.Given)) {
		if key != specs.KeyModule && key != specs.KeyName {
			words = append(words, key+"="+s.Spec.Given[key])
		}
	}
	return fmt.Sprintf("%s, with partitions=%d workers=%d batch=%d window=%d pooled=%t kafka-3.9=%t",
		strings.Join(words, " "), s.partitionsOfEach(), s.workers, s.batchRecords, s.window, s.pooled, s.oldBrokers)
}

func (s Service) partitionsOfEach() int {
	if s.Spec.Ordering == specs.OrderTotal {
		return 1
	}
	return s.partitions
}

func (s Service) listsFinished() bool {
	spec := s.Spec
	return spec.Consumes() && spec.Semantics == specs.AtLeastOnce && !spec.HasStore() &&
		(spec.Ordering == specs.OrderKey || spec.Ordering == specs.OrderNone)
}

// definition is what kgen generates for the service, but for its store and its outbox.
func (s Service) definition() service.Definition {
	spec, set := s.Spec, s.Spec.Settings
	d := service.Definition{
		Name: spec.Name, Profile: spec.Profile, Role: service.Role(spec.Role), Guarantee: service.Guarantee(spec.Semantics),
		Order: service.Order(spec.Ordering), ShutdownTimeout: shutdownTimeout,
		Topics: service.Topics{Outputs: spec.Outputs, Partitions: s.partitionsOfEach(), ReplicationFactor: brokers, MinInsyncReplicas: brokers},
		Producer: service.Producer{
			Compression: service.CompressionNone, Acks: set.Producer.Acks, DisableIdempotence: !set.Producer.Idempotent,
			MaxRecordBytes: set.Producer.MaxRecordBytes, BufferRecords: set.Producer.BufferRecords, BufferBytes: set.Producer.BufferBytes,
			DeliveryTimeout: set.Producer.DeliveryTimeout,
		},
		Dedupe:       service.Dedupe{Retention: set.Dedupe.Retention, Mismatch: set.Dedupe.Mismatch, Lease: leaseLength},
		Transactions: service.Transactions{Timeout: set.Transaction.Timeout},
	}
	for _, in := range spec.Inputs {
		d.Inputs = append(d.Inputs, service.Input{Topic: in.Topic, OwnIDs: len(spec.Inputs) > 1})
	}
	if c := set.Consumer; spec.Consumes() {
		d.Consumer = service.Consumer{
			Group: spec.Group, Start: consumer.Start(spec.Start), Delay: spec.Delay, Balancer: service.Balancer(spec.Balancer),
			OnFailure: service.OnFailure(spec.OnFailure), MaxAttempts: c.MaxAttempts, HandlerTimeout: c.HandlerTimeout,
			RetryBackoff: c.RetryBackoff, RetryBackoffMax: c.RetryBackoffMax, CommitInterval: c.CommitInterval,
			WindowRecords: c.WindowRecords, WindowBytes: c.WindowBytes, BatchBytes: c.BatchBytes, BatchWait: c.BatchWait, RateLimit: c.RateLimit,
			Workers: s.workers, BatchRecords: s.batchRecords, SessionTimeout: sessionTimeout,
		}
		if s.window > 0 {
			d.Consumer.WindowRecords = s.window
		}
	}
	if spec.RetriesDurably() {
		d.Retries = service.Retries{Queue: retry.Topic{}, MaxAge: set.Retry.MaxAge, BackoffMax: set.Retry.BackoffMax, MaxKeys: set.Retry.MaxKeys}
	}
	return d
}
