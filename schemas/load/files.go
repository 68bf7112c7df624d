package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/kgen/kgen/schemas"
)

// files reads a project's schema files, each once, within the limits.
type files struct {
	Source
	read   map[string][]byte
	copied []string // those that came from Source.Copies
	total  int
}

// Read is a schemas.Request's.
func (f *files) Read(name string) ([]byte, error) {
	name = path.Clean(name)
	if text, ok := f.read[name]; ok {
		return text, nil
	}
	text, copied, err := f.find(name)
	switch {
	case err != nil:
		return nil, err
	case len(f.read) == schemas.MaxFiles:
		return nil, fmt.Errorf("with %s the project has more schema files than the limit of %d", name, schemas.MaxFiles)
	case f.total+len(text) > schemas.MaxTotalBytes:
		return nil, fmt.Errorf("with %s the project's schemas are larger than the limit of %d MiB", name, schemas.MaxTotalBytes>>20)
	case copied:
		f.copied = append(f.copied, name)
	}
	f.read[name], f.total = text, f.total+len(text)
	return text, nil
}

// find returns a file's text without counting it as one of the project's.
func (f *files) find(name string) (text []byte, copied bool, err error) {
	raw, ok := f.New[name]
	if !ok {
		raw, err = f.readDisk(name)
	}
	if text, ok := f.Copies[name]; ok && isMissing(err) {
		return text, f.Dir != "", nil
	} else if err != nil {
		return nil, false, err
	}
	text, err = decode(name, raw)
	return text, false, err
}

func (f *files) readDisk(name string) ([]byte, error) {
	if f.Dir == "" {
		return nil, missingError(name)
	}
	full := filepath.FromSlash(name)
	if !filepath.IsAbs(full) {
		full = filepath.Join(f.Dir, full)
	}
	// Opening a pipe would wait for its writer.
	switch info, err := os.Stat(full); {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return nil, missingError(name)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file: name each schema file", full)
	}
	file, err := os.Open(full)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, schemas.MaxFileBytes+1))
}

type missingError string

func (e missingError) Error() string { return string(e) + " does not exist" }

func (missingError) Unwrap() error { return fs.ErrNotExist }

// decode returns the text of a file that is small enough to be a schema.
func decode(name string, raw []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(raw, []byte("Obj\x01")):
		return nil, &schemas.Error{File: name, Line: 1, Cause: errors.New("this is an Avro data file: extract its schema with avro-tools getschema")}
	case len(raw) > schemas.MaxFileBytes:
		return nil, &schemas.Error{File: name, Line: 1, Cause: fmt.Errorf("the file is larger than the limit of %d MiB: divide it", schemas.MaxFileBytes>>20)}
	}
	return schemas.Text(name, raw)
}
