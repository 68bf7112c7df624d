package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
)

// Move says how to rewind.
type Move struct {
	// To is earliest, latest, an RFC 3339 time, or PARTITION:OFFSET pairs separated
	// by commas.
	To string
	// Apply makes the move. Without it, the move is only shown.
	Apply bool
	// Afresh switches the service's store to Config.Group from the group that it has
	// served so far. Events that the old group handled then take effect again.
	Afresh bool
	// DeadLetters moves the position from which dead letters are replayed, and leaves the
	// group's position in the main topic alone.
	DeadLetters bool
}

// Rewind writes to out how the group's position would move, and moves it if asked
// to. It refuses while the group has members.
func (d Definition) Rewind(ctx context.Context, cfg Config, move Move, out io.Writer) error {
	to, err := consumer.ParseTarget(move.To)
	switch {
	case err != nil:
		return fmt.Errorf("cannot rewind to %q: %w", move.To, err)
	case move.Afresh && d.Dedupe.Store == nil:
		return errors.New("only a service with a store can begin afresh, and this one has none")
	case move.DeadLetters && !d.HasDeadLetters():
		return errNoDeadLetters
	case d.SeveralInputs() && cfg.Only == "":
		return fmt.Errorf("the service reads several topics, and each is rewound by itself: name one of %s with --topic or Config.Only",
			strings.Join(d.InputTopics(cfg), ", "))
	}
	command := acl.Rewind
	if move.DeadLetters {
		command = acl.RewindDeadLetters
	}
	rewind := func(ctx context.Context, h *Host) error {
		r, err := h.openReader(ctx)
		if err != nil {
			return err
		}
		plan, err := r.planRewind(ctx, to, move)
		if err != nil {
			return err
		}
		if err := plan.WriteTable(out); err != nil || !move.Apply {
			return err
		}
		if move.Afresh {
			if err := r.store.Ledger.BeginAfresh(ctx, h.Client()); err != nil {
				return err
			}
		}
		return plan.Apply(ctx)
	}
	if move.Apply {
		return d.eachPermitted(ctx, cfg, command, rewind)
	}
	// An account that may not make the move may still be able to see it.
	return d.Explain(ctx, cfg, command, d.eachInput(ctx, cfg, rewind))
}

func (r *reader) planRewind(ctx context.Context, to consumer.Target, move Move) (consumer.Rewind, error) {
	d := r.Definition
	if ledger := r.store.Ledger; ledger != nil && !move.Afresh {
		if err := ledger.CheckGroup(ctx, r.Client()); err != nil && !errors.Is(err, dedupe.ErrNoPosition) {
			return consumer.Rewind{}, err
		}
	}
	reading := r.consumerConfig()
	if move.DeadLetters {
		reading = r.backlog().Replaying()
	}
	plan, err := consumer.PlanRewind(ctx, reading, to, d.idRetention())
	switch {
	case d.Dedupe.Store == nil:
		plan.Notes = append(plan.Notes, "A record that is read again is handled again.")
	case move.Afresh:
		plan.Notes = append(plan.Notes, "An event that another group has handled takes effect again.")
	default:
		plan.Notes = append(plan.Notes, "An event that the store knows is skipped when it is read again.")
	}
	if d.Retries.Queue != nil && !move.DeadLetters {
		plan.Notes = append(plan.Notes, "Records that wait for a retry go on waiting, and one that is read again queues behind those of its key.")
	}
	if move.DeadLetters {
		plan.Notes = append(plan.Notes, "A letter that was discarded, or replayed by a selection, is not run again.")
	}
	if d.Consumer.Balancer == BalancerManual && !move.DeadLetters {
		plan.Notes = append(plan.Notes, "Kafka cannot tell whether instances are running: stop them all first.")
	}
	return plan, err
}
