package profiles

import (
	"fmt"
	"io/fs"
	"strings"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Snapshot holds the files that a team's catalog is loaded from, by their paths in its
// folder. It is the same however they were saved or checked out.
type Snapshot map[string]SnapshotFile

// SnapshotFile is one file of a Snapshot. It has lines, so that a change is a small diff.
type SnapshotFile struct {
	Executable bool     `json:"executable,omitempty"`
	Lines      []string `json:"lines"`
}

// TakeSnapshot checks the profiles and the policy at the top of fsys, and returns them with
// the templates that they name.
func TakeSnapshot(fsys fs.FS) (Snapshot, error) {
	watched := watchedFS{fsys, map[string]bool{}}
	if _, err := Builtin().withTeam(watched); err != nil {
		return nil, err
	}
	s := Snapshot{}
	for name := range watched.opened {
		info, err := fs.Stat(fsys, name)
		if err != nil {
			return nil, err
		} else if info.IsDir() {
			continue
		}
		text, err := readText(fsys, name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		s[name] = SnapshotFile{info.Mode()&0o100 != 0, strings.Split(text, "\n")}
	}
	return s, nil
}

func readText(fsys fs.FS, name string) (string, error) {
	content, err := fs.ReadFile(fsys, name)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n"), err
}

// Catalog returns the built-in profiles together with the snapshot's, and its policy.
func (s Snapshot) Catalog() (*Catalog, error) {
	files := fstest.MapFS{}
	for name, f := range s {
		if !fs.ValidPath(name) || name == "." {
			return nil, fmt.Errorf("%q is not a file of the folder", name)
		}
		files[name] = &fstest.MapFile{Data: []byte(strings.Join(f.Lines, "\n")), Mode: 0o644}
		if f.Executable {
			files[name].Mode = 0o755
		}
	}
	return Builtin().withTeam(files)
}

// watchedFS notes what is opened.
type watchedFS struct {
	fs.FS
	opened map[string]bool
}

func (w watchedFS) Open(name string) (fs.File, error) {
	w.opened[name] = true
	return w.FS.Open(name)
}

// Stat keeps fs.Stat from opening the file, which may be a pipe.
func (w watchedFS) Stat(name string) (fs.FileInfo, error) { return fs.Stat(w.FS, name) }
