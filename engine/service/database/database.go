// Package database gives a service its SQL database, which its store and its outbox
// share.
package database

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"time"

	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/sqldb"
)

// Database is the database at Config.DatabaseURL. It serves one service or command.
type Database struct {
	Dialect *sqldb.Dialect
	// Migrations are the files that create the engine's tables.
	Migrations fs.FS

	db *sqldb.DB
}

const urlVariable = "DATABASE_URL"

// Variables returns the environment variables that say how to connect.
func (d *Database) Variables() []service.Variable {
	variables := []service.Variable{{
		Name:  urlVariable,
		Read:  func(r *env.Reader, cfg *service.Config, name string) { env.Secret(r, &cfg.DatabaseURL, name) },
		Check: func(cfg service.Config) error { return d.Dialect.CheckURL(cfg.DatabaseURL) },
	}}
	if d.Dialect.OneWriter {
		return variables
	}
	return append(variables, service.Variable{
		Name: "DATABASE_CONNECTIONS",
		Read: func(r *env.Reader, cfg *service.Config, name string) {
			env.Var(r, &cfg.DatabaseConnections, name, env.Int(2, 1000))
		},
	})
}

// Open connects, unless it has already, and checks that the migrations have been
// applied. The host closes the connections.
func (d *Database) Open(ctx context.Context, h *service.Host) (*sqldb.DB, error) {
	if d.db != nil {
		return d.db, nil
	}
	db, err := d.connect(ctx, h)
	if err != nil {
		return nil, err
	}
	h.OnClose(func(context.Context) error { return db.Close() })
	if err := db.CheckSchema(ctx, d.Migrations); err != nil {
		return nil, err
	}
	d.db = db
	return db, nil
}

func (d *Database) connect(ctx context.Context, h *service.Host) (*sqldb.DB, error) {
	cfg := sqldb.Config{
		Dialect: d.Dialect, URL: h.Config.DatabaseURL, Variable: h.Client().Var(urlVariable),
		Connections: h.Config.DatabaseConnections, Shares: len(h.Definition.Inputs), Log: h.Config.Log,
	}
	if store := h.Definition.Store(); store.Method.HoldsEffects() && store.Server == d.Dialect.Name {
		cfg.Idle = h.Definition.Consumer.HandlerTimeout + time.Second // handlers run inside its transactions
	}
	return sqldb.Open(ctx, cfg)
}

// Pool returns the connections for the application's own code, once the service is
// open.
func (d *Database) Pool() *sql.DB { return d.db.App }

// NativePool is Pool for a dialect that has OpenNative.
func (d *Database) NativePool() sqldb.NativePool { return d.db.Native }

// OpenPool connects to the database alone, for tests and tools. The caller closes the pool.
func (d *Database) OpenPool(ctx context.Context, def service.Definition, cfg service.Config) (*sql.DB, error) {
	db, err := d.openAlone(ctx, def, cfg)
	if err != nil {
		return nil, err
	}
	return db.AppOnly(), nil
}

// OpenNativePool is OpenPool for a dialect that has OpenNative.
func (d *Database) OpenNativePool(ctx context.Context, def service.Definition, cfg service.Config) (sqldb.NativePool, error) {
	db, err := d.openAlone(ctx, def, cfg)
	if err != nil {
		return nil, err
	}
	_ = db.AppOnly().Close() // it holds no transaction
	return db.Native, nil
}

func (d *Database) openAlone(ctx context.Context, def service.Definition, cfg service.Config) (db *sqldb.DB, err error) {
	err = def.WithHost(ctx, cfg, func(h *service.Host) (err error) {
		db, err = d.connect(ctx, h)
		return err
	})
	return db, err
}

// Migrate brings the engine's tables up to date and then calls own, unless it is nil,
// to migrate the application's tables. Other migrations wait meanwhile. It returns the
// names of the files that it applied.
func (d *Database) Migrate(ctx context.Context, def service.Definition, cfg service.Config, own func(context.Context, sqldb.Tx) error) (applied []string, err error) {
	err = def.WithHost(ctx, cfg, func(h *service.Host) error {
		db, err := d.connect(ctx, h)
		if err != nil {
			return err
		}
		applied, err = db.Migrate(ctx, d.Migrations, own)
		return errors.Join(err, db.Close())
	})
	return applied, err
}
