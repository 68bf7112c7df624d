package deadletter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
)

// Policy says what becomes of records that fail.
type Policy struct {
	Group   string
	Pattern Pattern
	// MaxAttempts fails a record after that many tries. At 0, only a permanent error
	// fails a record, or its age in the retry queue, so an outage cannot turn the whole
	// topic into dead letters.
	MaxAttempts int
	// Block keeps trying a failed record instead of dead-lettering it.
	Block bool
	// Skip are records to dead-letter without running them.
	Skip Positions
	// Store keeps a dead letter. The record is finished once it returns nil.
	Store func(context.Context, *consumer.Attempt, *kgo.Record) error
	Log   *slog.Logger
}

// Stored is the outcome of a record that became a dead letter.
const Stored consumer.Outcome = "dead_lettered"

// Wrap returns step with the policy applied.
func (p Policy) Wrap(step consumer.Step) consumer.Step {
	return func(ctx context.Context, a *consumer.Attempt) error {
		if p.Skip.Has(a.Record) {
			a.Failure = errors.New("skipped by " + a.SkipSetting())
		}
		if a.Failure == nil {
			err := a.Isolation.Run(ctx, a, step)
			// The error of a cancelled handler is no verdict on the record, even if it is
			// Permanent.
			if err == nil || ctx.Err() != nil || !p.failed(a, err) {
				return err
			}
			if p.Block {
				return fmt.Errorf("blocking until it is cured, or skipped with %s: %w", a.SkipSetting(), err)
			}
			a.Failure = err
		}

		dead := letter(a, p.Pattern, p.Group)
		if errors.Is(a.Failure, errGone) {
			dead = Shrink(dead) // or it would look like a tombstone
		}
		err := p.Store(ctx, a, dead)
		if TooLarge(err) && !isShrunk(dead) {
			p.Log.Warn(Shrinking, consumer.Describe(a.Record))
			err = p.Store(ctx, a, Shrink(dead))
		}
		if err != nil {
			return consumer.Outage(fmt.Errorf("storing a dead letter in %s: %w", dead.Topic, err))
		}
		a.Outcome = Stored
		p.Log.ErrorContext(ctx, "record dead-lettered", consumer.Describe(a.Record), "error", a.Failure)
		return nil
	}
}

func (p Policy) failed(a *consumer.Attempt, err error) bool {
	exhausted := p.MaxAttempts > 0 && a.Number >= p.MaxAttempts || a.Expired()
	return consumer.IsPermanent(err) || exhausted && !consumer.IsOutage(err)
}
