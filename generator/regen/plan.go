package regen

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/templates"
)

// Action is what a run does to one file.
type Action string

// The actions of a step.
const (
	Create       Action = "create"
	Restore      Action = "restore" // one of kgen's files, which was deleted
	Replace      Action = "replace"
	Merge        Action = "merge"
	MarkConflict Action = "conflict" // both versions are kept, between markers
	Delete       Action = "delete"
	ChangeMode   Action = "chmod" // only whether the file can be run
)

// A Step changes one file. Before is nil if it is missing, and After if it goes.
type Step struct {
	Path          string // from the project's folder; the module's own files may be above it
	Owner         templates.Owner
	Action        Action
	Before, After []byte
	Executable    *bool // the run bit that the file gets; nil leaves it as it is
}

// IsRecord reports whether the step changes only what kgen remembers, in .kgen.
func (s Step) IsRecord() bool { return strings.HasPrefix(s.Path, generator.RecordsDir+"/") }

// A planner decides the steps of one project. It only reads.
type planner struct {
	Result
	host generator.Host
	opts Options

	project  generator.Project
	origin   questions.AnswersFile
	files    generator.Files // freshly rendered, without the engine
	lockText []byte          // the lock on disk; new files get the same line ends

	branches []branch                   // of a merge that is to be settled
	headers  map[fileClass]merge.Header // see usualHeaders
	owner    *planner                   // for the engine's copy, the project that reports it
	reader   generator.Reader
}

// read returns a file of the project, or nil if it has none.
func (p *planner) read(name string) ([]byte, error) {
	content, err := p.reader.ReadFile(p.Dir, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// planFiles plans all but the engine, go.mod, go.sum and the lock.
func (p *planner) planFiles() (err error) {
	if p.lockText, err = p.read(generator.LockPath); err != nil {
		return err
	}
	for _, f := range p.files {
		if err := p.planFile(f); err != nil {
			return err
		}
	}
	if err := p.planLeftovers(); err != nil {
		return err
	}
	p.planStrayBases()
	if err := p.checkCaseChanges(); err != nil {
		return err
	}
	p.findStrays()
	if err := p.planStarter(); err != nil {
		return err
	}
	return p.planRunBits()
}

// fromRoot turns a path from the module's root into one from the project's folder.
func (p *planner) fromRoot(name string) string {
	if inside, ok := strings.CutPrefix(name, p.host.Down+"/"); ok {
		return inside
	}
	return p.host.Up + name
}

// write adds a step that gives a file content, unless it has that already.
func (p *planner) write(f generator.File, action Action, before, content []byte) {
	after := merge.EndsLike(p.lockText, content)
	switch {
	case before == nil && action != Restore:
		action = Create
	case before != nil && bytes.Equal(merge.LF(before), content):
		return
	case before != nil && f.Owner == templates.Kgen:
		after = merge.EndsLike(before, content)
	case before != nil:
		after = merge.SavedLike(before, content)
	}
	if before == nil || !bytes.Equal(before, after) {
		p.Steps = append(p.Steps, Step{Path: f.Path, Owner: f.Owner, Action: action, Before: before, After: append([]byte{}, after...)})
	}
}

func (p *planner) planFile(f generator.File) error {
	locked, known := p.project.Lock.Files[f.Path]
	switch {
	case f.Path == questions.AnswersFileName:
		return p.planAnswers(f)
	case f.Owner == templates.Team || generator.IsModuleFile(f.Path) || f.Path == generator.LockPath:
		return nil
	case f.Owner == templates.Shared && known && !p.merging() && locked.Hash == generator.Hash(f.Content):
		// Nothing is to be merged, so the team may have put anything there.
		if theirs, err := p.read(f.Path); err == nil {
			p.unresolved(f.Path, theirs)
		}
		return nil
	}
	theirs, err := p.read(f.Path)
	if err != nil {
		return err
	}
	if f.Owner == templates.Shared {
		return p.planShared(f, theirs)
	}
	p.planKgens(f, theirs)
	return nil
}

func (p *planner) planAnswers(f generator.File) error {
	if p.project.Answers.Equal(p.Spec.Recorded()) && p.project.Profiles == p.origin.Profiles {
		return nil
	}
	theirs, err := p.read(f.Path)
	if err == nil {
		p.write(f, Merge, theirs, f.Content)
	}
	return err
}

func (p *planner) planKgens(f generator.File, theirs []byte) {
	_, known := p.project.Lock.Files[f.Path]
	switch {
	case theirs == nil && known:
		p.write(f, Restore, nil, p.withUsualHeader(f))
		return
	case theirs == nil:
		p.write(f, Create, nil, p.withUsualHeader(f))
		return
	case Step{Path: f.Path}.IsRecord():
		p.write(f, Replace, theirs, f.Content)
		return
	}
	header, unedited := p.unedited(f.Path, theirs, f.Content)
	switch {
	case unedited:
	case p.opts.Force || p.mayBeMixed(f, theirs):
		kept := keptPath(f.Path, theirs)
		p.Steps = append(p.Steps, Step{Path: kept, Owner: templates.Team, Action: Create, After: theirs})
		p.note("Your version of %s goes to %s.", f.Path, kept)
	case known:
		p.problem(Edited, f.Path, "It is kgen's, and was edited.")
	default:
		p.problem(Edited, f.Path, "It is yours, and kgen now has a file of that name.")
	}
	p.write(f, Replace, theirs, header.Onto(f.Content))
}

const keptDir = generator.RecordsDir + "/kept/"

// keptPath names the copy of an edited file. Its suffix hides it from other
// tools, and keeps it from replacing an earlier copy.
func keptPath(path string, content []byte) string {
	_, digest, _ := strings.Cut(generator.Hash(content), ":")
	return keptDir + path + "." + digest[:8]
}

func (p *planner) unresolved(path string, theirs []byte) bool {
	found := merge.HasConflict(merge.Plain(theirs))
	if found {
		p.problem(Unresolved, path, "It still has the markers of an earlier conflict: keep what you want, and remove them.")
	} else if found = len(merge.Sides(merge.Plain(theirs))) > 1; found {
		p.conflictOfTheirOwn(path)
	}
	return found
}

func (p *planner) planShared(f generator.File, theirs []byte) error {
	locked, known := p.project.Lock.Files[f.Path]
	yours := merge.Plain(theirs)
	header, unedited := withoutHeader(f.Path, yours, hashesTo(locked.Hash, generator.Hash(f.Content)))
	switch {
	case theirs == nil && known && locked.Owner != templates.Kgen && !p.droppedByOneBranch(f.Path):
		if locked.Hash != generator.Hash(f.Content) {
			p.note("%s has changed in kgen or the profile, but stays deleted.", f.Path)
		}
	case theirs == nil:
		p.write(f, Create, nil, p.withUsualHeader(f))
	case unedited:
		p.write(f, Replace, theirs, header.Onto(f.Content))
	case p.merging() && p.settleShared(f, theirs):
	case !known:
		if combined, ok := generator.Combine(f, theirs); ok {
			p.write(f, Merge, theirs, merge.Plain(combined))
		} else {
			p.note("%s is now generated too. Yours stays; the generated text is in %s/base.", f.Path, generator.RecordsDir)
		}
	case bytes.IndexByte(theirs, 0) >= 0:
		return fmt.Errorf("%s is not UTF-8 text, so it cannot be merged: save it as that", f.Path)
	case !p.unresolved(f.Path, theirs):
		return p.mergeShared(f, locked, theirs)
	}
	return nil
}

func (p *planner) mergeShared(f generator.File, locked generator.LockedFile, theirs []byte) error {
	base, err := p.base(locked)
	if err != nil {
		return err
	}
	// The header is set aside, or it would conflict with a change to the first lines.
	model := base
	if base == nil {
		model = f.Content
	}
	header, yours, _ := merge.CutHeaderAbove(f.Path, merge.Plain(theirs), model)
	merged, clean := merge.Unrelated(yours, f.Content)
	cause := "Its merge base is missing or altered, so kgen cannot tell who changed which line"
	if locked.Owner != templates.Shared {
		cause = "It was not a shared file before, so kgen cannot tell who changed which line"
	}
	if base != nil {
		merged, clean = merge.Text(base, yours, f.Content)
		cause = "You and the template changed the same lines"
	}
	if merged = header.Onto(merged); clean {
		p.write(f, Merge, theirs, merged)
		return nil
	}
	p.write(f, MarkConflict, theirs, merged)
	p.problem(Conflict, f.Path, "%s. Both versions are kept, between <<<<<<< and >>>>>>>.", cause)
	return nil
}

// base returns the text that kgen rendered last time, or nil if it is lost.
func (p *planner) base(locked generator.LockedFile) ([]byte, error) {
	if locked.Base == "" {
		return nil, nil
	}
	base, err := p.read(locked.Base)
	if err != nil || generator.Hash(base) != locked.Hash {
		return nil, err
	}
	return merge.LF(base), nil
}
