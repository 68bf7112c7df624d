package jsonschema

import (
	"slices"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// view holds the schemas for one place in a value: those that surely apply, and those
// that do so in some cases.
type view struct {
	sure, maybe []*Schema
	undecided   int // how many more branches of unions fit the value than there are unions
}

func viewOf(s *Schema) view { return view{sure: present(s)} }

func (v view) all() []*Schema { return slices.Concat(v.sure, v.maybe) }

// expand follows references, and the branches of unions that the value may belong to.
// For nil, that is all of them.
func (v view) expand(tree any) (out view) {
	seen := map[*Schema]bool{}
	for _, sure := range []bool{true, false} {
		queue, into := slices.Clone(v.sure), &out.sure
		if !sure {
			queue, into = v.maybe, &out.maybe
		}
		for i := 0; i < len(queue); i++ {
			s := queue[i]
			if seen[s] {
				continue
			}
			*into, seen[s] = append(*into, s), true
			queue = append(queue, Conjuncts(s)...)
			uncertain := Conditionals(s)
			for _, union := range [][]*Schema{s.OneOf, s.AnyOf} {
				fitting := slices.DeleteFunc(slices.Clone(union), func(branch *Schema) bool { return !mayFit(branch, tree) })
				if len(fitting) == 1 {
					queue = append(queue, fitting...)
				} else {
					uncertain = append(uncertain, fitting...)
					out.undecided += max(len(fitting)-1, 0)
				}
			}
			if sure {
				v.maybe = append(slices.Clip(v.maybe), uncertain...)
			} else {
				queue = append(queue, uncertain...)
			}
		}
	}
	return out
}

// mayFit judges an array or an object by what usually tells branches apart: the type, the
// required properties and the constants. It lets any null pass, for the sake of "nullable".
func mayFit(branch *Schema, tree any) bool {
	object, isObject := tree.(map[string]any)
	kind := "array"
	if isObject {
		kind = "object"
	}
	parts := view{sure: Flatten(branch)}
	for _, s := range parts.sure {
		if s.Types != nil && tree != nil && !slices.Contains(s.Types.ToStrings(), kind) {
			return false
		}
		for _, name := range s.Required {
			if _, ok := object[name]; isObject && !ok && parts.fallback(name) == nil {
				return false
			}
		}
		for name, property := range s.Properties {
			if value, ok := object[name]; ok && value != nil && excludes(property, value) {
				return false
			}
		}
	}
	return true
}

func excludes(property *Schema, value any) bool {
	equal := func(other any) bool { return jsontree.Canonical(other) == jsontree.Canonical(value) }
	return slices.ContainsFunc(Flatten(property), func(s *Schema) bool {
		return s.Const != nil && !equal(*s.Const) || s.Enum != nil && !slices.ContainsFunc(s.Enum.Values, equal)
	})
}

func (v view) step(of func(*Schema) []*Schema) (out view) {
	for _, s := range v.sure {
		out.sure = append(out.sure, of(s)...)
	}
	for _, s := range v.maybe {
		out.maybe = append(out.maybe, of(s)...)
	}
	return out
}

func (v view) property(name string) view {
	return v.step(func(s *Schema) []*Schema { return ForProperty(s, name) })
}

func (v view) item(i int) view {
	return v.step(func(s *Schema) []*Schema {
		first, rest := Items(s)
		if i < len(first) {
			return first[i : i+1]
		}
		return present(rest)
	})
}

func (v view) declares(name string) bool {
	return slices.ContainsFunc(v.all(), func(s *Schema) bool { return len(declared(s, name)) > 0 })
}

func (v view) requires(name string) bool {
	return slices.ContainsFunc(v.sure, func(s *Schema) bool { return slices.Contains(s.Required, name) })
}

// fallback returns the schema that has a property's default, or nil.
func (v view) fallback(name string) *Schema {
	for _, s := range Flatten(v.property(name).sure...) {
		if s.Default != nil {
			return s
		}
	}
	return nil
}

// closed reports whether the object allows only the properties that are declared,
// whichever branch it belongs to.
func (v view) closed() bool {
	closed := func(s *Schema) bool { return ForbidsOthers(s) || IsFalse(s.UnevaluatedProperties) }
	open := func(s *Schema) bool { return s.Properties != nil && !closed(s) }
	return slices.ContainsFunc(v.sure, closed) || slices.ContainsFunc(v.maybe, closed) && !slices.ContainsFunc(v.maybe, open)
}
