package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/dedupe"
	"github.com/kgen/kgen/templates/engine/sqldb"
)

// Versions applies each version of a key once and in order: the key's version
// moves on in the transaction that holds the effect. It is a dedupe.Parking.
type Versions struct {
	Store
	shared *sharing
}

// NewVersions returns a guard that is safe for concurrent use.
func NewVersions(s Store) *Versions {
	return &Versions{s, newSharing(s, func(context.Context, sqldb.Tx, []*call) (func(*call) (bool, error), error) {
		return func(*call) (bool, error) { return true, nil }, nil // the effect has the guard in it
	})}
}

// Apply runs effect if version is the next of the record's key. It skips an
// older one, and parks one that is early.
func (s *Versions) Apply(ctx context.Context, a *consumer.Attempt, version int64, effect Effect) error {
	key := dedupe.HashOf(s.Group, a.Record.Key)
	return s.shared.run(&call{ctx: ctx, attempt: a, effect: func(ctx context.Context, tx sqldb.Tx) error {
		next, err := s.advance(ctx, tx, a, key, version)
		if err != nil {
			return consumer.Outage(fmt.Errorf("checking the version: %w", err))
		}
		if !next {
			return nil
		}
		return effect(ctx, tx)
	}})
}

// advance leaves the key's row locked either way. Otherwise a version could be
// parked just after the one before it had looked for it.
func (s *Versions) advance(ctx context.Context, tx sqldb.Tx, a *consumer.Attempt, key dedupe.Hash, version int64) (next bool, err error) {
	current, err := s.lock(ctx, tx, key, a.Record.Key)
	switch {
	case err != nil:
		return false, err
	case version <= current:
		dedupe.Skip(s.Log, a, "version", version)
		return false, nil
	case version == current+1:
		return true, s.set(ctx, tx, key, version)
	}
	record, err := dedupe.Pack(a)
	if err != nil {
		return false, err
	}
	a.Outcome = dedupe.Parked
	s.Log.Warn("record parked", consumer.Describe(a.Record), "version", version, "waiting_for", current+1)
	_, err = s.DB.Exec(ctx, tx, `INSERT INTO kgen_parked (key_hash, version, record, parked_at) VALUES (?, ?, ?, `+s.DB.Now+`)`+s.DB.IfAbsent("version"),
		key[:], version, record)
	return false, err
}

func (s *Versions) lock(ctx context.Context, tx sqldb.Tx, key dedupe.Hash, name []byte) (current int64, err error) {
	query := s.DB.Bind(`SELECT version FROM kgen_versions WHERE key_hash = ?` + s.DB.ForUpdate)
	if err = tx.QueryRowContext(ctx, query, key[:]).Scan(&current); !errors.Is(err, sql.ErrNoRows) {
		return current, err
	}
	_, err = s.DB.Exec(ctx, tx, `INSERT INTO kgen_versions (key_hash, consumer_group, record_key, version) VALUES (?, ?, ?, 0)`+s.DB.IfAbsent("key_hash"),
		key[:], s.Group, name)
	if err == nil {
		err = tx.QueryRowContext(ctx, query, key[:]).Scan(&current)
	}
	return current, err
}

func (s *Versions) set(ctx context.Context, tx sqldb.Tx, key dedupe.Hash, version int64) error {
	_, err := s.DB.Exec(ctx, tx, `UPDATE kgen_versions SET version = ? WHERE key_hash = ?`, version, key[:])
	if err == nil {
		_, err = s.DB.Exec(ctx, tx, `DELETE FROM kgen_parked WHERE key_hash = ? AND version <= ?`, key[:], version)
	}
	return err
}

// Seed declares a key's versions up to the given one applied. It never lowers one.
func (s *Versions) Seed(ctx context.Context, name []byte, version int64) error {
	key := dedupe.HashOf(s.Group, name)
	return s.DB.Transact(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		current, err := s.lock(ctx, tx, key, name)
		if err != nil || version <= current {
			return err
		}
		return s.set(ctx, tx, key, version)
	})
}

// NextParked implements dedupe.Parking.
func (s *Versions) NextParked(ctx context.Context, name []byte) (version int64, record []byte, err error) {
	key := dedupe.HashOf(s.Group, name)
	err = s.DB.Pool.QueryRowContext(ctx, s.DB.Bind(`
		SELECT p.version, p.record FROM kgen_versions v
		JOIN kgen_parked p ON p.key_hash = v.key_hash AND p.version = v.version + 1
		WHERE v.key_hash = ?`), key[:]).Scan(&version, &record)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil, nil
	}
	return version, record, err
}

// Unpark implements dedupe.Parking.
func (s *Versions) Unpark(ctx context.Context, name []byte, version int64) error {
	key := dedupe.HashOf(s.Group, name)
	_, err := s.DB.Exec(ctx, s.DB.Pool, `DELETE FROM kgen_parked WHERE key_hash = ? AND version = ?`, key[:], version)
	return err
}
