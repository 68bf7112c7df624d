package generator

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Tree lists what kgen needs to know of a Go module's folders. Its paths are
// from the module's root, with forward slashes.
type Tree struct {
	Projects []string // the folders that kgen generated
	GoFiles  []string // outside the engine
}

// ReadTree lists the module at root. Like the go command, it follows no link,
// and leaves out other modules and whatever it cannot read.
func ReadTree(root string) (tree Tree) {
	var walk func(dir string)
	walk = func(dir string) {
		folder := filepath.Join(root, filepath.FromSlash(dir))
		entries, _ := os.ReadDir(folder)
		has := func(name string) bool {
			return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
		}
		if dir != "." && has(GoMod) {
			return
		}
		if has(RecordsDir) && IsProject(folder) {
			tree.Projects = append(tree.Projects, dir)
		}
		for _, entry := range entries {
			switch name := path.Join(dir, entry.Name()); {
			case IsIgnored(entry.Name()) || IsEngineFile(name):
			case entry.IsDir():
				walk(name)
			case path.Ext(name) == ".go":
				tree.GoFiles = append(tree.GoFiles, name)
			}
		}
	}
	walk(".")
	return tree
}

// IsProject reports whether dir holds a project that kgen generated.
func IsProject(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, filepath.FromSlash(LockPath)))
	return err == nil
}

// IsIgnored reports whether a search for projects or Go code passes over a file or folder of this name.
func IsIgnored(name string) bool {
	return name[0] == '.' || name[0] == '_' || name == "testdata" || name == "vendor" || strings.EqualFold(name, "node_modules")
}
