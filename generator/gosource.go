package generator

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/tools/imports"
)

// formatOnly keeps imports.Process from looking for packages, which is slow
// and would make the output depend on the module cache.
var formatOnly = &imports.Options{FormatOnly: true, Comments: true, TabIndent: true, TabWidth: 8}

// TidyGo drops the imports that src does not use, and formats it.
func TidyGo(name string, src []byte) ([]byte, error) {
	if tidy, ok := tidyInParts(name, src); ok {
		return tidy, nil
	}
	return tidyWhole(name, src)
}

func tidyWhole(name string, src []byte) ([]byte, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, name, src, parser.ParseComments)
	if err != nil {
		return nil, fmt.Errorf("the output is not Go: %w\n%s", err, numbered(src))
	}
	offset := fset.File(file.Pos()).Offset
	for _, unused := range slices.Backward(unusedImports(file, qualifiers(file))) {
		src = cutLines(src, offset(unused.from), offset(unused.to))
	}
	return imports.Process(name, src, formatOnly)
}

type span struct{ from, to token.Pos }

// unusedImports returns, in order, the imports that nothing refers to, each
// with its comments, or the whole declaration if that leaves it empty.
func unusedImports(file *ast.File, used map[string]bool) []span {
	var spans []span
	for _, decl := range file.Decls {
		decl, ok := decl.(*ast.GenDecl)
		if !ok || decl.Tok != token.IMPORT {
			break
		}
		var unused []span
		for _, spec := range decl.Specs {
			spec, ok := spec.(*ast.ImportSpec)
			if !ok || used[packageName(spec)] {
				continue
			}
			s := span{spec.Pos(), spec.End()}
			if spec.Doc != nil {
				s.from = spec.Doc.Pos()
			}
			if spec.Comment != nil {
				s.to = spec.Comment.End()
			}
			unused = append(unused, s)
		}
		if len(unused) == len(decl.Specs) {
			unused = []span{{decl.Pos(), decl.End()}}
		}
		spans = append(spans, unused...)
	}
	return spans
}

// qualifiers returns the names that can only refer to packages: those before
// a dot that the file does not declare. Blank and dot imports count as used.
func qualifiers(file *ast.File) map[string]bool {
	names := map[string]bool{"_": true, ".": true}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if ident, ok := selector.X.(*ast.Ident); ok && ident.Obj == nil {
				names[ident.Name] = true
			}
		}
	}
	return names
}

func importPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, "\"`") }

func packageName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	unversioned, _, _ := module.SplitPathVersion(importPath(spec))
	return path.Base(unversioned)
}

// cutLines removes src[from:to] with the rest of its line if that is empty,
// since a blank line would split a group of imports.
func cutLines(src []byte, from, to int) []byte {
	rest, _ := bytes.CutPrefix(bytes.TrimLeft(src[to:], " \t"), []byte("\n"))
	return slices.Concat(src[:from], rest)
}

func numbered(src []byte) string {
	var out strings.Builder
	for i, line := range strings.Split(strings.TrimRight(string(src), "\n"), "\n") {
		fmt.Fprintf(&out, "%4d  %s\n", i+1, line)
	}
	return out.String()
}

// Imports returns the paths that f imports, if it is a Go file.
func (f File) Imports() (paths []string) {
	if path.Ext(f.Path) != ".go" {
		return nil
	}
	// What parses of a broken file still counts, and the compiler reports the rest.
	file, _ := parser.ParseFile(token.NewFileSet(), f.Path, string(f.Content), parser.ImportsOnly|parser.SkipObjectResolution)
	for _, spec := range file.Imports {
		paths = append(paths, importPath(spec))
	}
	return paths
}

// ImportsUnder returns the packages under prefix that the Go files import, without the prefix.
func (files Files) ImportsUnder(prefix string) (names []string) {
	for _, f := range files {
		for _, pkg := range f.Imports() {
			if name, under := strings.CutPrefix(pkg, prefix+"/"); under {
				names = append(names, name)
			}
		}
	}
	return names
}
