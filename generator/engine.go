package generator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kgen/kgen"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// EngineLockPath is where a module records the files of its copy of the engine.
// No project's lock lists them, so the copy outlives any one project.
const EngineLockPath = specs.EngineDir + "/lock.json"

const engineLockVersion = 1

// IsEngineFile reports whether name, a path from a module's root, is in the engine's folder.
func IsEngineFile(name string) bool {
	return strings.HasPrefix(strings.ToLower(name)+"/", specs.EngineDir+"/")
}

// An enginePackage is one package of the engine, as kgen has it.
type enginePackage struct {
	files   Files    // without the tests, at their paths in a module
	imports []string // the engine's other packages that it needs
}

// enginePackages has each package by its name, which is its path under engine/.
var enginePackages = sync.OnceValue(func() map[string]enginePackage {
	all := map[string]enginePackage{}
	err := fs.WalkDir(kgen.Source, "engine", func(from string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || strings.HasSuffix(from, "_test.go"):
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir() || path.Dir(from) == "engine":
			return nil
		}
		text, err := kgen.Source.ReadFile(from)
		under := strings.TrimPrefix(from, "engine/")
		f := File{Path: path.Join(specs.EngineDir, under), Owner: templates.Kgen, Content: withNotice(from, templates.Kgen, merge.LF(text))}
		p := all[path.Dir(under)]
		all[path.Dir(under)] = enginePackage{append(p.files, f), append(p.imports, Files{f}.ImportsUnder(specs.EnginePath)...)}
		return err
	})
	if err != nil {
		panic("the built-in engine cannot be read: " + err.Error())
	}
	return all
})

// EngineSource returns the files of one of the engine's packages, with kgen's
// own import paths, or nil if it has none of that name.
func EngineSource(name string) Files { return enginePackages()[name].files }

// RenderEngine returns a module's copy of the engine: the named packages, all
// that they import, and the lock. Prefix is the copy's import path. Apart from
// that and the "Code generated" line, each file is as kgen has it.
func RenderEngine(prefix string, names []string) (Files, error) {
	if len(names) == 0 {
		return nil, nil
	}
	files := Files{{Path: specs.EngineDir + "/.gitattributes", Owner: templates.Kgen, Content: []byte("* linguist-vendored\n")}}
	copied := map[string]bool{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		if copied[queue[0]] {
			continue
		}
		p, ok := enginePackages()[queue[0]]
		if !ok {
			return nil, fmt.Errorf("the engine has no package %s, which a template imports", queue[0])
		}
		copied[queue[0]], queue = true, append(queue, p.imports...)
		for _, f := range p.files {
			f.Content = bytes.ReplaceAll(f.Content, []byte(`"`+specs.EnginePath+"/"), []byte(`"`+prefix+"/"))
			files = append(files, f)
		}
	}
	lock := EngineLock{engineLockVersion, map[string]string{}}
	for _, f := range files {
		lock.Files[f.Path] = Hash(f.Content)
	}
	text, err := json.MarshalIndent(lock, "", "  ")
	return append(files, File{Path: EngineLockPath, Owner: templates.Kgen, Content: append(text, '\n')}).sorted(), err
}

// EngineLock records a module's copy of the engine as kgen wrote it.
type EngineLock struct {
	Version int               `json:"version"`
	Files   map[string]string `json:"files"` // each hash, by its path from the module's root
}

// ReadEngineLock reads the engine's lock of the module at root. It lists no
// files if the module has no copy.
func ReadEngineLock(root string) (EngineLock, error) {
	text, err := ReadFile(root, EngineLockPath)
	if errors.Is(err, fs.ErrNotExist) {
		return EngineLock{}, nil
	} else if err != nil {
		return EngineLock{}, err
	}
	return DecodeEngineLock(filepath.Join(root, filepath.FromSlash(EngineLockPath)), text)
}

// DecodeEngineLock is ReadEngineLock for the text of the named file, which is nil if that is missing.
func DecodeEngineLock(name string, text []byte) (lock EngineLock, err error) {
	if text == nil {
		return lock, nil
	}
	err = json.Unmarshal(merge.Plain(text), &lock)
	if lock.Version > engineLockVersion {
		return EngineLock{}, fmt.Errorf("%s was written by a newer kgen: upgrade kgen", name)
	}
	// Regen deletes what the lock names.
	for file := range lock.Files {
		if !IsEngineFile(file) || profiles.CheckProjectPath(file) != nil {
			err = fmt.Errorf("%q is not a file of the engine", file)
		}
	}
	if err != nil {
		return EngineLock{}, fmt.Errorf("%s is damaged (%w): restore it from version control, or delete it and run kgen regen", name, err)
	}
	return lock, nil
}

func (l EngineLock) packages() (names []string) {
	for file := range l.Files {
		if name, ok := strings.CutPrefix(path.Dir(file), specs.EngineDir+"/"); ok {
			names = append(names, name)
		}
	}
	return names
}

// isCurrent reports whether this kgen would write the same copy of the same packages.
func (l EngineLock) isCurrent(prefix string) bool {
	files, err := RenderEngine(prefix, l.packages())
	hashes := map[string]string{}
	for _, f := range files {
		if f.Path != EngineLockPath {
			hashes[f.Path] = Hash(f.Content)
		}
	}
	return err == nil && maps.Equal(hashes, l.Files)
}
