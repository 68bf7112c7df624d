// Package fleet runs the probe's processes, and records what they do.
package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/probe"
)

// Fleet is the processes of one run. It is safe for concurrent use.
type Fleet struct {
	program string
	env     func(instance string) []string

	mu        sync.Mutex
	processes []*Process
}

// New returns a fleet with no processes. env gives each instance's environment.
func New(program string, env func(instance string) []string) *Fleet {
	return &Fleet{program: program, env: env}
}

// SetUp has the probe create the service's topics and tables.
func (f *Fleet) SetUp(ctx context.Context, instance string, replicas int) error {
	cmd := exec.CommandContext(ctx, f.program, "-"+probe.SetUpFlag, strconv.Itoa(replicas))
	cmd.Env, cmd.SysProcAttr, cmd.WaitDelay = f.env(instance), ownGroup(), outputDelay
	if out, err := cmd.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("the service could not create its scratch topics and tables (%w): %s", err, bytes.TrimSpace(out))
	}
	return nil
}

// Start starts the next life of an instance.
func (f *Fleet) Start(instance string) (*Process, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	life := 1
	for _, p := range f.processes {
		if p.Instance == instance {
			life++
		}
	}
	cmd := exec.Command(f.program)
	cmd.Env, cmd.SysProcAttr = f.env(instance), ownGroup()
	p, err := start(cmd, instance, instance+strconv.Itoa(life))
	if err != nil {
		return nil, fmt.Errorf("starting the probe: %w", err)
	}
	f.processes = append(f.processes, p)
	return p, nil
}

// All returns every process so far, oldest first.
func (f *Fleet) All() []*Process {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.processes)
}

// Running returns the processes that have not exited, oldest first.
func (f *Fleet) Running() []*Process { return slices.DeleteFunc(f.All(), (*Process).Exited) }

// Committed returns, for each partition, the offset of the last commit that was asked for.
func (f *Fleet) Committed() map[int32]int64 {
	committed, last := make(map[int32]int64), make(map[int32]time.Time)
	for _, p := range f.All() {
		status := p.Status()
		for partition, asked := range status.Committed {
			if asked.After(last[partition]) {
				committed[partition], last[partition] = status.Offsets[partition], asked
			}
		}
	}
	return committed
}

// Tell gives a command to every running process.
func (f *Fleet) Tell(c probe.Command) {
	for _, p := range f.Running() {
		p.Tell(c)
	}
}

// Kill kills whatever still runs.
func (f *Fleet) Kill() {
	for _, p := range f.Running() {
		p.Kill()
	}
}

// Record adds to h what the processes did. They must all have exited.
func (f *Fleet) Record(h *history.History) {
	for _, p := range f.All() {
		p.mu.Lock()
		life := p.life
		life.Log = p.Log()
		h.Processes = append(h.Processes, life)
		h.Runs = append(h.Runs, p.journal.runs...)
		h.Commits = append(h.Commits, p.journal.commits...)
		h.Sends = append(h.Sends, p.journal.sends...)
		h.Queued = append(h.Queued, p.journal.queued...)
		p.mu.Unlock()
	}
}
