// Package pgxrig has the demo's database, handlers and outbox scenario for a service
// whose code uses pgx.
package pgxrig

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/rig"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/sqldb"
)

// Database returns the demo's database, given the service's OpenDB and Migrate.
func Database(
	open func(context.Context, service.Config) (*pgxpool.Pool, error),
	migrate func(context.Context, service.Config, func(context.Context, pgx.Tx) error) ([]string, error),
) *rig.Database {
	return &rig.Database{
		Dialect: rig.Postgres,
		Open: func(ctx context.Context, cfg service.Config) (*sql.DB, error) {
			pool, err := open(ctx, cfg)
			if err != nil {
				return nil, err
			}
			db := sql.OpenDB(poolConnector{stdlib.GetPoolConnector(pool), pool})
			db.SetMaxIdleConns(0) // the pool keeps them
			return db, nil
		},
		Migrate: func(ctx context.Context, cfg service.Config, _ func(context.Context, sqldb.Tx) error) ([]string, error) {
			return migrate(ctx, cfg, nil)
		},
	}
}

// poolConnector has a sql.DB close its pool when it is closed itself.
type poolConnector struct {
	driver.Connector
	pool *pgxpool.Pool
}

func (c poolConnector) Close() error {
	c.pool.Close()
	return nil
}

// Credit is [rig.Worker.Credit] for pgx.
func Credit(w rig.Worker) func(context.Context, pgx.Tx, rig.Message) error {
	return func(ctx context.Context, tx pgx.Tx, msg rig.Message) error {
		if err := insertCredit(ctx, tx, msg); err != nil {
			return err
		}
		return w.Handle(ctx, msg)
	}
}

// CreditAndProcess is [rig.Worker.CreditAndProcess] for pgx.
func CreditAndProcess(w rig.Worker) func(context.Context, pgx.Tx, rig.Message) ([]event.Event, error) {
	return func(ctx context.Context, tx pgx.Tx, msg rig.Message) ([]event.Event, error) {
		if err := insertCredit(ctx, tx, msg); err != nil {
			return nil, err
		}
		return w.Process(ctx, msg)
	}
}

func insertCredit(ctx context.Context, tx pgx.Tx, msg rig.Message) error {
	_, err := tx.Exec(ctx, `INSERT INTO credits (id) VALUES ($1)`, msg.ID)
	return err
}

// Enqueuer is a service with an outbox.
type Enqueuer interface {
	rig.Service
	DB() *pgxpool.Pool
	Enqueue(context.Context, pgx.Tx, event.Event) (id string, err error)
}

// Relay is [rig.Relay] for pgx, given the service's New.
func Relay[S Enqueuer](open func(context.Context, service.Config) (S, error)) rig.Scenario {
	return rig.RelayWith[S]{New: open, Enqueue: enqueue[S]}
}

func enqueue[S Enqueuer](ctx context.Context, svc S, events []event.Event, commit bool) error {
	tx, err := svc.DB().Begin(ctx)
	if err != nil {
		return err
	}
	for _, e := range events {
		if _, err := svc.Enqueue(ctx, tx, e); err != nil {
			return errors.Join(err, tx.Rollback(ctx))
		}
	}
	if !commit {
		return tx.Rollback(ctx)
	}
	return tx.Commit(ctx)
}
