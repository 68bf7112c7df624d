package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/internal/verify/probe"
)

// A catalog is how a kind of database describes the scratch schema, and no other.
type catalog struct {
	tables string // a query for their names
	// values follows the columns of an INSERT that gives the rows' numbers too.
	values string
	// counters is a query for the name of each counter that numbers rows, and its
	// value. resetCounter is a statement with those two.
	counters, resetCounter string
}

var (
	postgresCatalog = catalog{
		tables:       "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()",
		counters:     "SELECT sequencename, coalesce(last_value, start_value) FROM pg_sequences WHERE schemaname = current_schema()",
		resetCounter: "SELECT setval('%s', %d)",
		values:       "OVERRIDING SYSTEM VALUE VALUES",
	}
	mysqlCatalog = catalog{
		tables:       "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'",
		counters:     "SELECT table_name, auto_increment FROM information_schema.tables WHERE table_schema = DATABASE() AND auto_increment IS NOT NULL",
		resetCounter: "ALTER TABLE %s AUTO_INCREMENT = %d",
		values:       "VALUES",
	}
	sqliteCatalog = catalog{
		tables:       "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
		counters:     "SELECT t.name, coalesce(c.seq, 0) FROM sqlite_schema t LEFT JOIN sqlite_sequence c USING (name) WHERE t.type = 'table'",
		resetCounter: "UPDATE sqlite_sequence SET seq = %[2]d WHERE name = '%[1]s'",
		values:       "VALUES",
	}
)

// A dump is the scratch schema's contents at one moment.
type dump struct {
	tables []table
	resets []string // statements that put the counters back
}

type table struct {
	name    string
	columns []string
	rows    [][]any
}

// BackUp copies every table of the scratch schema, in one transaction.
func (s *SQL) BackUp(ctx context.Context) (Backup, error) {
	if s.server != nil && s.gate == nil {
		return nil, ErrNoGate // it could not be restored
	}
	var d dump
	take := func(tx *sql.Tx) (err error) {
		d, err = s.catalog.dump(ctx, tx)
		return err
	}
	if err := s.transact(ctx, take); err != nil {
		return nil, fmt.Errorf("backing up the scratch tables: %w", err)
	}
	return func(ctx context.Context) (Erased, error) {
		erased, err := s.restore(ctx, d)
		if err != nil {
			return Erased{}, fmt.Errorf("restoring the scratch tables: %w", err)
		}
		return erased, nil
	}, nil
}

func (s *SQL) restore(ctx context.Context, d dump) (erased Erased, err error) {
	replace := func(tx *sql.Tx) error {
		before, err := probeEntries(ctx, tx)
		if err != nil {
			return err
		}
		for _, t := range d.tables {
			if err := s.refill(ctx, tx, t); err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
		}
		after, err := probeEntries(ctx, tx)
		if err != nil {
			return err
		}
		erased = Erased{Effects: missing(before.Effects, after.Effects), Writes: missing(before.Writes, after.Writes)}
		// These come last, as MySQL commits at the first of them.
		for _, reset := range d.resets {
			if _, err := tx.ExecContext(ctx, reset); err != nil {
				return err
			}
		}
		return nil
	}
	if s.server == nil {
		err = s.transact(ctx, replace)
	} else {
		err = s.gate.alone(ctx, func() error { return s.transact(ctx, replace) })
	}
	return erased, err
}

// transact runs do in a transaction that sees one moment of all tables.
func (s *SQL) transact(ctx context.Context, do func(*sql.Tx) error) error {
	var tx *sql.Tx
	var err error
	if s.server == nil {
		tx, err = s.lock(ctx)
	} else {
		tx, err = s.db.Pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	}
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// probeEntries returns all that a restore could erase.
func probeEntries(ctx context.Context, tx sqldb.Tx) (all Erased, err error) {
	if all.Effects, err = ids(ctx, tx, probe.EffectsTable); err == nil {
		all.Writes, err = ids(ctx, tx, probe.WritesTable)
	}
	return all, err
}

func (c catalog) dump(ctx context.Context, tx sqldb.Tx) (d dump, err error) {
	names, err := texts(ctx, tx, c.tables)
	if err != nil {
		return d, err
	}
	for _, name := range names {
		t, err := readTable(ctx, tx, name)
		if err != nil {
			return d, fmt.Errorf("%s: %w", name, err)
		}
		d.tables = append(d.tables, t)
	}
	// Counters are outside transactions. Read after the rows, they are past all of those.
	counters, err := tx.QueryContext(ctx, c.counters)
	if err != nil {
		return d, err
	}
	defer counters.Close()
	for counters.Next() {
		var name string
		var value int64
		if err := counters.Scan(&name, &value); err != nil {
			return d, err
		}
		d.resets = append(d.resets, fmt.Sprintf(c.resetCounter, name, value))
	}
	return d, counters.Err()
}

func readTable(ctx context.Context, tx sqldb.Tx, name string) (table, error) {
	t := table{name: name}
	rows, err := tx.QueryContext(ctx, "SELECT * FROM "+name)
	if err != nil {
		return t, err
	}
	defer rows.Close()
	if t.columns, err = rows.Columns(); err != nil {
		return t, err
	}
	for rows.Next() {
		row, cells := make([]any, len(t.columns)), make([]any, len(t.columns))
		for i := range row {
			cells[i] = &row[i]
		}
		if err := rows.Scan(cells...); err != nil {
			return t, err
		}
		for i, cell := range row {
			if bytes, ok := cell.([]byte); ok && bytes == nil {
				row[i] = []byte{} // a driver may return nil for empty bytes, and would store that as NULL
			}
		}
		t.rows = append(t.rows, row)
	}
	return t, rows.Err()
}

func (s *SQL) refill(ctx context.Context, tx sqldb.Tx, t table) error {
	const rowsPerInsert = 100
	if _, err := tx.ExecContext(ctx, "DELETE FROM "+t.name); err != nil {
		return err
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) %s ", t.name, strings.Join(t.columns, ", "), s.catalog.values)
	row := "(" + sqldb.Placeholders(len(t.columns)) + ")"
	for rows := range slices.Chunk(t.rows, rowsPerInsert) {
		if _, err := s.db.Exec(ctx, tx, insert+row+strings.Repeat(", "+row, len(rows)-1), slices.Concat(rows...)...); err != nil {
			return err
		}
	}
	return nil
}
