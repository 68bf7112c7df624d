package sqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/kgen/kgen/engine/dedupe"
)

// Leases implements dedupe.Leases with a row for each id. A row with an owner
// is a claim, and one without is a done mark. Times are the database's own, so
// the instances' clocks need not agree.
type Leases struct{ *Store }

// NewLeases returns a store that keeps its ids in kgen_leases.
func NewLeases(cfg Config) Leases {
	s := newStore(cfg, "kgen_leases")
	s.done = `lease_owner IS NULL`
	return Leases{s}
}

// Claim implements dedupe.Leases.
func (s Leases) Claim(ctx context.Context, c dedupe.Claim) (dedupe.State, error) {
	if inserted, err := s.add(ctx, c, &c.Owner); err != nil || inserted {
		return dedupe.Granted, err
	}
	if taken, err := s.update(ctx, c, &c.Owner, `lease_owner IS NOT NULL AND lease_until <= `+s.DB.Now); err != nil || taken {
		return dedupe.Granted, err
	}
	var owner sql.NullString
	err := s.DB.Pool.QueryRowContext(ctx, s.DB.Bind(`SELECT lease_owner FROM kgen_leases WHERE id_hash = ?`), c.ID[:]).Scan(&owner)
	if errors.Is(err, sql.ErrNoRows) { // released this instant
		return dedupe.Held, nil
	}
	if err != nil || owner.Valid {
		return dedupe.Held, err
	}
	return dedupe.Done, nil
}

// Renew implements dedupe.Leases.
func (s Leases) Renew(ctx context.Context, c dedupe.Claim) (bool, error) {
	// The update also bumps handled_at, because MySQL counts only rows that change.
	renewed, err := s.DB.Exec(ctx, s.DB.Pool, `UPDATE kgen_leases SET lease_until = `+s.DB.Now+` + ?, handled_at = handled_at + 1
		WHERE id_hash = ? AND lease_owner = ?`, c.Length.Milliseconds(), c.ID[:], c.Owner)
	return renewed > 0, err
}

// Release implements dedupe.Leases.
func (s Leases) Release(ctx context.Context, c dedupe.Claim) error {
	_, err := s.DB.Exec(ctx, s.DB.Pool, `DELETE FROM kgen_leases WHERE id_hash = ? AND lease_owner = ?`, c.ID[:], c.Owner)
	return err
}

// Mark implements dedupe.Leases.
func (s Leases) Mark(ctx context.Context, c dedupe.Claim) error {
	for {
		if marked, err := s.update(ctx, c, nil, `lease_owner IS NOT NULL`); err != nil || marked {
			return err
		}
		// The lease ran out, and its next holder has marked or released it.
		if inserted, err := s.add(ctx, c, nil); err != nil || inserted {
			return err
		}
		var done int
		err := s.DB.Pool.QueryRowContext(ctx, s.DB.Bind(`SELECT count(*) FROM kgen_leases WHERE id_hash = ? AND lease_owner IS NULL`), c.ID[:]).Scan(&done)
		if err != nil || done > 0 {
			return err
		}
	}
}

func (s Leases) add(ctx context.Context, c dedupe.Claim, owner *string) (bool, error) {
	n, err := s.DB.Exec(ctx, s.DB.Pool, `
		INSERT INTO kgen_leases (id_hash, digest, consumer_group, topic, partition_id, record_offset, handled_at, lease_owner, lease_until)
		VALUES (?, ?, ?, ?, ?, ?, `+s.DB.Now+`, ?, `+s.DB.Now+` + ?)`+s.DB.IfAbsent("id_hash"),
		c.ID[:], c.Digest, s.Group, c.Read.Topic, c.Read.Partition, c.Read.Offset, owner, c.Length.Milliseconds())
	return n > 0, err
}

func (s Leases) update(ctx context.Context, c dedupe.Claim, owner *string, condition string) (bool, error) {
	n, err := s.DB.Exec(ctx, s.DB.Pool, `
		UPDATE kgen_leases SET digest = ?, topic = ?, partition_id = ?, record_offset = ?, handled_at = `+s.DB.Now+`, lease_owner = ?, lease_until = `+s.DB.Now+` + ?
		WHERE id_hash = ? AND `+condition,
		c.Digest, c.Read.Topic, c.Read.Partition, c.Read.Offset, owner, c.Length.Milliseconds(), c.ID[:])
	return n > 0, err
}
