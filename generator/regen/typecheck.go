package regen

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/specs"
)

// errUnknownPackage is the answer for a package outside the module. go/types then gives
// whatever comes from it the invalid type, about which nothing is ever reported.
var errUnknownPackage = errors.New("not in the module")

type importerFunc func(pkg string) (*types.Package, error)

func (f importerFunc) Import(pkg string) (*types.Package, error) { return f(pkg) }

// typesOf checks files as far as it can. It reads functions' bodies only if there is an info to fill.
func typesOf(pkg string, fset *token.FileSet, files []*ast.File, imports importerFunc, info *types.Info) *types.Package {
	config := types.Config{Importer: imports, IgnoreFuncBodies: info == nil, FakeImportC: true, DisableUnusedImportCheck: true, Error: func(error) {}}
	checked, _ := config.Check(pkg, fset, files, info) // errors are certain, with imports missing
	return checked
}

// engineTypes has the declarations of each of the engine's packages, for all modules.
var engineTypes memo[*types.Package]

func importEngine(name string) (*types.Package, error) {
	return engineTypes.get(name, func() (*types.Package, error) {
		fset := token.NewFileSet()
		var files []*ast.File
		for _, f := range generator.EngineSource(name) {
			if path.Ext(f.Path) == ".go" {
				file, _ := parser.ParseFile(fset, f.Path, f.Content, parser.SkipObjectResolution)
				files = append(files, file)
			}
		}
		if len(files) == 0 {
			return nil, errUnknownPackage
		}
		return typesOf(specs.EnginePath+"/"+name, fset, files, func(pkg string) (*types.Package, error) {
			if name, ok := strings.CutPrefix(pkg, specs.EnginePath+"/"); ok {
				return importEngine(name)
			}
			return nil, errUnknownPackage
		}, nil), nil
	})
}

// A program is a module's Go code as this run leaves it, with its types.
type program struct {
	m       *module
	fset    *token.FileSet
	folders map[string]*folder // by import path
	owners  map[*types.Package]*planner
	misuses []misuse
}

// A folder holds one package, and its tests.
type folder struct {
	kgens, teams generator.Files // with paths from the module's root
	owner        *planner        // of kgens

	visited, affected bool // see reachesKgen
	begun             bool
	types             *types.Package
}

// ignored matches the constraint of a file that is never built with its folder.
var ignored = regexp.MustCompile(`(?m)^//go:build\s+\(?(ignore|never|exclude)\b`)

func isNeverBuilt(f generator.File) bool {
	return bytes.Contains(f.Content, []byte("//go:build")) && ignored.Match(f.Content)
}

// findMisuses returns the places where the team's code uses what kgen's does not have.
// It keeps no record, so each run finds them again until they are mended.
func (m *module) findMisuses() []misuse {
	g := program{m: m, fset: token.NewFileSet(), folders: map[string]*folder{}, owners: map[*types.Package]*planner{}}
	at := func(name string) *folder {
		pkg := path.Join(m.path(), path.Dir(name))
		if g.folders[pkg] == nil {
			g.folders[pkg] = &folder{}
		}
		return g.folders[pkg]
	}
	rendered := map[string][]byte{}
	for _, p := range m.projects {
		for _, f := range p.files {
			if path.Ext(f.Path) != ".go" {
				continue
			}
			name := path.Join(p.host.Down, f.Path)
			if rendered[name] = f.Content; p.isKgens(f.Path) {
				dir := at(name)
				dir.kgens, dir.owner = append(dir.kgens, generator.File{Path: name, Content: f.Content}), p
			}
		}
	}
	edited := false
	for _, f := range m.teamCode {
		if !isNeverBuilt(f) {
			at(f.Path).teams = append(at(f.Path).teams, f)
			edited = edited || !bytes.Equal(f.Content, rendered[f.Path])
		}
	}
	if !edited {
		return nil // it is the starter of these answers
	}
	for _, pkg := range slices.Sorted(maps.Keys(g.folders)) {
		if len(g.folders[pkg].teams) > 0 && g.reachesKgen(pkg) {
			_, _ = g.load(pkg)
		}
	}
	return g.misuses
}

// reachesKgen reports whether a package could hold a value of one of kgen's types.
func (g *program) reachesKgen(pkg string) bool {
	dir := g.folders[pkg]
	if dir == nil {
		_, isEngine := g.engineName(pkg)
		return isEngine
	}
	if !dir.visited {
		dir.visited = true
		dir.affected = len(dir.kgens) > 0 || slices.ContainsFunc(dir.teams, func(f generator.File) bool {
			return slices.ContainsFunc(g.m.importsOf(f), g.reachesKgen)
		})
	}
	return dir.affected
}

func (g *program) engineName(pkg string) (string, bool) {
	return strings.CutPrefix(pkg, g.m.projects[0].Spec.EngineImport()+"/")
}

// load is the importer. It inspects the team's files in each package that it is asked for.
func (g *program) load(pkg string) (*types.Package, error) {
	if name, isEngine := g.engineName(pkg); isEngine {
		return importEngine(name)
	}
	dir := g.folders[pkg]
	if dir == nil || !g.reachesKgen(pkg) {
		return nil, errUnknownPackage
	}
	if !dir.begun {
		dir.begun = true
		g.check(pkg, dir)
	}
	if dir.types == nil {
		return nil, errUnknownPackage // two packages' tests may import each other's package
	}
	return dir.types, nil
}

func (g *program) check(pkg string, dir *folder) {
	var inside, outside []*ast.File
	teams := map[*ast.File]bool{}
	for i, f := range slices.Concat(dir.kgens, dir.teams) {
		file, _ := parser.ParseFile(g.fset, f.Path, f.Content, parser.SkipObjectResolution) // the compiler reports what is wrong
		if teams[file] = i >= len(dir.kgens); strings.HasSuffix(file.Name.Name, "_test") && strings.HasSuffix(f.Path, "_test.go") {
			outside = append(outside, file)
		} else {
			inside = append(inside, file)
		}
	}
	forgetVariants(inside, teams)
	forgetVariants(outside, teams)
	var info *types.Info
	if len(dir.teams) > 0 {
		info = &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	}
	if len(inside) > 0 {
		dir.types = typesOf(pkg, g.fset, inside, g.load, info)
		if dir.owner != nil {
			g.owners[dir.types] = dir.owner
		}
	}
	if len(outside) > 0 {
		typesOf(pkg+"_test", g.fset, outside, g.load, info)
	}
	for _, file := range slices.Concat(inside, outside) {
		if teams[file] {
			inspector{g, info}.inspect(file)
		}
	}
}
