package service

import (
	"cmp"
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

// openDeadLetters sets each input's policy for records that fail, and where their dead
// letters are written. Each has a writer of its own, so that a dead-letter topic that is
// down holds up only its input.
func (s *Service) openDeadLetters(context.Context) error {
	for _, in := range s.inputs {
		d, cfg := in.Definition, in.Config
		in.policy = deadletter.Policy{
			Group: cfg.Group, MaxAttempts: d.Consumer.MaxAttempts, Block: d.Consumer.OnFailure == OnFailureBlock,
			Skip: cfg.Skip, Log: cfg.Log, Store: transaction.Hold,
		}
		if d.commitsInTransactions() {
			continue
		}
		writer, err := deadletter.NewWriter(in.Client())
		if err != nil {
			return err
		}
		in.policy.Store = writer.Store
		in.OnClose(func(context.Context) error {
			writer.Close()
			return nil
		})
	}
	return nil
}

// stepWithPolicy returns the input's chain, wrapped in a policy for the records that fail.
func (in *openInput) stepWithPolicy(policy deadletter.Policy) consumer.Step {
	switch parking := in.store.Parking; {
	case !in.Definition.HasDeadLetters():
		return consumer.Once(in.Config.Log, in.chain)
	case parking != nil:
		return dedupe.Unparking(parking, policy.Wrap(in.chain))
	default:
		return policy.Wrap(in.chain)
	}
}

// watchDeadLetters checks the dead-letter topic, and keeps track of its replays.
func (in *openInput) watchDeadLetters(ctx context.Context) {
	cfg := in.Config
	// This does not stop the service: good records can be handled meanwhile.
	if err := topics.Await(ctx, in.Client(), deadletter.Topic(cfg.Topic, cfg.Group)); err != nil {
		cfg.Log.Error("a record that fails will hold back the commit until its dead letter can be stored", "error", err)
	}
	deadletter.RememberReplays(ctx, in.consumerConfig())
	if in.Definition.Store().Method.HoldsEffects() {
		deadletter.WatchReplays(ctx, in.consumerConfig())
	}
}

// ListDeadLetters writes a JSON line for each dead letter that awaits replay or,
// with all, for every one. It returns how many.
func (d Definition) ListDeadLetters(ctx context.Context, cfg Config, all bool, out io.Writer) (total int, err error) {
	if !d.HasDeadLetters() {
		return 0, errNoDeadLetters
	}
	var storeErr error // an operator must be able to list dead letters while the store is down
	err = d.eachInput(ctx, cfg, func(h *Host) error {
		reading := (&reader{Host: h}).consumerConfig()
		reading.Positions = consumer.Positions{}
		if storeErr == nil {
			opening, cancel := context.WithTimeout(ctx, dedupe.StoreTimeout)
			defer cancel()
			switch r, err := h.openReader(opening); {
			case err == nil:
				reading = r.consumerConfig()
			case d.Dedupe.Store == nil:
				return err
			default:
				storeErr = err
				cfg.Log.Warn("the store cannot be read, so only Kafka's offsets say which dead letters have been replayed", "error", err)
			}
		}
		n, err := deadletter.List(ctx, reading, all, h.newOpener().listing(), out)
		total += n
		return err
	})
	return total, err
}

// ReplayDeadLetters runs the dead letters that await replay through the chain, one
// input after another. The service may be running elsewhere meanwhile.
func (s *Service) ReplayDeadLetters(ctx context.Context) (total deadletter.Summary, _ error) {
	if !s.host.Definition.HasDeadLetters() {
		return total, errNoDeadLetters
	}
	chosen, err := s.host.chosenInputs()
	for _, h := range chosen {
		summary, replayErr := s.inputs[h.input].replay(ctx)
		total.Handled += summary.Handled
		total.FailedAgain += summary.FailedAgain
		total.Foreign += summary.Foreign
		if err = errors.Join(err, replayErr); ctx.Err() != nil {
			return total, cmp.Or(err, ctx.Err())
		}
	}
	return total, err
}

func (in *openInput) replay(ctx context.Context) (deadletter.Summary, error) {
	if ledger := in.store.Ledger; ledger != nil {
		if err := ledger.CheckGroup(ctx, in.Client()); err != nil {
			return deadletter.Summary{}, err
		}
	}
	join := func(partitions []int32) consumer.Join {
		cfg := in.Config
		cfg.Partitions = partitions
		cfg.InstanceID = ""                                                  // or it would stay in its group after it has ended
		cfg.TransactionalID = in.Definition.transactionalID(cfg) + ".replay" // or it would fence the service
		return in.join(cfg, true)
	}
	return deadletter.Replay(ctx, in.consumerConfig(), join, in.policy, in.stepWithPolicy)
}
