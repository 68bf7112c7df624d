package jsonschema

import (
	"strconv"
	"sync"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// useTwins takes a second compilation of the document, and rewires it for validation. The
// first stays as it is written, for those who read its structure.
func (d *Document) useTwins(twins []*Schema) {
	if needsMemo(twins) {
		d.memo = newMemo(twins)
	}
	d.twins = make(map[string]*Schema, len(twins))
	for _, s := range twins {
		d.twins[s.Location] = s
		stopEarly(s)
		if d.Nullable(s) {
			written := *s
			*s = *anything()
			s.If, s.Else = onlyNull(), &written
		}
	}
}

var anything, onlyNull = fixed("title", ""), fixed("type", "null")

func fixed(keyword, value string) func() *Schema {
	return sync.OnceValue(func() *Schema {
		compiler := validator.NewCompiler()
		_ = compiler.AddResource(base, map[string]any{keyword: value}) // which fails only for a URL that is taken
		return compiler.MustCompile(base)
	})
}

// stopEarly takes a schema's items and properties over from the validator. That keeps every
// fault with a copy of its path, so a deep record of 200 KB with many faults took gigabytes.
func stopEarly(s *Schema) {
	if first, rest := Items(s); rest != nil {
		s.Extensions = append(s.Extensions, items{len(first), rest})
		if s.AdditionalItems, s.Items2020 = nil, nil; first == nil {
			s.Items = nil
		}
	}
	if s.Properties != nil || s.PatternProperties != nil || s.AdditionalProperties != nil {
		written := *s
		s.Extensions = append(s.Extensions, properties{&written})
		s.Properties, s.PatternProperties, s.AdditionalProperties = nil, nil, nil
	}
}

// items validates an array from an index on, as far as its first fault.
type items struct {
	from   int
	schema *Schema
}

// Validate implements validator.SchemaExt.
func (e items) Validate(context *validator.ValidatorContext, tree any) {
	list, _ := tree.([]any)
	for i := e.from; i < len(list); i++ {
		if err := context.Validate(e.schema, list[i], []string{strconv.Itoa(i)}); err != nil {
			context.AddErr(err)
			return
		}
	}
}

// properties validates an object's members. After a fault it still looks at the scalars
// that the schema names, since a wrong constant is the best explanation.
type properties struct{ of *Schema }

// Validate implements validator.SchemaExt.
func (e properties) Validate(context *validator.ValidatorContext, tree any) {
	object, _ := tree.(map[string]any)
	failed := false
	for _, m := range jsontree.Sorted(object) {
		if failed && (e.of.Properties[m.Key] == nil || isContainer(m.Value)) {
			context.EvaluatedProp(m.Key) // or unevaluatedProperties would report it
			continue
		}
		schemas := ForProperty(e.of, m.Key)
		if len(schemas) > 0 || e.of.AdditionalProperties != nil {
			context.EvaluatedProp(m.Key)
		}
		if len(schemas) == 0 && e.of.AdditionalProperties == false {
			context.AddError(&kind.AdditionalProperties{Properties: []string{m.Key}})
			failed = true
		}
		for _, s := range schemas {
			err := context.Validate(s, m.Value, []string{m.Key})
			context.AddErr(err)
			failed = failed || err != nil
		}
	}
}
