package protobuf

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	gotypes "go/types"
	"path"
	"slices"
	"strings"

	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/types/gofeaturespb"
)

// print returns the Go files, and takes their names in package schemas. If one of those is
// taken already, all the types go into packages below it instead.
func (l *layout) print() (map[string][]byte, error) {
	code := map[string][]byte{}
	declared := map[*group]map[string]*unit{}
	for _, g := range l.groups {
		declared[g] = map[string]*unit{}
	}
	open := l.hasOpenTypes()
	for _, u := range l.ordered {
		plugin, model, err := l.model(u)
		if err != nil {
			return nil, err
		}
		source, names, err := l.printUnit(plugin, model, open && l.ownsNames(u))
		if err != nil {
			return nil, u.errorAt(1, fmt.Errorf("cannot be turned into Go: %w", err))
		}
		for _, name := range names {
			if u.group == l.top && l.request.Names[name] {
				l.top = nil
				return l.print()
			}
			if other := declared[u.group][name]; other != nil {
				return nil, u.errorAt(lineOfGoName(model, name), fmt.Errorf(
					"this and a declaration in %s would both be %s in Go: rename one of them", other.path, name))
			}
			declared[u.group][name] = u
		}
		code[path.Join(l.dir(u), u.goFile)] = source
	}
	for name := range declared[l.top] {
		if token.IsIdentifier(name) && l.request.Names != nil {
			l.request.Names[name] = true
		}
	}
	return code, nil
}

// hasOpenTypes says whether a schema has an Any or an extension. Only for those does the
// protobuf library look a type up in its global table, so only then are types put there.
func (l *layout) hasOpenTypes() bool {
	return slices.ContainsFunc(l.ordered, func(u *unit) bool {
		return u.uses["google.protobuf.Any"] != "" || u.extends
	})
}

// ownsNames says whether a unit's types may take their names in the global table. They may
// not if other Go code is likely to, since that would then panic.
func (l *layout) ownsNames(u *unit) bool {
	vendor, _, _ := strings.Cut(string(u.linked.Package()), ".")
	if vendor == "google" || vendor == "confluent" || u.definesOptions {
		return false
	}
	for name := range u.declares() {
		if l.teamNames[name] {
			return false
		}
	}
	return true
}

// printUnit returns a unit's source, with the names that it declares.
func (l *layout) printUnit(plugin *protogen.Plugin, model *protogen.File, global bool) ([]byte, []string, error) {
	if model.APILevel == gofeaturespb.GoFeatures_API_HYBRID {
		model.APILevel = gofeaturespb.GoFeatures_API_OPEN // its messages stay hybrid, but there is no second file behind a build tag
	}
	for _, message := range goMessages(model.Messages) {
		for _, field := range message.Fields {
			if field.GoName == "ProtoReflect" { // the one method that protoc-gen-go doesn't keep clear of
				field.GoName += "_"
			}
		}
	}
	out := gengo.GenerateFile(plugin, model)
	registry := protogen.GoImportPath(path.Join(l.request.Engine, "codec/protobuf/protoinit"))
	files, types := out.QualifiedGoIdent(registry.Ident("Files")), out.QualifiedGoIdent(registry.Ident("Types"))
	source, err := out.Content()
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n") // the rest is a listing
		return nil, nil, errors.New(reason)
	}
	// No comment or string from the schema can match these, as none starts a line unquoted.
	for _, edit := range [][2]string{
		{"\n\t\t\tGoPackagePath: ", "\nFileRegistry: &" + files + ","},
		{"\n\t\tGoTypes: ", fmt.Sprintf("\nTypeRegistry: %s{Global: %t},", types, global)},
	} {
		if bytes.Count(source, []byte(edit[0])) != 1 {
			return nil, nil, fmt.Errorf("protoc-gen-go's output has no single %q", edit[0])
		}
		source = bytes.Replace(source, []byte(edit[0]), []byte(edit[1]+edit[0]), 1)
	}
	_, source, _ = bytes.Cut(source, []byte("\npackage "))
	source = fmt.Appendf(nil, "// Source: %s\n\npackage %s", model.Desc.Path(), source)

	positions := token.NewFileSet()
	tree, err := parser.ParseFile(positions, "", source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, nil, err
	}
	var formatted bytes.Buffer
	err = format.Node(&formatted, positions, tree)
	return formatted.Bytes(), declaredNames(tree), err
}

// declaredNames lists what a Go file declares. A field or a method is Type.Name.
func declaredNames(tree *ast.File) []string {
	var names []string
	add := func(prefix string, idents ...*ast.Ident) {
		for _, ident := range idents {
			if ident.Name != "_" && ident.Name != "init" {
				names = append(names, prefix+ident.Name)
			}
		}
	}
	ast.Inspect(tree, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.ValueSpec:
			add("", node.Names...)
		case *ast.TypeSpec:
			add("", node.Name)
			if structure, ok := node.Type.(*ast.StructType); ok {
				for _, field := range structure.Fields.List {
					add(node.Name.Name+".", field.Names...)
				}
			}
		case *ast.FuncDecl:
			prefix := ""
			if node.Recv != nil {
				prefix = strings.TrimPrefix(gotypes.ExprString(node.Recv.List[0].Type), "*") + "."
			}
			add(prefix, node.Name)
		}
		return false
	})
	return names
}

// lineOfGoName finds the last message or enum from whose name a Go name is most closely derived.
func lineOfGoName(model *protogen.File, name string) int {
	line, longest := 1, 0
	consider := func(ident protogen.GoIdent, at int) {
		if n := len(ident.GoName); strings.HasPrefix(name, ident.GoName) && (n > longest || n == longest && at > line) {
			line, longest = at, n
		}
	}
	enums := slices.Clone(model.Enums)
	for _, message := range goMessages(model.Messages) {
		consider(message.GoIdent, lineOf(message.Desc))
		enums = append(enums, message.Enums...)
	}
	for _, enum := range enums {
		consider(enum.GoIdent, lineOf(enum.Desc))
	}
	return line
}
