package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/sqldb"
)

// Effect is the handler's work for one record, done in the given transaction.
type Effect func(context.Context, sqldb.Tx) error

const endedTransaction = "a handler ignored the end of its transaction, or ended it itself: if it committed, part of its effect is missing"

// transact gives one record a transaction of its own. Records never share one, because
// each would see the others' settings, locks and clock. It runs first, if that is not nil,
// then calls guard, and runs effect only if guard returns true.
func (s *Store) transact(ctx context.Context, a *consumer.Attempt, first *sqldb.Opening, effect Effect, guard func(context.Context, sqldb.Tx) (bool, error)) error {
	a.Outcome = "" // a transaction that rolled back may have set one
	used := false  // the effect ran a statement, so its success shows that the tables accept data
	err := s.DB.TransactAfter(ctx, first, func(inTx context.Context, tx sqldb.Tx) error {
		run, err := guard(inTx, tx)
		if run && err == nil {
			before := sqldb.Statements(tx)
			err = effect(inTx, tx)
			used = sqldb.Statements(tx) > before
		}
		// A handler whose context ended may have stopped early and still returned nil.
		return cmp.Or(err, ctx.Err())
	})
	switch {
	case err == nil && used:
		s.verdicts.Accept()
	case err == nil:
	case errors.Is(err, sqldb.ErrUnavailable):
		// If a commit that failed went through after all, the next attempt finds out.
		return consumer.Outage(err)
	case errors.Is(err, sqldb.ErrPanic):
		return consumer.Permanent(err)
	case errors.Is(err, sqldb.ErrRolledBack):
		s.Log.Error(endedTransaction, "error", err)
	case s.DB.BadData(err) && !consumer.IsOutage(err) && !consumer.IsPermanent(err):
		return s.verdicts.Refuse(a, err)
	}
	return err
}

// insertQuery returns the text of an insertion. Its SELECT has one row if the fence holds,
// and otherwise none. That locks nothing.
func (s *Store) insertQuery(hasAfter bool) string {
	from := ` FROM kgen_positions p`
	if hasAfter {
		from += ` JOIN ` + s.table + ` earlier ON earlier.id_hash = ?`
	}
	return s.DB.Bind(`
		INSERT INTO ` + s.table + ` (id_hash, digest, consumer_group, topic, partition_id, record_offset, handled_at)
		SELECT ?, ?, p.consumer_group, p.topic, p.partition_id, ?, ` + s.DB.Now + from + `
		WHERE p.consumer_group = ? AND p.topic = ? AND p.partition_id = ? AND p.owner = ? AND p.write_serial >= ?` + s.DB.IfAbsent(s.table+".id_hash"))
}

// insertion returns the statement that stores an entry, if the fence holds and the id is
// absent. It waits for any transaction that holds the same id.
func (s *Store) insertion(fence dedupe.Fence, entry dedupe.Entry) *sqldb.Opening {
	at := entry.Read
	query, args := s.insertFirst, append(make([]any, 0, 9), entry.ID[:], entry.Digest, at.Offset)
	if fence.After != nil {
		query, args = s.insertAfter, append(args, fence.After)
	}
	return &sqldb.Opening{Statement: sqldb.Statement{Query: query, Args: append(args, s.Group, at.Topic, at.Partition, fence.Owner, fence.Serial)}}
}

// insert stores an entry if the fence holds, and returns nil. If the id is there
// already, it returns the stored entry.
func (s *Store) insert(ctx context.Context, tx sqldb.Tx, fence dedupe.Fence, entry dedupe.Entry) (*dedupe.Stored, error) {
	return s.inserted(ctx, tx, s.insertion(fence, entry), fence, entry)
}

// inserted is insert for an insertion that may have run already.
func (s *Store) inserted(ctx context.Context, tx sqldb.Tx, insertion *sqldb.Opening, fence dedupe.Fence, entry dedupe.Entry) (*dedupe.Stored, error) {
	inserted, err := insertion.Result(ctx, tx)
	if err != nil {
		return nil, consumer.Outage(fmt.Errorf("storing the id: %w", err))
	}
	if inserted > 0 {
		return nil, nil
	}
	stored, err := s.find(ctx, tx, entry.ID)
	if err != nil {
		return nil, consumer.Outage(fmt.Errorf("looking the id up: %w", err))
	}
	if stored == nil {
		return nil, fence.Failed()
	}
	return stored, nil
}
