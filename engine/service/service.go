package service

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/kgen/kgen/engine/acl"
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

	inputs []*openInput // if it reads any

	// producer sends the service's events, or a processor's outputs.
	producer *producer.Producer
	batcher  *producer.Batcher
}

// An openInput is an input of an open service.
type openInput struct {
	*reader
	chain    consumer.Step
	policy   deadletter.Policy
	consumer *consumer.Consumer
}

// Open returns a service that, once it runs, passes each record of its one topic through
// chain. Close it.
//
// It fails if the brokers refuse the connection, but not if they are unreachable. It
// waits for any store or database for as long as ctx allows, and so it does for the
// registry of a topic that it writes.
func Open[E, T any](ctx context.Context, d Definition, cfg Config, chain Chain[E, T]) (*Service, error) {
	return OpenRoutes(ctx, d, cfg, map[string]Route[T]{d.withDefaults().Topics.Main: chain})
}

// OpenRoutes is Open for a service with several inputs, or with types of events. It
// takes a route for each type that an input handles, under the type's name, and for
// each input without types, under its declared name.
func OpenRoutes[T any](ctx context.Context, d Definition, cfg Config, routes map[string]Route[T]) (*Service, error) {
	if !d.consumes() {
		return nil, errors.New("a producer reads no records: call OpenProducer")
	}
	if err := checkRoutes(d.withDefaults(), routes); err != nil {
		return nil, err
	}
	s, err := open(ctx, d, cfg)
	if err != nil {
		return nil, err
	}
	for _, in := range s.inputs {
		router := newRouter(s, in, routes)
		in.chain = consumer.Recovering(router.try)
		in.consumer = consumer.New(router.batching(in.consumerConfig()), in.stepWithPolicy(in.policy))
	}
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
	if err = errors.Join(err, h.Definition.validate(cfg)); err != nil {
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
		{d.consumes(), s.openInputs},
		{d.Outbox != nil, func(ctx context.Context) error { return d.Outbox.Open(ctx, h) }},
		{d.hasProducer(), s.openProducer},
		{d.HasDeadLetters(), s.openDeadLetters},
		{d.Retries.Queue != nil, s.openRetries},
		{d.Registry != nil, s.awaitSchemas},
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

func (s *Service) openInputs(ctx context.Context) error {
	for _, h := range s.host.inputs() {
		r, err := h.openReader(ctx)
		if err != nil {
			return err
		}
		s.inputs = append(s.inputs, &openInput{reader: r})
	}
	return nil
}

func (s *Service) report(ctx context.Context) ops.Report { return s.Status(ctx) }

// Run consumes, and relays any outbox, until ctx ends. It then stops cleanly within the
// shutdown timeout and returns nil. It waits through outages, so an error is one that
// waiting cannot fix. It warns if the cluster cannot keep the guarantee, and logs the
// permissions that it lacks. Sends do not depend on it. Call it once.
func (s *Service) Run(ctx context.Context) error {
	p, err := s.host.permissions(acl.Run)
	if err != nil {
		return err
	}
	defer p.Close()
	prepare := func(ctx context.Context) error {
		if err := s.prepare(ctx); err != nil {
			return p.explain(ctx, err)
		}
		return p.check(ctx)
	}
	return s.monitor.Run(ctx, prepare, func(ctx context.Context) error {
		// At most once, a record whose output is denied is skipped, and so would all the rest be.
		d := s.host.Definition
		return p.explain(ctx, p.during(ctx, d.Guarantee == AtMostOnce && d.processes(), s.work))
	})
}

// prepare waits for what the service needs before it counts as running.
func (s *Service) prepare(ctx context.Context) error {
	d, cfg := s.host.Definition, s.host.Config
	if !d.consumes() && d.Outbox == nil {
		return s.host.Client().AwaitAccess(ctx)
	}
	names := append(d.InputTopics(cfg), d.OutputTopics(cfg)...)
	if err := topics.Await(ctx, s.host.Client(), names...); err != nil || d.Dedupe.Store == nil {
		return err
	}
	for _, in := range s.inputs {
		if err := in.store.Ledger.AwaitGroup(ctx, in.Client()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) work(ctx context.Context) error {
	d := s.host.Definition
	if d.Outbox != nil {
		defer client.Beside(ctx, d.Outbox.Relay)()
	}
	if d.Dedupe.Store != nil {
		defer client.Beside(ctx, s.expireIDs)()
	}
	if len(s.inputs) == 0 {
		<-ctx.Done()
		return nil
	}
	// An error that waiting cannot fix stops the other inputs too, cleanly: a service
	// that went on without one of its topics would look healthy.
	consumers, ctx := errgroup.WithContext(ctx)
	for _, in := range s.inputs {
		consumers.Go(func() error { return in.run(ctx) })
	}
	return consumers.Wait()
}

func (in *openInput) run(ctx context.Context) error {
	if in.Definition.HasDeadLetters() {
		defer client.Beside(ctx, in.watchDeadLetters)()
	}
	err := in.consumer.Run(ctx)
	if err != nil && in.Definition.SeveralInputs() {
		return fmt.Errorf("reading %s: %w", in.Config.Topic, err)
	}
	return err
}

// expireIDs removes old ids from the store until ctx ends. A store sweeps for the whole
// group, so that of the first input serves for all.
func (s *Service) expireIDs(ctx context.Context) {
	store := s.inputs[0].store
	if store.Upgrade != nil {
		store.Upgrade(ctx)
	}
	var readers []consumer.Config
	for _, in := range s.inputs {
		readers = append(readers, in.consumerConfig(), in.backlog().Replaying())
	}
	store.Ledger.Expire(ctx, s.host.Definition.Dedupe.Retention, store.Sweep, readers...)
}

// Close releases what Open took, and waits for queued sends until ctx ends. Call it
// after Run has returned.
func (s *Service) Close(ctx context.Context) error { return s.host.close(ctx) }
