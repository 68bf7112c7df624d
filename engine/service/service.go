package service

import (
	"context"
	"errors"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/ops"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/topics"
)

// Service is an open connection to Kafka, with any store, outbox and spool.
type Service struct {
	host    *Host
	monitor *ops.Monitor

	// These are set for a service that reads a topic.
	reader   *reader
	chain    consumer.Step
	policy   deadletter.Policy
	consumer *consumer.Consumer

	// producer sends the service's events, or a processor's outputs.
	producer *producer.Producer
	refusals consumer.Verdicts // counts the outputs that the brokers refuse
	batcher  *producer.Batcher
}

// Open returns a service that, once it runs, passes each record of its topic through
// chain. Close it.
//
// It fails if the brokers refuse the connection, but not if they are unreachable. It
// waits for any store or database for as long as ctx allows.
func Open[E, T any](ctx context.Context, d Definition, cfg Config, chain Chain[E, T]) (*Service, error) {
	if !d.consumes() {
		return nil, errors.New("a producer reads no records: call OpenProducer")
	}
	if err := chain.check(d); err != nil {
		return nil, err
	}
	s, err := open(ctx, d, cfg)
	if err != nil {
		return nil, err
	}
	s.chain = chain.step(s)
	s.consumer = consumer.New(s.reader.consumerConfig(), s.stepWithPolicy(s.policy))
	s.monitor.Open(s.report)
	return s, nil
}

// OpenProducer is Open for a service that reads no topic. It is ready to send at once.
func OpenProducer(ctx context.Context, d Definition, cfg Config) (*Service, error) {
	if d.consumes() {
		return nil, errors.New("the service's Role is not RoleProducer: call Open")
	}
	s, err := open(ctx, d, cfg)
	if err != nil {
		return nil, err
	}
	s.monitor.Open(s.report)
	return s, nil
}

func open(ctx context.Context, d Definition, cfg Config) (*Service, error) {
	h, err := d.newHost(cfg)
	if err = errors.Join(err, d.validate(cfg)); err != nil {
		return nil, err
	}
	s := &Service{host: h}
	d = h.Definition
	for _, step := range []struct {
		applies bool
		open    func(context.Context) error
	}{
		{true, s.openMonitor}, // first, so that the service is seen to be alive while it waits for a store
		{true, h.Client().CheckAccess},
		{d.consumes(), func(ctx context.Context) (err error) { s.reader, err = h.openReader(ctx); return err }},
		{d.Outbox != nil, func(ctx context.Context) error { return d.Outbox.Open(ctx, h) }},
		{d.produces() || d.hasProducer() && d.Outbox == nil, s.openProducer},
		{d.HasDeadLetters(), s.openDeadLetters},
	} {
		if !step.applies {
			continue
		}
		if err := step.open(ctx); err != nil {
			return nil, errors.Join(err, s.Close(ctx))
		}
	}
	return s, nil
}

func (s *Service) report(ctx context.Context) ops.Report { return s.Status(ctx) }

// Run consumes, and relays any outbox, until ctx ends. It then stops cleanly within the
// shutdown timeout and returns nil. It waits through outages, so an error is one that
// waiting cannot fix. It warns if the cluster cannot keep the guarantee. Sends do not
// depend on it. Call it once.
func (s *Service) Run(ctx context.Context) error { return s.monitor.Run(ctx, s.prepare, s.work) }

// prepare waits for what the service needs before it counts as running.
func (s *Service) prepare(ctx context.Context) error {
	d, cfg := s.host.Definition, s.host.Config
	if !d.consumes() && d.Outbox == nil {
		return s.host.Client().AwaitAccess(ctx)
	}
	names := []string{cfg.Topic}
	if d.processes() {
		names = append(names, cfg.OutputTopic)
	}
	if err := topics.Await(ctx, s.host.Client(), names...); err != nil || d.Dedupe.Store == nil {
		return err
	}
	return s.reader.store.Ledger.AwaitGroup(ctx, s.host.Client())
}

func (s *Service) work(ctx context.Context) error {
	d := s.host.Definition
	if d.Outbox != nil {
		defer client.Beside(ctx, d.Outbox.Relay)()
	}
	if d.Dedupe.Store != nil {
		defer client.Beside(ctx, s.expireIDs)()
	}
	if d.HasDeadLetters() {
		defer client.Beside(ctx, s.watchDeadLetters)()
	}
	if s.consumer == nil {
		<-ctx.Done()
		return nil
	}
	return s.consumer.Run(ctx)
}

// expireIDs removes old ids from the store until ctx ends.
func (s *Service) expireIDs(ctx context.Context) {
	store, reading := s.reader.store, s.reader.consumerConfig()
	if store.Upgrade != nil {
		store.Upgrade(ctx)
	}
	store.Ledger.Expire(ctx, s.host.Definition.Dedupe.Retention, store.Sweep, reading, deadletter.Replaying(reading))
}

// Close releases what Open took, and waits for queued sends until ctx ends. Call it
// after Run has returned.
func (s *Service) Close(ctx context.Context) error { return s.host.close(ctx) }
