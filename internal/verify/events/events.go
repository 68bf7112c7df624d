// Package events tests the team's own handler. It runs their program on their events, once
// undisturbed, once for each kind of fault, and undisturbed again, and compares what the runs
// leave in tables, Redis keys, outputs and dead letters.
//
// Each run starts from nothing, on an embedded broker with the service's real topic names. It
// sends one event, waits until that is committed, and takes the state: that is a step. So
// every run has the same order across keys, and the first step that differs names the record
// and the fault.
package events

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/internal/verify/events/instrument"
	"github.com/kgen/kgen/internal/verify/events/state"
	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/specs"
)

// Warning is what a user must be told before any of their code runs.
const Warning = "your handler runs for real, many times for each event: whatever it calls, other than Kafka, DATABASE_URL and REDIS_URL, " +
	"gets real requests. Point its own settings at test systems"

// Options say how to run a subject.
type Options struct {
	Events []hook.Event
	// File is the name of the events' file, for messages.
	File string
	// Env is kgen's environment, which the program gets too, apart from the service's own variables.
	Env  []string
	Seed uint64
	// Rounds multiplies the number of events that get a kill.
	Rounds int
	// SQL is run in the scratch database after the program's migrations.
	SQL string
	// Ignore names tables, patterns of Redis keys and fields that are not to be compared.
	Ignore []string
	// Progress, if set, is told of each run.
	Progress func(string)
}

// Check returns an error for a project whose program cannot be run on events.
func Check(spec specs.Spec) error {
	switch {
	case !spec.Consumes():
		return errors.New("--events tests a handler, and a producer has none: leave it out to verify how the producer sends")
	case spec.IsPackage():
		return errors.New("--events runs the program that kgen wrote, and a package is part of one that kgen does not know how to start or keep from your servers: " +
			"leave it out to verify the package's wiring, and test your handler with the package kafkatest")
	}
	return fleet.Supported()
}

// Subject is a project's own program, built with the hook.
type Subject struct {
	spec      specs.Spec
	dir, work string
	program   instrument.Program
}

// Build builds the project in dir, which was generated from spec. It writes nothing there.
// Flags are for go build.
func Build(ctx context.Context, dir string, spec specs.Spec, flags ...string) (_ *Subject, err error) {
	if err := Check(spec); err != nil {
		return nil, err
	}
	s := &Subject{spec: spec}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if s.work, err = os.MkdirTemp("", "kgen-verify-"); err != nil {
		return nil, err
	}
	if s.program, err = instrument.Build(ctx, dir, s.work, spec, flags...); err != nil {
		return nil, errors.Join(verify.OrInterrupted(ctx, err), s.Close())
	}
	return s, nil
}

// Close removes the build.
func (s *Subject) Close() error { return os.RemoveAll(s.work) }

// Run makes all the runs, and judges them. An error means that there is no verdict, or that
// something could not be removed afterwards. Whatever it has made is removed even when ctx ends.
func (s *Subject) Run(ctx context.Context, opts Options) (_ *Result, err error) {
	if opts.Rounds = max(1, opts.Rounds); opts.Progress == nil {
		opts.Progress = func(string) {}
	}
	l := &lab{Subject: s, Options: opts, began: time.Now(), name: "kgen_verify_" + strings.ToLower(rand.Text()[:10])}
	defer func() { err = errors.Join(verify.OrInterrupted(ctx, err), l.dismantle(context.WithoutCancel(ctx))) }()
	if err := l.prepare(ctx); err != nil {
		return nil, err
	}

	first, err := l.runUndisturbed(ctx, undisturbed(len(l.Events)))
	if err != nil {
		return nil, err
	}
	var mask state.Mask
	for _, name := range opts.Ignore {
		if err := mask.Ask(name, first.states); err != nil {
			return nil, fmt.Errorf("--ignore %s: %w", name, err)
		}
	}
	var faulty []*run
	for _, script := range l.scripts(first) {
		r, err := l.run(ctx, script)
		if err != nil {
			return nil, err
		}
		faulty = append(faulty, r)
	}
	again := undisturbed(len(l.Events))
	again.skewsSerials = true
	last, err := l.run(ctx, again)
	if err != nil {
		return nil, err
	}
	mask.Learn(first.states, last.states)
	return l.result(&judge{spec: s.spec, mask: &mask, first: first}, faulty, last), nil
}

// runUndisturbed returns an error if the service cannot finish the events even without faults.
func (l *lab) runUndisturbed(ctx context.Context, s script) (*run, error) {
	r, err := l.run(ctx, s)
	if err != nil || r.halt == nil {
		return r, err
	}
	if st := r.steps[len(r.states)]; len(st.events) > 0 && r.halt.started {
		return nil, fmt.Errorf("with no fault, the service cannot finish line %d of %s, so there is nothing to compare with: %s. "+
			"Give it what it needs (--sql creates tables and rows), or leave that line out", l.Events[st.events[0]].Line, l.File, r.halt.detail)
	}
	if r.halt.started {
		return nil, fmt.Errorf("with no fault, the service does not stop cleanly: %s", r.halt.detail)
	}
	return nil, fmt.Errorf("the service does not run: %s", r.halt.detail)
}
