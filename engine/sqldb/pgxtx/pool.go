package pgxtx

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/service/database"
	"github.com/kgen/kgen/engine/sqldb"
)

// Pool returns the connections for the application's own code, once the service is open.
// The database must have this package's Dialect.
func Pool(d *database.Database) *pgxpool.Pool { return d.NativePool().(appPool).Pool }

// OpenPool connects to the database alone, for tests and tools. The caller closes the pool.
func OpenPool(ctx context.Context, d *database.Database, def service.Definition, cfg service.Config) (*pgxpool.Pool, error) {
	pool, err := d.OpenNativePool(ctx, def, cfg)
	if err != nil {
		return nil, err
	}
	return pool.(appPool).Pool, nil
}

func openAppPool(ctx context.Context, db *sqldb.DB, cfg sqldb.Config) (sqldb.NativePool, error) {
	settings, err := pgxpool.ParseConfig(cfg.URL)
	if err != nil {
		return nil, errors.New("the URL has a bad pool_ option: remove it, and set DATABASE_CONNECTIONS") // err would repeat the URL
	}
	settings.MaxConns = int32(cfg.Connections)

	// Connect as the engine does, which has found out whether there is a pooler.
	probe, err := db.App.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer probe.Close()
	err = probe.Raw(func(driverConn any) error {
		engines := driverConn.(*conn).Conn().Config()
		settings.ConnConfig.DefaultQueryExecMode, settings.ConnConfig.ConnectTimeout = engines.DefaultQueryExecMode, engines.ConnectTimeout
		return nil
	})
	if err != nil {
		return nil, err
	}
	db.App.SetMaxIdleConns(0) // the application will not use it

	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), settings)
	if err != nil {
		return nil, err
	}
	return appPool{pool}, nil
}

type appPool struct{ *pgxpool.Pool }

// closeTimeout limits the wait for the application's connections. A pgxpool.Pool would
// wait forever, so a transaction that was never ended would keep the service from stopping.
const closeTimeout = time.Second

func (p appPool) Close() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		p.Pool.Close()
	}()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
}
