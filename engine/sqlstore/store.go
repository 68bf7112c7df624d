// Package sqlstore keeps, in the service's database, what tells a repeated
// event from a new one, and how far each partition has been handled.
package sqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/sqldb"
)

// Config says which part of a database is a consumer's.
type Config struct {
	dedupe.Guard
	DB             *sqldb.DB
	Service, Topic string
}

// Store is what every guard has: a table of ids, and a ledger of positions.
type Store struct {
	Config
	Ledger *dedupe.Ledger

	verdicts consumer.Verdicts
	table    string
	// done is a condition on the table's rows for those of handled events.
	done string
	// unplaced is a query for the groups that may have handled records of a topic.
	unplaced func(topic string) (query string, args []any)
}

func newStore(cfg Config, table string) *Store {
	s := &Store{Config: cfg, table: table, done: `1 = 1`}
	s.Ledger = dedupe.NewLedger(s, cfg.Service, cfg.Topic, cfg.Group)
	s.unplaced = func(topic string) (string, []any) {
		return `SELECT DISTINCT consumer_group FROM ` + table + ` WHERE topic = ?`, []any{topic}
	}
	return s
}

// Find implements dedupe.Finder.
func (s *Store) Find(ctx context.Context, id dedupe.Hash) (*dedupe.Stored, error) {
	ctx, cancel := s.DB.Brief(ctx, dedupe.StoreTimeout)
	defer cancel()
	return s.find(ctx, s.DB.Pool, id)
}

func (s *Store) find(ctx context.Context, tx sqldb.Tx, id dedupe.Hash) (*dedupe.Stored, error) {
	var stored dedupe.Stored
	err := tx.QueryRowContext(ctx, s.DB.Bind(`SELECT digest, partition_id, record_offset FROM `+s.table+` WHERE id_hash = ? AND `+s.done), id[:]).
		Scan(&stored.Digest, &stored.Partition, &stored.Offset)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &stored, err
}
