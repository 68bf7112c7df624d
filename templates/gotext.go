package templates

import (
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/mod/module"

	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/specs"
)

// goText returns a Go expression for a team's text, in backquotes as far as that is safe.
func goText(text string) string {
	const maxPieces = 200 // a longer sum is no easier to read than one quoted string
	lines := slices.Collect(strings.Lines(text))
	var pieces []string
	for len(lines) > 0 {
		raw := canBeRaw(lines[0])
		n := slices.IndexFunc(lines, func(line string) bool { return canBeRaw(line) != raw })
		if n < 0 {
			n = len(lines)
		}
		if run := strings.Join(lines[:n], ""); raw {
			pieces = append(pieces, "`"+run+"`")
		} else {
			pieces = append(pieces, strconv.Quote(run))
		}
		lines = lines[n:]
	}
	if len(pieces) == 0 || len(pieces) > maxPieces {
		return strconv.Quote(text)
	}
	return strings.Join(pieces, " + ")
}

// canBeRaw is false too for what go generate or git would act on, since they read
// lines and know nothing of strings.
func canBeRaw(line string) bool {
	line = strings.TrimSuffix(line, "\n")
	hidden := func(r rune) bool { return r != '\t' && !unicode.IsPrint(r) }
	acts := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
	return strconv.CanBackquote(line) && !strings.ContainsFunc(line, hidden) && !slices.ContainsFunc([]string{"//go:", "<<<<<<<", ">>>>>>>"}, acts)
}

// GoType is how the wiring and the starter spell a type that a schema has.
type GoType struct {
	specs.Type
	Base string // such as schemas.Order
}

// String is the type as a handler has it.
func (t GoType) String() string {
	if t.Pointer {
		return "*" + t.Base
	}
	return t.Base
}

// Declare returns a statement that declares a variable with the type's empty value.
func (t GoType) Declare(name string) string {
	if t.Pointer {
		return name + " := new(" + t.Base + ")"
	}
	return "var " + name + " " + t.Base
}

// Into returns the pointer with which to decode into that variable.
func (t GoType) Into(name string) string {
	if t.Pointer {
		return name
	}
	return "&" + name
}

// is reports whether a value of one type can be sent as the other.
func (t GoType) is(other GoType) bool { return t.Base == other.Base && t.Language == other.Language }

// isString reports whether a type is Avro's plain string, which Go's string is too.
func isString(t specs.Type) bool {
	return t.Language == specs.CodecAvro && t.Name == "string" && !strings.Contains(t.Schema.Text, "logicalType")
}

// namesInUse are those of the packages and variables that the templates have beside a schema's types.
var namesInUse = strings.Fields(`
	a app avro bytes cfg cmds codec context ctx d err errors event fmt io json jsonschema kafka key kfake kgo log maps
	memregistry miniredis msg msgs output outputs payload pgconn producer protobuf reflect schema schemas service slices slog
	sql strconv string strings svc t testing time tx utf8 v value`)

// typeImports names each package that has a schema's Go types.
type typeImports struct {
	lines []string          // of an import declaration
	names map[string]string // by import path
}

func importsOf(spec specs.Spec) typeImports {
	imports := typeImports{[]string{strconv.Quote(spec.SchemasImport())}, map[string]string{spec.SchemasImport(): "schemas"}}
	taken := schemas.Names{}
	for _, name := range namesInUse {
		taken[name] = true
	}
	for _, t := range allTypes(spec) {
		if t.Import == "" || imports.names[t.Import] != "" {
			continue
		}
		unversioned, _, _ := module.SplitPathVersion(t.Import)
		name := strings.ToLower(specs.GoName(path.Base(unversioned)))
		if token.IsKeyword(name) {
			name += "types"
		}
		name = taken.Take(name, name+"types")
		// kgen cannot know what a team's package calls itself.
		line := name + " " + strconv.Quote(t.Import)
		if t.Import == path.Join(spec.SchemasImport(), name) {
			line = strconv.Quote(t.Import)
		}
		imports.names[t.Import], imports.lines = name, append(imports.lines, line)
	}
	return imports
}

func (i typeImports) spell(t specs.Type) GoType {
	if t.Import == "" {
		return GoType{t, t.GoName}
	}
	return GoType{t, i.names[t.Import] + "." + t.GoName}
}

// TypeImports returns the lines that import the schemas' types, each after a line break.
func (d Data) TypeImports() string {
	if !d.HasSchemas() {
		return ""
	}
	return "\n" + strings.Join(importsOf(d.Spec).lines, "\n")
}

// allTypes returns the types of every topic's values and keys.
func allTypes(spec specs.Spec) (all []specs.Type) {
	for _, topic := range spec.Topics() {
		types := spec.Types(topic)
		if all = append(all, types.Values...); types.Key != nil {
			all = append(all, *types.Key)
		}
	}
	return all
}
