// Package fault injects faults into a running service, one at a time, and waits
// for it to recover from each.
package fault

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/internal/verify/store"
	"github.com/kgen/kgen/specs"
)

// Stage is a service under load, and what faults need to know of it.
type Stage struct {
	Spec     specs.Spec
	Inputs   []scratch.Topic
	Fleet    *fleet.Fleet
	Stores   []Store
	Registry Registry
	Rand     *rand.Rand
	// Failed returns an error once the run cannot go on, through no fault of the service.
	Failed func() error
	// Ends returns the offset after the last record of each partition of the inputs.
	Ends func(context.Context) (map[int32]int64, error)

	// Ledger is nil unless the service's effects are in a store.
	Ledger Ledger
	// Settled reports whether the events whose ids the load reuses are committed. A
	// backup waits for that, so that no restore frees those ids.
	Settled func() bool
	// Restores and Restarts are those that faults have made.
	Restores []history.Restore
	Restarts []history.Restart

	Delay    time.Duration // of each record
	Session  time.Duration // after which the group gives up on a silent member
	Shutdown time.Duration // after which a process that got SIGTERM is killed
	Patience time.Duration // for anything else
}

// Store is a database or a Redis that the service depends on.
type Store interface {
	// Interrupt keeps the service from the store for long enough that it must
	// notice. It returns an error if the service was not affected.
	Interrupt(context.Context) error
}

// Ledger is the store in which events take effect.
type Ledger interface {
	Effects(context.Context) ([]string, error)
	BackUp(context.Context) (store.Backup, error)
}

// Stall is the error of a wait that ran out of patience.
type Stall struct{ Awaited string }

func (s Stall) Error() string { return "gave up waiting for " + s.Awaited }

// ErrDied ends a wait once a process has exited by itself.
var ErrDied = errors.New("a process exited by itself")

// Instances names the instances that run at the start. The last of names is left
// for one that joins.
func Instances(spec specs.Spec) []string {
	if spec.SQL() == specs.SQLite || spec.Balancer == specs.BalanceManual && spec.Settings.Topic.Partitions == 1 {
		return names[:1]
	}
	return names[:2]
}

var names = []string{"a", "b", "c"}

// rebalances reports whether partitions can move between instances.
func rebalances(spec specs.Spec) bool {
	return spec.Consumes() && spec.Balancer != specs.BalanceManual && len(Instances(spec)) > 1
}

const pollEvery = 20 * time.Millisecond

// Await waits until done reports true.
func (s *Stage) Await(ctx context.Context, what string, done func() bool) error {
	return s.awaitFor(ctx, s.Patience, what, done)
}

func (s *Stage) awaitFor(ctx context.Context, limit time.Duration, what string, done func() bool) error {
	for deadline := time.Now().Add(limit); ; {
		switch err := s.Failed(); {
		case err != nil:
			return err
		case slices.ContainsFunc(s.Fleet.All(), (*fleet.Process).Died):
			return ErrDied
		case done():
			return nil
		case time.Now().After(deadline):
			return Stall{what}
		case !client.Sleep(ctx, pollEvery):
			return context.Cause(ctx)
		}
	}
}

// hope waits for something that makes a fault sharper, but that need not happen.
func (s *Stage) hope(ctx context.Context, limit time.Duration, done func() bool) error {
	if err := s.awaitFor(ctx, limit, "", done); !errors.As(err, new(Stall)) {
		return err
	}
	return nil
}

func (s *Stage) linger(ctx context.Context, d time.Duration) error {
	return s.hope(ctx, d, func() bool { return false })
}

// commitChance is how long a wrong commit must be given to happen.
func (s *Stage) commitChance() time.Duration {
	return min(s.Spec.Settings.Consumer.CommitInterval, 5*time.Second) + 250*time.Millisecond
}

// first returns a running process whose status passes the test, or nil.
func (s *Stage) first(test func(fleet.Status) bool) *fleet.Process {
	for _, p := range s.Fleet.Running() {
		if test(p.Status()) {
			return p
		}
	}
	return nil
}

// pick returns a running process, by the seed. Some run for as long as none has died.
func (s *Stage) pick() (*fleet.Process, error) {
	draw, running := s.Rand.Int(), s.Fleet.Running()
	if len(running) == 0 {
		return nil, ErrDied
	}
	return running[draw%len(running)], nil
}

// Start starts an instance, and waits until it has opened its wiring.
func (s *Stage) Start(ctx context.Context, instance string) (*fleet.Process, error) {
	p, err := s.Fleet.Start(instance)
	if err != nil {
		return nil, err
	}
	return p, s.awaitReady(ctx, p)
}

func (s *Stage) awaitReady(ctx context.Context, p *fleet.Process) error {
	return s.Await(ctx, p.Name+" to start", func() bool { return !p.Status().Ready.IsZero() })
}

// Stop sends SIGTERM, and kills the process if it is still there after Shutdown.
func (s *Stage) Stop(ctx context.Context, p *fleet.Process) error {
	p.Stop()
	select {
	case <-p.Done():
	case <-time.After(s.Shutdown):
		p.Kill()
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Recover waits until the service is at work again: on every partition, and
// sending from every process.
func (s *Stage) Recover(ctx context.Context, from string) error {
	since := time.Now()
	for _, in := range s.Inputs {
		for partition := range int32(in.Spec.Settings.Topic.Partitions) {
			what := fmt.Sprint("work on partition ", partition)
			if len(s.Inputs) > 1 {
				what += " of " + in.Declared
			}
			err := s.Await(ctx, what+" after "+from, func() bool {
				return s.first(func(st fleet.Status) bool { return st.Began[probe.Place(in.Index, partition)].After(since) }) != nil
			})
			if err != nil {
				return err
			}
		}
	}
	if !scratch.Sends(s.Spec) {
		return nil
	}
	for _, p := range s.Fleet.Running() {
		if err := s.recoverSender(ctx, p, since, from); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stage) recoverSender(ctx context.Context, p *fleet.Process, since time.Time, from string) error {
	what := p.Name + " to send after " + from
	if slices.ContainsFunc(s.Spec.Inputs, totallyOrdered) && !s.Spec.HasOutbox() {
		// One failed send stops such a producer for good, and an operator restarts it.
		if err := s.Await(ctx, what, func() bool { return p.Status().Reported.After(since) }); err != nil || p.Status().Accepted.After(since) {
			return err
		}
		if err := s.Stop(ctx, p); err != nil {
			return err
		}
		successor, err := s.Start(ctx, p.Instance)
		if err != nil {
			return err
		}
		p = successor
	}
	return s.Await(ctx, what, func() bool { return p.Status().Accepted.After(since) })
}

func totallyOrdered(in specs.Input) bool { return in.Ordering == specs.OrderTotal }

// Heal starts each instance that has left with a disk spool, which only it can send.
func (s *Stage) Heal(ctx context.Context) error {
	if s.Spec.Spool != specs.DiskSpool {
		return nil
	}
	for _, p := range s.Fleet.All() {
		if !s.runs(p.Instance) {
			if _, err := s.Start(ctx, p.Instance); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Stage) runs(instance string) bool {
	return slices.ContainsFunc(s.Fleet.Running(), func(p *fleet.Process) bool { return p.Instance == instance })
}
