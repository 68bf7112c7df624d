package regen

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// planLeftovers deals with the files that are no longer rendered.
func (p *planner) planLeftovers() error {
	for _, name := range slices.Sorted(maps.Keys(p.project.Lock.Files)) {
		if err := p.planLeftover(name, p.project.Lock.Files[name]); err != nil {
			return err
		}
	}
	p.findStrays()
	return nil
}

func (p *planner) planLeftover(name string, locked generator.LockedFile) error {
	if locked.Base != "" && p.files.Find(locked.Base) == nil {
		if base, err := p.read(locked.Base); err != nil {
			return err
		} else if base != nil {
			p.Steps = append(p.Steps, Step{Path: locked.Base, Owner: templates.Kgen, Action: Delete, Before: base})
		}
	}
	if p.files.Find(name) != nil {
		return nil
	}
	theirs, err := p.read(name)
	switch {
	case theirs == nil:
		return err
	case locked.Owner == templates.Team:
		p.note("%s is yours, and these answers have no use for it.", name)
	case generator.Hash(theirs) == locked.Hash:
		p.Steps = append(p.Steps, Step{Path: name, Owner: locked.Owner, Action: Delete, Before: theirs})
	case !generator.HasNotice(theirs):
		p.note("%s is no longer generated. It stays, since it was edited.", name)
	}
	return nil
}

// findStrays names the files that say they are kgen's and are not rendered,
// which it does on every run until they are gone. Those in the folder of a
// renamed command are named once.
func (p *planner) findStrays() {
	oldCommand := "cmd/" + p.project.Lock.Answers[specs.KeyName]
	tops := []string{templates.KafkaDir, generator.EngineDir, "cmd", "migrations"}
	if p.Spec.IsPackage() {
		tops = []string{"."}
	}
	for _, top := range tops {
		_ = fs.WalkDir(os.DirFS(p.Dir), top, func(name string, _ fs.DirEntry, _ error) error {
			if ext := path.Ext(name); ext != ".go" && ext != ".sql" || p.isKgens(name) {
				return nil
			}
			if text, _ := p.read(name); generator.HasNotice(text) {
				p.problem(Leftover, name, "It is no longer generated, and stays because it was edited. It may not build: delete it, or remove its first line to make it yours.")
			} else if path.Dir(name) == oldCommand && oldCommand != "cmd/"+p.Spec.Name {
				p.problem(Leftover, name, "It is yours, and the command that it was a part of is now cmd/%s: move it there.", p.Spec.Name)
			}
			return nil
		})
	}
}

// isKgens reports whether kgen writes or deletes a file in this run.
func (p *planner) isKgens(name string) bool {
	if f := p.files.Find(name); f != nil {
		return f.Owner == templates.Kgen
	}
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Path == name && s.Action == Delete })
}
