package generator

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Host is the module around a project of the package layout.
type Host struct {
	Dir    string // absolute
	Module string
	// Package is the import path of the project's folder.
	Package string
	// Up leads from the project's folder to Dir, with forward slashes.
	Up string
}

// ModuleDir returns the root of the Go module that dir is in, or would be, if any.
func ModuleDir(dir string) string { return folderWith(GoMod, realPath(dir)) }

// FindHost returns the module that a package in dir belongs to.
func FindHost(dir string) (Host, error) {
	h := Host{Dir: ModuleDir(dir)}
	if h.Dir == "" {
		return Host{}, fmt.Errorf("a package goes inside an existing module, and no folder above %s has a go.mod: run go mod init there, or generate a service", dir)
	}
	text, err := ReadFile(h.Dir, GoMod)
	if err != nil {
		return Host{}, err
	}
	if h.Module = modfile.ModulePath(merge.Plain(text)); h.Module == "" {
		return Host{}, fmt.Errorf("%s declares no module: mend it", filepath.Join(h.Dir, GoMod))
	}
	down, err := filepath.Rel(h.Dir, realPath(dir))
	if err != nil || down == "." {
		return Host{}, errors.New("a package needs a folder of its own in the module: name one, as in kgen new internal/orders --layout package")
	}
	down = filepath.ToSlash(down)
	h.Package, h.Up = path.Join(h.Module, down), strings.Repeat("../", strings.Count(down, "/")+1)
	return h, nil
}

// Place returns the answers for a project in dir. Those of a package get its
// import path, which its place in the host decides.
func Place(dir string, answers questions.Answers) (questions.Answers, error) {
	if specs.Layout(answers[specs.KeyLayout]) != specs.LayoutPackage {
		return answers, nil
	}
	host, err := FindHost(dir)
	if err != nil {
		return nil, err
	}
	if given := answers[specs.KeyModule]; given != "" && given != host.Module && given != host.Package {
		return nil, fmt.Errorf("--module is %s, but %s is in the module %s: leave it out", given, dir, host.Module)
	}
	return answers.With(questions.Answers{specs.KeyModule: host.Package}), nil
}

// PlaceNew is Place where dir may be empty. A package's is then internal/NAME.
func PlaceNew(dir string, answers questions.Answers) (string, questions.Answers, error) {
	if dir == "" && specs.Layout(answers[specs.KeyLayout]) == specs.LayoutPackage {
		if answers[specs.KeyName] == "" {
			return "", nil, &specs.Refusal{
				Reason:  "missing the package's folder or --name, as in kgen new internal/orders --layout package",
				Missing: []string{specs.KeyName},
			}
		}
		dir = filepath.Join("internal", answers[specs.KeyName])
	}
	answers, err := Place(dir, answers)
	return dir, answers, err
}

// A HostEdit is a change to the host's go.mod or go.sum. Before is nil if the file is missing.
type HostEdit struct {
	Name          string
	Before, After []byte
}

// Edits returns what gives the host the requirements in files. Base is the
// go.mod that was rendered last time, or nil. Nothing is removed, since the
// rest of the host may need it: what kgen's code no longer does is returned.
func (h Host) Edits(base []byte, files Files) (edits []HostEdit, unneeded []string, err error) {
	mod, err := ReadFile(h.Dir, GoMod)
	if err != nil {
		return nil, nil, err
	}
	sum, err := ReadFile(h.Dir, GoSum)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	merged, unneeded, err := merge.Modules(base,
		merge.Module{Mod: merge.Plain(mod), Sum: merge.Plain(sum)},
		merge.Module{Mod: files.Find(GoMod).Content, Sum: files.Find(GoSum).Content},
		func(string) bool { return true })
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", h.Dir, err)
	}
	// The sums go first: a requirement without its sum would break the host's build.
	edits = []HostEdit{{GoSum, sum, merged.Sum}, {GoMod, mod, merged.Mod}}
	edits = slices.DeleteFunc(edits, func(e HostEdit) bool { return slices.Equal(merge.Plain(e.Before), e.After) })
	for i, e := range edits {
		edits[i].After = merge.SavedLike(mod, e.After)
	}
	return edits, unneeded, nil
}

// Apply makes the edits, each by one rename. They only add, so a run that is
// killed among them harms nothing, and the next makes the rest. After an error,
// or a call of undo, the host is as it was.
func (h Host) Apply(edits []HostEdit) (undo func() error, err error) {
	var done []HostEdit
	undo = func() (err error) {
		for _, e := range slices.Backward(done) {
			err = errors.Join(err, replaceFile(filepath.Join(h.Dir, e.Name), e.Before))
		}
		return err
	}
	for _, e := range edits {
		if now, _ := ReadFile(h.Dir, e.Name); !slices.Equal(now, e.Before) {
			return nil, errors.Join(fmt.Errorf("the module's %s changed meanwhile: run this again", e.Name), undo())
		}
		if err := replaceFile(filepath.Join(h.Dir, e.Name), e.After); err != nil {
			return nil, errors.Join(err, undo())
		}
		done = append(done, e)
	}
	return undo, nil
}

// replaceFile gives a file new content all at once, or removes it if that is nil.
func replaceFile(name string, content []byte) error {
	if content == nil {
		return os.Remove(name)
	}
	f, err := os.CreateTemp(filepath.Dir(name), ".kgen-staging-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(name); err == nil {
		mode = info.Mode()
	}
	_, err = f.Write(content)
	if err := errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), name)
}
