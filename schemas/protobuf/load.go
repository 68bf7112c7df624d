package protobuf

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/protobuf/protofile"
	"github.com/kgen/kgen/schemas"
)

// file is a compiled .proto file. The well-known ones have none.
type file struct {
	source
	schema *codec.Schema
	linked linker.Result
	// imports are the direct ones, in order, and reach has all of them by name.
	imports []*file
	reach   map[string]*file
	depth   int // of the longest chain of imports below it
	// digest is the same for files with the same text and imports, under any name.
	digest [sha256.Size]byte
	// uses has the types that its fields need from other files, each with that file's name.
	uses map[protoreflect.FullName]string
	// extends is set if it extends a message, and definesOptions if it extends protoc's options.
	extends, definesOptions bool
}

// source is a file as it was found.
type source struct {
	name string // as it is imported
	path string // as Request.Read knows it, or the name if it is built in
	root string // the folder in which the name was found, or "" for a listed file
	text string
	// builtIn is set if the text is kgen's stand-in for a file that the registry has.
	builtIn bool
}

func (s source) errorAt(line int, cause error) error {
	return &schemas.Error{File: s.path, Line: max(line, 1), Cause: cause}
}

// listedName is what the compiler calls a listed file, since its base name may also be that
// of one of its imports.
const listedName = "<listed>"

type loader struct {
	read   func(string) ([]byte, error)
	listed []string // the files of the current set
	loaded map[source]*file
	open   []string // the paths of the files that are being loaded
}

// loadSet loads the listed files, without repeats.
func (l *loader) loadSet(paths []string) ([]*file, error) {
	l.listed, l.loaded = paths, map[source]*file{}
	var files []*file
	for _, listed := range paths {
		text, err := l.read(listed)
		if err != nil {
			return nil, err
		}
		f, err := l.load(source{name: listedName, path: listed, text: string(text)})
		if err != nil {
			return nil, err
		}
		f.schema.Name = path.Base(listed)
		if !slices.ContainsFunc(files, func(other *file) bool { return other.digest == f.digest }) {
			files = append(files, f)
		}
	}
	return files, nil
}

func (l *loader) load(src source) (*file, error) {
	if f := l.loaded[src]; f != nil {
		return f, nil
	}
	l.open = append(l.open, path.Clean(src.path))
	defer func() { l.open = l.open[:len(l.open)-1] }()

	tree, err := protofile.Parse(src.name, src.text)
	if err != nil {
		return nil, src.explain(err)
	}
	f := &file{source: src, schema: &codec.Schema{Name: src.name, Text: src.text}, reach: map[string]*file{}}
	digest := sha256.New()
	digest.Write([]byte(src.text))
	for _, declaration := range tree.Decls {
		statement, ok := declaration.(*ast.ImportNode)
		if !ok || protofile.WellKnown(statement.Name.AsString()) != nil {
			continue
		}
		imported, err := l.loadImport(f, statement.Name.AsString(), packageDepth(tree))
		if err != nil {
			if located := (*schemas.Error)(nil); errors.As(err, &located) {
				return nil, err
			}
			return nil, f.errorAt(tree.NodeInfo(statement).Start().Line, err)
		}
		digest.Write(imported.digest[:])
	}
	digest.Sum(f.digest[:0])
	if err := f.link(tree); err != nil {
		return nil, f.explain(err)
	}
	l.loaded[src] = f
	return f, nil
}

var errImportDepth = fmt.Errorf("imports are nested more than %d deep", schemas.MaxDepth)

func (l *loader) loadImport(f *file, name string, packageDepth int) (*file, error) {
	src, err := l.find(f.source, name, packageDepth)
	if err != nil {
		return nil, err
	}
	if i := slices.Index(l.open, src.path); i >= 0 {
		return nil, fmt.Errorf("the imports form a cycle: %s -> %s", strings.Join(l.open[i:], " -> "), src.path)
	}
	if len(l.open) > schemas.MaxDepth {
		return nil, errImportDepth
	}
	imported, err := l.load(src)
	if err != nil {
		return nil, err
	}
	if f.depth = max(f.depth, imported.depth+1); f.depth > schemas.MaxDepth {
		return nil, errImportDepth
	}
	f.imports = append(f.imports, imported)
	if !imported.builtIn {
		f.schema.Imports = append(f.schema.Imports, imported.schema)
	}
	if err := f.add(imported); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(imported.reach)) {
		if err := f.add(imported.reach[name]); err != nil {
			return nil, err
		}
	}
	return imported, nil
}

// add puts a file within reach. A schema's imports have one namespace, in a registry as in protoc.
func (f *file) add(imported *file) error {
	if other := f.reach[imported.name]; other != nil {
		if other.digest != imported.digest {
			return fmt.Errorf("import %q means both %s and %s: import each by its path from a common folder", imported.name, other.path, imported.path)
		}
		return nil
	}
	for _, other := range f.reach {
		if other.path == imported.path {
			return fmt.Errorf("%s is imported both as %q and as %q: use one name everywhere", imported.path, other.name, imported.name)
		}
	}
	f.reach[imported.name] = imported
	return nil
}

func (f *file) link(tree *ast.FileNode) error {
	compiler := protocompile.Compiler{
		SourceInfoMode: protocompile.SourceInfoStandard,
		Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
			if name == f.name {
				return protocompile.SearchResult{AST: tree}, nil
			}
			if imported := f.reach[name]; imported != nil {
				return protocompile.SearchResult{Desc: imported.linked}, nil
			}
			return protocompile.SearchResult{}, fs.ErrNotExist
		})),
	}
	linked, err := compiler.Compile(context.Background(), f.name)
	if err != nil {
		return err
	}
	f.linked = linked[0].(linker.Result)
	if f.linked.Package() == "google.protobuf" {
		return errors.New(`package google.protobuf is that of the well-known types: import one by its usual name, such as "google/protobuf/timestamp.proto"`)
	}
	f.uses = map[protoreflect.FullName]string{}
	return walk.Descriptors(f.linked, func(declaration protoreflect.Descriptor) error {
		if field, ok := declaration.(protoreflect.FieldDescriptor); ok {
			if field.IsExtension() && field.ContainingMessage().FullName().Parent() == "google.protobuf" {
				f.definesOptions = true
			} else if field.IsExtension() {
				f.extends = true
			}
			for _, used := range []protoreflect.Descriptor{field.Message(), field.Enum(), field.ContainingMessage()} {
				if used != nil && used.ParentFile().Path() != f.name {
					f.uses[used.FullName()] = used.ParentFile().Path()
				}
			}
		}
		return nil
	})
}

// explain turns the compiler's error into one with the file's path and line.
func (s source) explain(err error) error {
	var located reporter.ErrorWithPos
	if !errors.As(err, &located) {
		return s.errorAt(1, err)
	}
	if located.GetPosition().Filename != s.name {
		return s.errorAt(1, fmt.Errorf("its imports conflict: %w", err))
	}
	cause := strings.ReplaceAll(located.Unwrap().Error(), listedName, s.path)
	return s.errorAt(located.GetPosition().Line, errors.New(cause))
}

// packageDepth counts the parts of a file's package name.
func packageDepth(tree *ast.FileNode) int {
	for _, declaration := range tree.Decls {
		if statement, ok := declaration.(*ast.PackageNode); ok {
			return strings.Count(string(statement.Name.AsIdentifier()), ".") + 1
		}
	}
	return 0
}
