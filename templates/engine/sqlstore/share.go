package sqlstore

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// maxShared is the most records in one transaction.
	maxShared = 256
	// patience is how long one effect may keep its neighbours waiting.
	patience = 250 * time.Millisecond
)

var errRunAlone = errors.New("the shared transaction did not commit")

// share runs c with whichever calls are waiting. Nothing waits for company:
// calls pile up only while every slot is in use.
func (s *Store) share(c *call) error {
	c.done = make(chan error, 1)
	s.mu.Lock()
	s.waiting = append(s.waiting, c)
	s.launch()
	s.mu.Unlock()
	return <-c.done
}

// launch starts shared transactions. The caller holds s.mu.
func (s *Store) launch() {
	for s.slots > 0 && len(s.waiting) > 0 {
		s.slots--
		n := min(len(s.waiting), maxShared)
		go s.runShared(slices.Clone(s.waiting[:n]))
		s.waiting = slices.Delete(s.waiting, 0, n)
	}
}

func (s *Store) runShared(calls []*call) {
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
	slices.SortStableFunc(calls, func(a, b *call) int { return bytes.Compare(a.record.Key, b.record.Key) })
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
	err := s.transact(ctx, calls, func(c *call, tx Tx) error {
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
