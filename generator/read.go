package generator

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// maxExistingBytes bounds a file of a project that is read to be compared or merged.
// The Go types of the largest schemas fit.
const maxExistingBytes = 64 << 20

// OddFileError is the error for something that is in the place of a
// project's plain file or folder.
type OddFileError struct {
	Path string // in the project
	Is   string
}

func (e *OddFileError) Error() string {
	return fmt.Sprintf("%s is %s: move it away, or put a plain copy in its place", e.Path, e.Is)
}

// ReadFile reads a file of the project in dir. It follows no link, since one
// could lead out of the project.
func ReadFile(dir, name string) ([]byte, error) { return new(Reader).ReadFile(dir, name) }

// A Reader reads many files of one project, and examines each of their folders only once.
type Reader struct{ plain map[string]bool }

// ReadFile is like the function of that name. Dir must be the same in every call.
func (r *Reader) ReadFile(dir, name string) ([]byte, error) {
	if r.plain == nil {
		r.plain = map[string]bool{}
	}
	elements := strings.Split(name, "/")
	for i := range elements {
		path := strings.Join(elements[:i+1], "/")
		if path != name && r.plain[path] {
			continue
		}
		info, err := os.Lstat(filepath.Join(dir, filepath.FromSlash(path)))
		switch {
		case err != nil:
			return nil, err
		case info.Mode()&os.ModeSymlink != 0:
			return nil, &OddFileError{path, "a symbolic link, and kgen follows none, since it could lead out of the project"}
		case path != name && !info.IsDir():
			return nil, &OddFileError{path, "not a folder"}
		case path == name && !info.Mode().IsRegular():
			return nil, &OddFileError{path, "not a plain file"}
		case path == name && info.Size() > maxExistingBytes:
			return nil, &OddFileError{path, fmt.Sprintf("larger than the limit of %d MiB", maxExistingBytes>>20)}
		case path != name:
			r.plain[path] = true
		}
	}
	return os.ReadFile(filepath.Join(dir, filepath.FromSlash(name)))
}

// openPlain is os.Open for a file that must not be a link, or a pipe, which would
// never open.
func openPlain(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &OddFileError{path, "not a plain file"}
	}
	return os.Open(path)
}
