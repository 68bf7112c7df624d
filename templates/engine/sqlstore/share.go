package sqlstore

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/dedupe"
	"github.com/kgen/kgen/templates/engine/sqldb"
)

const (
	// maxShared is the most records in one transaction.
	maxShared = 256
	// patience is how long one effect may keep its neighbours waiting.
	patience = 250 * time.Millisecond
)

var errRunAlone = errors.New("the shared transaction did not commit")

// Effect is the work that a record stands for.
type Effect func(context.Context, sqldb.Tx) error

// A call is one record's use of a transaction.
type call struct {
	ctx     context.Context
	attempt *consumer.Attempt
	id      dedupe.Hash
	effect  Effect
	done    chan error // the result of its shared transaction
}

// A gate begins a transaction, and returns the calls that are to run in it.
type gate func(context.Context, sqldb.Tx, []*call) ([]*call, error)

// sharing runs many records in one transaction, as a commit costs far more
// than a statement.
type sharing struct {
	db   *sqldb.DB
	gate gate

	mu      sync.Mutex
	waiting []*call
	slots   int // shared transactions that may still be opened
}

func newSharing(db *sqldb.DB, g gate) *sharing {
	// Half of the connections are left for records that run alone.
	return &sharing{db: db, gate: g, slots: max(1, db.Writers()/2)}
}

// run shares a first attempt with whichever calls are waiting. If that rolls
// back, the effect runs again, alone. Nothing waits for company: calls pile up
// only while every slot is in use.
func (s *sharing) run(c *call) error {
	if c.attempt.Number == 1 {
		c.done = make(chan error, 1)
		s.mu.Lock()
		s.waiting = append(s.waiting, c)
		s.launch()
		s.mu.Unlock()
		if err := <-c.done; !errors.Is(err, errRunAlone) {
			return err
		}
	}
	return s.transact(c.ctx, []*call{c}, func(c *call, tx sqldb.Tx) error { return c.effect(c.ctx, tx) })
}

func (s *sharing) transact(ctx context.Context, calls []*call, run func(*call, sqldb.Tx) error) error {
	err := s.db.Transact(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		calls, err := s.gate(ctx, tx, calls)
		if err != nil {
			return consumer.Outage(err)
		}
		for _, c := range calls {
			if err := run(c, tx); err != nil {
				return err
			}
		}
		return nil
	})
	// If a commit that failed went through after all, the next attempt finds out.
	if errors.Is(err, sqldb.ErrUnavailable) {
		return consumer.Outage(err)
	}
	return err
}

// launch starts shared transactions. The caller holds s.mu.
func (s *sharing) launch() {
	for s.slots > 0 && len(s.waiting) > 0 {
		s.slots--
		n := min(len(s.waiting), maxShared)
		go s.runShared(slices.Clone(s.waiting[:n]))
		s.waiting = slices.Delete(s.waiting, 0, n)
	}
}

func (s *sharing) runShared(calls []*call) {
	freeSlot := sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.slots++
		s.launch()
	})
	defer freeSlot()
	answer := func(err error, except *call) {
		for _, c := range calls {
			if c != except {
				select {
				case c.done <- err:
				default: // answered before
				}
			}
		}
	}

	// Transactions that lock rows in the same order don't deadlock.
	slices.SortStableFunc(calls, func(a, b *call) int { return bytes.Compare(a.attempt.Record.Key, b.attempt.Record.Key) })
	ctx := context.Background()
	if len(calls) == 1 {
		ctx = calls[0].ctx
	}
	ctx, rollBack := context.WithCancel(ctx)
	defer rollBack()
	// One id that a frozen instance has locked must not hold up all of these.
	claiming := time.AfterFunc(4*patience, func() {
		freeSlot()
		if len(calls) > 1 {
			rollBack()
		}
	})
	defer claiming.Stop()
	err := s.transact(ctx, calls, func(c *call, tx sqldb.Tx) error {
		claiming.Stop()
		effectCtx, interrupt := context.WithCancel(c.ctx)
		defer interrupt()
		// The slow call itself is answered only once it has returned, or its
		// key would run twice at once.
		watchdog := time.AfterFunc(patience, func() {
			freeSlot()
			if len(calls) > 1 {
				interrupt()
				rollBack()
				answer(errRunAlone, c)
			}
		})
		err := c.ctx.Err()
		if err == nil {
			err = c.effect(effectCtx, tx)
		}
		if !watchdog.Stop() && len(calls) > 1 {
			return errRunAlone
		}
		return err
	})
	if err != nil && len(calls) > 1 {
		err = errRunAlone // even the call that failed may have a neighbour to blame
	}
	answer(err, nil)
}
