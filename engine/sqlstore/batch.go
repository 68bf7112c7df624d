package sqlstore

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/sqldb"
)

// OnceEach is Once for a batch. It runs effect in one transaction with the ids of the
// records that are new, which are the batch's pending records by then.
func (s IDs) OnceEach(ctx context.Context, batch *consumer.Batch, effect Effect) error {
	return s.Rules.OnceEach(ctx, s, s.Ledger, batch, func(items []dedupe.Item) error {
		used := false // as in transact
		err := s.DB.Transact(ctx, func(inTx context.Context, tx sqldb.Tx) error {
			if err := s.checkFences(inTx, tx, dedupe.FencesOf(items)); err != nil {
				return err
			}
			if err := s.insertNew(inTx, tx, items); err != nil {
				return err
			}
			before := sqldb.Statements(tx)
			err := effect(inTx, tx)
			used = sqldb.Statements(tx) > before
			// A handler whose context ended may have stopped early and still returned nil.
			return cmp.Or(err, ctx.Err())
		})
		if err == nil && used {
			s.verdicts.Accept()
		}
		if errors.Is(err, sqldb.ErrUnavailable) {
			// If a commit that failed went through after all, the next attempt finds out.
			return consumer.Outage(err)
		}
		if errors.Is(err, sqldb.ErrRolledBack) {
			s.Log.Error(endedTransaction, "batch_records", len(items), "error", err)
		}
		return err
	})
}

// checkFences returns an error unless the fences hold. Like insertion, it locks nothing. It
// may be a statement of its own, because a transaction does not outlive a restore or a
// failover.
func (s *Store) checkFences(ctx context.Context, tx sqldb.Tx, fences dedupe.Fences) error {
	positions, err := s.countPositions(ctx, tx, fences)
	earlier := 0
	if err == nil {
		earlier, err = s.countIDs(ctx, tx, fences.After)
	}
	if err != nil {
		return consumer.Outage(fmt.Errorf("checking the positions: %w", err))
	}
	if positions < len(fences.Partitions) || earlier < len(fences.After) {
		return fences.Failed()
	}
	return nil
}

// countPositions returns in how many partitions the position is as the fences require.
func (s *Store) countPositions(ctx context.Context, tx sqldb.Tx, fences dedupe.Fences) (n int, err error) {
	var partition int32
	var owner string
	var serial int64
	rows := `SELECT partition_id, owner, write_serial FROM kgen_positions WHERE consumer_group = ? AND topic = ?`
	err = s.eachRow(ctx, tx, rows, []any{s.Group, fences.Topic}, []any{&partition, &owner, &serial}, func() {
		if f, fenced := fences.Partitions[partition]; fenced && owner == f.Owner && serial >= f.Serial {
			n++
		}
	})
	return n, err
}

func (s *Store) countIDs(ctx context.Context, tx sqldb.Tx, ids []dedupe.Hash) (total int, err error) {
	for some := range chunks(ids) {
		var n int
		rows, args := s.selectIDs(some, `id_hash`, `1 = 1`)
		if err := tx.QueryRowContext(ctx, s.DB.Bind(`SELECT count(*) FROM (`+rows+`) counted`), args...).Scan(&n); err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// FindAll implements dedupe.BatchFinder.
func (s *Store) FindAll(ctx context.Context, ids []dedupe.Hash) (map[dedupe.Hash]dedupe.Stored, error) {
	ctx, cancel := s.DB.StatementContext(ctx, dedupe.StoreTimeout)
	defer cancel()
	found := make(map[dedupe.Hash]dedupe.Stored)
	for some := range chunks(ids) {
		var id sql.RawBytes
		var stored dedupe.Stored
		query, args := s.selectIDs(some, `id_hash, digest, partition_id, record_offset`, s.done)
		into := []any{&id, &stored.Digest, &stored.Partition, &stored.Offset}
		if err := s.eachRow(ctx, s.DB.Pool, query, args, into, func() { found[dedupe.Hash(id)] = stored }); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// eachRow runs a query, and calls scanned after it has scanned each row.
func (s *Store) eachRow(ctx context.Context, tx sqldb.Tx, query string, args, into []any, scanned func()) error {
	rows, err := tx.QueryContext(ctx, s.DB.Bind(query), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		scanned()
	}
	return rows.Err()
}

// insertNew stores entries whose ids were absent a moment ago. If one is there by now, it
// returns dedupe.ErrOvertaken, and tx must be rolled back.
func (s *Store) insertNew(ctx context.Context, tx sqldb.Tx, items []dedupe.Item) error {
	ifAbsent := s.DB.IfAbsent("id_hash")
	if s.DB.Duplicate != nil {
		ifAbsent = ""
	}
	switch inserted, err := s.insertAll(ctx, tx, items, nil, ifAbsent); {
	case err == nil && inserted < len(items), err != nil && s.DB.Duplicate != nil && s.DB.Duplicate(err):
		return dedupe.ErrOvertaken
	case err != nil:
		return consumer.Outage(fmt.Errorf("storing the ids: %w", err))
	}
	return nil
}

// insertAll stores entries with an INSERT that ends in suffix, and returns how many. With
// claims, it stores them as those leases. It waits for any transaction that holds one of
// the ids, and takes them in one order, so that two batches cannot deadlock on them.
func (s *Store) insertAll(ctx context.Context, tx sqldb.Execer, items []dedupe.Item, claims *dedupe.Claims, suffix string) (inserted int, err error) {
	sorted := make([]*dedupe.Item, len(items))
	for i := range items {
		sorted[i] = &items[i]
	}
	slices.SortFunc(sorted, func(a, b *dedupe.Item) int { return bytes.Compare(a.ID[:], b.ID[:]) })

	now := s.DB.Now
	if s.DB.Arrays {
		now = `(SELECT ` + now + `)` // or Postgres would work it out for each row
	}
	columns, same, sameArgs := `consumer_group, topic, handled_at`, `?, ?, `+now, []any{s.Group, items[0].Read.Topic}
	if claims != nil {
		columns, same = columns+`, lease_owner, lease_until`, same+`, ?, `+s.DB.Now+` + ?`
		sameArgs = append(sameArgs, claims.Owner, claims.Length.Milliseconds())
	}
	for some := range slices.Chunk(sorted, s.rowsPerInsert()) {
		rows, args := s.entryRows(some, same, sameArgs)
		n, err := s.DB.Exec(ctx, tx, `INSERT INTO `+s.table+` (`+columns+`, id_hash, digest, partition_id, record_offset) `+rows+suffix, args...)
		if err != nil {
			return 0, err
		}
		inserted += int(n)
	}
	return inserted, nil
}

// entryRows returns the source of an INSERT with a row for each item: the expressions in
// same, and then its id, digest, partition and offset.
func (s *Store) entryRows(items []*dedupe.Item, same string, sameArgs []any) (rows string, args []any) {
	if !s.DB.Arrays {
		for _, item := range items {
			args = append(append(args, sameArgs...), item.ID[:], item.Digest, item.Read.Partition, item.Read.Offset)
		}
		return `VALUES ` + strings.Repeat(`,(`+same+`, ?, ?, ?, ?)`, len(items))[1:], args
	}
	n := len(items)
	ids, digests, partitions, offsets := make([][]byte, n), make([][]byte, n), make([]int32, n), make([]int64, n)
	for i, item := range items {
		ids[i], digests[i], partitions[i], offsets[i] = item.ID[:], item.Digest, item.Read.Partition, item.Read.Offset
	}
	return `SELECT ` + same + `, given.* FROM unnest(?::bytea[], ?::bytea[], ?::integer[], ?::bigint[]) given`,
		append(slices.Clip(sameArgs), ids, digests, partitions, offsets)
}
