package sqlstore

import (
	"context"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/sqldb"
)

// IDs makes an effect happen once: the event's id is inserted in the
// transaction that holds the effect, so both commit or neither. It is safe for
// concurrent use.
type IDs struct{ *Store }

// NewIDs returns a guard that keeps its ids in kgen_handled.
func NewIDs(cfg Config) IDs { return IDs{newStore(cfg, "kgen_handled")} }

// Once runs effect in a transaction with the record's id, unless the id is
// stored already. Nil means that the effect is committed, now or before.
func (s IDs) Once(ctx context.Context, a *consumer.Attempt, effect Effect) error {
	entry, err := s.Identify(ctx, s, a)
	if err != nil {
		return err
	}
	fence := s.Ledger.Fence(a)
	insertion := s.insertion(fence, entry)
	var stored *dedupe.Stored
	err = s.transact(ctx, a, insertion, effect, func(ctx context.Context, tx sqldb.Tx) (isNew bool, err error) {
		stored, err = s.inserted(ctx, tx, insertion, fence, entry)
		return stored == nil, err
	})
	switch {
	case err != nil:
		return err
	case stored != nil:
		fence.Found(entry, *stored)
		return s.Repeat(a, entry, *stored)
	}
	fence.Passed(entry)
	return nil
}
