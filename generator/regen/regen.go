// Package regen brings generated projects up to date without losing an edit.
// A plan compares three things: the lock, which says what kgen wrote, the files
// as they are, and a fresh rendering.
package regen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Options are the choices that apply to every project of a run.
type Options struct {
	Changes         questions.Answers // as for Answers.With
	Finder          *generator.Finder
	DryRun          bool
	Force           bool // replace kgen's files even if they were edited, and keep copies
	AcceptMigration bool
	AcceptBuild     bool            // go on though the project's build of this version may be newer
	Build           generator.Build // the running program's, if it is left empty
}

func (o Options) build() generator.Build { return cmp.Or(o.Build, generator.ThisBuild()) }

// Status is how a project stands after a run.
type Status string

// The statuses of a project.
const (
	Current   Status = "current"   // there was nothing to do
	Outdated  Status = "outdated"  // a dry run found changes to make
	Updated   Status = "updated"   // the changes were made
	Attention Status = "attention" // its files are up to date, but the team has work to do
	Stopped   Status = "stopped"   // nothing was written, for want of a decision
	Failed    Status = "failed"    // it could not be read, resolved or written
)

// Result is what a run did, or would do, to one project.
type Result struct {
	Dir    string
	Status Status
	Team   generator.Team
	Spec   specs.Spec
	Changes
	Steps    []Step
	Problems []Problem
	Notes    []string
	Err      error // if it Failed

	// For a package, the changes to the module around it.
	Host      generator.Host
	HostEdits []generator.HostEdit
}

// A Problem is something that the team must settle.
type Problem struct {
	Kind    ProblemKind `json:"kind"`
	Path    string      `json:"path,omitempty"`
	Message string      `json:"message"`
}

// ProblemKind says what a problem is about.
type ProblemKind string

// The first four kinds stop a run before it writes.
const (
	Edited      ProblemKind = "edited"      // one of kgen's files
	Migration   ProblemKind = "migration"   // a change that strands state
	Unresolved  ProblemKind = "unresolved"  // an earlier run's conflict
	Interrupted ProblemKind = "interrupted" // an earlier run, which a dry run cannot complete
	Conflict    ProblemKind = "conflict"
	Leftover    ProblemKind = "leftover" // an edited file that kgen no longer writes
	Vendor      ProblemKind = "vendor"   // the vendor folder, against go.mod
	Misfit      ProblemKind = "misfit"   // the team's code, against the new wiring
)

// Stops reports whether nothing is written while the problem stands.
func (p Problem) Stops() bool {
	return slices.Contains([]ProblemKind{Edited, Migration, Unresolved, Interrupted}, p.Kind)
}

func (r *Result) problem(kind ProblemKind, path, format string, args ...any) {
	r.Problems = append(r.Problems, Problem{kind, path, fmt.Sprintf(format, args...)})
}

func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Result) changesFiles() bool { return len(r.Steps)+len(r.HostEdits) > 0 }

// Run regenerates the project in dir.
func Run(ctx context.Context, dir string, opts Options) Result {
	r := Result{Dir: dir}
	if err := r.run(ctx, opts); err != nil {
		return Result{Dir: dir, Status: Failed, Err: err}
	}
	return r
}

func (r *Result) run(ctx context.Context, opts Options) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if !opts.DryRun {
		release, err := exclusively(r.Dir)
		if err != nil {
			return err
		}
		defer release()
	}
	resumed, err := r.resume(opts.DryRun)
	if err == nil && len(r.Problems) == 0 {
		err = r.planUnlessOlder(opts)
	}
	switch changes := r.changesFiles(); {
	case err != nil:
		return err
	case slices.ContainsFunc(r.Problems, Problem.Stops):
		r.Status = Stopped
		return nil
	case changes && opts.DryRun:
		r.Status = Outdated
		return nil
	case len(r.Problems) > 0:
		r.Status = Attention
	case changes || resumed:
		r.Status = Updated
	default:
		r.Status = Current
	}
	if _, err := r.Host.Apply(r.HostEdits); err != nil {
		return err
	}
	return apply(ctx, r.Dir, r.Steps)
}

// resume completes a run that was cut short, if there is one.
func (r *Result) resume(dryRun bool) (resumed bool, err error) {
	if _, err := os.Lstat(filepath.Join(r.Dir, filepath.FromSlash(journalPath))); err != nil {
		if !dryRun {
			removeStaging(r.Dir)
		}
		return false, nil
	}
	if dryRun {
		r.problem(Interrupted, "", "An earlier regen was cut short: run kgen regen to complete it.")
		return false, nil
	}
	r.note("An earlier regen was cut short, and is now complete.")
	kept, err := complete(r.Dir)
	for _, path := range kept {
		r.note("A file was edited meanwhile: your version is in %s.", path)
	}
	return true, err
}

func (r *Result) plan(opts Options) error {
	project, err := generator.Open(r.Dir)
	if err != nil {
		return err
	}
	if project.Lock == nil {
		return fmt.Errorf("%s does not exist, so kgen cannot tell its own text from your edits: restore %s from version control, or if the project was never generated, run kgen new . --answers %s",
			filepath.Join(r.Dir, filepath.FromSlash(generator.LockPath)), generator.RecordsDir, questions.AnswersFileName)
	}
	if r.Team, err = opts.Finder.Find(r.Dir, project.Profiles); err != nil {
		return err
	}
	origin := project.AnswersFile
	if origin.Profiles == "" || opts.Finder.Moves() && !opts.DryRun {
		origin.Profiles = r.Team.RecordIn(r.Dir)
	}
	if r.Team.StandIn {
		r.note("The profiles are from %s (%s), since %s does not exist.", r.Team.Dir, generator.ProfilesVar, project.Profiles)
	}
	if r.Team.Ignored != "" {
		r.note("The profiles are from %s, not from %s (%s).", r.Team.Dir, r.Team.Ignored, generator.ProfilesVar)
	}
	if err := r.resolve(project, opts.Changes); err != nil {
		return err
	}
	files, err := generator.RenderFrom(r.Spec, origin)
	if err != nil {
		return err
	}
	r.Changes = changesOf(*project.Lock, r.Spec, origin.Profiles)
	if !opts.AcceptMigration {
		for _, text := range r.Migrations {
			r.problem(Migration, "", "%s", text)
		}
	}
	p := planner{Result: r, project: project, origin: origin, files: files, force: opts.Force, build: opts.build()}
	return p.plan()
}

func (r *Result) resolve(project generator.Project, changes questions.Answers) (err error) {
	answers := project.Amended(r.Team.Catalog, changes)
	isPackage := specs.Layout(project.Lock.Answers[specs.KeyLayout]) == specs.LayoutPackage
	if isPackage != (specs.Layout(answers[specs.KeyLayout]) == specs.LayoutPackage) {
		return errors.New("a project keeps its layout: generate the other with kgen new, and move your code there")
	}
	if isPackage {
		// Its import path follows a move, or a new name of its host.
		if answers, err = generator.Place(r.Dir, answers.With(questions.Answers{specs.KeyModule: changes[specs.KeyModule]})); err != nil {
			return err
		}
	}
	r.Spec, err = r.Team.Resolve(answers)
	return err
}

// read returns a file of the project, or nil if it has none.
func (r *Result) read(path string) ([]byte, error) {
	content, err := generator.ReadFile(r.Dir, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}
