package generator

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// PendingDir holds the files of a regen that has begun to write and not finished.
const PendingDir = RecordsDir + "/pending"

// Exclusively waits until no other run writes the module at root, and keeps
// others out until release. Without that, a plan could be carried out on files
// that have changed since it was made. The system frees the lock of a killed run.
func Exclusively(root string) (release func(), err error) {
	const name = RecordsDir + "/regen.lock"
	if _, err := ReadFile(root, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	path := filepath.Join(root, filepath.FromSlash(name))
	for {
		// A module whose root is not a project has this folder only while kgen runs.
		if err := os.Mkdir(filepath.Dir(path), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		f, err := lockedfile.Edit(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // another run has just removed the folder
		} else if err != nil {
			return nil, err
		}
		// The run before may have removed the file that this one waited for.
		held, _ := f.Stat()
		if current, err := os.Stat(path); err == nil && os.SameFile(held, current) {
			return func() {
				removed := os.Remove(path) == nil
				if _ = f.Close(); !removed { // Windows removes no open file
					_ = os.Remove(path)
				}
				_ = os.Remove(filepath.Dir(path)) // succeeds only if it is empty
			}, nil
		}
		_ = f.Close()
	}
}
