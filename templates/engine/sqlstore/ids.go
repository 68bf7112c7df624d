package sqlstore

import (
	"context"
	"time"

	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/dedupe"
)

// IDs makes an effect happen once: the event's id is inserted in the
// transaction that holds the effect, so both commit or neither. An insert waits
// for any other transaction that holds the same id. It is safe for concurrent use.
type IDs struct {
	Store
	shared *sharing
}

// Once runs effect in a transaction with the record's id, unless the id is
// stored already. Nil means that the effect is committed, now or before.
func (s *IDs) Once(ctx context.Context, a *consumer.Attempt, effect Effect) error {
	id, err := dedupe.ID(s.Group, a)
	if err != nil {
		return err
	}
	return s.shared.run(&call{ctx: ctx, attempt: a, id: id, effect: effect})
}

// Sweep removes the ids that are older than age, and that commits cover.
func (s *IDs) Sweep(ctx context.Context, age time.Duration, commits []consumer.Position) error {
	return s.sweep(ctx, "kgen_handled", age, commits)
}
