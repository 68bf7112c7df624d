package regen

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kgen/kgen/generator"
)

// checkBuild refuses a plan that could undo a newer kgen's work. One that
// changes nothing is never refused.
func (p *planner) checkBuild(engineChanges bool) {
	if p.opts.AcceptBuild || p.Err == nil && len(p.Steps) == 0 && !engineChanges {
		return
	}
	// The plan may have failed on an answer that only the newer build knows.
	var refusal error
	if lock, err := generator.ReadLock(p.Dir); err == nil {
		refusal = lock.CheckBuild(p.opts.build())
	}
	for _, b := range p.branches {
		refusal = cmp.Or(refusal, b.lock.CheckBuild(p.opts.build()))
	}
	if refusal != nil {
		p.Err = errors.Join(fmt.Errorf("%s: %w\nTo regenerate with this build anyway, add --accept-build",
			filepath.Join(p.Dir, filepath.FromSlash(generator.LockPath)), refusal), p.Err)
	}
}

// planLock comes after the other steps. Where the lock would only name another
// kgen, it stays as it is, so that a build that gives the same files is no drift.
func (p *planner) planLock(engineChanges bool) error {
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
	if len(p.Steps) == 0 && !engineChanges && generator.Hash(unchanged.Content) == generator.Hash(p.lockText) {
		return nil
	}
	lock.Kgen, lock.Build = generator.Version, p.opts.build()
	f, err := lock.File()
	if err != nil {
		return err
	}
	p.write(f, Replace, p.lockText, f.Content)
	changes := []Change{{Key: "kgen", From: was.Kgen, To: lock.Kgen}, {Key: "build", From: was.Build.ID(), To: lock.Build.ID()}}
	p.Answers = append(slices.DeleteFunc(changes, func(c Change) bool { return c.From == c.To }), p.Answers...)
	return nil
}
