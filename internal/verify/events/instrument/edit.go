package instrument

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"path"
	"slices"
)

// hookName is what an edited file calls the hook's package.
const hookName = "kgenverifyhook"

// An editor inserts text in one file, and adds no line, so that stack traces stay true.
type editor struct {
	positions *token.FileSet
	inserts   map[int]string // by offset
	usesHook  bool
}

func (e *editor) insert(at token.Pos, text string) {
	e.inserts[e.positions.Position(at).Offset] += text
}

// pass makes an expression the last argument of a call of the hook, which start opens.
func (e *editor) pass(x ast.Expr, start, end string) {
	e.insert(x.Pos(), hookName+"."+start)
	e.insert(x.End(), end)
	e.usesHook = true
}

// edit returns those of the files under root that visit changes, by their paths.
func edit(project fs.FS, root, hookImport string, visit func(e *editor, file string, n ast.Node)) (map[string][]byte, error) {
	edited := make(map[string][]byte)
	return edited, eachGoFile(project, root, func(name string, text []byte) error {
		e := &editor{positions: token.NewFileSet(), inserts: make(map[int]string)}
		file, err := parser.ParseFile(e.positions, name, text, parser.SkipObjectResolution)
		if err != nil {
			return nil // the compiler reports it, if the program has that file
		}
		for n := range ast.Preorder(file) {
			visit(e, name, n)
		}
		if e.usesHook {
			e.insert(file.Name.End(), fmt.Sprintf("; import %s %q", hookName, hookImport))
		}
		for _, at := range slices.Backward(slices.Sorted(maps.Keys(e.inserts))) {
			text = slices.Insert(text, at, []byte(e.inserts[at])...)
			edited[name] = text
		}
		return nil
	})
}

// editWiring renames the two functions that the glue wraps, and has the hook see the service
// being opened. That is after the last change that the team's code can make to its Config.
func editWiring(project fs.FS, hookImport string) (map[string][]byte, error) {
	var wires, mains, opens int
	edited, err := edit(project, wiringFolder, hookImport, func(e *editor, file string, n ast.Node) {
		if path.Dir(file) != wiringFolder {
			return
		}
		switch n := n.(type) {
		case *ast.FuncDecl:
			switch {
			case n.Recv == nil && n.Name.Name == "wire":
				e.insert(n.Name.Pos(), renamed)
				wires++
			case n.Recv != nil && n.Name.Name == "Main":
				e.insert(n.Name.Pos(), renamed)
				mains++
			}
		case *ast.CallExpr:
			const config = 2 // its index among the arguments
			if called := types.ExprString(n.Fun); (called == "service.Open" || called == "service.OpenRoutes") && len(n.Args) > config {
				e.pass(n, "Watch(", ")")
				e.pass(n.Args[config], "Intercept("+hookName+".Confine(", "))")
				opens++
			}
		}
	})
	if err == nil && (wires != 1 || mains != 1 || opens == 0) {
		err = errors.New(wiringFolder + " is not as this kgen writes it, so verify cannot keep the program to scratch servers: run kgen regen")
	}
	return edited, err
}

// renamed begins the names that the glue knows.
const renamed = "kgenVerify"

// editGoStatements passes the function of each of the team's go statements through hook.Go.
func editGoStatements(project fs.FS, hookImport string) (map[string][]byte, error) {
	return edit(project, "internal", hookImport, func(e *editor, file string, n ast.Node) {
		started, ok := n.(*ast.GoStmt)
		if !ok || path.Dir(file) == wiringFolder {
			return
		}
		if _, builtIn := types.Universe.Lookup(types.ExprString(started.Call.Fun)).(*types.Builtin); !builtIn {
			where := fmt.Sprint(file, ":", e.positions.Position(started.Pos()).Line)
			e.pass(started.Call.Fun, fmt.Sprintf("Go(%q, ", where), ")")
		}
	})
}
