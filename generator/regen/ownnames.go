package regen

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// The starter is an example: it adds deposits to balances. Once the team has replaced
// that with its own work, what kgen says and adds leaves the example out.
var (
	exampleType  = regexp.MustCompile(`\bDeposit\b|It starts as a deposit`)
	exampleTable = regexp.MustCompile(`\bbalances\b`)
)

// exampleNames are the fields and variables of the statements that only serve the example.
var exampleNames = []string{"Account", "Amount", "sums", "accounts", "amounts", "args"}

func (p goPackage) mentions(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(p, func(f goFile) bool { return !strings.HasSuffix(f.path, "_test.go") && pattern.Match(f.text) })
}

// keepsExample reports whether the team's package still has the starter's event, and its table if it had one.
func (p *planner) keepsExample(app goPackage) bool {
	return len(app) == 0 || app.mentions(exampleType) && (app.mentions(exampleTable) || !specs.Restore(p.project.Lock.Answers).Atomic())
}

// inOwnNames returns the signature of one of the starter's functions, with the
// team's event types in place of the starter's.
func inOwnNames(want *ast.FuncDecl, starter, have map[string]declaration) string {
	text := signature(want)
	event := messageType(want)
	if event == "" && strings.HasPrefix(want.Name.Name, "Decode") {
		event = resultType(want)
	}
	if _, stays := have[event]; stays || starter[event].node == nil {
		return text
	}
	route := want.Name.Name
	for _, prefix := range []string{"Handle", "Decode", "IDOf", "VersionOf", "ID", "Version"} {
		if rest, ok := strings.CutPrefix(route, prefix); ok {
			route = rest
			break
		}
	}
	own := cmp.Or(resultType(have["App.Decode"+route].node), resultType(have["Decode"+route].node), messageType(have["App.Handle"+route].node), "YourEvent")
	return strings.NewReplacer("["+event+"]", "["+own+"]", "("+event+",", "("+own+",").Replace(text)
}

// messageType returns the E of a function's parameter Message[E], if it has one.
func messageType(node ast.Node) string {
	if fn, ok := node.(*ast.FuncDecl); ok {
		for node := range ast.Preorder(fn.Type) {
			if generic, ok := node.(*ast.IndexExpr); ok && strings.HasSuffix(types.ExprString(generic.X), ".Message") {
				return types.ExprString(generic.Index)
			}
		}
	}
	return ""
}

func resultType(node ast.Node) string {
	if fn, ok := node.(*ast.FuncDecl); ok && fn.Type.Results.NumFields() > 0 {
		return types.ExprString(fn.Type.Results.List[0].Type)
	}
	return ""
}

// forOwnApp returns a route's starter with the names that the team gave the type App and its logger.
func (p goPackage) forOwnApp(f goFile) ([]byte, error) {
	have := p.declarations()
	name := cmp.Or(strings.TrimPrefix(resultType(have["New"].node), "*"), "App")
	spec, declared := have[name].node.(*ast.TypeSpec)
	if !declared || !templates.IsRouteFile(strings.Replace(f.path, "_test.go", ".go", 1)) {
		return f.text, nil
	}
	fields, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		return f.text, nil
	}
	logger := ""
	for _, field := range fields.Fields.List {
		if len(field.Names) > 0 && types.ExprString(field.Type) == "*slog.Logger" && logger != "log" {
			logger = field.Names[0].Name
		}
	}
	pairs := []string{"(a *App)", "(a *" + name + ")", "a.log.", "a." + logger + ".", "&App{log:", "&" + name + "{" + logger + ":"}
	if logger == "" {
		pairs = append(pairs[:2], "a.log.", "slog.", "&App{log: slog.New(slog.NewTextHandler(t.Output(), nil))}", "&"+name+"{}")
		if f.imports("log/slog") == "" {
			pairs = append(pairs, "import (\n", "import (\n\"log/slog\"\n")
		}
	}
	return generator.TidyGo(f.path, []byte(strings.NewReplacer(pairs...).Replace(string(f.text))))
}

// A rewrite replaces parts of a Go file, which are given in their order.
type rewrite struct {
	goFile
	out  bytes.Buffer
	done int
}

func (r *rewrite) source(node ast.Node) string {
	return string(r.text[node.Pos()-r.FileStart : node.End()-r.FileStart])
}

// replace puts text in the place of node, and of the comment lines above it. Without
// text, the rest of node's line goes too.
func (r *rewrite) replace(node ast.Node, text string) {
	from, to := int(node.Pos()-r.FileStart), int(node.End()-r.FileStart)
	if _, isBody := node.(*ast.BlockStmt); !isBody {
		for from = bytes.LastIndexByte(r.text[:from], '\n') + 1; from > r.done; {
			above := bytes.LastIndexByte(r.text[:from-1], '\n') + 1
			if !bytes.HasPrefix(bytes.TrimSpace(r.text[above:from]), []byte("//")) {
				break
			}
			from = above
		}
	}
	if text == "" {
		to += bytes.IndexByte(r.text[to:], '\n') + 1
	}
	r.out.Write(r.text[r.done:from])
	r.out.WriteString(text)
	r.done = to
}

func (r *rewrite) result() ([]byte, error) {
	return generator.TidyGo(r.path, append(r.out.Bytes(), r.text[r.done:]...))
}

func usesAny(node ast.Node, names ...string) bool {
	for node := range ast.Preorder(node) {
		if name, ok := node.(*ast.Ident); ok && slices.Contains(names, name.Name) {
			return true
		}
	}
	return false
}

// withoutExample returns a file of the starter without the example's event and table.
func withoutExample(f goFile) ([]byte, error) {
	r := &rewrite{goFile: f}
	switch route, isTest := strings.CutSuffix(f.path, "_test.go"); {
	case isTest && templates.IsRouteFile(route+".go"):
		r.routeTest()
	case templates.IsRouteFile(f.path):
		r.route()
	case f.path == appDir+"/schema.go" && exampleTable.Match(f.text):
		if fn, ok := (goPackage{f}).declarations()["Migrate"].node.(*ast.FuncDecl); ok {
			r.replace(fn.Body, "{\nreturn nil\n}")
		}
	default:
		return f.text, nil
	}
	return r.result()
}

func (r *rewrite) route() {
	event := "" // the route's own type, unless a schema gives it one or its outputs are made of the example's fields
	for name, declared := range (goPackage{r.goFile}).declarations() {
		if _, isType := declared.node.(*ast.TypeSpec); isType {
			event = name
		}
	}
	if slices.ContainsFunc(r.Decls, func(decl ast.Decl) bool {
		fn, ok := decl.(*ast.FuncDecl)
		return ok && strings.HasPrefix(fn.Name.Name, "outputsOf") && usesAny(fn.Body, "Account")
	}) {
		event = ""
	}
	decodes := false
	for _, decl := range r.Decls {
		switch fn, isFunc := decl.(*ast.FuncDecl); {
		case isFunc && strings.HasPrefix(fn.Name.Name, "Handle"):
			r.handler(fn)
		case event == "":
		case !isFunc && strings.HasPrefix(r.source(decl), "type ") && decodes:
			r.replace(decl, "// "+event+" is an event's JSON: make it a struct with the fields that you need.\ntype "+event+" = json.RawMessage")
		case !isFunc && strings.HasPrefix(r.source(decl), "type "), isFunc && fn.Name.Name == "UnmarshalJSON":
			r.replace(decl, "")
		case isFunc && strings.HasPrefix(fn.Name.Name, "Decode") && resultType(fn) == event:
			decodes = true
			r.replace(fn.Body, "{\nvar event "+event+"\nerr := json.Unmarshal(r.Value, &event)\nreturn event, err\n}")
		case isFunc && strings.HasPrefix(fn.Name.Name, "VersionOf"):
			r.replace(fn.Body, "{\n"+r.source(fn.Body.List[0])+"\nvar event struct {\nVersion int64 `json:\"version\"`\n}\nerr := json.Unmarshal(msg.Value, &event)\nreturn event.Version, err\n}")
		}
	}
}

func (r *rewrite) handler(fn *ast.FuncDecl) {
	hint := "// Your work goes here. A message's Value is empty if it is a Tombstone.\n"
	for _, statement := range fn.Body.List {
		if !usesAny(statement, exampleNames...) {
			continue
		}
		text := hint
		if strings.Contains(r.source(statement), "output.Value") {
			text += "output.Value = msg.Value"
		}
		r.replace(statement, strings.TrimSuffix(text, "\n"))
		hint = ""
	}
}

// routeTest keeps the function that starts the route, the test that it handles an event, and that of a tombstone.
func (r *rewrite) routeTest() {
	tested := false
	for _, decl := range r.Decls {
		switch fn, isFunc := decl.(*ast.FuncDecl); {
		case !isFunc || !strings.HasPrefix(fn.Name.Name, "Test") || strings.HasSuffix(fn.Name.Name, "TakesATombstone"):
		case tested:
			r.replace(fn, "")
		default:
			tested = true
			body := "{"
			for _, statement := range fn.Body.List {
				if !usesAny(statement, "balance") && !exampleTable.MatchString(r.source(statement)) {
					body += "\n" + r.source(statement)
				}
			}
			if !bytes.Contains(r.text, []byte("/internal/schemas")) && !strings.Contains(body, "Data:") {
				body = strings.Replace(body, `"account":"a1","amount":100`, `"sample":true`, 1)
			}
			r.replace(fn.Body, body+"\n}")
		}
	}
}
