package sqlstore

import (
	"context"

	"github.com/kgen/kgen/templates/engine/dedupe"
	"github.com/kgen/kgen/templates/engine/sqldb"
)

// NewPostgresIDs returns IDs that are inserted with one statement for a whole
// transaction.
func NewPostgresIDs(s Store) *IDs {
	return &IDs{s, newSharing(s, func(ctx context.Context, tx sqldb.Tx, calls []*call) (func(*call) (bool, error), error) {
		fresh, err := s.insertAll(ctx, tx, calls)
		return func(c *call) (bool, error) {
			defer delete(fresh, c.id) // a neighbour with the same id is a duplicate too
			return fresh[c.id], nil
		}, err
	})}
}

// insertAll returns the ids that were not there. It sorts them, so that two
// transactions with the same ones cannot deadlock.
func (s Store) insertAll(ctx context.Context, tx sqldb.Tx, calls []*call) (map[dedupe.Hash]bool, error) {
	n := len(calls)
	hashes, topics, partitions, offsets := make([][]byte, n), make([]string, n), make([]int32, n), make([]int64, n)
	for i, c := range calls {
		at := c.attempt.Read
		hashes[i], topics[i], partitions[i], offsets[i] = c.id[:], at.Topic, at.Partition, at.Offset
	}
	rows, err := tx.QueryContext(ctx, `
		INSERT INTO kgen_handled (id_hash, consumer_group, topic, partition_id, record_offset, handled_at)
		SELECT id_hash, $1, topic, partition_id, record_offset, (SELECT `+s.DB.Now+`)
		FROM unnest($2::bytea[], $3::text[], $4::integer[], $5::bigint[]) AS r (id_hash, topic, partition_id, record_offset)
		ORDER BY id_hash
		ON CONFLICT DO NOTHING
		RETURNING id_hash`, s.Group, hashes, topics, partitions, offsets)
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	fresh := make(map[dedupe.Hash]bool, n)
	for rows.Next() {
		var id []byte
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		fresh[dedupe.Hash(id)] = true
	}
	return fresh, rows.Err()
}
