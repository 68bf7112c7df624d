package service

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/event"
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
			Group: cfg.Group, Pattern: d.Topics.DeadLetters, MaxAttempts: d.Consumer.MaxAttempts, Block: d.Consumer.OnFailure == OnFailureBlock,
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
	policy = in.tracedLetters(policy)
	switch parking := in.store.Parking; {
	case !in.Definition.HasDeadLetters():
		return consumer.Once(in.Config.Log, in.traced(in.chain))
	case parking != nil:
		return dedupe.Unparking(parking, in.traced(policy.Wrap(in.chain)))
	default:
		return in.traced(policy.Wrap(in.chain))
	}
}

// watchDeadLetters checks the dead-letter topic, and keeps track of its replays.
func (in *openInput) watchDeadLetters(ctx context.Context) {
	cfg, backlog := in.Config, in.backlog()
	// This does not stop the service: good records can be handled meanwhile.
	if err := topics.Await(ctx, in.Client(), backlog.Topic()); err != nil {
		cfg.Log.Error("a record that fails will hold back the commit until its dead letter can be stored", "error", err)
	}
	backlog.RememberReplays(ctx)
	if in.Definition.Store().Method.HoldsEffects() {
		backlog.WatchReplays(ctx)
	}
}

func (r *reader) backlog() deadletter.Backlog {
	opener, find := r.newOpener(), r.Definition.ID.find
	return deadletter.Backlog{
		Consumer: r.consumerConfig(), Pattern: r.Definition.Topics.DeadLetters,
		Decode: func(ctx context.Context, a *consumer.Attempt) (string, event.Decoded) {
			decoded := opener.list(ctx, a)
			if decoded.DecodedValue != nil { // an id in a field is in this, and not in the record's own bytes
				a.Unwrapped = new(*a.Content())
				a.Unwrapped.Value = decoded.DecodedValue
			}
			id, _ := find(a)
			return id, decoded
		},
	}
}

// ListDeadLetters writes the listing's JSON lines, and returns how many letters they are about.
func (d Definition) ListDeadLetters(ctx context.Context, cfg Config, listing deadletter.Listing, out io.Writer) (total int, err error) {
	if !d.HasDeadLetters() {
		return 0, errNoDeadLetters
	}
	var storeErr error // an operator must be able to list dead letters while the store is down
	err = d.eachPermitted(ctx, cfg, acl.DLQList, func(ctx context.Context, h *Host) error {
		backlog := (&reader{Host: h}).backlog()
		backlog.Consumer.Positions = consumer.Positions{}
		if storeErr == nil {
			opening, cancel := context.WithTimeout(ctx, dedupe.StoreTimeout)
			defer cancel()
			switch r, err := h.openReader(opening); {
			case err == nil:
				backlog = r.backlog()
			case d.Dedupe.Store == nil:
				return err
			default:
				storeErr = err
				cfg.Log.Warn("the store cannot be read, so only Kafka's offsets say which dead letters have been replayed", "error", err)
			}
		}
		n, err := backlog.List(ctx, listing, out)
		total += n
		return err
	})
	return total, err
}

// ReplayDeadLetters runs the selected letters that are pending through the chain, one
// input after another. The service may be running elsewhere meanwhile.
func (s *Service) ReplayDeadLetters(ctx context.Context, selection deadletter.Selection) (total deadletter.Summary, _ error) {
	if !s.host.Definition.HasDeadLetters() {
		return total, errNoDeadLetters
	}
	if method := s.host.Definition.Store().Method; selection.AsNew && (method == NoStore || method == ByVersion) {
		return total, errors.New("--as-new needs a store of ids: under versions, have the producer send the event as its key's next version")
	}
	err := s.host.Permitted(ctx, acl.DLQReplay, func(ctx context.Context) (err error) {
		total, err = s.replayChosen(ctx, selection)
		return err
	})
	return total, err
}

func (s *Service) replayChosen(ctx context.Context, selection deadletter.Selection) (total deadletter.Summary, _ error) {
	chosen, err := s.host.chosenInputs()
	for _, h := range chosen {
		summary, replayErr := s.inputs[h.input].replay(ctx, selection)
		total.Handled += summary.Handled
		total.FailedAgain += summary.FailedAgain
		total.Foreign += summary.Foreign
		if err = errors.Join(err, replayErr); ctx.Err() != nil {
			return total, cmp.Or(err, ctx.Err())
		}
	}
	return total, err
}

func (in *openInput) replay(ctx context.Context, selection deadletter.Selection) (deadletter.Summary, error) {
	if err := in.checkGroup(ctx); err != nil {
		return deadletter.Summary{}, err
	}
	// A static member would stay in its group after it has ended.
	handling := deadletter.Handling{Join: in.member(""), Policy: in.policy, Under: in.stepWithPolicy}
	handling.Renaming.TypeHeader = in.DedupeRules().TypeHeader
	if in.Definition.commitsInTransactions() {
		transactions := in.transactions()
		transactions.ID += replaySuffix
		transactions.Replay, transactions.Receipts = true, deadletter.ReceiptsTopic(in.Config.Topic, in.Config.Group)
		handling.Join, handling.Hold = transactions.Wrap(handling.Join), transaction.Add
	}
	return in.backlog().Replay(ctx, selection, handling)
}

func (r *reader) checkGroup(ctx context.Context) error {
	if r.store.Ledger == nil {
		return nil
	}
	return r.store.Ledger.CheckGroup(ctx, r.Client())
}

// DiscardDeadLetters marks the selected letters that are pending, so that no replay runs them,
// and returns how many.
func (d Definition) DiscardDeadLetters(ctx context.Context, cfg Config, selection deadletter.Selection) (total int, _ error) {
	if !d.HasDeadLetters() {
		return 0, errNoDeadLetters
	}
	err := d.eachPermitted(ctx, cfg, acl.DLQDiscard, func(ctx context.Context, h *Host) error {
		r, err := h.openReader(ctx)
		if err == nil {
			err = r.checkGroup(ctx)
		}
		if err != nil {
			return err
		}
		n, err := r.backlog().Discard(ctx, selection, h.member(""))
		total += n
		return err
	})
	return total, err
}
