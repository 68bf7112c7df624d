package jsonschema

import (
	"cmp"
	"path"
	"slices"
	"strings"

	jscodec "github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/schemas/internal/gotext"
)

// branches returns the first union that is still to be decided, with a demand for each
// branch that allows more than null. A union that only limits one type, such as a choice
// of which property is required, is left to validation.
func (b *builder) branches(d demand, parts []*schema) (choice, []demand) {
	for _, s := range parts {
		for i, list := range [][]*schema{s.OneOf, s.AnyOf} {
			union := choice{s, []string{"oneOf", "anyOf"}[i]}
			if len(list) == 0 || slices.Contains(d.chosen, union) {
				continue
			}
			var live []demand
			shaped, whole := false, b.domainOf(d.schemas...)
			for _, branch := range list {
				if k := whole.and(b.domainOf(branch)).kinds() & d.kinds; k != 0 {
					shaped = shaped || k != d.kinds || slices.ContainsFunc(jscodec.Flatten(branch), hasShape)
					live = append(live, demand{append(slices.Clip(d.schemas), branch), branch, k, append(slices.Clip(d.chosen), union)})
				}
			}
			if shaped || len(live) == 1 {
				return union, live
			}
		}
	}
	return choice{}, nil
}

func hasShape(s *schema) bool {
	first, rest := jscodec.Items(s)
	_, typed := s.AdditionalProperties.(*schema)
	return typed || rest != nil || s.Const != nil || s.Enum != nil ||
		len(first)+len(s.Properties)+len(s.PatternProperties)+len(s.OneOf)+len(s.AnyOf) > 0
}

// union gives t a field for each branch. Holder is the schema that lists them, if one does.
func (b *builder) union(t *goType, branches []demand, holder *schema) {
	t.form, t.declared = unionForm, true
	names := fieldNames()
	var impossible error
	for _, d := range branches {
		own, _ := b.labelOf(d.named, label{})
		name := cmp.Or(own.own, b.constantName(d), d.kinds.name())
		variant := b.typeOf(d, label{parent: t, suffix: name})
		if variant.impossible != nil {
			impossible = variant.impossible
		} else if !slices.ContainsFunc(t.fields, func(f field) bool { return f.goType == variant.goType }) {
			t.fields = append(t.fields, field{
				use: use{goType: variant.goType}, name: names.Take(name), optional: true,
				doc: b.description(d.named), tags: b.discriminator(holder, d.named),
			})
		}
	}
	if len(t.fields) == 0 {
		t.impossible = impossible
	}
}

// constantName names a branch by its constant, or by that of its first property with one.
func (b *builder) constantName(d demand) string {
	if d.named == nil {
		return ""
	}
	candidates := []*schema{d.named}
	for _, s := range jscodec.Flatten(d.named) {
		for _, name := range b.propertyNames(s) {
			candidates = append(candidates, s.Properties[name])
		}
	}
	for _, s := range candidates {
		if values := b.domainOf(s).values; len(values) == 1 {
			if text, ok := values[0].tree.(string); ok {
				return gotext.Exported(cmp.Or(text, "empty"))
			}
		}
	}
	return ""
}

// discriminator follows the keyword of AsyncAPI and OpenAPI by which a property holds the
// name of a branch's definition.
func (b *builder) discriminator(holder, branch *schema) []tag {
	if holder == nil || branch.Ref == nil {
		return nil
	}
	keyword := b.origin(holder).node.Get("discriminator")
	property := cmp.Or(stringAt(b.origin(holder).node, "discriminator"), stringAt(keyword, "propertyName"))
	name := b.definitionName(branch.Ref)
	for _, s := range jscodec.Flatten(branch) {
		if p := s.Properties[property]; p != nil && len(b.domainOf(p).values) == 1 {
			return nil // its constant decides
		}
	}
	if property == "" || name == "" {
		return nil
	}
	if mapping := keyword.Get("mapping"); mapping.Is(jsondoc.Object) {
		for _, m := range mapping.Members {
			if strings.TrimSuffix(path.Base(m.Value.Text), ".json") == name {
				return []tag{{"when", property}, {"is", m.Name}}
			}
		}
	}
	return []tag{{"when", property}, {"is", name}}
}
