package regen

import (
	"go/ast"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/templates"
)

// appDir holds the team's code that kgen's commands call.
const appDir = "internal/app"

// planStarter adds the team's files that the project never had, and checks
// that its code fits the new wiring. It never changes a file of the team's.
func (p *planner) planStarter() error {
	app := p.readApp()
	for _, f := range p.files {
		if _, known := p.project.Lock.Files[f.Path]; known || f.Owner != templates.Team || f.Path == profiles.AnswersFileName {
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
	p.checkFit(app)

	before := p.project.Lock.Answers
	if was := before[profiles.KeyDedupe]; p.Spec.Atomic() && !p.Spec.HasRedis() && profiles.Store(was) != p.Spec.Dedupe &&
		slices.Contains([]profiles.Store{profiles.Postgres, profiles.MySQL, profiles.SQLite}, profiles.Store(was)) {
		p.problem(Misfit, "", "Your handler's SQL was written for %s, and kgen cannot check it: port it to %s, and run your tests.", was, p.Spec.Dedupe)
	}
	return nil
}

// readApp returns the Go files in appDir, as far as they can be read and parsed.
func (p *planner) readApp() (app goPackage) {
	entries, _ := os.ReadDir(filepath.Join(p.Dir, filepath.FromSlash(appDir)))
	for _, entry := range entries {
		name := appDir + "/" + entry.Name()
		if path.Ext(name) != ".go" || ignoredByGo(entry.Name()) {
			continue
		}
		if text, err := p.read(name); err == nil {
			app = append(app, parseGo(name, text))
		}
	}
	return app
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

// checkFit finds, without a compiler, where the team's code and kgen's no
// longer meet. It runs every time, so a project is not called current until
// the code fits.
func (p *planner) checkFit(app goPackage) {
	wiringPath := p.Spec.WiringImport()
	was := p.project.Lock.Answers[profiles.KeyModule]
	wiring := p.rendered(templates.EngineDir).declarations()
	for _, file := range app {
		if was != p.Spec.Module && file.imports(was+"/"+templates.EngineDir) != "" {
			p.problem(Misfit, file.path, "It imports the old module: replace %s with %s.", was, p.Spec.Module)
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
