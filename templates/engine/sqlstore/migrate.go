package sqlstore

import (
	"context"
	"fmt"
	"io/fs"
)

// schemaVersion is the version of kgen's tables that this code needs.
const schemaVersion = 1

// CheckSchema returns an error unless the database has been migrated. A newer
// schema is accepted, as old instances meet it during a deploy.
func (s *Store) CheckSchema(ctx context.Context) error {
	version, err := s.version(ctx, s.db)
	if err == nil && version < schemaVersion {
		err = fmt.Errorf("the database's schema is at version %d, and this service needs %d: run its migrate command", version, schemaVersion)
	}
	return err
}

// Migrate applies the numbered files that the database has not had, then the
// team's own, all in one transaction. It returns the names of those it applied.
func (s *Store) Migrate(ctx context.Context, files fs.FS, own Effect) ([]string, error) {
	names, err := fs.Glob(files, "*.up.sql")
	if err != nil {
		return nil, err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	if err := s.cfg.Dialect.lockSchema(ctx, tx); err != nil {
		return nil, fmt.Errorf("waiting for other migrations: %w", err)
	}
	version, err := s.version(ctx, tx)
	if err != nil {
		return nil, err
	}

	// File n takes the schema to version n.
	names = names[min(version, len(names)):]
	for _, name := range names {
		script, err := fs.ReadFile(files, name)
		if err == nil {
			_, err = tx.ExecContext(ctx, string(script))
		}
		if err != nil {
			return nil, fmt.Errorf("applying %s: %w", name, err)
		}
	}
	if err := own(ctx, tx); err != nil {
		return nil, fmt.Errorf("migrating the service's own tables: %w", err)
	}
	return names, tx.Commit()
}

func (s *Store) version(ctx context.Context, db Tx) (version int, err error) {
	var exists bool
	if err = db.QueryRowContext(ctx, s.cfg.Dialect.hasSchema()).Scan(&exists); err == nil && exists {
		err = db.QueryRowContext(ctx, `SELECT coalesce(max(version), 0) FROM kgen_schema`).Scan(&version)
	}
	if err != nil {
		return 0, fmt.Errorf("reading the schema's version: %w", err)
	}
	return version, nil
}
