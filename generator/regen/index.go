package regen

import (
	"cmp"
	"path"
	"slices"

	"github.com/kgen/kgen/generator"
)

// An index spares each project of a module a look at all the others.
type index struct {
	rank      map[*planner]int
	byImport  map[string][]*planner // by the import path of their folder
	ownEngine []*planner            // the first with each place for the engine, of which there is usually one
	hasGo     map[string]bool       // the folders that have Go code after this run
	teamCode  map[*planner]generator.Files
}

func newIndex(m *module) *index {
	x := &index{rank: map[*planner]int{}, byImport: map[string][]*planner{}, hasGo: map[string]bool{}, teamCode: map[*planner]generator.Files{}}
	byFolder := map[string][]*planner{}
	for i, p := range m.projects {
		x.rank[p], x.byImport[p.Spec.Module], byFolder[p.host.Down] = i, append(x.byImport[p.Spec.Module], p), append(byFolder[p.host.Down], p)
		if !slices.ContainsFunc(x.ownEngine, func(other *planner) bool { return hostOf(other) == hostOf(p) }) {
			x.ownEngine = append(x.ownEngine, p)
		}
		for _, f := range p.files {
			if path.Ext(f.Path) == ".go" {
				x.hasGo[path.Join(p.host.Down, path.Dir(f.Path))] = true
			}
		}
	}
	for _, f := range m.teamCode {
		x.hasGo[path.Dir(f.Path)] = true
		concerned := slices.Concat(x.ownEngine, above(byFolder, f.Path))
		for _, pkg := range f.Imports() {
			concerned = append(concerned, above(x.byImport, pkg)...)
		}
		for _, p := range x.inOrder(concerned) {
			x.teamCode[p] = append(x.teamCode[p], f)
		}
	}
	return x
}

func hostOf(p *planner) string { return cmp.Or(p.Spec.HostModule, p.Spec.Module) }

// above returns the projects at a path and at each of its parents.
func above(projects map[string][]*planner, name string) (found []*planner) {
	for ; ; name = path.Dir(name) {
		if found = append(found, projects[name]...); name == path.Dir(name) {
			return found
		}
	}
}

func (x *index) inOrder(projects []*planner) []*planner {
	slices.SortFunc(projects, func(a, b *planner) int { return x.rank[a] - x.rank[b] })
	return slices.Compact(projects)
}

// mayOwn returns the projects for which an import path could be a place of the engine.
func (x *index) mayOwn(pkg string) []*planner {
	return x.inOrder(slices.Concat(x.ownEngine, above(x.byImport, pkg)))
}

// around returns m with only the team's code that concerns p: the files in its folder, and
// those that import one of its packages.
func (m *module) around(p *planner) *module {
	near := *m
	near.teamCode = m.index.teamCode[p]
	return &near
}
