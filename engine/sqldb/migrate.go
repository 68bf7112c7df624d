package sqldb

import (
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/client"
)

// CheckSchema returns an error unless the database has had every one of the migrations.
// It accepts migrations that it does not know, because old instances see those during a
// rolling deploy. Like Open, it waits for as long as the database is down.
func (db *DB) CheckSchema(ctx context.Context, migrations fs.FS) error {
	for {
		outage, err := db.checkSchema(ctx, migrations)
		if !outage || ctx.Err() != nil {
			return err
		}
		db.log.Warn("waiting for the database, to check its schema", "error", err)
		if !client.Sleep(ctx, 2*time.Second) {
			return err
		}
	}
}

func (db *DB) checkSchema(ctx context.Context, migrations fs.FS) (outage bool, _ error) {
	conn, err := db.Pool.Conn(ctx)
	if err != nil {
		return db.mayReturn(err), err
	}
	defer conn.Close()
	switch missing, err := db.missing(ctx, conn, migrations); {
	case err != nil:
		return db.Transient(err) && db.mayReturn(err) || conn.PingContext(ctx) != nil, err
	case len(missing) > 0:
		return false, fmt.Errorf("the database lacks %s: run this service's migrate command", strings.Join(missing, ", "))
	}
	return false, nil
}

// Migrate applies the migrations that the database lacks, and then calls own for the
// application's tables. Concurrent calls wait for it. It returns the names of those
// that it applied.
//
// All of that is one transaction if the database has transactional DDL. For one that
// doesn't, each statement of a migration is safe to run again.
func (db *DB) Migrate(ctx context.Context, migrations fs.FS, own func(context.Context, Tx) error) ([]string, error) {
	conn, err := db.Pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if db.UnlockSchema != "" {
		defer func() { _, _ = conn.ExecContext(context.WithoutCancel(ctx), db.UnlockSchema) }()
	}
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	if db.LockSchema != "" {
		if _, err := tx.ExecContext(ctx, db.LockSchema); err != nil {
			return nil, fmt.Errorf("waiting for other migrations: %w", err)
		}
	}

	names, err := db.missing(ctx, tx, migrations)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := apply(ctx, tx, migrations, name); err != nil {
			return nil, fmt.Errorf("applying %s: %w", name, err)
		}
	}
	switch {
	case own == nil:
	case db.Native != nil:
		_, err = db.run(ctx, &session{Conn: conn}, tx, own, false) // Bypass needs the connection
	default:
		err = own(ctx, tx)
	}
	if err != nil {
		return nil, fmt.Errorf("migrating the service's own tables: %w", err)
	}
	return names, tx.Commit()
}

func apply(ctx context.Context, tx Tx, migrations fs.FS, name string) error {
	script, err := fs.ReadFile(migrations, name)
	if err != nil {
		return err
	}
	for statement := range strings.SplitSeq(strings.ReplaceAll(string(script), "\r\n", "\n"), ";\n") {
		if strings.TrimSpace(statement) == "" {
			continue
		}
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// missing returns the files whose numbers are not in kgen_schema. Each file
// inserts its own, so it doesn't matter which tool ran it.
func (db *DB) missing(ctx context.Context, tx Tx, migrations fs.FS) ([]string, error) {
	names, err := fs.Glob(migrations, "*.up.sql")
	if err != nil {
		return nil, err
	}
	var exists bool
	if err := tx.QueryRowContext(ctx, db.HasSchema).Scan(&exists); err != nil {
		return nil, fmt.Errorf("reading the schema's version: %w", err)
	}
	if !exists {
		return names, nil
	}
	var missing []string
	for _, name := range names {
		number, _, _ := strings.Cut(name, "_")
		version, err := strconv.Atoi(number)
		if err != nil {
			return nil, fmt.Errorf("the name of migration %s does not begin with its number", name)
		}
		var rows int
		if err := tx.QueryRowContext(ctx, db.Bind(`SELECT count(*) FROM kgen_schema WHERE version = ?`), version).Scan(&rows); err != nil {
			return nil, fmt.Errorf("reading the schema's version: %w", err)
		}
		if rows == 0 {
			missing = append(missing, name)
		}
	}
	return missing, nil
}
