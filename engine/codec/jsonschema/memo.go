package jsonschema

import (
	"slices"
	"sync"

	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// memo validates each array and object at most once against each schema. The validator
// alone tries every branch of a union in full, so that with a recursive union its time
// doubles with each level, and a record of 1 KB would stop a partition for good.
type memo struct {
	// results has the outcomes for each array and object that is being validated, by its
	// identity. Only the goroutine that has the tree uses them.
	results sync.Map
}

type outcomes map[*Schema]error

// needsMemo reports whether a schema can reach one part of a value in very many ways.
func needsMemo(all []*Schema) bool {
	const many = 100_000
	sizes := map[*Schema]int{}
	var size func(s *Schema) int
	size = func(s *Schema) int {
		if _, seen := sizes[s]; !seen {
			sizes[s] = many // which a schema that contains itself finds
			total := 1
			for _, next := range uses(s) {
				total = min(total+size(next), many)
			}
			sizes[s] = total
		}
		return sizes[s]
	}
	return size(all[0]) == many && slices.ContainsFunc(all, func(s *Schema) bool {
		ways := len(inPlace(s)) + min(len(inside(s)), 1) + len(s.PatternProperties) + len(present(s.Contains))
		return ways > 1
	})
}

func newMemo(all []*Schema) *memo {
	m := &memo{}
	wrap := func(s *Schema) *Schema {
		if s == nil {
			return nil
		}
		wrapper := *anything()
		wrapper.Extensions = []validator.SchemaExt{remembered{m, s}}
		return &wrapper
	}
	for _, s := range all {
		for name, property := range s.Properties {
			s.Properties[name] = wrap(property)
		}
		for pattern, property := range s.PatternProperties {
			s.PatternProperties[pattern] = wrap(property)
		}
		first, _ := Items(s)
		for i, item := range first {
			first[i] = wrap(item)
		}
		for _, keyword := range []*any{&s.Items, &s.AdditionalItems, &s.AdditionalProperties} {
			if one, ok := (*keyword).(*Schema); ok {
				*keyword = wrap(one)
			}
		}
		for _, keyword := range []**Schema{&s.Items2020, &s.Contains, &s.UnevaluatedItems, &s.UnevaluatedProperties} {
			*keyword = wrap(*keyword)
		}
	}
	return m
}

// forget ends the validation of a tree.
func (m *memo) forget(tree any) {
	if id := jsontree.Identity(tree); id != 0 {
		m.results.Delete(id)
	}
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			m.forget(item)
		}
	case map[string]any:
		for _, value := range tree {
			m.forget(value)
		}
	}
}

// remembered stands in for the schema of a property or an item.
type remembered struct {
	memo   *memo
	schema *Schema
}

// Validate implements validator.SchemaExt.
func (r remembered) Validate(context *validator.ValidatorContext, tree any) {
	id := jsontree.Identity(tree)
	if id == 0 {
		context.AddErr(context.Validate(r.schema, tree, nil))
		return
	}
	stored, _ := r.memo.results.LoadOrStore(id, outcomes{})
	known := stored.(outcomes)
	if _, ok := known[r.schema]; !ok {
		known[r.schema] = context.Validate(r.schema, tree, nil)
	}
	context.AddErr(known[r.schema])
}
