package regen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/kgen/kgen/specs"
)

// A misuse is a place in the team's code that cannot compile with kgen's.
type misuse struct {
	token.Position // its Filename is from the module's root
	of             *types.Package
	owner          *planner // of that package; nil for the engine's

	// One of these is set.
	name    string // of a package, which no longer declares it
	problem string // a sentence
}

// An inspector finds misuses. The compiler's own errors would not do, as most of them
// come from the imports that are missing here. So it judges only types that it knows in full.
type inspector struct {
	*program
	*types.Info
}

func (in inspector) inspect(file *ast.File) {
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			in.selector(node)
		case *ast.CompositeLit:
			in.literal(node)
		case *ast.CallExpr:
			in.call(node)
		case *ast.AssignStmt:
			in.assignment(node)
		case *ast.ValueSpec:
			for _, value := range node.Values {
				if node.Type != nil && len(node.Names) == len(node.Values) {
					in.passed(value, in.TypeOf(node.Type), nil)
				}
			}
		}
	}
}

func (in inspector) isKgens(pkg *types.Package) bool {
	return pkg != nil && (in.owners[pkg] != nil || within(pkg.Path(), specs.EnginePath))
}

func (in inspector) report(at ast.Node, of *types.Package, format string, args ...any) {
	in.misuses = append(in.misuses, misuse{Position: in.fset.PositionFor(at.Pos(), false), of: of, owner: in.owners[of], problem: fmt.Sprintf(format, args...)})
}

func (in inspector) selector(node *ast.SelectorExpr) {
	if x, ok := node.X.(*ast.Ident); ok {
		if name, ok := in.Uses[x].(*types.PkgName); ok {
			if pkg := name.Imported(); in.isKgens(pkg) && pkg.Scope().Len() > 0 && pkg.Scope().Lookup(node.Sel.Name) == nil {
				in.misuses = append(in.misuses, misuse{Position: in.fset.PositionFor(x.Pos(), false), of: pkg, owner: in.owners[pkg], name: types.ExprString(node)})
			}
			return
		}
	}
	if in.Uses[node.Sel] == nil {
		in.member(node.Sel, in.TypeOf(node.X))
	}
}

// member reports a name that is no field or method of t, if it could have come from kgen.
func (in inspector) member(name *ast.Ident, t types.Type) {
	if t == nil || !name.IsExported() {
		return
	}
	of, whole := in.source(t, 0)
	if found, index, _ := types.LookupFieldOrMethod(t, true, nil, name.Name); of != nil && whole && found == nil && index == nil {
		in.report(name, of, "It uses %s, which %s no longer has.", name.Name, strings.TrimPrefix(typeString(t), "*"))
	}
}

// source returns the package of kgen's from which t has members, if any, and
// whether all of t's members are known.
func (in inspector) source(t types.Type, depth int) (of *types.Package, whole bool) {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok && in.isKgens(named.Obj().Pkg()) {
		of = named.Obj().Pkg()
	}
	if _, generic := types.Unalias(t).(*types.TypeParam); generic || depth > 8 {
		return nil, false
	}
	var embedded []types.Type
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return of, t.Kind() != types.Invalid
	case *types.Interface:
		embedded = slices.Collect(t.EmbeddedTypes())
	case *types.Struct:
		for field := range t.Fields() {
			if of == nil && in.isKgens(field.Pkg()) {
				of = field.Pkg() // as in: type Settings kafka.Config
			}
			if field.Embedded() {
				embedded = append(embedded, field.Type())
			}
		}
	}
	for _, e := range embedded {
		from, known := in.source(e, depth+1)
		if !known {
			return nil, false
		} else if of == nil {
			of = from
		}
	}
	return of, true
}

func (in inspector) literal(node *ast.CompositeLit) {
	t := in.TypeOf(node)
	if t == nil {
		return
	}
	if pointer, ok := t.Underlying().(*types.Pointer); ok { // an element, without its &T
		t = pointer.Elem()
	}
	fields, isStruct := t.Underlying().(*types.Struct)
	if !isStruct {
		return
	}
	for _, element := range node.Elts {
		pair, keyed := element.(*ast.KeyValueExpr)
		if !keyed {
			if of, _ := in.source(t, 0); of != nil && len(node.Elts) != fields.NumFields() {
				in.report(node, of, "It gives %d values for %s, which now has %d fields.", len(node.Elts), typeString(t), fields.NumFields())
			}
			return
		}
		if key, ok := pair.Key.(*ast.Ident); ok {
			if field, found := in.Uses[key].(*types.Var); found && field.IsField() {
				in.passed(pair.Value, field.Type(), field.Pkg())
			} else {
				in.member(key, t)
			}
		}
	}
}

// origin returns the package of kgen's that declares what an expression names or calls, if any.
func (in inspector) origin(e ast.Expr) *types.Package {
	switch e := ast.Unparen(e).(type) {
	case *ast.CallExpr:
		return in.origin(e.Fun)
	case *ast.IndexExpr:
		return in.origin(e.X)
	case *ast.SelectorExpr:
		if used := in.Uses[e.Sel]; used != nil && in.isKgens(used.Pkg()) {
			return used.Pkg()
		}
	}
	return nil
}

func (in inspector) signatureOf(call *ast.CallExpr) *types.Signature {
	if callee := in.Types[call.Fun]; callee.IsValue() {
		fn, _ := callee.Type.Underlying().(*types.Signature)
		return fn
	}
	return nil
}

func (in inspector) call(node *ast.CallExpr) {
	fn, of := in.signatureOf(node), in.origin(node.Fun)
	if fn == nil {
		return
	}
	if len(node.Args) == 1 {
		if _, isCall := ast.Unparen(node.Args[0]).(*ast.CallExpr); isCall && fn.Params().Len() != 1 {
			return // it may give several values
		}
	}
	fixed := fn.Params().Len()
	if fn.Variadic() {
		fixed--
	}
	if len(node.Args) < fixed || len(node.Args) > fixed && !fn.Variadic() {
		if of != nil {
			in.report(node, of, "It passes %d arguments to %s, which now takes %d.", len(node.Args), types.ExprString(node.Fun), fixed)
		}
		return
	}
	for i, arg := range node.Args[:fixed] {
		in.passed(arg, fn.Params().At(i).Type(), of)
	}
}

func (in inspector) assignment(node *ast.AssignStmt) {
	if call, ok := node.Rhs[0].(*ast.CallExpr); ok && len(node.Rhs) == 1 {
		if fn, of := in.signatureOf(call), in.origin(call); fn != nil && of != nil && fn.Results().Len() != len(node.Lhs) {
			in.report(node, of, "It takes %d results from %s, which now gives %d.", len(node.Lhs), types.ExprString(call.Fun), fn.Results().Len())
			return
		}
	}
	if node.Tok == token.DEFINE || node.Tok == token.SHL_ASSIGN || node.Tok == token.SHR_ASSIGN || len(node.Lhs) != len(node.Rhs) {
		return
	}
	for i, target := range node.Lhs {
		in.passed(node.Rhs[i], in.TypeOf(target), in.origin(target))
	}
}

// passed reports a value that cannot go to a place of the type want, if kgen
// declares either. Into is the package that declares the place.
func (in inspector) passed(value ast.Expr, want types.Type, into *types.Package) {
	of, got := in.origin(value), in.TypeOf(value)
	if of == nil && in.isKgens(into) {
		of = into
	}
	if of != nil && isKnown(got, 0) && isKnown(want, 0) && !types.AssignableTo(got, want) {
		in.report(value, of, "It uses %.60s, of type %s, where %s is now needed.", types.ExprString(value), typeString(got), typeString(want))
	}
}

// isKnown reports whether it is certain what can be assigned to and from t.
func isKnown(t types.Type, depth int) bool {
	if t == nil || depth > 8 {
		return false
	}
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return t.Kind() != types.Invalid
	case *types.Named:
		for argument := range t.TypeArgs().Types() {
			if !isKnown(argument, depth+1) {
				return false
			}
		}
		_, isStruct := t.Underlying().(*types.Struct)
		return isStruct || isKnown(t.Underlying(), depth+1)
	case *types.Map:
		return isKnown(t.Key(), depth+1) && isKnown(t.Elem(), depth+1)
	case *types.Pointer:
		return isKnown(t.Elem(), depth+1)
	case *types.Slice:
		return isKnown(t.Elem(), depth+1)
	}
	return false
}

func typeString(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

// maxPlaces bounds the misuses that are listed for one file.
const maxPlaces = 10

// reportMisuses makes a problem of each misuse, for the project whose code it is of.
func (m *module) reportMisuses() {
	all := m.findMisuses()
	slices.SortStableFunc(all, func(a, b misuse) int { return strings.Compare(a.Filename, b.Filename) })
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].Filename == all[0].Filename {
			n++
		}
		m.reportFile(all[:n])
		all = all[n:]
	}
}

func (m *module) reportFile(misuses []misuse) {
	var subjects []misuse
	lines := map[string][]string{}
	for _, use := range misuses {
		key, line := use.name+use.problem, fmt.Sprint(use.Line)
		if lines[key] == nil {
			subjects = append(subjects, use)
		}
		if !slices.Contains(lines[key], line) {
			lines[key] = append(lines[key], line)
		}
	}
	for _, use := range subjects[:min(len(subjects), maxPlaces)] {
		p := use.owner
		if p == nil {
			p = m.projectOf(use.Filename)
		}
		text, at := use.problem, lines[use.name+use.problem]
		switch {
		case use.name == "":
		case within(use.of.Path(), p.Spec.SchemasImport()):
			text = fmt.Sprintf("It uses %s, which the schemas no longer give.", use.name)
		default:
			text = fmt.Sprintf("It uses %s, which the %s no longer has.", use.name, p.Spec.Layout)
		}
		place := "line"
		if len(at) > 1 {
			place = "lines"
		}
		p.problem(Misfit, p.fromRoot(use.Filename), "%s See %s %s.", text, place, strings.Join(at[:min(len(at), maxPlaces)], ", "))
	}
}
