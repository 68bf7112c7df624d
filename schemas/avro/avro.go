// Package avro turns .avsc files into Go types. Start with [Generate].
//
// A file is read into nodes, which know their lines. A linker then writes it out with the
// definitions that it uses from other files. The engine's own parser reads that text, so
// the Go types follow what the service will encode.
package avro

import (
	"fmt"
	"slices"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/schemas"
)

// Generate is the [schemas.Generate] for Avro.
//
// A name that a file does not define is looked for in the set's other files, and then in
// a file beside it that is named after the type.
func Generate(req schemas.Request) (schemas.Result, error) {
	files := &library{read: req.Read, files: map[string]*file{}}
	var sets [][]*linked
	total := 0
	for _, set := range req.Sets {
		all, err := link(files, set.Files)
		if err != nil {
			return schemas.Result{}, err
		}
		for _, l := range all {
			if total += len(l.text); total > maxLinkedBytes {
				return schemas.Result{}, l.file.root.errorf("with the types that they use from other files, the schemas exceed %d MiB", maxLinkedBytes>>20)
			}
		}
		sets = append(sets, all)
	}

	pkg := newPackage(req.Names, req.Engine)
	result := schemas.Result{Types: make([][]schemas.Type, len(sets))}
	var declarations []*declaration // one for each of the result's types, or nil for the team's own
	for i, set := range sets {
		for _, l := range set {
			schema := &codec.Schema{Name: l.root.Name, Text: l.text}
			examples := newExamples(schema)
			for _, t := range l.types() {
				typ := schemas.Type{
					Name: t.Name, File: l.file.path, Schema: schema, Example: examples.of(t),
					Root:   !slices.ContainsFunc(set, func(other *linked) bool { return other.contains(l, t) }),
					Import: req.Sets[i].Package, GoName: typeName(t),
				}
				var d *declaration
				if typ.Import == "" || !hasDeclaration(t) {
					typ.Import, d = req.Package, pkg.addRoot(l, t)
				}
				result.Types[i], declarations = append(result.Types[i], typ), append(declarations, d)
			}
		}
	}

	var err error
	if result.Go, err = pkg.sources(); err != nil {
		return schemas.Result{}, fmt.Errorf("write the Go types for Avro: %w", err)
	}
	for _, types := range result.Types {
		for j := range types {
			if d := declarations[j]; d != nil {
				types[j].GoName = d.name
			}
		}
		declarations = declarations[len(types):]
	}
	return result, nil
}

// types returns those that a whole record can have.
func (l *linked) types() []*avsc.Type {
	return slices.DeleteFunc(slices.Clone(l.root.Alternatives()), func(t *avsc.Type) bool { return t.Kind == avsc.Null })
}

// contains reports whether t, of another file, is only a part of this file's types. Of
// two files that use each other's, neither is.
func (l *linked) contains(other *linked, t *avsc.Type) bool {
	return l != other && l.uses(other, t) &&
		!slices.ContainsFunc(l.types(), func(own *avsc.Type) bool { return other.uses(l, own) })
}

func (l *linked) uses(other *linked, t *avsc.Type) bool {
	used := l.definitions[t.Name]
	return used != nil && used.file != l.file && other.file.definitions[t.Name] != nil
}
