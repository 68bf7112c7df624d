package regen

import (
	"os"
	"slices"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/templates"
)

// planRunBits gives files the run bits of their templates, once their contents are planned.
// A shared file's bit is merged as its text is: the team's stays until the template's changes.
func (p *planner) planRunBits() error {
	for _, f := range p.files {
		changed := f.Executable != p.project.Lock.Files[f.Path].Executable
		if !f.Executable && !changed {
			continue
		}
		follows := f.Owner == templates.Kgen || f.Owner == templates.Shared && changed
		i := slices.IndexFunc(p.Steps, func(s Step) bool { return s.Path == f.Path })
		switch {
		case i >= 0 && (follows || p.Steps[i].Before == nil):
			p.Steps[i].Executable = &f.Executable
		case follows && generator.RunBitDiffers(p.Dir, f):
			content, err := p.read(f.Path)
			if err != nil {
				return err
			}
			p.Steps = append(p.Steps, Step{Path: f.Path, Owner: f.Owner, Action: ChangeMode, Before: content, After: content, Executable: &f.Executable})
		}
	}
	return nil
}

// setRunBit follows carryOut, and like it can be repeated.
func (e entry) setRunBit(root *os.Root) error {
	if e.Executable == nil {
		return nil
	}
	info, err := root.Stat(e.Path)
	if err != nil {
		return err
	}
	return root.Chmod(e.Path, generator.WithRunBit(info.Mode(), *e.Executable))
}
