package regen

import (
	"go/ast"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/templates"
)

// appDir holds the team's code that kgen's commands call.
const appDir = "internal/app"

// planStarter adds the team's files that the project never had. It changes none that it has.
func (p *planner) planStarter() error {
	own, err := p.readTeams(appDir)
	if err != nil {
		return err
	}
	app := slices.Clone(own)
	added, keepsExample := map[string]bool{}, sync.OnceValue(func() bool { return p.keepsExample(own) })
	isTest := func(f generator.File) bool { return strings.HasSuffix(f.Path, "_test.go") }
	code := slices.DeleteFunc(slices.Clone(p.files), isTest)
	tests := slices.DeleteFunc(slices.Clone(p.files), func(f generator.File) bool { return !isTest(f) })
	for _, f := range append(code, tests...) { // a test may need any file that is added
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
			file := parseGo(f.Path, f.Content)
			if route, isTest := strings.CutSuffix(f.Path, "_test.go"); isTest {
				// The other tests are of the starter's event, which the team may have replaced.
				if !added[route+".go"] || !templates.IsRouteFile(route+".go") || !app.canHost(file, p.Spec.HasSQL()) {
					continue
				}
			} else if app.declaresAnyOf(file) {
				p.note("The starter's %s is not added, because your code already has some of its names.", f.Path)
				continue
			}
			app, added[f.Path] = append(app, file), true
			if !keepsExample() && (f.Path != appDir+"/schema.go" || !own.mentions(exampleTable)) {
				if f.Content, err = withoutExample(file); err != nil {
					return err
				}
			}
			if f.Content, err = own.forOwnApp(parseGo(f.Path, f.Content)); err != nil {
				return err
			}
		}
		p.write(f, Create, nil, p.withUsualHeader(f))
	}
	return nil
}

// canHost reports whether the package has the functions that a route's test passes to kafkatest,
// and none of that test's own names.
func (p goPackage) canHost(test goFile, needsMigrate bool) bool {
	taken := p.functions()
	for name := range (goPackage{test}).functions() {
		if taken[name] {
			return false
		}
	}
	return taken["Configure"] && (taken["Migrate"] || !needsMigrate)
}

// functions returns the names of the package's functions, those of its tests included.
func (p goPackage) functions() map[string]bool {
	names := map[string]bool{}
	for _, f := range p {
		for _, decl := range f.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok && decl.Recv == nil {
				names[decl.Name.Name] = true
			}
		}
	}
	return names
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
