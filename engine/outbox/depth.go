package outbox

import (
	"context"

	"github.com/kgen/kgen/engine/ops"
)

// Depth asks the database.
func (o Outbox) Depth(ctx context.Context) (d ops.OutboxDepth) {
	query := o.DB.Bind(`SELECT count(*), coalesce(min(seq), 0) FROM kgen_outbox WHERE aggregatetype = ?`)
	if err := o.DB.Pool.QueryRowContext(ctx, query, o.Topic).Scan(&d.Rows, &d.OldestRow); err != nil {
		d.Error = err.Error()
	}
	return d
}
