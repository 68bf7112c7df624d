package regen

import (
	"go/ast"
	"path"
	"slices"
	"strings"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/specs"
)

// checkCode finds, without a compiler, where the team's code and kgen's no
// longer fit together. It runs every time, so a project is not called current
// until they do.
func (p *planner) checkCode(m *module) error {
	p.checkEngineImports(m)
	p.checkImports(m)
	p.checkReplacements(m)
	p.checkWorkspace(m)
	p.checkDialect()
	p.checkFormats()
	if p.Spec.IsPackage() {
		p.checkNewRoutes()
		return p.checkAPI()
	}
	p.checkApp(m)
	return nil
}

// appMethods are what the engine calls on the value that app.New returns.
var appMethods = []string{"App.Close", "App.Run"}

// checkApp compares the functions that the service's command needs from the
// team's package with the starter's.
func (p *planner) checkApp(m *module) {
	if slices.ContainsFunc(p.Problems, func(problem Problem) bool {
		return problem.Kind == Conflict && path.Dir(problem.Path) == "cmd/"+p.Spec.Name
	}) {
		return // what the command calls is not known until the conflict is resolved
	}
	app, wiring := p.teamPackage(m, appDir), p.Spec.WiringImport()
	have, starter := app.declarations(), parsePackage(p.files, appDir).declarations()
	needed := p.teamPackage(m, "cmd/"+p.Spec.Name).callsInto(p.Spec.Module + "/" + appDir)
	if slices.Contains(needed, "New") {
		needed = slices.Compact(slices.Sorted(slices.Values(append(needed, appMethods...))))
	}
	for _, name := range needed {
		want, isFunc := starter[name].node.(*ast.FuncDecl)
		got, declared := have[name]
		switch theirs, _ := got.node.(*ast.FuncDecl); {
		case !isFunc:
		case !declared && !app.mayPromote(name):
			p.problem(Misfit, appDir, "It needs %s.", inOwnNames(want, starter, have))
		case theirs != nil && !sameShape(theirs, got.file.imports(wiring), want, starter[name].file.imports(wiring)):
			p.problem(Misfit, got.file.path, "%s no longer fits. It must take the form %s.", want.Name.Name, inOwnNames(want, starter, have))
		}
	}
}

// checkAPI reports, once, the exported names that a change of answers removes
// from a package or gives another form. It renders the old answers too, since
// two versions of kgen may spell one type differently.
func (p *planner) checkAPI() error {
	if p.project.Lock.HasAnswersOf(p.Spec) {
		return nil
	}
	was := specs.Restore(p.project.Lock.Answers)
	was.Settings, was.HostModule = p.Spec.Settings, p.Spec.HostModule
	was, err := generator.WithRecordedSchemas(p.Dir, was)
	if err != nil {
		p.note("kgen cannot tell whether the package's API changes, because %s is damaged: build the code that calls it.", generator.SchemasPath)
		return nil
	}
	old, err := generator.Render(was)
	if err != nil {
		return err
	}
	var names []string
	now := parsePackage(p.files, ".").declarations()
	for name, before := range parsePackage(old, ".").declarations() {
		if _, method, _ := strings.Cut(name, "."); ast.IsExported(name) && (method == "" || ast.IsExported(method)) && form(now[name].node) != form(before.node) {
			names = append(names, name)
		}
	}
	if slices.Sort(names); len(names) > 0 {
		p.problem(Misfit, "", "The package's API changes (%s), and kgen does not compile the code that calls it: adapt that, and build it.", strings.Join(names, ", "))
	}
	return nil
}

// checkDialect reports, once, that the team's SQL runs in another database's transactions,
// or through another API.
func (p *planner) checkDialect() {
	was := specs.Restore(p.project.Lock.Answers)
	runsTeamSQL := p.Spec.HasOutbox() || p.Spec.Atomic() && !p.Spec.HasRedis()
	if runsTeamSQL && was.HasSQL() && was.SQL() != p.Spec.SQL() {
		p.problem(Misfit, "", "Your SQL was written for %s, and kgen cannot check it: port it to %s, and run your tests.", was.SQL(), p.Spec.SQL())
	}
	if was.HasSQL() && p.Spec.HasSQL() && was.UsesPgx() != p.Spec.UsesPgx() {
		p.problem(Misfit, "", "Your code's transactions change from %s to %s, which has other methods: adapt your handlers, your migrations and your calls of Enqueue, and build them. The stored data stays valid.", was.SQLAPI, p.Spec.SQLAPI)
	}
}

// checkNewRoutes reports, once, the routes that a package gains. Its caller still
// compiles without them.
func (p *planner) checkNewRoutes() {
	was := specs.Restore(p.project.Lock.Answers)
	if !was.Routed() || !p.Spec.Routed() {
		return
	}
	var added []string
	had := was.Routes()
	for _, r := range p.Spec.Routes() {
		if !slices.ContainsFunc(had, func(old specs.Route) bool { return old.GoName == r.GoName }) {
			added = append(added, r.GoName)
		}
	}
	if len(added) > 0 {
		p.problem(Misfit, "", "Routes gains %s, and New fails while a route is missing: pass a handler for each.", strings.Join(added, ", "))
	}
}

// teamPackage parses the team's Go files in one of the project's folders.
func (p *planner) teamPackage(m *module, dir string) (files goPackage) {
	for _, f := range m.teamCode {
		if path.Dir(f.Path) == path.Join(p.host.Down, dir) {
			files = append(files, parseGo(p.fromRoot(f.Path), f.Content))
		}
	}
	return files
}

// parsePackage parses the rendered Go files of one folder, without the tests.
func parsePackage(rendered generator.Files, dir string) (files goPackage) {
	for _, f := range rendered {
		if path.Dir(f.Path) == dir && path.Ext(f.Path) == ".go" && !strings.HasSuffix(f.Path, "_test.go") {
			files = append(files, parseGo(f.Path, f.Content))
		}
	}
	return files
}
