// Package verify tests a project's guarantee. It builds the project's wiring
// around a probe handler, runs that as real processes under a numbered workload,
// injects faults, lets everything heal, and judges the history.
package verify

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"time"

	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/overlay"
	"github.com/kgen/kgen/specs"
)

// DefaultRate is the workload's events a second.
const DefaultRate = 200

// Options say how to run a subject.
type Options struct {
	// Brokers is a real cluster. Without it, an embedded one serves.
	Brokers []string
	// Env is kgen's environment, for the stores' URLs and the cluster's security.
	Env  []string
	Seed uint64
	// The faults are injected Rounds times, and then until there are Events.
	Rounds, Events int
	Rate           int
	// First are faults of the caller's own, to inject before the others.
	First []fault.Fault
	// Progress, if set, is told of each step.
	Progress func(string)
}

// Subject is a project, built with the probe. Several runs may use it at once.
type Subject struct {
	spec    specs.Spec
	dir     string
	program string
}

// Build builds the project in dir, which was generated from spec. It writes
// nothing there. Flags are for go build.
func Build(ctx context.Context, dir string, spec specs.Spec, flags ...string) (*Subject, error) {
	if err := fleet.Supported(); err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp("", "kgen-verify-")
	if err != nil {
		return nil, err
	}
	program, err := overlay.Build(ctx, dir, work, spec, shorten(spec), flags...)
	if err != nil {
		return nil, errors.Join(OrInterrupted(ctx, err), os.RemoveAll(work))
	}
	return &Subject{spec: spec, dir: work, program: program}, nil
}

// Close removes the build.
func (s *Subject) Close() error { return os.RemoveAll(s.dir) }

// Run runs the subject once. An error means that there is no verdict, or that
// something could not be removed afterwards. Whatever the run has made is
// removed even when ctx ends.
func (s *Subject) Run(ctx context.Context, opts Options) (result *Result, err error) {
	opts.Rounds, opts.Rate = max(1, opts.Rounds), cmp.Or(opts.Rate, DefaultRate)
	if opts.Progress == nil {
		opts.Progress = func(string) {}
	}
	r := &run{Options: opts, spec: s.spec, rand: rand.New(rand.NewPCG(opts.Seed, 0)), missed: make(map[string]string)}
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		err = OrInterrupted(ctx, err)
		cancel()
		err = errors.Join(err, r.dismantle(context.WithoutCancel(ctx)))
	}()

	if err := r.deploy(ctx, s); err != nil {
		return nil, err
	}
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	if err := r.bear(r.injectFaults(ctx)); err != nil {
		return nil, err
	}
	if err := r.end(ctx); err != nil {
		return nil, err
	}
	if err := r.observe(ctx); err != nil {
		return nil, err
	}
	return r.judge(), nil
}

// ErrInterrupted is the error of a build or a run whose context ended.
var ErrInterrupted = errors.New("interrupted, so there is no verdict")

// OrInterrupted returns ErrInterrupted in place of whichever error an interrupt happened to cause.
func OrInterrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ErrInterrupted
	}
	return err
}

// bear makes the service's failure to go on a part of its history, and returns
// any other error.
func (r *run) bear(err error) error {
	if stall, stalled := errors.AsType[fault.Stall](err); stalled {
		r.history.Stalls = append(r.history.Stalls, history.Stall{Time: time.Now(), Awaited: stall.Awaited})
		return nil
	}
	if errors.Is(err, fault.ErrDied) {
		r.history.Stalls = append(r.history.Stalls, history.Stall{Time: time.Now(), Awaited: "a process that had exited"})
		return nil
	}
	return err
}
