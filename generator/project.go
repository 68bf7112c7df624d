package generator

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Project is what a folder records about how it was generated.
type Project struct {
	questions.AnswersFile
	Lock *Lock // nil if the folder has only a kgen.yaml
}

// Open reads the kgen.yaml and the lock in dir.
func Open(dir string) (Project, error) {
	// The lock is read first, since a newer kgen's answers may not parse.
	lock, err := ReadLock(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return OpenWith(dir, nil)
	} else if err != nil {
		return Project{}, err
	}
	return OpenWith(dir, &lock)
}

// OpenWith is Open for a caller that has the lock, or knows that there is none.
func OpenWith(dir string, lock *Lock) (Project, error) {
	p := Project{Lock: lock}
	path := filepath.Join(dir, questions.AnswersFileName)
	f, err := openPlain(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && lock != nil:
		return Project{}, fmt.Errorf("%s does not exist, though %s does: restore it from version control", path, LockPath)
	case errors.Is(err, fs.ErrNotExist):
		return Project{}, fmt.Errorf("%s does not exist: name the folder of a project that kgen new made", path)
	case err != nil:
		return Project{}, err
	}
	defer f.Close()
	if p.AnswersFile, err = specs.Form().ReadAnswers(f); err != nil {
		if text, _ := ReadFile(dir, questions.AnswersFileName); len(merge.Sides(merge.Plain(text))) > 1 {
			err = errors.New("it has the conflicts of a merge: resolve them, and then kgen regen settles the other files")
		}
		return Project{}, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// Amended returns the project's answers with changes made.
func (p Project) Amended(catalog *profiles.Catalog, changes questions.Answers) questions.Answers {
	if p.Lock == nil {
		return p.Answers.With(changes)
	}
	return catalog.Amend(p.Answers, changes, p.Lock.Answers)
}

// DiffersFrom reports whether the project's code was generated from other
// answers or settings than spec has.
func (p Project) DiffersFrom(spec specs.Spec) bool {
	return p.Lock != nil && !p.Lock.matches(spec)
}

// Load returns the spec that the code in dir was generated from. It refuses a
// project that regen would change the answers or settings of.
func Load(dir string) (specs.Spec, error) {
	p, err := Open(dir)
	if err != nil {
		return specs.Spec{}, err
	}
	team, err := NewFinder("").Find(dir, p.Profiles)
	if err != nil {
		return specs.Spec{}, err
	}
	spec, err := team.Resolve(p.Amended(team.Catalog, nil))
	if err == nil && p.DiffersFrom(spec) {
		err = fmt.Errorf("the code in %s was generated from other answers or settings than it has now: run kgen regen first", dir)
	}
	if err != nil {
		return spec, err
	}
	if spec, err = InModule(dir, spec); err != nil {
		return spec, err
	}
	return WithRecordedSchemas(dir, spec)
}
