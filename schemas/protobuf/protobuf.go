// Package protobuf turns .proto files into Go types, with the code of protoc-gen-go and
// without protoc.
//
// It loads each listed file with its imports (load.go), decides which Go package each file
// belongs in (layout.go), and prints the code (print.go).
package protobuf

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	engine "github.com/kgen/kgen/engine/codec/protobuf"
	"github.com/kgen/kgen/schemas"
)

// Generate is a [schemas.Generate].
func Generate(request schemas.Request) (schemas.Result, error) {
	loader := &loader{read: request.Read}
	listed := make([][]*file, len(request.Sets))
	var generated, teams []*file
	for i, set := range request.Sets {
		var err error
		if listed[i], err = loader.loadSet(set.Files); err != nil {
			return schemas.Result{}, err
		}
		if set.Package == "" {
			generated = append(generated, listed[i]...)
		} else {
			teams = append(teams, listed[i]...)
		}
	}
	layout := newLayout(request, generated, teams)
	code, err := layout.print()
	if err != nil {
		return schemas.Result{}, err
	}
	result := schemas.Result{Go: code}
	for i, set := range request.Sets {
		own := layout
		if set.Package != "" {
			own = newLayout(request, listed[i], nil) // only for the names that protoc-gen-go gives
		}
		types, err := own.types(set, listed[i])
		if err != nil {
			return schemas.Result{}, err
		}
		result.Types = append(result.Types, types)
	}
	return result, nil
}

// types lists the messages of a set's files.
func (l *layout) types(set schemas.Set, files []*file) ([]schemas.Type, error) {
	var types []schemas.Type
	declaredIn := map[protoreflect.FullName]*file{}
	for _, f := range files {
		if _, err := engine.Codec.Compile(f.schema); err != nil {
			return nil, f.errorAt(1, err)
		}
		unit := l.units[f.digest]
		_, model, err := l.model(unit)
		if err != nil {
			return nil, err
		}
		importPath := set.Package
		if importPath == "" {
			importPath = l.importPath(unit)
		}
		for i, message := range goMessages(model.Messages) {
			name := message.Desc.FullName()
			if other := declaredIn[name]; other != nil {
				return nil, f.errorAt(lineOf(message.Desc), fmt.Errorf(
					"%s is declared in %s too, and one topic can have only one message of a name", name, other.path))
			}
			declaredIn[name] = f
			types = append(types, schemas.Type{
				Name: string(name), File: f.path, Schema: f.schema,
				Root:   i == 0 && !slices.ContainsFunc(files, func(other *file) bool { return other != f && other.uses[name] != "" }),
				Import: importPath, GoName: message.GoIdent.GoName, Pointer: true,
				Example: example(message.Desc),
			})
		}
	}
	if len(types) == 0 && len(files) > 0 {
		return nil, files[0].errorAt(1, errors.New("the file declares no message, and a record must be one"))
	}
	return types, nil
}

// goMessages flattens messages, each before those nested in it, and leaves out maps' entries.
func goMessages(messages []*protogen.Message) []*protogen.Message {
	var all []*protogen.Message
	for _, message := range messages {
		if !message.Desc.IsMapEntry() {
			all = append(append(all, message), goMessages(message.Messages)...)
		}
	}
	return all
}

func lineOf(declaration protoreflect.Descriptor) int {
	return declaration.ParentFile().SourceLocations().ByDescriptor(declaration).StartLine + 1
}
