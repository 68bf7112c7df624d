// Package regen brings generated projects up to date without losing an edit.
// A plan compares three things: the lock, which says what kgen wrote, the files
// as they are, and a fresh rendering.
package regen

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Options are the choices for the projects that a run names.
type Options struct {
	Changes questions.Answers // as for Answers.With
	// PathsFrom returns the folder at which the schemas' paths in one of Changes begin.
	// If it is nil, that is the project's.
	PathsFrom       func(key string) string
	Finder          *generator.Finder
	DryRun          bool
	Brief           bool // results keep no file's text, and of the Spec only its Profile
	Force           bool // replace kgen's files even if they were edited, and keep copies
	AcceptMigration bool
	AcceptBuild     bool            // go on though the project's build of this version may be newer
	Build           generator.Build // the running program's, if it is left empty
}

func (o Options) build() generator.Build { return cmp.Or(o.Build, generator.ThisBuild()) }

// Status is a project's state after a run.
type Status string

// The statuses of a project.
const (
	Current   Status = "current"   // there was nothing to do
	Outdated  Status = "outdated"  // a dry run found changes to make
	Updated   Status = "updated"   // the changes were made
	Attention Status = "attention" // its files are up to date, but the team has work to do
	Stopped   Status = "stopped"   // nothing was written, because the team must decide something first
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

	copies teamCopies
}

// A Problem is something that the team must resolve.
type Problem struct {
	Kind    ProblemKind `json:"kind"`
	Path    string      `json:"path,omitempty"`
	Message string      `json:"message"`
}

// ProblemKind says what a problem is about.
type ProblemKind string

// The first six kinds stop a run before it writes.
const (
	Edited      ProblemKind = "edited"      // one of kgen's files
	Migration   ProblemKind = "migration"   // a change that leaves state behind
	Unresolved  ProblemKind = "unresolved"  // an earlier run's conflict
	Interrupted ProblemKind = "interrupted" // an earlier run, which a dry run cannot complete
	Waiting     ProblemKind = "waiting"     // another project of the module, which has stopped or failed
	Missing     ProblemKind = "missing"     // go.mod or go.sum
	Conflict    ProblemKind = "conflict"
	Leftover    ProblemKind = "leftover"  // an edited file that kgen no longer writes
	Vendor      ProblemKind = "vendor"    // the vendor folder, against go.mod
	Misfit      ProblemKind = "misfit"    // the team's code, against the new wiring
	Replaced    ProblemKind = "replaced"  // a module that the guarantee rests on
	Workspace   ProblemKind = "workspace" // go.work, against go.mod
)

// stops reports whether nothing is written until the problem is resolved.
func (p Problem) stops() bool {
	return slices.Contains([]ProblemKind{Edited, Migration, Unresolved, Interrupted, Waiting, Missing}, p.Kind)
}

func (r *Result) problem(kind ProblemKind, path, format string, args ...any) {
	r.Problems = append(r.Problems, Problem{kind, path, fmt.Sprintf(format, args...)})
}

func (r *Result) fail(err error) { *r = Result{Dir: r.Dir, Status: Failed, Err: err} }

func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}
