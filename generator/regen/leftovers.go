package regen

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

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
	if theirs == nil {
		return err
	}
	_, unedited := p.unedited(name, theirs, nil)
	switch {
	case locked.Owner == templates.Team && templates.IsRouteFile(strings.TrimSuffix(name, "_test.go")+".go"):
		p.note("%s tests a route that is gone, and may no longer compile: delete it.", name)
	case locked.Owner == templates.Team:
		p.note("%s is yours, and these answers have no use for it.", name)
	case unedited, Step{Path: name}.IsRecord() && p.merging():
		p.Steps = append(p.Steps, Step{Path: name, Owner: locked.Owner, Action: Delete, Before: theirs})
	case !hasNotice(name, theirs):
		p.note("%s is no longer generated. It stays, since it was edited.", name)
	}
	return nil
}

// findStrays names the files that say they are kgen's and are not rendered, on
// every run until they are gone. It also names, once, the team's files in a
// folder that kgen's code is leaving.
func (p *planner) findStrays() {
	tops := []string{templates.KafkaDir, p.Spec.SchemasDir(), "cmd", "migrations"}
	if p.Spec.IsPackage() {
		tops = []string{"."}
	}
	for _, top := range tops {
		_ = fs.WalkDir(os.DirFS(p.Dir), top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || name == ".":
			case entry.IsDir() && (generator.IsEngineFile(path.Join(p.host.Down, name)) || generator.IsProject(filepath.Join(p.Dir, name))):
				return fs.SkipDir
			case p.checkStray(name):
				p.checkLeftBehind(name)
			}
			return nil
		})
	}
}

// checkStray reports a problem if a file claims to be kgen's and is not. It
// returns whether the file is instead source code of the team's.
func (p *planner) checkStray(name string) (teams bool) {
	if ext := path.Ext(name); ext != ".go" && ext != ".sql" || p.files.Find(name) != nil || p.isKgens(name) {
		return false
	}
	text, _ := p.read(name)
	if hasNotice(name, text) {
		p.reportStray(name)
		return false
	}
	return true
}

func (p *planner) reportStray(name string) {
	cause := "It is no longer generated, and stays because it was edited."
	if _, known := p.project.Lock.Files[name]; !known {
		cause = "It is no longer generated, or not in this place, so kgen does not update it."
	}
	p.problem(Leftover, name, "%s It may not build: delete it, or remove its `Code generated` line to keep it as yours.", cause)
}

// checkStranded reports a Go file that claims to be kgen's, anywhere in the module, unless
// findStrays has. It returns whether it did.
func (m *module) checkStranded(name string) bool {
	for _, p := range m.projects {
		own := p.fromRoot(name)
		if p.files.Find(own) != nil || generator.IsEngineFile(own) || slices.ContainsFunc(p.Problems, func(problem Problem) bool { return problem.Path == own && problem.Kind == Leftover }) {
			return false
		}
	}
	p := m.projectOf(name)
	p.reportStray(p.fromRoot(name))
	return true
}

// planStrayBases deletes the merge bases that no lock lists, as a merge can leave them.
func (p *planner) planStrayBases() {
	const dir = generator.RecordsDir + "/base"
	entries, _ := os.ReadDir(filepath.Join(p.Dir, filepath.FromSlash(dir)))
	for _, entry := range entries {
		if name := dir + "/" + entry.Name(); path.Ext(name) == ".base" && !p.isKgens(name) {
			if text, _ := p.read(name); text != nil {
				p.Steps = append(p.Steps, Step{Path: name, Owner: templates.Kgen, Action: Delete, Before: text})
			}
		}
	}
}

func (p *planner) checkLeftBehind(name string) {
	dir, oldCommand := path.Dir(name), "cmd/"+p.project.Lock.Answers[specs.KeyName]
	inDir := func(other string) bool { return path.Dir(other) == dir && path.Ext(other) == ".go" }
	switch {
	case !inDir(name) || slices.ContainsFunc(p.files, func(f generator.File) bool { return inDir(f.Path) }):
	case dir == oldCommand:
		p.problem(Leftover, name, "It is yours, and the command that it was a part of is now cmd/%s: move it there.", p.Spec.Name)
	case slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Action == Delete && s.Owner == templates.Kgen && inDir(s.Path) }):
		p.problem(Leftover, name, "It is yours, and kgen has removed the rest of its package: move it to a package of your own, or delete it.")
	}
}

// isKgens reports whether kgen writes or deletes a file in this run.
func (p *planner) isKgens(name string) bool {
	if f := p.files.Find(name); f != nil {
		return f.Owner == templates.Kgen
	}
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Path == name && s.Action == Delete })
}
