package generator

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// LockPath is where a project keeps its lock.
const LockPath = RecordsDir + "/lock.json"

// RecordsDir holds what kgen remembers about a project.
const RecordsDir = ".kgen"

const (
	// lockVersion is the newest format. A lock has the format of a kgen.yaml that
	// holds its answers.
	lockVersion  = questions.AnswersVersion
	maxLockBytes = 1 << 20
)

// Lock records what a project was generated from, and what was written.
type Lock struct {
	Version   int                   `json:"version"`
	Kgen      string                `json:"kgen"`
	Build     Build                 `json:"build,omitzero"`
	Profiles  string                `json:"profiles,omitempty"` // as in kgen.yaml
	Answers   questions.Answers     `json:"answers"`
	Settings  map[string]string     `json:"settings"`
	Guarantee specs.Guarantee       `json:"guarantee"`
	Files     map[string]LockedFile `json:"files"`
}

// LockedFile is a file as kgen rendered it, before any edit.
type LockedFile struct {
	Owner templates.Owner `json:"owner"`
	Hash  string          `json:"hash"`
	Base  string          `json:"base,omitempty"` // the path of a shared file's merge base

	Executable bool `json:"executable,omitempty"`
}

// unstated are the answers that a lock leaves out. They are what every project had
// before kgen asked, so its lock need not change.
var unstated = questions.Answers{
	specs.KeyHandler: string(specs.HandlerRecord),
	specs.KeySQLAPI:  string(specs.DatabaseSQL),
	specs.KeyRetry:   string(specs.RetryMemory),
}

// Resolved returns the lock's answers, with those that it leaves out.
func (l Lock) Resolved() questions.Answers {
	all := l.Answers.With(nil)
	for key, value := range unstated {
		if q, _ := specs.Form().Question(key); q.Applies(all) {
			all[key] = cmp.Or(all[key], value)
		}
	}
	return all
}

// recordsOf returns the lock and the merge bases of files.
func recordsOf(spec specs.Spec, teamDir string, files Files) (Files, error) {
	answers := spec.Resolved.With(nil)
	maps.DeleteFunc(answers, func(key, value string) bool { return unstated[key] == value })
	lock := Lock{specs.Form().Version(answers), Version, Build{}, teamDir, answers, settingsOf(spec), spec.Guarantee, map[string]LockedFile{}}
	var records Files
	for _, f := range files {
		if IsEngineFile(f.Path) {
			continue
		}
		locked := LockedFile{Owner: f.Owner, Hash: Hash(f.Content)}
		if f.Executable {
			locked.Executable, lock.Version = true, max(lock.Version, questions.PlatformVersion)
		}
		if f.Owner == templates.Shared {
			locked.Base = basePath(f.Path)
			records = append(records, File{Path: locked.Base, Owner: templates.Kgen, Content: f.Content})
		}
		lock.Files[f.Path] = locked
	}
	f, err := lock.File()
	return append(records, f), err
}

// File returns the lock as a project keeps it.
func (l Lock) File() (File, error) {
	text, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return File{}, fmt.Errorf("render %s: %w", LockPath, err)
	}
	return File{Path: LockPath, Owner: templates.Kgen, Content: append(text, '\n')}, nil
}

// Lock returns the lock among rendered files.
func (files Files) Lock() (Lock, error) {
	return decodeLock(bytes.NewReader(files.Find(LockPath).Content))
}

// Stamped returns rendered files as the build b writes them: the lock names b,
// and with --engine module, go.mod requires b's version of kgen.
func (files Files) Stamped(b Build) (Files, error) {
	lock, err := files.Lock()
	if err != nil {
		return nil, err
	}
	lock.Build = b
	files = slices.Clone(files)
	if lock.Engine() == specs.EngineModule {
		if err := requireKgen(files.Find(GoMod), b); err != nil {
			return nil, err
		}
	}
	*files.Find(LockPath), err = lock.File()
	return files, err
}

func settingsOf(spec specs.Spec) map[string]string {
	settings := make(map[string]string, len(spec.Applied))
	for _, s := range spec.Applied {
		settings[s.Key] = s.Value
	}
	return settings
}

// basePath names a merge base so that no tool takes it for the file itself: a
// go.mod would start a module, and a .gitignore or a folder's name could hide
// it from git.
func basePath(path string) string {
	name := url.PathEscape(path)
	if rest, ok := strings.CutPrefix(name, "."); ok {
		name = "dot-" + rest
	}
	return RecordsDir + "/base/" + name + ".base"
}

// Hash is a file's digest in the lock. It ignores the kind of line ends, which
// a checkout may change.
func Hash(content []byte) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(merge.LF(content)))
}

// ReadLock reads the lock of the project in dir, and refuses one that a later
// version of kgen wrote.
func ReadLock(dir string) (Lock, error) {
	path := filepath.Join(dir, filepath.FromSlash(LockPath))
	f, err := openPlain(path)
	if err != nil {
		return Lock{}, err
	}
	defer f.Close()
	lock, err := decodeLock(f)
	if err != nil {
		return Lock{}, fmt.Errorf("%s: %w", path, err)
	}
	return lock, nil
}

// DecodeLock is ReadLock for a lock's text.
func DecodeLock(text []byte) (Lock, error) { return decodeLock(bytes.NewReader(text)) }

func decodeLock(r io.Reader) (Lock, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxLockBytes+1))
	if err != nil {
		return Lock{}, err
	}
	if len(text) > maxLockBytes {
		return Lock{}, fmt.Errorf("larger than the limit of %d MiB: restore it from version control", maxLockBytes>>20)
	}
	// Unmarshal fills the fields that fit, so the version is known even when
	// a later format has changed the others.
	var lock Lock
	err = json.Unmarshal(merge.Plain(text), &lock)
	if !lock.Build.wellFormed() {
		lock.Build, err = Build{}, errors.New("its build is malformed")
	}
	switch {
	case lock.Version > lockVersion || semver.Compare("v"+lock.Kgen, "v"+Version) > 0:
		return Lock{}, lock.newerError(ThisBuild())
	case err != nil && len(merge.Sides(merge.Plain(text))) > 1:
		return Lock{}, fmt.Errorf("it has the conflicts of a merge: resolve those of %s, and run kgen regen", questions.AnswersFileName)
	case err != nil:
		return Lock{}, fmt.Errorf("not a lock (%w): restore it from version control", err)
	case lock.Version < 1:
		return Lock{}, fmt.Errorf("not a lock (format %d): restore it from version control", lock.Version)
	}
	// Regen deletes and reads what the lock names.
	for path, f := range lock.Files {
		if profiles.CheckProjectPath(path) != nil || f.Base != "" && f.Base != basePath(path) {
			return Lock{}, fmt.Errorf("not a lock (%q, or its base, is no file of a project): restore it from version control", path)
		}
	}
	return lock, nil
}

// Engine returns the project's --engine. One from before that answer has a copy.
func (l Lock) Engine() specs.Engine {
	return cmp.Or(specs.Engine(l.Answers[specs.KeyEngine]), specs.EngineCopy)
}

// HasAnswersOf reports whether the project was generated from the same answers as spec has.
func (l Lock) HasAnswersOf(spec specs.Spec) bool {
	return maps.Equal(l.Resolved().With(questions.Answers{specs.KeyEngine: string(l.Engine())}), spec.Resolved)
}

// matches reports whether the project was generated from the same answers and
// settings as spec has.
func (l Lock) matches(spec specs.Spec) bool {
	return l.HasAnswersOf(spec) && maps.Equal(l.Settings, settingsOf(spec))
}
