package deadletter

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
)

// Summary counts what a replay did.
type Summary struct {
	Handled int64 `json:"handled"`
	// FailedAgain counts the letters that failed again, and are back at the end of the
	// dead-letter topic.
	FailedAgain int64 `json:"failed_again"`
	// Foreign counts the records that were skipped because they have no dead-letter
	// headers.
	Foreign int64 `json:"foreign"`
}

// Handling is how a service handles records.
type Handling struct {
	// Join must make a member of a consumer group, which keeps two replays apart.
	Join   consumer.Join
	Policy Policy
	// Under builds the service's Step under a given policy.
	Under func(Policy) consumer.Step
	// Renaming applies under Selection.AsNew.
	Renaming consumer.Renaming
	// Hold is set if Join commits in transactions. It adds a record to an attempt's outputs.
	Hold func(*consumer.Attempt, *kgo.Record)
}

// Replay turns the selected letters that are pending back into their original records, and runs
// those through the handler. It never writes to the source topic.
func (b Backlog) Replay(ctx context.Context, s Selection, h Handling) (Summary, error) {
	h.Policy.Block, h.Policy.Skip = false, nil
	step := h.Under(h.Policy)
	var handled, failed, foreign atomic.Int64
	counts, err := pass{b, s, h.Join, replayed, h.Hold}.run(ctx, func(ctx context.Context, a *consumer.Attempt) error {
		inner, err := open(ctx, b.Consumer.Client, a.Record)
		switch {
		case errors.Is(err, errForeign):
			h.Policy.Log.Error("record passed over", "error", err)
			foreign.Add(1)
			return nil
		case errors.Is(err, errGone):
			a.Failure = err
		case err != nil:
			return consumer.Outage(err)
		}
		inner.Read, inner.Lane, inner.Number, inner.Failure, inner.Behind = a.Read, a.Lane, a.Number, a.Failure, a.Behind
		inner.Isolation, inner.Payload = a.Isolation, a.Payload // a try that goes on with Behind needs the key
		inner.Refused = true                                    // keep it out of Verdicts: that letters are refused again is no outage
		if s.AsNew {
			inner.Rename = &h.Renaming
		}
		err = step(ctx, inner)
		a.Failure, a.Behind, a.Outputs, a.Payload = inner.Failure, inner.Behind, inner.Outputs, inner.Payload
		switch {
		case err != nil:
		case a.Failure != nil:
			failed.Add(1)
		default:
			handled.Add(1)
		}
		return err
	})
	late := counts[Stored] // counted as handled, then dead-lettered for a refused output
	return Summary{Handled: handled.Load() - late, FailedAgain: failed.Load() + late, Foreign: foreign.Load()}, err
}

// Discard marks the selected letters that are pending, so that no replay runs them, and returns
// how many. They stay in the topic. join must make a member of a consumer group.
func (b Backlog) Discard(ctx context.Context, s Selection, join consumer.Join) (int, error) {
	b.Consumer.Limiter = nil
	counts, err := pass{b, s, join, discarded, nil}.run(ctx, func(context.Context, *consumer.Attempt) error { return nil })
	return int(counts[consumer.Handled]), err
}
