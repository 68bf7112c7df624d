package rig

import (
	"context"
	"database/sql"
	"errors"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/sqldb"
)

// rolledBack is how many more deposits are enqueued, but never committed.
const rolledBack = 10

// Enqueuer is a service with an outbox.
type Enqueuer interface {
	Service
	DB() *sql.DB
	Enqueue(context.Context, sqldb.Tx, event.Event) (id string, err error)
}

// Relay is the scenario of a producer with an outbox: one transaction commits and
// one rolls back, and then the relay runs into timeouts. It needs Demo.Database.
type Relay[S Enqueuer] struct {
	New func(context.Context, service.Config) (S, error)
}

func (r Relay[S]) play(ctx context.Context, s *stage) error {
	return RelayWith[S]{r.New, enqueue[S]}.play(ctx, s)
}

// RelayWith is Relay for a service whose transactions are not those of database/sql.
type RelayWith[S Service] struct {
	New func(context.Context, service.Config) (S, error)
	// Enqueue adds events to the outbox in one transaction, and commits that or rolls it back.
	Enqueue func(ctx context.Context, svc S, events []event.Event, commit bool) error
}

func (r RelayWith[S]) play(ctx context.Context, s *stage) error {
	svc, err := r.New(ctx, s.cfg)
	if err != nil {
		return err
	}
	if err := errors.Join(r.fillAndRelay(ctx, s, svc), svc.Close(ctx)); err != nil {
		return err
	}
	return s.judgeTopic(ctx, promise{guarantee: service.AtLeastOnce, conclusion: "The topic has every deposit that was committed, and no other."})
}

func (r RelayWith[S]) fillAndRelay(ctx context.Context, s *stage, svc S) error {
	if err := errors.Join(r.Enqueue(ctx, svc, s.newSends(deposits), true), r.Enqueue(ctx, svc, s.newSends(rolledBack), false)); err != nil {
		return err
	}
	s.say("1. With no relay running, committed %d deposits to the outbox and rolled %d more back.", deposits, rolledBack)

	fault := s.cluster.Fault(timeOutWrites)
	if err := emptyOutbox(ctx, s.db, svc); err != nil {
		return err
	}
	s.say("2. Started the relay and let it empty the outbox, through %d timeouts of the broker.", fault.Hits())
	return nil
}

func enqueue[S Enqueuer](ctx context.Context, svc S, events []event.Event, commit bool) error {
	tx, err := svc.DB().BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for _, e := range events {
		if _, err := svc.Enqueue(ctx, tx, e); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	if !commit {
		return tx.Rollback()
	}
	return tx.Commit()
}

// emptyOutbox runs the service until its outbox has no rows.
func emptyOutbox(ctx context.Context, db *sql.DB, svc Service) error {
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() {
		defer stop()
		stopped <- svc.Run(ctx)
	}()
	err := await(ctx, "the outbox to empty", func() (bool, error) {
		var rows int
		err := db.QueryRowContext(ctx, `SELECT count(*) FROM kgen_outbox`).Scan(&rows)
		return rows == 0, err
	})
	stop()
	return errors.Join(<-stopped, err)
}
