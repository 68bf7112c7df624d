package sqlstore

import (
	"context"
	"fmt"
	"time"

	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/dedupe"
	"github.com/kgen/kgen/templates/engine/sqldb"
)

// Handled is an id, and where its record was read.
type Handled struct {
	ID   dedupe.Hash
	Read consumer.Position
}

// Insert stores ids in tx, and returns those that were not there. If another
// transaction holds one of them, it waits for the end of that.
type Insert func(ctx context.Context, s Store, tx sqldb.Tx, ids []Handled) (map[dedupe.Hash]bool, error)

// IDs makes an effect happen once: the event's id is inserted in the
// transaction that holds the effect, so both commit or neither.
type IDs struct {
	Store
	shared *sharing
}

// NewIDs returns a guard that is safe for concurrent use.
func NewIDs(s Store, insert Insert) *IDs {
	return &IDs{s, newSharing(s.DB, func(ctx context.Context, tx sqldb.Tx, calls []*call) ([]*call, error) {
		ids := make([]Handled, len(calls))
		for i, c := range calls {
			ids[i] = Handled{c.id, c.attempt.Read}
		}
		fresh, err := insert(ctx, s, tx, ids)
		if err != nil {
			return nil, fmt.Errorf("storing ids: %w", err)
		}
		var run []*call
		for _, c := range calls {
			if fresh[c.id] {
				run = append(run, c)
				delete(fresh, c.id) // a neighbour with the same id is a duplicate too
			} else {
				s.Log.Debug("duplicate skipped", consumer.Describe(c.attempt.Record))
			}
		}
		return run, nil
	})}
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
