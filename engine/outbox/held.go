package outbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/sqldb"
)

// A lane is a set of rows that must be sent in order: usually those of one key.
//
// A row that cannot be sent is held: its lane is written to its held_lane column,
// and so is that of each later row of the lane. The relay's main loop reads only
// rows that are not held, and a second loop retries the held ones. A lane is free
// again once its last held row is gone.

// heldLanes returns those of the rows' lanes in which an earlier row is held.
func (o Outbox) heldLanes(ctx context.Context, rows []row) (map[int64]bool, error) {
	held := make(map[int64]bool)
	var anyHeld int
	err := o.DB.Pool.QueryRowContext(ctx, o.DB.Bind(`
		SELECT count(*) FROM (SELECT seq FROM kgen_outbox WHERE aggregatetype = ? AND held_lane > 0 LIMIT 1) one`), o.Topic).Scan(&anyHeld)
	if err != nil || anyHeld == 0 {
		return held, err
	}
	args := []any{o.Topic}
	for _, r := range rows {
		args = append(args, r.lane)
	}
	lanes, err := o.DB.Pool.QueryContext(ctx, o.DB.Bind(`
		SELECT DISTINCT held_lane FROM kgen_outbox WHERE aggregatetype = ? AND held_lane IN (`+sqldb.Placeholders(len(rows))+`)`), args...)
	if err != nil {
		return nil, err
	}
	defer lanes.Close()
	for lanes.Next() {
		var lane int64
		if err := lanes.Scan(&lane); err != nil {
			return nil, err
		}
		held[lane] = true
	}
	return held, lanes.Err()
}

// hold marks rows in one statement, so that none is ever held without the one before it.
func (o Outbox) hold(ctx context.Context, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	var lanes, causes, seqs, ids []any
	for _, r := range rows {
		cause := strings.ReplaceAll(strings.ToValidUTF8(r.heldFor, ""), "\x00", "")
		lanes, causes, seqs = append(lanes, r.seq, r.lane), append(causes, r.seq, cause), append(seqs, r.seq)
		ids = append(ids, r.ID) // as in remove
	}
	bySeq, list := `CASE seq`+strings.Repeat(` WHEN ? THEN ?`, len(rows)), sqldb.Placeholders(len(rows))
	_, err := o.DB.Exec(ctx, o.DB.Pool, `
		UPDATE kgen_outbox SET held_lane = `+bySeq+` ELSE held_lane END, held_for = `+bySeq+` ELSE held_for END
		WHERE seq IN (`+list+`) AND id IN (`+list+`)`, slices.Concat(lanes, causes, seqs, ids)...)
	if err != nil {
		return fmt.Errorf("holding rows: %w", err)
	}
	return nil
}
