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
	svc, err := r.New(ctx, s.cfg)
	if err != nil {
		return err
	}
	if err := errors.Join(fillAndRelay(ctx, s, svc), svc.Close(ctx)); err != nil {
		return err
	}
	return s.judgeTopic(ctx, promise{service.AtLeastOnce, "The topic has every deposit that was committed, and no other."})
}

func fillAndRelay(ctx context.Context, s *stage, svc Enqueuer) error {
	if err := errors.Join(enqueue(ctx, svc, deposits, (*sql.Tx).Commit), enqueue(ctx, svc, rolledBack, (*sql.Tx).Rollback)); err != nil {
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

// enqueue adds n new deposits to the outbox in one transaction, and ends that with end.
func enqueue(ctx context.Context, svc Enqueuer, n int, end func(*sql.Tx) error) error {
	tx, err := svc.DB().BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for _, e := range newDeposits(n) {
		if _, err := svc.Enqueue(ctx, tx, e); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return end(tx)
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
