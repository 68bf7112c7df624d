// Package sqlstore is the store of a service that deduplicates in its SQL database. It
// keeps the events that have been handled, and the position in each partition. Package
// dedupe has the rules and defines the terms.
//
// A service uses one of [IDGuard], [VersionGuard] and [LeaseGuard]. Start with
// [IDs.Once], which commits an event's id and the handler's writes in one transaction.
package sqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/sqldb"
)

// Config names the database, and the service, topic and group whose rows a Store uses.
type Config struct {
	dedupe.Rules
	DB             *sqldb.DB
	Service, Topic string
}

// Store is the part that IDs, Versions and Leases share: a table of ids, and a ledger
// of positions.
type Store struct {
	Config
	Ledger *dedupe.Ledger

	verdicts consumer.Verdicts
	table    string
	// insertFirst and insertAfter are the texts of an insertion, for a fence without and
	// with an earlier id.
	insertFirst, insertAfter string
	// done is a SQL condition that selects the table's rows of handled events.
	done string
	// groupsQuery returns a query for the groups that may have handled records of a topic.
	groupsQuery func(topic string) (query string, args []any)
}

func newStore(cfg Config, table string) *Store {
	s := &Store{Config: cfg, table: table, done: `1 = 1`}
	s.insertFirst, s.insertAfter = s.insertQuery(false), s.insertQuery(true)
	s.Ledger = dedupe.NewLedger(s, cfg.Service, cfg.Topic, cfg.Group)
	s.groupsQuery = func(topic string) (string, []any) {
		return `SELECT DISTINCT consumer_group FROM ` + table + ` WHERE topic = ?`, []any{topic}
	}
	return s
}

// Find implements dedupe.Finder.
func (s *Store) Find(ctx context.Context, id dedupe.Hash) (*dedupe.Stored, error) {
	ctx, cancel := s.DB.StatementContext(ctx, dedupe.StoreTimeout)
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
