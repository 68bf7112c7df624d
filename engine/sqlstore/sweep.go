package sqlstore

import (
	"context"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/sqldb"
)

// Sweep removes the ids that are older than age, and whose records come before the
// commit of their partition. Any other record will be read again, however long the
// service was down, so its id must stay.
func (s *Store) Sweep(ctx context.Context, age time.Duration, commits []consumer.Position) error {
	var before int64
	if err := s.DB.Pool.QueryRowContext(ctx, `SELECT `+s.DB.Now).Scan(&before); err != nil {
		return err
	}
	before -= age.Milliseconds()
	for _, commit := range commits {
		for more := true; more; {
			ids, err := s.expired(ctx, before, commit)
			if err == nil && len(ids) > 0 {
				_, err = s.DB.Exec(ctx, s.DB.Pool,
					`DELETE FROM `+s.table+` WHERE id_hash IN (`+sqldb.Placeholders(len(ids))+`) AND handled_at < ?`, append(ids, before)...)
			}
			if err != nil {
				return err
			}
			more = len(ids) == dedupe.SweepBatch
		}
	}
	return nil
}

func (s *Store) expired(ctx context.Context, before int64, commit consumer.Position) ([]any, error) {
	rows, err := s.DB.Pool.QueryContext(ctx, s.DB.Bind(`SELECT id_hash FROM `+s.table+`
		WHERE handled_at < ? AND consumer_group = ? AND topic = ? AND partition_id = ? AND record_offset < ? LIMIT ?`),
		before, s.Group, commit.Topic, commit.Partition, commit.Offset, dedupe.SweepBatch)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var ids []any
	for rows.Next() {
		var id []byte
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}
