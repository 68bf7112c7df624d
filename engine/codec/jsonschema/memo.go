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
	twins map[string]*Schema // a second compilation, by Location, whose schemas use results

	mu      sync.Mutex // held for a whole validation
	results map[visit]error
}

type visit struct {
	schema *Schema
	tree   uintptr
}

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

var blank = sync.OnceValue(func() *Schema {
	compiler := validator.NewCompiler()
	_ = compiler.AddResource(base, map[string]any{"title": ""}) // which fails only for a URL that is taken
	return compiler.MustCompile(base)
})

func newMemo(all []*Schema) *memo {
	m := &memo{twins: map[string]*Schema{}}
	wrap := func(s *Schema) *Schema {
		if s == nil {
			return nil
		}
		wrapper := *blank()
		wrapper.Extensions = []validator.SchemaExt{remembered{m, s}}
		return &wrapper
	}
	for _, s := range all {
		m.twins[s.Location] = s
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

func (m *memo) validate(s *Schema, tree any) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.results = map[visit]error{}
	defer func() { m.results = nil }()
	return m.twins[s.Location].Validate(tree)
}

// remembered stands in for the schema of a property or an item.
type remembered struct {
	memo   *memo
	schema *Schema
}

// Validate implements validator.SchemaExt.
func (r remembered) Validate(context *validator.ValidatorContext, tree any) {
	key := visit{r.schema, jsontree.Identity(tree)}
	err, ok := r.memo.results[key]
	if !ok {
		err = context.Validate(r.schema, tree, nil)
		if key.tree != 0 {
			r.memo.results[key] = err
		}
	}
	context.AddErr(err)
}
