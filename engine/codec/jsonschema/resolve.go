package jsonschema

import (
	"slices"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// resolution changes a record from what its writer's schema describes to what the reader's
// does, in the two ways that Avro would: it adds defaults, and drops newer properties.
type resolution struct {
	reader *Document
	// optional adds the defaults of optional properties. That of a required property is
	// always added, if the writer did not require it too.
	optional bool
	// drop removes a property that the writer declares, and that the reader neither
	// declares nor allows. One that neither declares is a fault of the record.
	drop bool

	changed bool
	filling []*Schema // the defaults being added, since a default may contain its own type
}

func (r *resolution) resolve(tree any, reader, writer view) {
	switch value := tree.(type) {
	case []any:
		reader, writer = reader.expand(tree), writer.expand(tree)
		for i, item := range value {
			if isContainer(item) {
				r.resolve(item, reader.item(i), writer.item(i))
			}
		}
	case map[string]any:
		r.object(value, reader.expand(tree), writer.expand(tree))
	}
}

func isContainer(tree any) bool {
	switch tree.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}

func (r *resolution) object(object map[string]any, reader, writer view) {
	// If more of the writer's branches fit, the object may be of a type that the reader
	// lacks, and without some properties it would pass for another.
	drop := r.drop && reader.closed() && writer.undecided <= reader.undecided
	for name, value := range object {
		switch {
		case drop && !reader.declares(name) && writer.declares(name):
			delete(object, name)
			r.changed = true
		case isContainer(value):
			r.resolve(value, reader.property(name), writer.property(name))
		}
	}
	for _, s := range reader.sure {
		for name := range s.Properties {
			if _, ok := object[name]; !ok {
				r.fill(object, name, reader, writer)
			}
		}
	}
}

func (r *resolution) fill(object map[string]any, name string, reader, writer view) {
	source := reader.fallback(name)
	switch {
	case source == nil || slices.Contains(r.filling, source):
		return
	case reader.requires(name):
		if writer.requires(name) {
			return
		}
	case !r.optional || *source.Default == nil: // absent stays apart from null
		return
	}
	value, _ := jsontree.Parse(jsontree.Append(nil, *source.Default)) // a copy
	property := reader.property(name)
	if slices.ContainsFunc(property.sure, func(s *Schema) bool { return r.reader.Check(s, value) != nil }) {
		return // a default need not be valid, and many are not
	}
	r.filling = append(r.filling, source)
	r.resolve(value, property, view{})
	r.filling = r.filling[:len(r.filling)-1]
	object[name], r.changed = value, true
}
