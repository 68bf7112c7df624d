package sqlstore

import (
	"iter"
	"slices"

	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/sqldb"
)

// rowsPerInsert is the most rows that one INSERT is given.
func (s *Store) rowsPerInsert() int {
	if s.DB.OneWriter {
		return 50 // SQLite has no round trips to save, and is slow to bind many arguments
	}
	return dedupe.SweepBatch
}

// chunks divides ids into lists that are short enough for one statement.
func chunks(ids []dedupe.Hash) iter.Seq[[]dedupe.Hash] { return slices.Chunk(ids, dedupe.SweepBatch) }

// hasID returns a condition that selects the rows with any of the ids.
func (s *Store) hasID(ids []dedupe.Hash) (condition string, args []any) {
	if s.DB.Arrays {
		array := make([][]byte, len(ids))
		for i := range ids {
			array[i] = ids[i][:]
		}
		return `id_hash IN (SELECT unnest(?::bytea[]))`, []any{array}
	}
	for i := range ids {
		args = append(args, ids[i][:])
	}
	return `id_hash IN (` + sqldb.Placeholders(len(ids)) + `)`, args
}

// selectIDs returns a query for the rows that have any of the ids and meet a condition.
// The condition's arguments go after args.
func (s *Store) selectIDs(ids []dedupe.Hash, columns, condition string) (query string, args []any) {
	hasID, args := s.hasID(ids)
	if !s.DB.Arrays {
		return `SELECT ` + columns + ` FROM ` + s.table + ` WHERE ` + hasID + ` AND ` + condition, args
	}
	// This makes Postgres use the index for each id. Left to choose, it scans a table that
	// is still small, and keeps that plan while the table grows.
	return `SELECT found.* FROM unnest(?::bytea[]) given (id), LATERAL (
		SELECT ` + columns + ` FROM ` + s.table + ` WHERE id_hash = given.id AND ` + condition + ` LIMIT 1) found`, args
}
