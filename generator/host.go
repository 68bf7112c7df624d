package generator

import (
	"cmp"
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

// Host is the Go module that a project is in.
type Host struct {
	Dir    string // absolute
	Module string
	// Package is the import path of the project's folder.
	Package string
	// Down leads from Dir to the project's folder, and Up leads back, both with
	// forward slashes. For a project at the root they are "." and "".
	Down, Up string
}

// HostOf returns the module that a project in dir belongs to, or would. A
// project that has a go.mod, or is in no module, is its own host.
func HostOf(dir string) Host {
	dir = RealPath(dir)
	h := Host{Dir: cmp.Or(folderWith(GoMod, dir), dir)}
	down, _ := filepath.Rel(h.Dir, dir) // one is inside the other
	if h.Down = filepath.ToSlash(down); down != "." {
		h.Up = strings.Repeat("../", strings.Count(h.Down, "/")+1)
	}
	return h
}

// FindHost is HostOf for a package, which needs a module around it. It reads the module's path too.
func FindHost(dir string) (Host, error) {
	h := HostOf(dir)
	if folderWith(GoMod, h.Dir) == "" {
		return Host{}, fmt.Errorf("a package goes inside an existing module, and no folder above %s has a go.mod: run go mod init there, or generate a service", dir)
	}
	text, err := ReadFile(h.Dir, GoMod)
	if err != nil {
		return Host{}, err
	}
	switch h.Module = modfile.ModulePath(merge.Plain(text)); {
	case h.Module == "":
		return Host{}, fmt.Errorf("%s declares no module: add a module line", filepath.Join(h.Dir, GoMod))
	case h.Up == "":
		return Host{}, errors.New("a package needs a folder of its own in the module: name one, as in kgen new internal/orders --layout package")
	case IsEngineFile(h.Down):
		return Host{}, fmt.Errorf("%s is reserved for the engine that the module's packages share: put the package in another folder", specs.EngineDir)
	}
	h.Package = path.Join(h.Module, h.Down)
	return h, nil
}

// InModule returns spec with the path of the module around dir, if the project is
// a package, or a service whose go.mod was deleted so that it joined that module.
func InModule(dir string, spec specs.Spec) (specs.Spec, error) {
	if !spec.IsPackage() && (!IsProject(dir) || HostOf(dir).Up == "") {
		return spec, nil
	}
	host, err := FindHost(dir)
	spec.HostModule = host.Module
	return spec, err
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

// Edits returns what gives the host the requirements in files. Nothing is
// removed, since the rest of the host may need it.
func (h Host) Edits(files Files) ([]HostEdit, error) {
	mod, err := ReadFile(h.Dir, GoMod)
	if err != nil {
		return nil, err
	}
	sum, err := ReadFile(h.Dir, GoSum)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	merged, _, err := merge.Modules(nil, merge.Module{Mod: merge.Plain(mod), Sum: merge.Plain(sum)}, files.Module(), nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.Dir, err)
	}
	// The sums go first: a requirement without its sum would break the host's build.
	edits := []HostEdit{{GoSum, sum, merged.Sum}, {GoMod, mod, merged.Mod}}
	edits = slices.DeleteFunc(edits, func(e HostEdit) bool { return slices.Equal(merge.Plain(e.Before), e.After) })
	for i, e := range edits {
		edits[i].After = merge.SavedLike(mod, e.After)
	}
	return edits, nil
}

// apply makes the edits, each by one rename. They only add, so a run that is
// killed among them harms nothing, and the next makes the rest. After an error,
// or a call of undo, the host is as it was.
func (h Host) apply(edits []HostEdit) (undo func() error, err error) {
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
