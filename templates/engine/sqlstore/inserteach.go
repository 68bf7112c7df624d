package sqlstore

import (
	"context"

	"github.com/kgen/kgen/templates/engine/sqldb"
)

// NewIDs returns IDs that are inserted one by one, each just before its effect.
// So a handler whose statement commits, as DDL does in MySQL, cannot commit its
// neighbours' ids without their effects.
func NewIDs(s Store) *IDs {
	insert := `INSERT INTO kgen_handled (id_hash, consumer_group, topic, partition_id, record_offset, handled_at)
		VALUES (?, ?, ?, ?, ?, ` + s.DB.Now + `)` + s.DB.IfAbsent("id_hash")
	return &IDs{s, newSharing(s, func(ctx context.Context, tx sqldb.Tx, _ []*call) (func(*call) (bool, error), error) {
		return func(c *call) (bool, error) {
			at := c.attempt.Read
			inserted, err := s.DB.Exec(ctx, tx, insert, c.id[:], s.Group, at.Topic, at.Partition, at.Offset)
			return inserted > 0, err
		}, nil
	})}
}
