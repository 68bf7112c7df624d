package regen

import (
	"go/ast"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// appDir holds the team's code that kgen's commands call.
const appDir = "internal/app"

// planStarter adds the team's files that the project never had, and checks
// that its code fits the new wiring. It never changes a file of the team's.
func (p *planner) planStarter() error {
	app, err := p.readTeams(appDir)
	if err != nil {
		return err
	}
	for _, f := range p.files {
		if _, known := p.project.Lock.Files[f.Path]; known || f.Owner != templates.Team || f.Path == questions.AnswersFileName {
			continue
		}
		theirs, err := p.read(f.Path)
		if err != nil {
			return err
		}
		if theirs != nil {
			continue
		}
		if path.Dir(f.Path) == appDir && path.Ext(f.Path) == ".go" {
			// The starter's tests are of the starter's event, which the team may have replaced.
			file := parseGo(f.Path, f.Content)
			if strings.HasSuffix(f.Path, "_test.go") || app.declaresAnyOf(file) {
				continue
			}
			app = append(app, file)
		}
		p.write(f, Create, nil, f.Content)
	}
	if !p.Spec.IsPackage() {
		additions, err := p.readTeams(templates.KafkaDir)
		if err != nil {
			return err
		}
		p.checkFit(app, append(additions, p.rendered(templates.KafkaDir)...).declarations())
	} else if api := p.changedAPI(); len(api) > 0 {
		p.problem(Misfit, "", "The package's API changes (%s), and kgen does not read the code that calls it: adapt that, and build it.", strings.Join(api, ", "))
	}
	p.checkDialect()
	return nil
}

// checkDialect reports, once, that the team's SQL runs in another database's transactions.
func (p *planner) checkDialect() {
	before := p.project.Lock.Answers
	was := specs.Spec{Dedupe: specs.Store(before[specs.KeyDedupe]), Outbox: specs.Store(before[specs.KeyOutbox])}
	runsTeamSQL := p.Spec.HasOutbox() || p.Spec.Atomic() && !p.Spec.HasRedis()
	if runsTeamSQL && was.HasSQL() && was.SQL() != p.Spec.SQL() {
		p.problem(Misfit, "", "Your SQL was written for %s, and kgen cannot check it: port it to %s, and run your tests.", was.SQL(), p.Spec.SQL())
	}
}

// readTeams returns the Go files of a folder that are not kgen's.
func (p *planner) readTeams(dir string) (files goPackage, err error) {
	entries, _ := os.ReadDir(filepath.Join(p.Dir, filepath.FromSlash(dir)))
	for _, entry := range entries {
		name := dir + "/" + entry.Name()
		if path.Ext(name) != ".go" || generator.IsIgnored(entry.Name()) || p.isKgens(name) {
			continue
		}
		text, err := p.read(name)
		if err != nil {
			return nil, err
		}
		files = append(files, parseGo(name, text))
	}
	return files, nil
}

// rendered parses the freshly rendered Go files of one folder.
func (p *planner) rendered(dir string) (files goPackage) {
	for _, f := range p.files {
		if path.Dir(f.Path) == dir && path.Ext(f.Path) == ".go" && !strings.HasSuffix(f.Path, "_test.go") {
			files = append(files, parseGo(f.Path, f.Content))
		}
	}
	return files
}

// changedAPI returns the exported names that the steps remove from a package,
// or give another form.
func (p *planner) changedAPI() (names []string) {
	var old goPackage
	for _, step := range p.Steps {
		if path.Dir(step.Path) == "." && path.Ext(step.Path) == ".go" && step.Before != nil {
			old = append(old, parseGo(step.Path, step.Before))
		}
	}
	now := p.rendered(templates.WiringDir(p.Spec)).declarations()
	for name, was := range old.declarations() {
		if _, method, _ := strings.Cut(name, "."); ast.IsExported(name) && (method == "" || ast.IsExported(method)) && form(now[name].node) != form(was.node) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// checkFit finds, without a compiler, where the team's code and kgen's no
// longer meet. It runs every time, so a project is not called current until
// the code fits.
func (p *planner) checkFit(app goPackage, wiring map[string]declaration) {
	wiringPath := p.Spec.WiringImport()
	for _, file := range app {
		if other := file.otherWiring(p.Spec.Module); other != "" {
			p.problem(Misfit, file.path, "It imports %s, and the module's is %s: replace it.", other, wiringPath)
		} else if gone := file.missingFrom(wiringPath, wiring); len(gone) > 0 {
			p.problem(Misfit, file.path, "It uses %s, which the service no longer has.", strings.Join(gone, ", "))
		}
	}
	have, starter := app.declarations(), p.rendered(appDir).declarations()
	for _, name := range p.rendered("cmd/" + p.Spec.Name).callsInto(p.Spec.Module + "/" + appDir) {
		want, isFunc := starter[name].node.(*ast.FuncDecl)
		got, declared := have[name]
		switch theirs, _ := got.node.(*ast.FuncDecl); {
		case !isFunc:
		case !declared && !app.mayPromote(name):
			p.problem(Misfit, appDir, "It needs %s.", signature(want))
		case theirs != nil && !sameShape(theirs, got.file.imports(wiringPath), want, starter[name].file.imports(wiringPath)):
			p.problem(Misfit, got.file.path, "%s no longer fits. It must take the form %s.", want.Name.Name, signature(want))
		}
	}
}
