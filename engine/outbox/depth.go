package outbox

import "context"

// Depth is what waits in an outbox, for all instances together.
type Depth struct {
	Rows int64 `json:"rows"`
	// OldestRow is the seq of the next to be sent, or 0. It stays the same while
	// the relay is held up.
	OldestRow int64  `json:"oldest_row"`
	Error     string `json:"error,omitempty"` // why the rest is not known
}

// Depth asks the database.
func (o Outbox) Depth(ctx context.Context) (d Depth) {
	query := o.DB.Bind(`SELECT count(*), coalesce(min(seq), 0) FROM kgen_outbox WHERE aggregatetype = ?`)
	if err := o.DB.Pool.QueryRowContext(ctx, query, o.Topic).Scan(&d.Rows, &d.OldestRow); err != nil {
		d.Error = err.Error()
	}
	return d
}
