package regen

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/sync/errgroup"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// A module is the projects of one Go module. They share an engine and a go.mod,
// so they are planned together, and all of them are written or none.
type module struct {
	root     string
	opts     Options
	projects []*planner // those that were named come first
	tree     generator.Tree
	index    *index

	teamCode       generator.Files // the Go files that are not kgen's, as this run leaves them
	engine         generator.Files // the copy that the module will have
	engineChanges  bool
	goMod          *merge.Module // as the projects that were planned so far leave it
	mod            *modfile.File // as they all leave it
	goModConflicts bool          // it has a conflict that only the team can resolve
	work           *workspace    // nil if the module is built alone

	cache    *cache
	imported map[string][]string // see importsOf
}

// runModule regenerates the named projects, and the others in their module.
func runModule(ctx context.Context, named []string, opts Options, shared *cache) []Result {
	m := module{root: generator.HostOf(named[0]).Dir, opts: opts, cache: shared}
	for _, dir := range named {
		m.add(dir, opts)
	}
	if err := m.run(ctx); err != nil {
		for _, p := range m.projects {
			p.fail(err)
		}
	}
	results := make([]Result, len(m.projects))
	for i, p := range m.projects {
		results[i] = p.Result
	}
	return results
}

func (m *module) add(dir string, opts Options) {
	m.projects = append(m.projects, &planner{Result: Result{Dir: dir}, host: generator.HostOf(dir), opts: opts})
}

func (m *module) run(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if first := m.projects[0]; !generator.IsProject(first.Dir) {
		return first.render(ctx) // which says what is missing
	}
	if !m.checkHost() {
		m.setStatuses(false)
		return nil
	}
	if !m.opts.DryRun {
		release, err := generator.Exclusively(m.root)
		if err != nil {
			return err
		}
		defer release()
	}
	m.tree = generator.ReadTree(m.root)
	m.addUnnamed()
	resumed, err := m.resume()
	if resumed {
		m.tree = generator.ReadTree(m.root)
	}
	if err == nil && len(m.projects[0].Problems) == 0 {
		err = m.plan(ctx)
		for _, p := range m.projects {
			p.checkBuild(m.engineChanges)
		}
	}
	if err != nil || !m.setStatuses(resumed) || m.opts.DryRun {
		return err
	}
	return apply(ctx, m.root, m.steps())
}

// addUnnamed adds the module's other projects. The flags were not meant for
// them, apart from those that concern the engine.
func (m *module) addUnnamed() {
	opts := Options{Finder: m.opts.Finder.WithoutFlag(), DryRun: m.opts.DryRun, AcceptBuild: m.opts.AcceptBuild, Build: m.opts.Build}
	if engine, given := m.opts.Changes[specs.KeyEngine]; given {
		opts.Changes = questions.Answers{specs.KeyEngine: engine}
	}
	for _, down := range m.tree.Projects {
		if !slices.ContainsFunc(m.projects, func(p *planner) bool { return p.host.Down == down }) {
			m.add(m.pathTo(down), opts)
		}
	}
}

// pathTo names a folder of the module the way that the first project was named:
// by a relative path or an absolute one.
func (m *module) pathTo(down string) string {
	dir := filepath.Join(m.root, filepath.FromSlash(down))
	if relative, err := filepath.Rel(generator.RealPath("."), dir); err == nil && !filepath.IsAbs(m.projects[0].Dir) {
		return relative
	}
	return dir
}

// plan decides every project's steps. The engine depends on what all of them
// import, and go.mod and the locks on the engine.
func (m *module) plan(ctx context.Context) error {
	m.renderAll(ctx)
	if !m.each((*planner).planFiles) {
		return nil
	}
	if err := m.checkOneEngine(); err != nil {
		return err
	}
	if present, err := m.checkModuleFiles(); err != nil || !present {
		return err
	}
	m.readTeamCode()
	m.index = newIndex(m)
	if err := m.planEngine(); err != nil {
		return err
	}
	if !m.each(m.planGoMod) || m.goModConflicts {
		return nil
	}
	if err := m.readBuildList(); err != nil {
		return err
	}
	m.reportMisuses()
	m.each(func(p *planner) error { return p.checkCode(m.around(p)) })
	m.each(func(p *planner) error { return p.planLock(m.engineChanges) })
	for _, p := range m.projects {
		p.excuseMigrations()
	}
	return nil
}

// renderAll renders the projects side by side. No project's rendering depends on another's.
func (m *module) renderAll(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range m.projects {
		group.Go(func() error {
			p.Err = p.render(ctx)
			return nil
		})
	}
	_ = group.Wait() // each project has its own error
}

// path returns the module's path, as this run leaves it.
func (m *module) path() string { return m.mod.Module.Mod.Path }

// projectOf returns the project that holds a file of the module, or else the first.
func (m *module) projectOf(name string) *planner {
	found, depth := m.projects[0], 0
	for _, p := range m.projects {
		if (p.host.Up == "" || within(name, p.host.Down)) && len(p.host.Up) >= depth {
			found, depth = p, len(p.host.Up)
		}
	}
	return found
}

// importsOf returns what one of the team's files imports.
func (m *module) importsOf(f generator.File) []string {
	paths, known := m.imported[f.Path]
	if !known {
		paths = f.Imports()
		m.imported[f.Path] = paths
	}
	return paths
}

// each runs a stage for the projects that have not failed, and reports whether none has.
func (m *module) each(stage func(*planner) error) (ok bool) {
	ok = true
	for _, p := range m.projects {
		if p.Err == nil {
			p.Err = stage(p)
		}
		ok = ok && p.Err == nil
	}
	return ok
}

func (m *module) checkOneEngine() error {
	first := m.projects[0]
	for _, p := range m.projects {
		if p.Spec.Engine != first.Spec.Engine {
			return fmt.Errorf("%s has --engine %s and %s has --engine %s, but the projects of one module share one engine: choose it with kgen regen --engine",
				first.Dir, first.Spec.Engine, p.Dir, p.Spec.Engine)
		}
	}
	return nil
}

// readTeamCode reads the Go files that are not kgen's, with the planned steps made.
func (m *module) readTeamCode() {
	planned := map[string][]byte{}
	m.imported = map[string][]string{}
	for _, p := range m.projects {
		for _, f := range p.files {
			if p.isKgens(f.Path) {
				planned[path.Join(p.host.Down, f.Path)] = nil
			}
		}
	}
	names := slices.Clone(m.tree.GoFiles)
	for _, step := range m.steps() {
		if _, kgens := planned[step.Path]; !kgens && path.Ext(step.Path) == ".go" {
			planned[step.Path], names = step.After, append(names, step.Path)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		text, known := planned[name]
		if !known {
			text, _ = generator.ReadFile(m.root, name) // one that cannot be read is not built either
		}
		// A stranded file is built with the team's, so it keeps the packages that it imports.
		if text != nil && (!hasNotice(name, text) || m.checkStranded(name)) {
			m.teamCode = append(m.teamCode, generator.File{Path: name, Content: text})
		}
	}
}

// setStatuses gives each project its status, and reports whether the module may be written.
func (m *module) setStatuses(resumed bool) bool {
	var blocking []string
	for _, p := range m.projects {
		if p.Err != nil || slices.ContainsFunc(p.Problems, Problem.stops) {
			blocking = append(blocking, p.Dir)
		}
	}
	for _, p := range m.projects {
		slices.SortFunc(p.Steps, func(a, b Step) int { return strings.Compare(a.Path, b.Path) })
		switch {
		case p.Err != nil:
			p.fail(p.Err)
		case slices.Contains(blocking, p.Dir):
			p.Status = Stopped
		case len(blocking) > 0:
			p.Status = Stopped
			p.problem(Waiting, "", "It is updated together with the other projects of its module. Resolve the problems of %s first.", prose.Few(blocking))
		case len(p.Steps) > 0 && m.opts.DryRun:
			p.Status = Outdated
		case len(p.Problems) > 0:
			p.Status = Attention
		case len(p.Steps) > 0 || resumed:
			p.Status = Updated
		default:
			p.Status = Current
		}
	}
	return len(blocking) == 0
}

// steps returns the steps of all projects, with paths from the module's root.
// Where several change one file, such as go.mod, they become one.
func (m *module) steps() (all []Step) {
	index := map[string]int{}
	for _, p := range m.projects {
		for _, step := range p.Steps {
			step.Path = path.Join(p.host.Down, step.Path)
			if i, again := index[step.Path]; again {
				all[i].After = step.After
				continue
			}
			index[step.Path], all = len(all), append(all, step)
		}
	}
	return all
}

// resume completes a run that was interrupted, if there is one. Its journal is
// at the module's root, or in a package's folder if it covers only that package.
func (m *module) resume() (resumed bool, err error) {
	first, dirs := m.projects[0], []string{m.root}
	for _, p := range m.projects {
		if p.host.Up != "" {
			dirs = append(dirs, p.Dir)
		}
	}
	for _, dir := range dirs {
		switch pending := hasJournal(dir); {
		case pending && m.opts.DryRun:
			first.problem(Interrupted, "", "An earlier regen was interrupted: run kgen regen to complete it.")
			return false, nil
		case pending:
			kept, err := complete(dir)
			if err != nil {
				return false, err
			}
			resumed = true
			first.note("An earlier regen was interrupted, and is now complete.")
			for _, name := range kept {
				first.note("A file was edited meanwhile: your version is in %s.", filepath.Join(dir, filepath.FromSlash(name)))
			}
		case !m.opts.DryRun:
			removeStaging(dir)
		}
	}
	return resumed, nil
}
