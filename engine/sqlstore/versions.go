package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/sqldb"
)

// Versions applies each version of a key once and in order: the key's version
// moves on in the transaction that holds the effect. It is a dedupe.Parking.
type Versions struct{ *Store }

// NewVersions returns a guard that is safe for concurrent use.
func NewVersions(cfg Config) Versions {
	s := newStore(cfg, "kgen_version_digests")
	// Leave out this group. Its versions may have come from Seed, and they stop repeats
	// wherever the group starts reading.
	s.groupsQuery = func(string) (string, []any) {
		return `SELECT DISTINCT consumer_group FROM kgen_versions WHERE consumer_group <> ?`, []any{cfg.Group}
	}
	return Versions{s}
}

// Apply runs effect if version is the next of the record's key. It skips an
// older one, and parks one that is early.
func (s Versions) Apply(ctx context.Context, a *consumer.Attempt, version int64, effect Effect) error {
	key, entry := s.Hash(a.Key()), s.Version(a, version)
	var fence dedupe.Fence
	var stored *dedupe.Stored
	var old bool
	err := s.transact(ctx, a, nil, effect, func(ctx context.Context, tx sqldb.Tx) (bool, error) {
		fence = s.Ledger.Fence(a)
		// The key's row stays locked whether the version is applied or parked. Otherwise a
		// version could be parked just after its predecessor had looked for it.
		current, err := s.lock(ctx, tx, key, a.Key())
		switch old = version <= current; {
		case err != nil:
		case old:
			stored, err = s.find(ctx, tx, entry.ID)
		case version > current+1:
			entry = s.ParkedVersion(a, version)
			stored, err = s.park(ctx, tx, a, fence, entry, version, current)
			return false, err
		default:
			if stored, err = s.insert(ctx, tx, fence, entry); err == nil {
				err = s.set(ctx, tx, key, version)
			}
		}
		if err != nil {
			return false, consumer.Outage(fmt.Errorf("checking the version: %w", err))
		}
		return !old, nil
	})
	switch {
	case err != nil:
		return err
	case stored != nil:
		fence.Found(entry, *stored)
	case old:
		stored = new(dedupe.Stored) // its entry has expired, or it was seeded
	default:
		fence.Passed(entry)
	}
	if old {
		return s.Repeat(a, entry, *stored)
	}
	return nil
}

// park stores a version that came early. If it has been parked before, park returns the
// entry that was stored then.
func (s Versions) park(ctx context.Context, tx sqldb.Tx, a *consumer.Attempt, fence dedupe.Fence, entry dedupe.Entry, version, current int64) (*dedupe.Stored, error) {
	record, err := dedupe.Pack(a)
	if err != nil {
		return nil, err
	}
	stored, err := s.insert(ctx, tx, fence, entry)
	if err != nil {
		return nil, err
	}
	key := s.Hash(a.Key())
	n, err := s.DB.Exec(ctx, tx, `INSERT INTO kgen_parked (key_hash, version, record, parked_at) VALUES (?, ?, ?, `+s.DB.Now+`)`+s.DB.IfAbsent("version"),
		key[:], version, record)
	if err == nil && n == 0 {
		err = tx.QueryRowContext(ctx, s.DB.Bind(`SELECT record FROM kgen_parked WHERE key_hash = ? AND version = ?`), key[:], version).Scan(&record)
	}
	if err != nil {
		return nil, consumer.Outage(fmt.Errorf("parking the record: %w", err))
	}
	if n == 0 {
		if err := s.ComparePark(ctx, a, record); err != nil {
			return nil, err
		}
	}
	a.Outcome = dedupe.Parked
	s.Log.Warn("record parked", consumer.Describe(a.Record), "version", version, "waiting_for", current+1)
	return stored, nil
}

func (s Versions) lock(ctx context.Context, tx sqldb.Tx, key dedupe.Hash, name []byte) (current int64, err error) {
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

func (s Versions) set(ctx context.Context, tx sqldb.Tx, key dedupe.Hash, version int64) error {
	_, err := s.DB.Exec(ctx, tx, `UPDATE kgen_versions SET version = ? WHERE key_hash = ?`, version, key[:])
	if err == nil {
		_, err = s.DB.Exec(ctx, tx, `DELETE FROM kgen_parked WHERE key_hash = ? AND version <= ?`, key[:], version)
	}
	return err
}

// Seed records a key's versions up to the given one as already applied. It never lowers
// a key's version.
func (s Versions) Seed(ctx context.Context, name []byte, version int64) error {
	key := s.Hash(name)
	return s.DB.Transact(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		current, err := s.lock(ctx, tx, key, name)
		if err != nil || version <= current {
			return err
		}
		return s.set(ctx, tx, key, version)
	})
}

// NextParked implements dedupe.Parking.
func (s Versions) NextParked(ctx context.Context, name []byte) (version int64, record []byte, err error) {
	key := s.Hash(name)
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
func (s Versions) Unpark(ctx context.Context, name []byte, version int64) error {
	key := s.Hash(name)
	_, err := s.DB.Exec(ctx, s.DB.Pool, `DELETE FROM kgen_parked WHERE key_hash = ? AND version = ?`, key[:], version)
	return err
}

// ParkedDepth counts the group's parked records, and gives the age of the oldest.
func (s Versions) ParkedDepth(ctx context.Context) (d dedupe.ParkedDepth) {
	var millis int64
	err := s.DB.Pool.QueryRowContext(ctx, s.DB.Bind(`
		SELECT count(*), coalesce(`+s.DB.Now+` - min(p.parked_at), 0) FROM kgen_parked p
		JOIN kgen_versions v ON v.key_hash = p.key_hash WHERE v.consumer_group = ?`), s.Group).Scan(&d.Records, &millis)
	if err != nil {
		d.Error = err.Error()
	}
	d.Oldest = float64(millis) / 1000
	return d
}
