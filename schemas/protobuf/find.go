package protobuf

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/kgen/kgen/engine/codec/protobuf/protofile"
)

// find locates an import. protoc is told its root folders with -I. Here each folder that
// could be one is tried, the likeliest first.
func (l *loader) find(importer source, name string, packageDepth int) (source, error) {
	if !fs.ValidPath(name) || name == "." || name == listedName || strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || !unicode.IsPrint(r) }) {
		return source{}, fmt.Errorf(`import %q must be a path from a folder above the file, such as "common/money.proto": `+
			`protoc allows no "..", ".", backslash or leading slash`, name)
	}
	var tried []string
	for _, root := range l.roots(importer, name, packageDepth) {
		candidate := path.Join(root, name)
		if slices.Contains(tried, candidate) {
			continue
		}
		tried = append(tried, candidate)
		if candidate == path.Clean(importer.path) {
			continue // v2/common.proto may import the common.proto above it
		}
		text, err := l.read(candidate)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		return source{name: name, path: candidate, root: root, text: string(text)}, err
	}
	if text, ok := protofile.BuiltIn(name); ok {
		return source{name: name, path: name, text: text, builtIn: true}, nil
	}
	if i := slices.Index(tried, path.Clean(importer.path)); i >= 0 {
		return source{}, fmt.Errorf("the file imports itself, as %q", name)
	}
	return source{}, fmt.Errorf("import %q was not found: put it at one of %s", name, strings.Join(tried, ", "))
}

// roots lists the folders to try: the one in which the importer was found, its own and those
// above it, and then those of the set's listed files.
func (l *loader) roots(importer source, name string, packageDepth int) []string {
	var roots []string
	if importer.root != "" {
		roots = append(roots, importer.root)
	}
	if !importer.builtIn {
		roots = append(roots, ancestors(path.Dir(importer.path), packageDepth)...)
	}
	for _, listed := range l.listed {
		if root, ok := strings.CutSuffix(listed, "/"+name); ok {
			roots = append(roots, root)
		}
		roots = append(roots, ancestors(path.Dir(listed), 0)...)
	}
	return roots
}

// ancestors lists a folder and those above it that its path names. It goes further up if that
// makes fewer than the given levels, since a package's name usually spells the path from its root.
func ancestors(dir string, levels int) []string {
	const maxLevels = 8
	all := []string{dir}
	for dir != "/" && (dir != "." && path.Base(dir) != ".." || len(all) <= min(levels, maxLevels)) {
		dir = path.Join(dir, "..")
		all = append(all, dir)
	}
	return all
}
