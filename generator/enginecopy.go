package generator

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/specs"
)

// engineImports has what each of the engine's packages imports.
var engineImports = sync.OnceValue(func() map[string][]string {
	all := map[string][]string{}
	for name, p := range enginePackages() {
		var paths []string
		for _, f := range p.files {
			paths = append(paths, f.Imports()...)
		}
		all[name] = slices.Compact(slices.Sorted(slices.Values(paths)))
	}
	return all
})

// importsOfEngine returns what a copy of the named packages would import, without making one.
func importsOfEngine(names []string) []string {
	seen, paths := map[string]bool{}, map[string]bool{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			seen[name], queue = true, append(queue, enginePackages()[name].imports...)
			for _, pkg := range engineImports()[name] {
				paths[pkg] = true
			}
		}
	}
	return slices.Collect(maps.Keys(paths))
}

// HasEngine reports whether the engine's folder under root holds just those files. The
// engine is most of a project's files, so this is the usual case made cheap: listing a
// folder shows any link, which ReadFile needs a call for each element of a path to find.
func HasEngine(root string, files Files) bool {
	if _, err := ReadFile(root, EngineLockPath); err != nil { // the folder may be behind a link
		return false
	}
	wanted := make(map[string][]byte, len(files))
	for _, f := range files {
		wanted[f.Path] = f.Content
	}
	var text []byte
	holds := func(name string, content []byte) bool {
		// O_NONBLOCK means nothing to a plain file, and saves Go four calls to set and clear it.
		f, err := os.OpenFile(filepath.Join(root, filepath.FromSlash(name)), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return false
		}
		defer f.Close()
		room := 2*len(content) + 1 // for any line ends
		text = slices.Grow(text[:0], room)[:room]
		n, err := io.ReadFull(f, text)
		return errors.Is(err, io.ErrUnexpectedEOF) && (bytes.Equal(text[:n], content) || bytes.Equal(merge.LF(text[:n]), content))
	}
	for queue := []string{specs.EngineDir}; len(queue) > 0; queue = queue[1:] {
		entries, err := os.ReadDir(filepath.Join(root, filepath.FromSlash(queue[0])))
		if err != nil {
			return false
		}
		for _, entry := range entries {
			name := queue[0] + "/" + entry.Name()
			if content, ok := wanted[name]; entry.IsDir() {
				queue = append(queue, name)
			} else if !ok || !entry.Type().IsRegular() || !holds(name, content) {
				return false
			}
			if !entry.IsDir() {
				delete(wanted, name)
			}
		}
	}
	return len(wanted) == 0
}
