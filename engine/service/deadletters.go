package service

import (
	"context"
	"errors"
	"io"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/topics"
	"github.com/kgen/kgen/engine/transaction"
)

var errNoDeadLetters = errors.New("this service has no dead-letter topic")

// openDeadLetters sets the policy for records that fail, and where their dead letters
// are written.
func (s *Service) openDeadLetters(context.Context) error {
	d, cfg := s.host.Definition, s.host.Config
	s.policy = deadletter.Policy{
		Group: cfg.Group, MaxAttempts: d.Consumer.MaxAttempts, Block: d.Consumer.OnFailure == OnFailureBlock,
		Skip: cfg.Skip, Log: cfg.Log,
	}
	if d.commitsInTransactions() {
		s.policy.Store = transaction.Hold
		return nil
	}
	writer, err := deadletter.NewWriter(s.host.Client())
	if err != nil {
		return err
	}
	s.policy.Store = writer.Store
	s.host.OnClose(func(context.Context) error {
		writer.Close()
		return nil
	})
	return nil
}

// stepWithPolicy returns the service's chain, wrapped in a policy for the records that
// fail.
func (s *Service) stepWithPolicy(policy deadletter.Policy) consumer.Step {
	switch parking := s.reader.store.Parking; {
	case !s.host.Definition.HasDeadLetters():
		return consumer.Once(s.host.Config.Log, s.chain)
	case parking != nil:
		return dedupe.Unparking(parking, policy.Wrap(s.chain))
	default:
		return policy.Wrap(s.chain)
	}
}

// watchDeadLetters checks the dead-letter topic, and keeps track of its replays.
func (s *Service) watchDeadLetters(ctx context.Context) {
	cfg := s.host.Config
	// This does not stop the service: good records can be handled meanwhile.
	if err := topics.Await(ctx, s.host.Client(), deadletter.Topic(cfg.Topic, cfg.Group)); err != nil {
		cfg.Log.Error("a record that fails will hold back the commit until its dead letter can be stored", "error", err)
	}
	deadletter.RememberReplays(ctx, s.reader.consumerConfig())
	if s.host.Definition.Store().Method.HoldsEffects() {
		deadletter.WatchReplays(ctx, s.reader.consumerConfig())
	}
}

// ListDeadLetters writes a JSON line for each dead letter that awaits replay or,
// with all, for every one. It returns how many.
func (d Definition) ListDeadLetters(ctx context.Context, cfg Config, all bool, out io.Writer) (n int, err error) {
	if !d.HasDeadLetters() {
		return 0, errNoDeadLetters
	}
	err = d.WithHost(ctx, cfg, func(h *Host) error {
		opening, cancel := context.WithTimeout(ctx, dedupe.StoreTimeout)
		defer cancel()
		var reading consumer.Config
		switch r, err := h.openReader(opening); {
		case err == nil:
			reading = r.consumerConfig()
		case d.Dedupe.Store == nil:
			return err
		default: // an operator must be able to list dead letters while the store is down
			cfg.Log.Warn("the store cannot be read, so only Kafka's offsets say which dead letters have been replayed", "error", err)
			reading = (&reader{Host: h}).consumerConfig()
			reading.Positions = consumer.Positions{}
		}
		n, err = deadletter.List(ctx, reading, all, out)
		return err
	})
	return n, err
}

// ReplayDeadLetters runs the dead letters that await replay through the chain. The
// service may be running elsewhere meanwhile.
func (s *Service) ReplayDeadLetters(ctx context.Context) (deadletter.Summary, error) {
	if !s.host.Definition.HasDeadLetters() {
		return deadletter.Summary{}, errNoDeadLetters
	}
	if ledger := s.reader.store.Ledger; ledger != nil {
		if err := ledger.CheckGroup(ctx, s.host.Client()); err != nil {
			return deadletter.Summary{}, err
		}
	}
	join := func(partitions []int32) consumer.Join {
		cfg := s.host.Config
		cfg.Partitions = partitions
		cfg.InstanceID = ""                                                      // or it would stay in its group after it has ended
		cfg.TransactionalID = s.host.Definition.transactionalID(cfg) + ".replay" // or it would fence the service
		return s.host.join(cfg, true)
	}
	return deadletter.Replay(ctx, s.reader.consumerConfig(), join, s.policy, s.stepWithPolicy)
}
