package outbox

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/sqldb"
)

// A Sweeper keeps a published row for as long as an earlier row of its lane stays. A relay that
// takes over then sends both, so that the key still ends with its latest event.

// overtook is the held_for of such a row. Its lane is not held, so a relay treats it as any other.
const overtook = "published, but an earlier row of its key has not been seen in Kafka"

// retire deletes those of the published rows that have no earlier row in their lane, and marks
// the others.
func (o Outbox) retire(ctx context.Context, published []row) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	oldest, err := o.oldestOthers(ctx, published)
	if err != nil {
		return fmt.Errorf("reading the outbox: %w", err)
	}
	var done, kept []row
	for _, r := range published {
		if seq, found := oldest[o.laneOf(r)]; !found || r.seq < seq {
			done = append(done, r)
		} else if r.heldFor != overtook {
			r.lane, r.heldFor = r.heldLane, overtook
			kept = append(kept, r)
		}
	}
	if err := o.remove(ctx, done); err != nil {
		return err
	}
	return o.hold(ctx, kept)
}

// oldestOthers returns, for the lanes of rows, the number of the first row that is not one of them.
func (o Outbox) oldestOthers(ctx context.Context, rows []row) (map[int64]int64, error) {
	var (
		seqs, keys []any
		last       int64
	)
	for _, r := range rows {
		if seqs, last = append(seqs, r.seq), max(last, r.seq); r.Key != nil {
			keys = append(keys, r.Key)
		}
	}
	if len(rows) == 0 || o.Order == producer.Unordered || o.Order == producer.ByKey && len(keys) == 0 {
		return nil, nil
	}
	others := ` FROM kgen_outbox WHERE aggregatetype = ? AND seq < ? AND seq NOT IN (` + sqldb.Placeholders(len(seqs)) + `)`
	args := slices.Concat([]any{o.Topic, last}, seqs)
	query := `SELECT NULL, coalesce(min(seq), 0)` + others
	if o.Order == producer.ByKey {
		query = `SELECT record_key, min(seq)` + others + ` AND record_key IN (` + sqldb.Placeholders(len(keys)) + `) GROUP BY record_key`
		args = append(args, keys...)
	}
	found, err := o.DB.Pool.QueryContext(ctx, o.DB.Bind(query), args...)
	if err != nil {
		return nil, err
	}
	defer found.Close()
	oldest := make(map[int64]int64)
	for found.Next() {
		var (
			first row
			key   sql.Null[[]byte]
		)
		if err := found.Scan(&key, &first.seq); err != nil {
			return nil, err
		}
		if first.Key = nilOnlyIfNull(key); first.seq > 0 {
			oldest[o.laneOf(first)] = first.seq
		}
	}
	return oldest, found.Err()
}

// retireMarked deletes the marked rows whose earlier rows have gone since.
func (o Outbox) retireMarked(ctx context.Context) error {
	for last := (row{}); ; {
		marked, err := o.read(ctx, batchRows, `held_for = ? AND (held_lane > ? OR held_lane = ? AND seq > ?)`, overtook, last.heldLane, last.heldLane, last.seq)
		if err != nil || len(marked) == 0 {
			return err
		}
		if err := o.retire(ctx, marked); err != nil {
			return err
		}
		last = marked[len(marked)-1]
	}
}
