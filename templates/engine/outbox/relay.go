package outbox

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/kgen/kgen/templates/engine/client"
	"github.com/kgen/kgen/templates/engine/event"
	"github.com/kgen/kgen/templates/engine/lease"
	"github.com/kgen/kgen/templates/engine/producer"
	"github.com/kgen/kgen/templates/engine/sqldb"
)

const (
	// leaseLength is how long a dead relay keeps the others waiting.
	leaseLength = 10 * time.Second
	idlePause   = 50 * time.Millisecond
	batchRows   = 500
	batchBytes  = 8 << 20
)

// Relay sends an outbox's rows, oldest first, and deletes those that Kafka has
// acknowledged. It keeps no cursor: a row with a low number can commit late,
// and a cursor would have passed it.
//
// Every instance runs one, and a lease lets one work at a time. A relay that
// goes on past its lease can only repeat events, never lose or reorder their
// first deliveries.
type Relay struct {
	Outbox
	Producer *producer.Producer
	Log      *slog.Logger
}

// Run relays, or stands by, until ctx ends.
func (r Relay) Run(ctx context.Context) {
	owner := rand.Text()
	claim := func(ctx context.Context) (bool, error) { return r.claim(ctx, owner) }
	for running := true; running; running = client.Sleep(ctx, 500*time.Millisecond) {
		asked := time.Now()
		ours, err := claim(ctx)
		if err != nil && ctx.Err() == nil {
			r.Log.Warn("the relay cannot reach the database", "error", err)
			client.Sleep(ctx, 2*time.Second)
		}
		if !ours {
			continue
		}
		r.Log.Info("relay started", "topic", r.Topic)
		held, stop := lease.Keep(ctx, asked, leaseLength, claim)
		r.relay(held)
		stop()
		r.release(ctx, owner)
		r.Log.Info("relay stopped", "topic", r.Topic)
	}
}

// claim takes the lease or renews it.
func (r Relay) claim(ctx context.Context, owner string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseLength/2)
	defer cancel()
	until := r.DB.Now + ` + ?`
	n, err := r.DB.Exec(ctx, r.DB.Pool, `UPDATE kgen_outbox_relay SET lease_owner = ?, lease_until = `+until+`
		WHERE topic = ? AND (lease_owner = ? OR lease_until <= `+r.DB.Now+`)`, owner, leaseLength.Milliseconds(), r.Topic, owner)
	if err == nil && n == 0 {
		n, err = r.DB.Exec(ctx, r.DB.Pool, `INSERT INTO kgen_outbox_relay (topic, lease_owner, lease_until)
			VALUES (?, ?, `+until+`)`+r.DB.IfAbsent("topic"), r.Topic, owner, leaseLength.Milliseconds())
	}
	return n > 0, err
}

// release spares the next relay its wait. If it fails, the lease runs out.
func (r Relay) release(ctx context.Context, owner string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = r.DB.Exec(ctx, r.DB.Pool, `UPDATE kgen_outbox_relay SET lease_until = 0 WHERE topic = ? AND lease_owner = ?`, r.Topic, owner)
}

func (r Relay) relay(ctx context.Context) {
	// A batch that is under way gets a moment to finish, so that a clean stop
	// repeats nothing.
	finishing, cancel := client.Outlive(ctx, time.Second)
	defer cancel()
	for limit := batchRows; ctx.Err() == nil; {
		sent, err := r.sendBatch(finishing, limit)
		if limit = batchRows; err == nil && sent > 0 {
			limit = min(batchRows, 4*sent) // of large rows, few fit in a batch
		}
		switch {
		case err != nil && ctx.Err() == nil:
			r.Log.Error("the outbox is held up", "topic", r.Topic, "error", err)
			client.Sleep(ctx, time.Second)
		case sent == 0:
			client.Sleep(ctx, idlePause)
		}
	}
}

func (r Relay) sendBatch(ctx context.Context, limit int) (sent int, err error) {
	seqs, events, err := r.oldest(ctx, limit)
	if err != nil {
		return 0, fmt.Errorf("reading the outbox: %w", err)
	}
	acknowledged, err := r.Producer.SendAll(ctx, events)
	if len(acknowledged) == 0 {
		return 0, err
	}
	// By number, never by range: a row between these may have committed since.
	// By id too: a database that was restored meanwhile gives out numbers again.
	n := len(acknowledged)
	done := make([]any, 2*n)
	for i, index := range acknowledged {
		done[i], done[n+i] = seqs[index], events[index].ID
	}
	list := sqldb.Placeholders(n)
	if _, err := r.DB.Exec(ctx, r.DB.Pool, `DELETE FROM kgen_outbox WHERE seq IN (`+list+`) AND id IN (`+list+`)`, done...); err != nil {
		return 0, fmt.Errorf("deleting sent rows: %w", err)
	}
	return n, err
}

func (r Relay) oldest(ctx context.Context, limit int) (seqs []int64, events []event.Event, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	rows, err := r.DB.Pool.QueryContext(ctx, r.DB.Bind(`
		SELECT seq, id, record_key, payload, headers FROM kgen_outbox WHERE aggregatetype = ? ORDER BY seq LIMIT ?`), r.Topic, limit)
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	for size := 0; size < batchBytes && rows.Next(); {
		var (
			seq        int64
			e          event.Event
			key, value sql.Null[[]byte]
			encoded    []byte
			headers    []header
		)
		if err := rows.Scan(&seq, &e.ID, &key, &value, &encoded); err != nil {
			return nil, nil, err
		}
		if err := json.Unmarshal(encoded, &headers); err != nil {
			return nil, nil, fmt.Errorf("the headers of row %d: %w", seq, err)
		}
		e.Key, e.Value = nilOnlyIfNull(key), nilOnlyIfNull(value)
		for _, h := range headers {
			e.Headers = append(e.Headers, event.Header{Key: h.Name, Value: h.Value})
		}
		seqs, events = append(seqs, seq), append(events, e)
		size += len(e.Key) + len(e.Value) + len(encoded)
	}
	return seqs, events, rows.Err()
}

// A driver may return nil for empty bytes, which would make a tombstone.
func nilOnlyIfNull(column sql.Null[[]byte]) []byte {
	if column.Valid && column.V == nil {
		return []byte{}
	}
	return column.V
}
