package jsonschema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxExpansion is how many schemas may apply to one value, when references are followed.
const maxExpansion = 10_000

func present(schemas ...*Schema) []*Schema {
	return slices.DeleteFunc(schemas, func(s *Schema) bool { return s == nil })
}

// Conjuncts returns the other schemas that every value of s must satisfy.
func Conjuncts(s *Schema) []*Schema {
	parts := present(s.Ref, s.RecursiveRef)
	if s.DynamicRef != nil {
		parts = append(parts, s.DynamicRef.Ref)
	}
	return append(parts, s.AllOf...)
}

// Flatten returns the schemas with their conjuncts, at any depth, once each and in order.
func Flatten(schemas ...*Schema) (all []*Schema) {
	seen := map[*Schema]bool{}
	var add func(schemas []*Schema)
	add = func(schemas []*Schema) {
		for _, s := range schemas {
			if !seen[s] {
				all, seen[s] = append(all, s), true
				add(Conjuncts(s))
			}
		}
	}
	add(schemas)
	return all
}

// Conditionals returns the schemas that apply to a value of s only in some cases.
func Conditionals(s *Schema) []*Schema {
	parts := append(present(s.If, s.Then, s.Else), inOrder(s.DependentSchemas)...)
	for _, name := range slices.Sorted(maps.Keys(s.Dependencies)) {
		if part, ok := s.Dependencies[name].(*Schema); ok {
			parts = append(parts, part)
		}
	}
	return parts
}

func inOrder[K comparable](schemas map[K]*Schema) []*Schema {
	return slices.SortedFunc(maps.Values(schemas), func(a, b *Schema) int { return strings.Compare(a.Location, b.Location) })
}

// inPlace returns the schemas that s applies to the value itself.
func inPlace(s *Schema) []*Schema {
	return slices.Concat(Conjuncts(s), s.OneOf, s.AnyOf, Conditionals(s), present(s.Not))
}

// inside returns the schemas that s applies to the properties or items of a value.
func inside(s *Schema) []*Schema {
	first, rest := Items(s)
	additional, _ := s.AdditionalProperties.(*Schema)
	return slices.Concat(inOrder(s.Properties), inOrder(s.PatternProperties), first,
		present(rest, additional, s.Contains, s.PropertyNames, s.UnevaluatedProperties, s.UnevaluatedItems))
}

func uses(s *Schema) []*Schema { return append(inPlace(s), inside(s)...) }

// Items returns, for any draft, the schemas of an array's first items, and that of the rest.
func Items(s *Schema) (first []*Schema, rest *Schema) {
	switch items := s.Items.(type) {
	case *Schema:
		return nil, items
	case []*Schema:
		rest, _ = s.AdditionalItems.(*Schema)
		return items, rest
	}
	return s.PrefixItems, s.Items2020
}

// declared returns the schemas that s has for a property, by its name or by a pattern.
func declared(s *Schema, name string) []*Schema {
	if s.PatternProperties == nil {
		return present(s.Properties[name])
	}
	matching := map[int]*Schema{}
	for pattern, property := range s.PatternProperties {
		if pattern.MatchString(name) {
			matching[len(matching)] = property
		}
	}
	return append(present(s.Properties[name]), inOrder(matching)...)
}

// ForProperty returns the schemas that s applies to a property, be it declared or additional.
func ForProperty(s *Schema, name string) []*Schema {
	if schemas := declared(s, name); len(schemas) > 0 {
		return schemas
	}
	additional, _ := s.AdditionalProperties.(*Schema)
	return present(additional)
}

// ForbidsOthers reports whether the additionalProperties of s allows nothing.
func ForbidsOthers(s *Schema) bool {
	additional, _ := s.AdditionalProperties.(*Schema)
	return s.AdditionalProperties == false || IsFalse(additional)
}

// IsFalse reports whether s is the schema that allows nothing.
func IsFalse(s *Schema) bool { return s != nil && s.Bool != nil && !*s.Bool }

// limitExpansion refuses a schema that could not check even one value in good time.
func limitExpansion(all []*Schema) error {
	sizes := map[*Schema]int{} // zero while a schema is being measured
	var measure func(s *Schema) error
	measure = func(s *Schema) error {
		fault := func(cause error) error {
			path, _ := Pointer(s.Location)
			return &SchemaError{path, cause}
		}
		sizes[s] = 0
		total := 1
		for _, part := range inPlace(s) {
			if size, seen := sizes[part]; seen && size == 0 {
				return fault(errors.New("the schema is defined by itself: it may refer to itself only inside a property or an item"))
			} else if !seen {
				if err := measure(part); err != nil {
					return err
				}
			}
			if total += sizes[part]; total > maxExpansion {
				return fault(fmt.Errorf("the references expand to more than %d schemas for one value: remove those that repeat", maxExpansion))
			}
		}
		sizes[s] = total
		return nil
	}
	for _, s := range all {
		if _, seen := sizes[s]; !seen {
			if err := measure(s); err != nil {
				return err
			}
		}
	}
	return nil
}
