package sqlstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// Beside two open transactions, another is worth its begin and commit only
	// for this many records, or for this much of their work.
	worthRecords, worthWork = 32, 10 * time.Millisecond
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

// A gate begins a transaction. The function that it returns is asked, just
// before each call's turn, whether that call is new.
type gate func(context.Context, sqldb.Tx, []*call) (func(*call) (bool, error), error)

// sharing runs many records in one transaction, as a commit costs far more
// than a statement.
type sharing struct {
	Store
	gate gate

	mu          sync.Mutex
	waiting     []*call
	open, slots int           // shared transactions: how many there are, and may be
	typical     time.Duration // of an effect, lately
}

func newSharing(s Store, g gate) *sharing {
	// Half of the connections are left for records that run alone.
	return &sharing{Store: s, gate: g, slots: max(1, s.DB.Writers()/2), typical: patience / 8}
}

// run shares a first attempt with whichever calls are waiting. If that rolls
// back, the effect runs again, alone. Calls pile up only behind transactions
// that are open: with none, a call starts at once.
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
	return s.transact(c.ctx, []*call{c}, func(c *call, tx sqldb.Tx) error { return c.effect(c.ctx, tx) }, sqldb.Flush)
}

// transact calls run for each call that is new, and then flush.
func (s *sharing) transact(ctx context.Context, calls []*call, run func(*call, sqldb.Tx) error, flush Effect) error {
	err := s.DB.Transact(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		isNew, err := s.gate(ctx, tx, calls)
		if err != nil {
			return consumer.Outage(fmt.Errorf("storing ids: %w", err))
		}
		for _, c := range calls {
			switch fresh, err := isNew(c); {
			case err != nil:
				return consumer.Outage(fmt.Errorf("storing an id: %w", err))
			case !fresh:
				dedupe.Skip(s.Log, c.attempt)
				continue
			}
			c.attempt.Outcome = "" // a transaction that rolled back may have set one
			// A handler that was cut short may have taken that for success.
			if err := cmp.Or(run(c, tx), c.ctx.Err()); err != nil {
				return err
			}
		}
		return flush(ctx, tx)
	})
	if errors.Is(err, sqldb.ErrRolledBack) {
		s.Log.Error("a handler ignored the end of its transaction, or ended it: if by a commit, part of its effect is missing", "error", err)
	}
	// If a commit that failed went through after all, the next attempt finds out.
	if errors.Is(err, sqldb.ErrUnavailable) {
		return consumer.Outage(err)
	}
	if errors.Is(err, sqldb.ErrPanic) {
		return consumer.Permanent(err)
	}
	return err
}

// launch starts shared transactions. The caller holds s.mu.
func (s *sharing) launch() {
	for s.open < s.slots && len(s.waiting) > 0 {
		// Effects in one transaction run one after another, so slow ones share less.
		most := min(maxShared, max(1, int(patience/max(s.typical, 1))))
		if n := len(s.waiting); s.open >= 2 && n < worthRecords && time.Duration(n)*s.typical < worthWork {
			return
		}
		s.open++
		n := min(len(s.waiting), most)
		go s.runShared(slices.Clone(s.waiting[:n]))
		s.waiting = slices.Delete(s.waiting, 0, n)
	}
}

func (s *sharing) runShared(calls []*call) {
	freeSlot := sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open--
		s.launch()
	})
	defer freeSlot()
	defer time.AfterFunc(4*patience, freeSlot).Stop() // whatever hangs, even the commit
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
		if len(calls) > 1 {
			rollBack()
		}
	})
	defer claiming.Stop()
	var spent time.Duration
	ran := 0
	err := s.transact(ctx, calls, func(c *call, tx sqldb.Tx) error {
		claiming.Stop()
		ran++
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
		began, err := time.Now(), c.ctx.Err()
		if err == nil {
			err = c.effect(effectCtx, tx)
		}
		took := time.Since(began)
		if spent += took; (!watchdog.Stop() || spent > 8*patience) && len(calls) > 1 {
			return errRunAlone
		}
		return err
	}, func(ctx context.Context, tx sqldb.Tx) error {
		claiming.Reset(4 * patience) // nor must one row that a queued statement waits for
		defer claiming.Stop()
		began := time.Now()
		defer func() { spent += time.Since(began) }()
		return sqldb.Flush(ctx, tx)
	})
	s.learn(spent, ran)
	if err != nil && len(calls) > 1 {
		err = errRunAlone // even the call that failed may have a neighbour to blame
	}
	answer(err, nil)
}

// learn notes that n effects, with the statements that they queued, took spent.
func (s *sharing) learn(spent time.Duration, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range n {
		s.typical += (min(spent/time.Duration(n), patience) - s.typical) / 16
	}
}
