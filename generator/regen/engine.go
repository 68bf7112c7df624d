package regen

import (
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// planEngine makes the module's copy of the engine hold what its code imports,
// and nothing else. The first project reports the steps.
func (m *module) planEngine() (err error) {
	first := m.projects[0]
	if first.Spec.CopiesEngine() {
		if m.engine, err = generator.RenderEngine(first.Spec.EngineImport(), m.enginePackages()); err != nil {
			return err
		}
	}
	before := len(first.Steps)
	if err := first.planCopy(m.root, first.host.Up, m.engine); err != nil {
		return err
	}
	m.engineChanges = len(first.Steps) > before
	// A service that has given up its go.mod, to join this module, brought a copy along.
	for _, p := range m.projects {
		if p.host.Up != "" && !p.Spec.IsPackage() {
			if err := p.planCopy(p.Dir, "", nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// enginePackages returns the packages that the projects and the team's code import.
func (m *module) enginePackages() (names []string) {
	for _, p := range m.projects {
		names = append(names, p.files.ImportsUnder(p.Spec.EngineImport())...)
	}
	for _, f := range m.teamCode {
		for _, pkg := range m.importsOf(f) {
			if name, _ := m.engineImport(pkg); generator.EngineSource(name) != nil {
				names = append(names, name)
			}
		}
	}
	return names
}

// engineImport returns the name of the engine's package that an import path
// stands for, if it is one of the places where the module has or had the engine.
func (m *module) engineImport(pkg string) (name string, owner *planner) {
	for _, p := range m.index.mayOwn(pkg) {
		copied := p.Spec
		copied.Engine = specs.EngineCopy
		for _, prefix := range []string{copied.EngineImport(), specs.EnginePath} {
			if name, ok := strings.CutPrefix(pkg, prefix+"/"); ok {
				return name, p
			}
		}
		// Before the engine was shared, each project had it in these folders.
		dir, inside := strings.CutPrefix(pkg, p.Spec.Module+"/")
		name, under := strings.CutPrefix(dir, templates.KafkaDir+"/")
		if dir == "cmd/demo/rig" {
			name, under = "rig", true
		}
		if inside && under && !m.hasPackage(path.Join(p.host.Down, dir)) {
			return name, p
		}
	}
	return "", nil
}

// hasPackage reports whether a folder of the module has Go code after this run.
func (m *module) hasPackage(dir string) bool {
	return m.index.hasGo[dir]
}

// checkEngineImports reports the team's imports of the engine from a place where it no longer is.
func (p *planner) checkEngineImports(m *module) {
	for _, f := range m.teamCode {
		for _, pkg := range m.importsOf(f) {
			switch name, owner := m.engineImport(pkg); {
			case owner != p:
			case generator.EngineSource(name) == nil:
				p.problem(Misfit, p.fromRoot(f.Path), "It imports %s, which kgen's engine does not have: use what %s exports.", pkg, p.Spec.WiringImport())
			case pkg != p.Spec.EngineImport()+"/"+name:
				p.problem(Misfit, p.fromRoot(f.Path), "It imports %s, which has moved: change the import to %s/%s.", pkg, p.Spec.EngineImport(), name)
			}
		}
	}
}

// planCopy plans the engine's folder under root like a project of only kgen's
// files, and adds the outcome to p. Up leads from p's folder to root.
func (p *planner) planCopy(root, up string, files generator.Files) error {
	if generator.HasEngine(root, files) {
		return nil
	}
	e := planner{Result: Result{Dir: root}, opts: p.opts, files: files, lockText: p.lockText, owner: p}
	text, err := e.read(generator.EngineLockPath)
	if err != nil {
		return err
	}
	if e.branches, err = p.engineBranches(up, text); err != nil {
		return err
	}
	lock, err := generator.ReadEngineLock(root)
	if err != nil && !e.merging() {
		return err
	}
	locked := filesOfAll(asProjectLock(lock), e.branches)
	e.project.Lock = &generator.Lock{Files: locked}
	if text != nil {
		locked[generator.EngineLockPath] = generator.LockedFile{Owner: templates.Kgen, Hash: generator.Hash(text)}
	}
	for _, f := range files {
		if err := e.planFile(f); err != nil {
			return err
		}
	}
	if err := e.planLeftovers(); err != nil {
		return err
	}
	_ = fs.WalkDir(os.DirFS(root), specs.EngineDir, func(name string, _ fs.DirEntry, _ error) error {
		e.checkStray(name)
		return nil
	})
	for _, step := range e.Steps {
		step.Path = up + step.Path
		p.Steps = append(p.Steps, step)
	}
	for _, problem := range e.Problems {
		problem.Path = up + problem.Path
		p.Problems = append(p.Problems, problem)
	}
	for _, note := range e.Notes {
		p.note("%s", strings.ReplaceAll(note, keptDir, up+keptDir))
	}
	return nil
}
