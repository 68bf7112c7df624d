package dedupe

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/lease"
)

// Claim is one attempt's hold on an id.
type Claim struct {
	Entry
	Owner  string
	Length time.Duration
}

// State is what a store answers to a claim.
type State int

const (
	// Granted means that this attempt holds the id until the claim's Length has passed.
	Granted State = iota
	// Held means that another attempt holds the id.
	Held
	// Done means that the id is marked done: its event has been handled.
	Done
)

// Leases is a store of claims and done marks.
type Leases interface {
	Finder
	BatchLeases
	Claim(context.Context, Claim) (State, error)
	// Renew reports false if the claim has another owner, or is done.
	Renew(context.Context, Claim) (bool, error)
	// Release ends the claim if it is still the owner's.
	Release(context.Context, Claim) error
	// Mark makes the id done, whoever holds it.
	Mark(context.Context, Claim) error
}

// Leased guards work whose effect is outside the store. It takes a lease on the event's
// id, runs the work while it renews the lease, and then marks the id done.
type Leased struct {
	Rules
	Store  Leases
	Length time.Duration
}

var errHeld = errors.New("another attempt holds the lease on this id")

// Run runs work unless the record's id is marked done.
func (l Leased) Run(ctx context.Context, a *consumer.Attempt, work func(context.Context) error) error {
	entry, err := l.Identify(ctx, l.Store, a)
	if err != nil {
		return err
	}
	claim := Claim{Entry: entry, Owner: rand.Text(), Length: l.Length}
	asked := time.Now()
	claiming, cancel := context.WithTimeout(ctx, min(StoreTimeout, l.Length/2))
	state, err := l.Store.Claim(claiming, claim)
	cancel()
	switch {
	case err != nil:
		return consumer.Outage(fmt.Errorf("claiming the id: %w", err))
	case state == Done:
		return l.repeat(ctx, a, entry)
	case state == Held:
		// The holder may have crashed, so skipping the record could lose it.
		return consumer.Outage(errHeld)
	}
	return hold(ctx, l, claim, asked, a, work, calls[Claim]{l.Store.Renew, l.Store.Release, l.Store.Mark})
}

// calls are a store's methods for a Claim, or for Claims.
type calls[C any] struct {
	renew         func(context.Context, C) (bool, error)
	release, mark func(context.Context, C) error
}

// hold runs work under a claim that the store has granted, and then marks it done. The log
// names it by the record of a.
func hold[C any](ctx context.Context, l Leased, claim C, asked time.Time, a *consumer.Attempt, work func(context.Context) error, store calls[C]) error {
	if time.Since(asked) >= l.Length { // this process was frozen
		return consumer.Outage(lease.ErrLost)
	}
	held, stop := lease.Keep(ctx, asked, l.Length, func(ctx context.Context) (bool, error) { return store.renew(ctx, claim) })
	defer stop()
	if err := work(held); err != nil {
		lost := errors.Is(context.Cause(held), lease.ErrLost)
		_ = request(ctx, claim, store.release) // if this fails, the lease expires
		if lost {
			return consumer.Outage(fmt.Errorf("%w: %w", lease.ErrLost, err))
		}
		return err
	}
	// A handler whose context ended may have stopped early and still returned nil.
	if cause := context.Cause(held); cause != nil {
		_ = request(ctx, claim, store.release)
		return consumer.Outage(cause)
	}

	// The effect has happened: from here, only the mark is tried again.
	for {
		err := request(ctx, claim, store.mark)
		if err == nil {
			return nil
		}
		l.Log.Warn("cannot mark a record as done yet", consumer.Describe(a.Record), "error", err)
		if !client.Sleep(ctx, time.Second) {
			return consumer.Outage(err)
		}
	}
}

func (l Leased) repeat(ctx context.Context, a *consumer.Attempt, entry Entry) error {
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()
	stored, err := l.Store.Find(ctx, entry.ID)
	if err != nil || stored == nil { // it has just expired
		return consumer.Outage(fmt.Errorf("reading the done mark: %w", cmp.Or(err, errHeld)))
	}
	return l.Repeat(a, entry, *stored)
}

// request makes one call to the store, even if the record's context has just ended.
func request[C any](ctx context.Context, c C, call func(context.Context, C) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), StoreTimeout)
	defer cancel()
	return call(ctx, c)
}
