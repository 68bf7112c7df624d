package asyncapi

import (
	"cmp"
	"slices"

	"github.com/kgen/kgen/internal/jsondoc"
)

// parts returns JSON Schemas together with those of their allOf, which all hold for one
// value. It passes over one that is remote, as CloudEvents' own schema often is.
func (r *reader) parts(all []*node) (parts []*node) {
	seen := map[*node]bool{}
	for all = slices.Clone(all); len(all) > 0 && r.spend(all[0].place, 0, 0); all = all[1:] {
		n := all[0]
		if ref := refOf(n); ref == nil || !isRemote(ref) {
			n = r.follow(n)
		}
		if n != nil && !seen[n] {
			seen[n], parts = true, append(parts, n)
			all = append(all, r.list(n.get("allOf"))...)
		}
	}
	return parts
}

// requireLocal fails if parts would pass over a schema.
func (r *reader) requireLocal(all []*node) {
	for _, part := range r.parts(all) {
		r.follow(part)
	}
}

// property returns the schemas that hold for the value at a path of properties.
func (r *reader) property(all []*node, path ...string) []*node {
	for _, name := range path {
		parts := r.parts(all)
		all = nil
		for _, part := range parts {
			if n := part.get("properties").get(name); n != nil {
				all = append(all, n)
			}
		}
	}
	return all
}

func (r *reader) propertyNames(all []*node) (names []string) {
	for _, part := range r.parts(all) {
		if properties := part.get("properties"); properties != nil && r.spend(part.place, valueBytes*len(properties.keys), 0) {
			names = append(names, properties.keys...)
		}
	}
	return names
}

// constant returns the one string or number that the schemas allow, or nil.
func (r *reader) constant(all []*node) *node {
	for _, part := range r.parts(all) {
		value := part.get("const")
		if enum := part.get("enum"); enum != nil && len(enum.items) == 1 {
			value = cmp.Or(value, enum.items[0])
		}
		if value.is(jsondoc.String) || value.is(jsondoc.Number) {
			return value
		}
	}
	return nil
}
