package gitsource

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"testing/fstest"
)

const (
	maxFileBytes = 1 << 20
	maxReadBytes = 16 << 20
	maxLinks     = 8
)

// The modes of git's entries that are not those of a plain file.
const (
	modeExecutable = "100755"
	modeLink       = "120000"
	modeSubmodule  = "160000"
)

type entry struct {
	mode, object string
	size         int
}

// A folder is a file system on one tree of a commit. It reads a file when that is first opened.
type folder struct {
	entries map[string]entry
	files   fstest.MapFS
	blob    func(object string) ([]byte, error)
	read    int // bytes so far
}

func (r repository) list(ctx context.Context, commit string) (*folder, error) {
	out, err := r.git(ctx, "ls-tree", "-r", "-z", "--long", commit+":"+r.source.Folder)
	if _, said := errors.AsType[*gitError](err); said {
		return nil, fmt.Errorf("the commit %.12s has no folder %s: name one that is neither a link nor in a submodule", commit, r.source.Folder)
	} else if err != nil {
		return nil, err
	}
	f := &folder{entries: map[string]entry{}, files: fstest.MapFS{}}
	f.blob = func(object string) ([]byte, error) { return r.git(ctx, "cat-file", "blob", object) }
	for line := range strings.SplitSeq(string(out), "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about) // mode, type, object and size
		if len(fields) != 4 || !fs.ValidPath(name) || name == "." {
			continue
		}
		size, _ := strconv.Atoi(fields[3]) // a submodule has none
		f.entries[name], f.files[name] = entry{fields[0], fields[2], size}, &fstest.MapFile{Mode: 0o644}
		if fields[0] == modeExecutable {
			f.files[name].Mode = 0o755
		}
	}
	return f, nil
}

// Open implements fs.FS.
func (f *folder) Open(name string) (fs.File, error) {
	target, err := f.resolve(name, maxLinks)
	if _, isFile := f.entries[target]; err == nil && isFile {
		_, err = f.content(target)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return f.files.Open(target)
}

// resolve follows the links in name, as long as they stay in the folder.
func (f *folder) resolve(name string, links int) (string, error) {
	elements := strings.Split(name, "/")
	for i := range elements {
		switch prefix := path.Join(elements[:i+1]...); f.entries[prefix].mode {
		case modeSubmodule:
			return "", fmt.Errorf("%s is a submodule, and kgen fetches none", prefix)
		case modeLink:
			text, err := f.content(prefix)
			target := path.Join(path.Dir(prefix), string(text), path.Join(elements[i+1:]...))
			switch {
			case err != nil:
				return "", err
			case links == 0:
				return "", fmt.Errorf("it passes through more than the limit of %d links", maxLinks)
			case path.IsAbs(string(text)) || !fs.ValidPath(target):
				return "", fmt.Errorf("the link %s leaves the folder", prefix)
			}
			return f.resolve(target, links-1)
		}
	}
	return name, nil
}

func (f *folder) content(name string) (_ []byte, err error) {
	e, file := f.entries[name], f.files[name]
	if file.Data != nil || e.size == 0 {
		return file.Data, nil
	}
	if e.size > maxFileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileBytes>>20)
	}
	if f.read += e.size; f.read > maxReadBytes {
		return nil, fmt.Errorf("the files that are used pass the limit of %d MiB", maxReadBytes>>20)
	}
	file.Data, err = f.blob(e.object)
	return file.Data, err
}
