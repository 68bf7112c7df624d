package regen

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// planGoMod merges what one project requires into the module's go.mod and go.sum.
func (m *module) planGoMod(p *planner) error {
	locked := p.project.Lock.Files[generator.GoMod]
	theirMod, theirSum, err := m.readGoMod()
	if err != nil {
		return err
	}
	yours, resolved := withoutMarkers(theirMod, theirSum)
	if !resolved {
		m.goModConflicts = true
		p.conflictOfTheirOwn(p.host.Up + generator.GoMod)
		return nil
	}
	if !p.Spec.IsPackage() && p.host.Up != "" {
		// The service has become a part of a larger module.
		if err := p.checkJoined(yours.Mod); err != nil {
			return err
		}
		if now, err := p.files.Lock(); err != nil || now.Files[generator.GoMod].Hash == locked.Hash {
			return err
		}
		p.note("go.mod stays deleted, but what the service requires has changed: run go mod tidy.")
		return nil
	}
	base, err := p.base(locked)
	if err != nil {
		return err
	}
	if p.merging() {
		if base, yours, err = p.joinModules(yours); err != nil {
			return err
		}
	}
	if !p.Spec.IsPackage() {
		if yours.Mod, err = p.renameModule(yours.Mod); err != nil {
			return err
		}
	}
	merged, unneeded, err := merge.Modules(base, yours, p.files.Module(), func(module string) bool {
		return p.Spec.IsPackage() || len(m.projects) > 1 || m.imports(module)
	})
	if err != nil {
		return err
	}
	if p.merging() && bytes.Equal(merged.Mod, p.files.Module().Mod) {
		merged.Sum = p.files.Module().Sum
	}
	p.adviseTidy(unneeded, merged)
	p.checkVendor(m.root, merged.Mod)
	m.goMod.Mod = p.writeShared(generator.GoMod, theirMod, merged.Mod)
	m.goMod.Sum = p.writeShared(generator.GoSum, theirSum, merged.Sum)
	return nil
}

// withoutMarkers joins the sides of any conflicts in go.mod and go.sum, if they can be.
func withoutMarkers(mod, sum []byte) (joined merge.Module, ok bool) {
	joined, ok = merge.Module{Mod: merge.Plain(mod), Sum: merge.Plain(sum)}, true
	if sides := merge.Sides(joined.Mod); len(sides) > 1 {
		joined.Mod, ok = merge.Requirements(sides[0], sides[1])
	}
	if sides := merge.Sides(joined.Sum); len(sides) > 1 {
		joined.Sum = merge.Sums(sides[0], sides[1])
	}
	return joined, ok
}

// joinModules returns all that kgen required on either branch, and yours with all
// that it requires now, since go.mod and go.sum may each be of one branch alone.
func (p *planner) joinModules(yours merge.Module) (base []byte, _ merge.Module, err error) {
	for _, rendered := range p.renderings(generator.GoMod) {
		joined, _, err := merge.Modules(nil, merge.Module{Mod: rendered}, merge.Module{Mod: base}, nil)
		if err != nil {
			return nil, yours, err
		}
		base = joined.Mod
	}
	if yours, _, err = merge.Modules(nil, yours, p.files.Module(), nil); err == nil {
		yours.Sum = merge.Sums(yours.Sum, p.files.Module().Sum)
	}
	return base, yours, err
}

// readBuildList reads go.mod as this run leaves it, and the workspace.
func (m *module) readBuildList() (err error) {
	planned, _ := withoutMarkers(m.goMod.Mod, nil)
	if m.mod, err = modfile.Parse(generator.GoMod, planned.Mod, nil); err != nil {
		return err
	}
	if m.mod.Module == nil {
		return fmt.Errorf("%s declares no module: add a module line", generator.GoMod)
	}
	m.work, err = m.cache.workspaceOf(m.root)
	return err
}

func (m *module) readGoMod() (mod, sum []byte, err error) {
	if m.goMod == nil {
		root := planner{Result: Result{Dir: m.root}}
		if mod, err = root.read(generator.GoMod); err != nil {
			return nil, nil, err
		}
		if sum, err = root.read(generator.GoSum); err != nil {
			return nil, nil, err
		}
		m.goMod = &merge.Module{Mod: mod, Sum: sum}
	}
	return m.goMod.Mod, m.goMod.Sum, nil
}

// writeShared plans a change to a file at the module's root, and returns what the file will hold.
func (p *planner) writeShared(name string, before, content []byte) []byte {
	planned := len(p.Steps)
	p.write(generator.File{Path: p.host.Up + name, Owner: templates.Shared}, Merge, before, content)
	if len(p.Steps) == planned {
		return before
	}
	return p.Steps[planned].After
}

// imports reports whether the team's code or the engine's copy imports a package of a module.
func (m *module) imports(module string) bool {
	return slices.ContainsFunc(slices.Concat(m.teamCode, m.engine), func(f generator.File) bool {
		return bytes.Contains(f.Content, []byte(module)) && slices.ContainsFunc(f.Imports(), func(pkg string) bool { return within(pkg, module) })
	})
}

// checkVendor compares a module's vendor folder, if it has one, with its go.mod.
func (p *planner) checkVendor(dir string, mod []byte) {
	listed, err := generator.ReadFile(dir, "vendor/modules.txt")
	if err != nil {
		return
	}
	file, err := modfile.Parse(generator.GoMod, mod, nil)
	if err != nil {
		return // the merge has reported it
	}
	lacking := slices.ContainsFunc(file.Require, func(r *modfile.Require) bool {
		return !bytes.Contains(listed, []byte("# "+r.Mod.Path+" "+r.Mod.Version))
	})
	if lacking || bytes.Count(listed, []byte("## explicit")) > len(file.Require) {
		p.problem(Vendor, "", "The vendor folder does not match go.mod: run go mod vendor.")
	}
}

func (p *planner) adviseTidy(unneeded []string, merged merge.Module) {
	if len(unneeded) > 0 {
		p.note("kgen's code no longer needs %s: run go mod tidy.", strings.Join(unneeded, ", "))
	}
	if p.Spec.CopiesEngine() {
		return
	}
	if version := generator.RequiredKgen(merged.Mod); !bytes.Contains(merged.Sum, []byte(specs.KgenModule+" "+version+" ")) {
		p.note("go.sum does not have kgen %s yet, and kgen cannot know its own checksum: run go mod tidy.", version)
	}
}

// renameModule follows a change of the module's path in the answers.
func (p *planner) renameModule(text []byte) ([]byte, error) {
	file, err := modfile.Parse(generator.GoMod, text, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: fix it, and run this again", err)
	}
	switch declared := modfile.ModulePath(text); declared {
	case p.Spec.Module:
		return text, nil
	case p.project.Lock.Answers[specs.KeyModule]:
		err = file.AddModuleStmt(p.Spec.Module)
		return modfile.Format(file.Syntax), err
	default:
		return nil, fmt.Errorf("go.mod declares the module %q, and %s has %s: make them agree, as with kgen regen --module", declared, questions.AnswersFileName, p.Spec.Module)
	}
}

func within(path, parent string) bool { return strings.HasPrefix(path+"/", parent+"/") }
