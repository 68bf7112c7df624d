package regen

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/templates"
)

// appDir holds the team's code that kgen's commands call.
const appDir = "internal/app"

// planStarter adds the team's files that the project never had. It changes none that it has.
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
			if strings.HasSuffix(f.Path, "_test.go") {
				continue
			}
			if app.declaresAnyOf(file) {
				p.note("The starter's %s is not added, because your code already has some of its names.", f.Path)
				continue
			}
			app = append(app, file)
		}
		p.write(f, Create, nil, f.Content)
	}
	return nil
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
