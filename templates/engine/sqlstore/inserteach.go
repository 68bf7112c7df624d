package sqlstore

import (
	"context"

	"github.com/kgen/kgen/templates/engine/dedupe"
	"github.com/kgen/kgen/templates/engine/sqldb"
)

// InsertEach is an Insert with a statement for each id.
func InsertEach(ctx context.Context, s Store, tx sqldb.Tx, ids []Handled) (map[dedupe.Hash]bool, error) {
	insert := `INSERT INTO kgen_handled (id_hash, consumer_group, topic, partition_id, record_offset, handled_at)
		VALUES (?, ?, ?, ?, ?, ` + s.DB.Now + `)` + s.DB.IfAbsent("id_hash")
	fresh := make(map[dedupe.Hash]bool, len(ids))
	for _, h := range ids {
		inserted, err := s.DB.Exec(ctx, tx, insert, h.ID[:], s.Group, h.Read.Topic, h.Read.Partition, h.Read.Offset)
		if err != nil {
			return nil, err
		}
		fresh[h.ID] = fresh[h.ID] || inserted > 0
	}
	return fresh, nil
}
