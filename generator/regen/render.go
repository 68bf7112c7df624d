package regen

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/kgen/kgen/explain"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas/load"
	"github.com/kgen/kgen/specs"
)

// render reads the project, and renders it from its answers.
func (p *planner) render(ctx context.Context) error {
	opts := p.opts
	project, err := p.open(ctx)
	if err != nil {
		return err
	}
	if project.Lock == nil {
		return fmt.Errorf("%s does not exist, so kgen cannot tell its own text from your edits: restore %s from version control, or if the project was never generated, run kgen new . --answers %s",
			filepath.Join(p.Dir, filepath.FromSlash(generator.LockPath)), generator.RecordsDir, questions.AnswersFileName)
	}
	origin, err := p.findTeam(project)
	if err != nil {
		return err
	}
	if err := p.resolve(project, opts.Changes); err != nil {
		return err
	}
	files, err := generator.RenderProject(p.Spec, origin)
	if err != nil {
		return err
	}
	if files, err = files.Stamped(opts.build()); err != nil {
		return err
	}
	p.Changes = changesOf(*project.Lock, p.Spec, origin.Profiles)
	if files, err = p.recordTeam(project, origin.Profiles, files); err != nil {
		return err
	}
	p.Notes = append(p.Notes, explain.Advisories(p.Spec, project.Lock.Answers)...)
	p.Notes = append(p.Notes, explain.PartitionAdvisories(p.Spec, project.Lock.Answers, project.Lock.Settings)...)
	p.addBranchMigrations(origin.Profiles)
	p.notePins(project)
	p.noteSchemas()
	if !opts.AcceptMigration {
		for _, text := range p.Migrations {
			p.problem(Migration, "", "%s", text)
		}
	}
	p.project, p.origin = project, origin
	p.files = files
	return nil
}

// notePins explains each id-scope that kgen adds to kgen.yaml unasked.
func (p *planner) notePins(project generator.Project) {
	for _, topic := range p.Spec.InputTopics() {
		key := questions.InputKey(topic, specs.KeyIDScope)
		if scope := p.Spec.Given[key]; scope != "" && project.Answers[key] == "" && p.opts.Changes[key] == "" {
			p.note("%s gets id-scope: %s in %s, so that it keeps its ids and its handler. Leave that line there.", topic, scope, questions.AnswersFileName)
		}
	}
}

func (p *planner) resolve(project generator.Project, changes questions.Answers) (err error) {
	answers := project.Amended(p.Team.Catalog, changes)
	isPackage := specs.Layout(project.Lock.Answers[specs.KeyLayout]) == specs.LayoutPackage
	if isPackage != (specs.Layout(answers[specs.KeyLayout]) == specs.LayoutPackage) {
		return errors.New("a project keeps its layout: generate the other with kgen new, and move your code there")
	}
	if isPackage {
		// Its import path follows a move, or a new name of its host.
		if answers, err = generator.Place(p.Dir, answers.With(questions.Answers{specs.KeyModule: changes[specs.KeyModule]})); err != nil {
			return err
		}
	}
	if p.Spec, err = p.Team.Resolve(answers); err == nil {
		p.Spec, err = generator.InModule(p.Dir, p.Spec)
	}
	if err != nil {
		return err
	}
	p.Spec, err = generator.LoadSchemas(p.Team.Catalog, p.Spec, p.Dir, load.Source{From: func(key string) string {
		if changes[key] == "" || p.opts.PathsFrom == nil {
			return ""
		}
		return p.opts.PathsFrom(key)
	}})
	return err
}
