package sqlstore

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/event"
)

type idHash [sha256.Size]byte

// Effect is the work that a record stands for.
type Effect func(context.Context, Tx) error

// A call is one record's use of a transaction.
type call struct {
	ctx    context.Context
	record *kgo.Record
	id     idHash
	effect Effect
	done   chan error // the result of its shared transaction
}

// A loan is the state of a transaction while effects have it.
type loan struct{ out, rolledBack atomic.Bool }

var (
	errNoID       = errors.New("the record has no id header, so a repeat of it could not be recognised")
	errRolledBack = errors.New("the transaction was rolled back under the handler, which reported no error")
)

// Once runs effect in a transaction with the record's id, unless the id is
// stored already. Nil means that the effect is committed, now or before.
//
// A first attempt shares its transaction with other records, as a commit costs
// far more than a statement. If that rolls back, effect runs again, alone.
func (s *Store) Once(ctx context.Context, a *consumer.Attempt, effect Effect) error {
	id := event.Headers(a.Record.Headers).Get(event.IDHeader)
	if len(id) == 0 {
		return consumer.Permanent(errNoID)
	}
	c := &call{ctx: ctx, record: a.Record, effect: effect}
	c.id = sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(s.cfg.Group), s.cfg.Group, id))
	if a.Number == 1 {
		if err := s.share(c); !errors.Is(err, errRunAlone) {
			return err
		}
	}
	return s.transact(ctx, []*call{c}, func(c *call, tx Tx) error { return c.effect(c.ctx, tx) })
}

// transact claims the calls' ids, runs those that are new, and commits.
func (s *Store) transact(ctx context.Context, calls []*call, run func(*call, Tx) error) error {
	// The wait for a connection is not part of the transaction's time.
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return consumer.Outage(fmt.Errorf("connecting to the database: %w", err))
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, s.cfg.txTimeout())
	defer cancel()
	lent := new(loan)
	if err := s.cfg.Dialect.protect(conn, lent); err != nil {
		return consumer.Outage(err)
	}
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return consumer.Outage(fmt.Errorf("beginning a transaction: %w", err))
	}
	end := func() {
		_ = tx.Rollback()
		lent.out.Store(false)
	}
	defer end()
	// An effect that never returns must not keep the connection.
	defer context.AfterFunc(ctx, func() {
		end()
		_ = conn.Close()
	})()

	// If another transaction holds one of these ids, this waits for its end.
	fresh, err := s.cfg.Dialect.claim(ctx, tx, s.cfg, calls)
	if err != nil {
		return consumer.Outage(fmt.Errorf("storing ids: %w", err))
	}
	for _, c := range calls {
		if !fresh[c.id] {
			s.cfg.Log.Debug("duplicate skipped", consumer.Describe(c.record))
			continue
		}
		delete(fresh, c.id) // a neighbour with the same id is a duplicate too
		lent.out.Store(true)
		err := run(c, tx)
		lent.out.Store(false)
		if err == nil && lent.rolledBack.Load() {
			err = errRolledBack
		}
		if err != nil {
			return s.blame(ctx, conn, tx, err)
		}
	}
	if err := tx.Commit(); err != nil {
		// If it did commit, the next attempt finds the id.
		return s.blame(ctx, conn, tx, fmt.Errorf("committing: %w", err))
	}
	return nil
}

// blame ends tx, and marks err as an outage if the database is at fault. A
// handler cannot tell: it sees its own statement fail either way.
func (s *Store) blame(ctx context.Context, conn *sql.Conn, tx *sql.Tx, err error) error {
	_ = tx.Rollback()
	broken := conn.PingContext(ctx) != nil
	_ = conn.Close()
	if broken && (errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil) {
		// Running out of time breaks a connection too: ask on another.
		broken = s.ping(context.WithoutCancel(ctx)) != nil
	}
	if broken || s.cfg.Dialect.transient(err) {
		return consumer.Outage(err)
	}
	return err
}
