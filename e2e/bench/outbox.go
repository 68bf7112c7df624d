package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/kgen/kgen/e2e/bench/report"
)

// enqueue is valid if the contestant's table ends up with each deposit once. Nothing
// relays them: to a generated service, another instance seems to have the lease.
func enqueue(ctx context.Context, t *trial) (report.Sample, error) {
	return t.inNewDatabase(ctx, func(db *pgx.Conn) (report.Sample, error) {
		table := "outbox"
		if t.contestant.generated() {
			table = "kgen_outbox"
			if _, err := t.prepare(ctx); err != nil {
				return report.Sample{}, err
			}
			if _, err := db.Exec(ctx, "INSERT INTO kgen_outbox_relay (topic, lease_owner, lease_until) VALUES ($1, $2, $3)",
				t.job.Topic, serviceName+"/another", math.MaxInt64); err != nil {
				return report.Sample{}, err
			}
		}
		sample, err := t.race(ctx, nil)
		if err != nil {
			return sample, err
		}
		rows, err := db.Query(ctx, "SELECT payload FROM "+table)
		if err != nil {
			return sample, err
		}
		var payload []byte
		events := newTally(t.job)
		if _, err := pgx.ForEachRow(rows, []any{&payload}, func() error { return events.add(payload) }); err != nil {
			return sample, err
		}
		return sample, events.complete()
	})
}

// relay is valid if the topic gets each deposit once, and the database says that none is
// left to send. The peer stores its own backlog before it begins.
func relay(ctx context.Context, t *trial) (report.Sample, error) {
	return t.inNewDatabase(ctx, func(db *pgx.Conn) (report.Sample, error) {
		unsent := `SELECT count(*) FROM watermill_outbox WHERE "offset" > (SELECT offset_acked FROM watermill_offsets_outbox)`
		if t.contestant.generated() {
			unsent = "SELECT count(*) FROM kgen_outbox"
			if err := t.fillOutbox(ctx, db); err != nil {
				return report.Sample{}, err
			}
		}
		sample, err := t.race(ctx, func(ctx context.Context) error {
			var left int
			err := db.QueryRow(ctx, unsent).Scan(&left)
			if left > 0 {
				err = fmt.Errorf("%d rows are left to send", left)
			}
			return errors.Join(err, t.holds(ctx, t.job.Records, t.job.Topic))
		})
		if err != nil {
			return sample, err
		}
		return sample, t.checkOutputs(ctx, t.job.Topic)
	})
}

// fillOutbox stores the rows that Enqueue would, in a small part of its time.
func (t *trial) fillOutbox(ctx context.Context, db *pgx.Conn) error {
	if _, err := t.prepare(ctx); err != nil {
		return err
	}
	columns := []string{"id", "aggregatetype", "aggregateid", "payload", "record_key", "headers"}
	if _, err := db.CopyFrom(ctx, pgx.Identifier{"kgen_outbox"}, columns, pgx.CopyFromSlice(t.job.Records, func(i int) ([]any, error) {
		r := newRecord(t.job.Topic, t.job.Deposit(int64(i)+1), "")
		return []any{string(r.Headers[0].Value), r.Topic, string(r.Key), r.Value, r.Key, "[]"}, nil
	})); err != nil {
		return err
	}
	_, err := db.Exec(ctx, "ANALYZE kgen_outbox") // as autovacuum would have, while the backlog grew
	return err
}
