package regen

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"
)

// A goFile is Go source, as far as it parses.
type goFile struct {
	path string
	text []byte
	*ast.File
}

type goPackage []goFile

// A declaration is a top-level name. A method's is Type.Method.
type declaration struct {
	node ast.Node
	file goFile
}

func parseGo(name string, text []byte) goFile {
	file, _ := parser.ParseFile(token.NewFileSet(), name, text, 0) // the compiler reports what is wrong
	return goFile{name, text, file}
}

func importPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, "\"`") }

// imports returns the name under which f imports a package, if it does.
func (f goFile) imports(pkg string) string {
	for _, spec := range f.Imports {
		if importPath(spec) != pkg {
			continue
		}
		if spec.Name != nil {
			return spec.Name.Name
		}
		return path.Base(pkg)
	}
	return ""
}

func (p goPackage) declarations() map[string]declaration {
	all := map[string]declaration{}
	for _, f := range p {
		if strings.HasSuffix(f.path, "_test.go") {
			continue
		}
		for _, decl := range f.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				all[funcName(decl)] = declaration{decl, f}
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					for _, name := range namesOf(spec) {
						all[name.Name] = declaration{spec, f}
					}
				}
			}
		}
	}
	return all
}

// funcName returns a function's name, or Type.Method.
func funcName(fn *ast.FuncDecl) string {
	if fn.Recv.NumFields() == 1 {
		return typeName(fn.Recv.List[0].Type) + "." + fn.Name.Name
	}
	return fn.Name.Name
}

func namesOf(spec ast.Spec) []*ast.Ident {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		return []*ast.Ident{spec.Name}
	case *ast.ValueSpec:
		return spec.Names
	}
	return nil
}

// typeName returns a type as it is written, without a pointer or type arguments.
func typeName(expr ast.Expr) string {
	if slice, ok := expr.(*ast.ArrayType); ok {
		return "[]" + typeName(slice.Elt)
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(types.ExprString(expr), "*"), "[")
	return name
}

func (p goPackage) declaresAnyOf(f goFile) bool {
	have := p.declarations()
	for name := range (goPackage{f}).declarations() {
		if _, ok := have[name]; ok {
			return true
		}
	}
	return false
}

// mayPromote reports whether Type.Method could come from an embedded field or
// an alias.
func (p goPackage) mayPromote(name string) bool {
	receiver, _, isMethod := strings.Cut(name, ".")
	spec, ok := p.declarations()[receiver].node.(*ast.TypeSpec)
	if !isMethod || !ok {
		return false
	}
	fields, isStruct := spec.Type.(*ast.StructType)
	return !isStruct || slices.ContainsFunc(fields.Fields.List, func(f *ast.Field) bool { return len(f.Names) == 0 })
}

// selected returns, sorted, the names that follow "qualifier." under node,
// where that is a variable, or else where it is a package.
func selected(node ast.Node, qualifier string, variable bool) (names []string) {
	for node := range ast.Preorder(node) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if x, ok := selector.X.(*ast.Ident); ok && x.Name == qualifier && (x.Obj != nil) == variable {
				names = append(names, selector.Sel.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// callsInto returns what the service's commands use of the team's package: its
// functions, and the methods of App.
func (p goPackage) callsInto(pkg string) (names []string) {
	for _, f := range p {
		names = append(names, selected(f.File, f.imports(pkg), false)...)
		for _, method := range selected(f.File, "a", true) {
			names = append(names, "App."+method)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// sameShape reports whether two functions have as many parameters and results,
// and the same of the wiring's types where both name one. Their other types are
// the team's choice.
func sameShape(a *ast.FuncDecl, aWiring string, b *ast.FuncDecl, bWiring string) bool {
	same := func(x, y string) bool {
		xSlices, x, xOK := strings.Cut(x, aWiring+".")
		ySlices, y, yOK := strings.Cut(y, bWiring+".")
		return !xOK || !yOK || x == y && xSlices == ySlices
	}
	return slices.EqualFunc(typeNames(a.Type.Params), typeNames(b.Type.Params), same) &&
		slices.EqualFunc(typeNames(a.Type.Results), typeNames(b.Type.Results), same)
}

func typeNames(fields *ast.FieldList) (names []string) {
	if fields == nil {
		return nil
	}
	for _, field := range fields.List {
		if _, optional := field.Type.(*ast.Ellipsis); optional {
			break
		}
		names = append(names, slices.Repeat([]string{typeName(field.Type)}, max(1, len(field.Names)))...)
	}
	return names
}

func signature(fn *ast.FuncDecl) string {
	receiver := ""
	if fn.Recv != nil {
		receiver = "(" + types.ExprString(fn.Recv.List[0].Type) + ") "
	}
	return "func " + receiver + fn.Name.Name + strings.TrimPrefix(types.ExprString(fn.Type), "func")
}

// form returns what a caller depends on in a declaration: that it exists, and a
// function's types.
func form(node ast.Node) string {
	if spec, ok := node.(*ast.TypeSpec); ok {
		node = spec.Type
	} else if fn, ok := node.(*ast.FuncDecl); ok {
		node = fn.Type
	}
	if fn, ok := node.(*ast.FuncType); ok {
		return fmt.Sprint(typeNames(fn.Params), typeNames(fn.Results))
	}
	return fmt.Sprint(node != nil)
}
