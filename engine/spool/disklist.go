package spool

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// ListDisk writes a JSON line for each entry in a folder. It takes no lock, so
// it works beside the process that has one.
func ListDisk(dir string, out io.Writer) error {
	if dir == "" {
		return errNoDir
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		state := map[string]State{waitingSuffix: Waiting, setAsideSuffix: SetAside}[filepath.Ext(file.Name())]
		if state == "" {
			continue
		}
		if err := listSegment(out, state, filepath.Join(dir, file.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) { // it was sent meanwhile
			return err
		}
	}
	return nil
}

func listSegment(out io.Writer, state State, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	entries, err := parseLines(path, data)
	if err != nil {
		return err
	}
	return List(out, state, entries)
}
