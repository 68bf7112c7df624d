package sqlstore

import (
	"context"

	"github.com/kgen/kgen/templates/engine/dedupe"
	"github.com/kgen/kgen/templates/engine/sqldb"
)

// InsertAll is an Insert with one statement, for Postgres. It sorts the ids, so
// that two transactions with the same ones cannot deadlock.
func InsertAll(ctx context.Context, s Store, tx sqldb.Tx, ids []Handled) (map[dedupe.Hash]bool, error) {
	n := len(ids)
	hashes, topics, partitions, offsets := make([][]byte, n), make([]string, n), make([]int32, n), make([]int64, n)
	for i, h := range ids {
		hashes[i], topics[i], partitions[i], offsets[i] = h.ID[:], h.Read.Topic, h.Read.Partition, h.Read.Offset
	}
	rows, err := tx.QueryContext(ctx, `
		INSERT INTO kgen_handled (id_hash, consumer_group, topic, partition_id, record_offset, handled_at)
		SELECT id_hash, $1, topic, partition_id, record_offset, `+s.DB.Now+`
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
