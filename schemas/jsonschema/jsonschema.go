// Package jsonschema makes Go types from JSON Schemas. Start with [Generate].
//
// Each listed file is bundled with the files that it refers to, and compiled by the engine's
// codec. The compiled schemas become a graph of Go types, which is then named and printed.
// At run time the types need only package strictjson.
package jsonschema

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/schemas"
)

var _ schemas.Generate = Generate

// Generate implements [schemas.Generate].
func Generate(request schemas.Request) (schemas.Result, error) {
	g := &generator{
		request: request, types: map[string]*goType{}, roots: map[rootKey]*goType{},
		bundles: map[string]*bundle{},
	}
	if g.request.Names == nil {
		g.request.Names = schemas.Names{}
	}
	result := schemas.Result{Types: make([][]schemas.Type, len(request.Sets))}
	goTypes := make([][]*goType, len(request.Sets))
	for i, set := range request.Sets {
		var err error
		if result.Types[i], goTypes[i], err = g.set(set); err != nil {
			return schemas.Result{}, err
		}
	}
	declared := nameTypes(g.printed, g.request.Names)
	for i, set := range request.Sets {
		for j, t := range goTypes[i] {
			if set.Package == "" {
				result.Types[i][j].GoName = t.name
			}
		}
	}
	var err error
	result.Go, err = printFiles(declared, request.Engine)
	return result, err
}

type generator struct {
	request schemas.Request
	bundles map[string]*bundle // by the listed file
	types   map[string]*goType // by what they are made from, so that files can share them
	roots   map[rootKey]*goType
	printed []*goType // the roots that are generated
}

type rootKey struct{ file, name string }

func (g *generator) set(set schemas.Set) (types []schemas.Type, goTypes []*goType, _ error) {
	var listed []*bundle
	for _, file := range set.Files {
		if g.bundles[file] == nil {
			b, err := newBundle(file, set.Files, g.request.Read)
			if err != nil {
				return nil, nil, err
			}
			g.bundles[file] = b
		}
		if !slices.Contains(listed, g.bundles[file]) {
			listed = append(listed, g.bundles[file])
		}
	}
	for _, b := range listed {
		root := b.files[0]
		used := slices.ContainsFunc(listed, func(other *bundle) bool { return other.has(root.path) && !b.has(other.files[0].path) })
		if b.onlyDefines() {
			if used {
				continue
			}
			return nil, nil, root.errorf(root.root.Line, `the file has definitions, but does not say which of them a record is: add a "$ref" or a "oneOf" at the top`)
		}
		if err := b.checkIsSchema(); err != nil {
			return nil, nil, err
		}
		branches, text := b.Branches, &codec.Schema{Text: b.text}
		if branches == nil {
			branches = []*schema{b.Root}
		}
		for _, s := range branches {
			name := cmp.Or(b.Title(s), stem(root.path))
			if i := slices.IndexFunc(types, func(t schemas.Type) bool { return t.Name == name }); i >= 0 {
				return nil, nil, b.errorAt(s, fmt.Errorf("%s has a type with the name %q too: give each its own title", types[i].File, name))
			}
			t, err := g.root(b, s, name)
			if err != nil {
				return nil, nil, err
			}
			if set.Package == "" {
				g.printed = append(g.printed, t)
			}
			goTypes = append(goTypes, t)
			types = append(types, schemas.Type{
				Name: name, File: root.path, Root: !used, Schema: text,
				Import: cmp.Or(set.Package, g.request.Package), GoName: typeName(name), Example: exampleOf(t, b, s),
			})
		}
	}
	return types, goTypes, nil
}

// root returns a declared type for a whole record, which no other record type shares.
func (g *generator) root(b *bundle, s *schema, name string) (*goType, error) {
	key := rootKey{b.files[0].path, name}
	if t, ok := g.roots[key]; ok {
		return t, nil
	}
	builder := newBuilder(b, g.types)
	u := builder.typeOf(allOf(s), label{own: typeName(name)})
	if err := cmp.Or(builder.err, u.impossible, checkFinite(u.goType)); err != nil {
		return nil, err
	}
	t := u.goType
	switch {
	case u.nullable || t.form == scalarForm && strings.Contains(t.base, "."):
		// A type that is defined as a time.Time or a json.Number would lose its meaning.
		t = &goType{form: wrapperForm, fields: []field{{use: u, name: "Value"}}, bundle: b, parts: []*schema{s}}
		if u.label.own == typeName(name) {
			u.label = label{parent: t, suffix: "Value"}
		}
	case !t.declared || t.root:
		clone := *t
		t = &clone
	}
	t.declared, t.root, t.label, t.file = true, true, label{own: typeName(name)}, key.file
	t.title, t.doc = name, cmp.Or(b.description(s), t.doc)
	g.roots[key] = t
	return t, nil
}

// stem returns order for schemas/order.schema.json.
func stem(file string) string {
	name := path.Base(file)
	name = strings.TrimSuffix(name, path.Ext(name))
	if strings.EqualFold(path.Ext(name), ".schema") {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return cmp.Or(name, "schema")
}
