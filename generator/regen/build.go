package regen

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kgen/kgen/generator"
)

// planUnlessOlder plans the run, and refuses one that could undo a newer kgen's work.
// A build that would change nothing is never refused.
func (r *Result) planUnlessOlder(opts Options) error {
	err := r.plan(opts)
	if opts.AcceptBuild || err == nil && !r.changesFiles() {
		return err
	}
	// The plan may have failed on an answer that only the newer build knows.
	lock, lockErr := generator.ReadLock(r.Dir)
	if lockErr != nil {
		return err
	}
	if refusal := lock.CheckBuild(opts.build()); refusal != nil {
		return errors.Join(fmt.Errorf("%s: %w\nTo regenerate with this build all the same, add --accept-build",
			filepath.Join(r.Dir, filepath.FromSlash(generator.LockPath)), refusal), err)
	}
	return err
}

// planLock comes after the other steps. Where the lock would only name another
// kgen, it stays as it is, so that a build that gives the same files is no drift.
func (p *planner) planLock() error {
	was := p.project.Lock
	lock, err := p.files.Lock()
	if err != nil {
		return err
	}
	lock.Kgen, lock.Build = was.Kgen, was.Build
	unchanged, err := lock.File()
	if err != nil {
		return err
	}
	if !p.changesFiles() && generator.Hash(unchanged.Content) == generator.Hash(p.model) {
		return nil
	}
	lock.Kgen, lock.Build = generator.Version, p.build
	f, err := lock.File()
	if err != nil {
		return err
	}
	p.write(f, Replace, p.model, f.Content)
	changes := []Change{{Key: "kgen", From: was.Kgen, To: lock.Kgen}, {Key: "build", From: was.Build.ID(), To: lock.Build.ID()}}
	p.Answers = append(slices.DeleteFunc(changes, func(c Change) bool { return c.From == c.To }), p.Answers...)
	return nil
}
