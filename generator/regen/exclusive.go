package regen

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/kgen/kgen/generator"
)

// exclusively waits until no other run writes the project, and keeps others out
// until release. Without that, a plan could be carried out over a project that
// has changed since it was made. The system frees the lock of a killed run.
func exclusively(dir string) (release func(), err error) {
	const name = generator.RecordsDir + "/regen.lock"
	if _, err := generator.ReadFile(dir, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	path := filepath.Join(dir, filepath.FromSlash(name))
	for {
		f, err := lockedfile.Edit(path)
		if errors.Is(err, fs.ErrNotExist) {
			return func() {}, nil // it is no project, as the plan will say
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
			}, nil
		}
		_ = f.Close()
	}
}
