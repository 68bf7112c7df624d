package outbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/ops"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/sqldb"
)

const (
	batchRows  = 500
	batchBytes = 8 << 20
)

// A row is an event in the outbox.
type row struct {
	event.Event
	seq int64
	// lane is the same for rows that must be sent in order, and above 0.
	lane int64
	// heldLane is the lane if the row is held, and otherwise 0.
	heldLane int64
	// heldFor is why the row could not be sent, if it has been tried.
	heldFor string
	damage  error // set if the row cannot be decoded into an event
}

// read returns the first rows that meet a SQL condition, ordered by held_lane and then
// by seq.
func (o Outbox) read(ctx context.Context, limit int, condition string, args ...any) (found []row, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	rows, err := o.DB.Pool.QueryContext(ctx, o.DB.Bind(`
		SELECT seq, id, record_key, payload, headers, held_lane, coalesce(held_for, '') FROM kgen_outbox
		WHERE aggregatetype = ? AND `+condition+` ORDER BY held_lane, seq LIMIT ?`), append(append([]any{o.Topic}, args...), limit)...)
	if err != nil {
		return nil, fmt.Errorf("reading the outbox: %w", err)
	}
	defer rows.Close()
	for size := 0; size < cmp.Or(o.readBytes, batchBytes) && rows.Next(); {
		var (
			r          row
			key, value sql.Null[[]byte]
			encoded    []byte
			headers    []header
		)
		if err := rows.Scan(&r.seq, &r.ID, &key, &value, &encoded, &r.heldLane, &r.heldFor); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(encoded, &headers); err != nil {
			r.damage = fmt.Errorf("the headers of row %d: %w", r.seq, err)
		}
		r.Topic, r.Key, r.Value = o.name(), nilOnlyIfNull(key), nilOnlyIfNull(value)
		for _, h := range headers {
			r.Headers = append(r.Headers, event.Header{Key: h.Name, Value: h.Value})
		}
		if r.lane = r.heldLane; r.lane == 0 {
			r.lane = o.laneOf(r)
		}
		found = append(found, r)
		size += len(r.Key) + len(r.Value) + len(encoded)
	}
	return found, rows.Err()
}

// A driver may return nil for empty bytes, which would make a tombstone.
func nilOnlyIfNull(column sql.Null[[]byte]) []byte {
	if column.Valid && column.V == nil {
		return []byte{}
	}
	return column.V
}

func (o Outbox) laneOf(r row) int64 {
	switch {
	case o.Order == producer.Unordered, o.Order == producer.ByKey && r.Key == nil:
		return r.seq
	case o.Order == producer.ByKey:
		sum := sha256.Sum256(r.Key)
		return int64(binary.BigEndian.Uint64(sum[:])>>2 | 1<<62)
	}
	return 1
}

// remove deletes rows by their numbers, and never by a range, because a row inside the
// range may have committed since they were read. It matches their ids too, because a
// database that was restored meanwhile reuses numbers.
func (o Outbox) remove(ctx context.Context, rows []row) error {
	n := len(rows)
	if n == 0 {
		return nil
	}
	args := make([]any, 2*n)
	for i, r := range rows {
		args[i], args[n+i] = r.seq, r.ID
	}
	list := sqldb.Placeholders(n)
	if _, err := o.DB.Exec(ctx, o.DB.Pool, `DELETE FROM kgen_outbox WHERE seq IN (`+list+`) AND id IN (`+list+`)`, args...); err != nil {
		return fmt.Errorf("deleting sent rows: %w", err)
	}
	return nil
}

// depth counts the rows that are yet to be sent, and gives the number of the oldest.
func (o Outbox) depth(ctx context.Context) (d ops.OutboxDepth) {
	query := o.DB.Bind(`SELECT count(*), coalesce(min(seq), 0) FROM kgen_outbox WHERE aggregatetype = ?`)
	if err := o.DB.Pool.QueryRowContext(ctx, query, o.Topic).Scan(&d.Rows, &d.OldestRow); err != nil {
		d.Error = err.Error()
	}
	return d
}
