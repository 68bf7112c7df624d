package jsonschema

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	jscodec "github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/schemas/internal/gotext"
)

// propertyNames returns the keys of "properties" in the order in which they are written.
func (b *builder) propertyNames(s *schema) (names []string) {
	if written := b.origin(s).node.Get("properties"); written != nil && s.Properties != nil {
		for _, m := range written.Members {
			names = append(names, m.Name)
		}
	}
	return names
}

// object makes t a struct, or a map if it names no property.
func (b *builder) object(t *goType, d demand) {
	var names []string
	required := map[string]bool{}
	for _, s := range basesFirst(t.parts, map[*schema]bool{}) {
		names = append(names, b.propertyNames(s)...)
	}
	b.work += len(names) * len(t.parts) / 16 // each is looked up in each
	for _, s := range t.parts {
		for _, name := range s.Required {
			names, required[name] = append(names, name), true
		}
	}
	others, closed := b.otherProperties(t.parts, d)
	if len(names) == 0 && !closed {
		t.form, t.elem = mapForm, b.oneOf(others, t.label.inner("Value"))
		if t.elem.impossible == nil {
			t.keywords = b.sizes(t, "Properties")
			return
		}
		t.elem, closed = use{}, true
	}

	t.form, t.declared, t.keywords = objectForm, true, b.sizes(t, "Properties")
	taken, seen := fieldNames(), map[string]bool{}
	for _, name := range names {
		if !seen[name] && b.err == nil {
			seen[name] = true
			b.property(t, d, field{property: name, name: taken.Take(gotext.Exported(name)), optional: !required[name]})
		}
	}
	if closed {
		return
	}
	if elem := b.oneOf(others, label{parent: t, suffix: "Property"}); elem.impossible == nil {
		t.rest = &goType{form: mapForm, elem: elem, name: taken.Take("AdditionalProperties")}
	}
}

// basesFirst puts what a schema extends before the schema.
func basesFirst(list []*schema, seen map[*schema]bool) (ordered []*schema) {
	for _, s := range list {
		if !seen[s] {
			seen[s] = true
			ordered = append(append(ordered, basesFirst(jscodec.Conjuncts(s), seen)...), s)
		}
	}
	return ordered
}

func (b *builder) property(t *goType, d demand, f field) {
	var list []*schema
	var impossible error
	for _, s := range t.parts {
		declared := jscodec.ForProperty(s, f.property)
		if len(declared) == 0 && jscodec.ForbidsOthers(s) {
			impossible = b.errorAt(s, fmt.Errorf(`the property %q is required, but this schema does not list it, and its "additionalProperties" is false: add it to "properties"`, f.property))
		}
		list = append(list, declared...)
	}
	f.use, f.doc = b.typeOf(allOf(list...), label{parent: t, suffix: f.name}), b.description(list...)
	if impossible = cmp.Or(impossible, f.impossible); impossible != nil {
		if !f.optional {
			t.impossible = cmp.Or(t.impossible, impossible)
		}
		return
	}
	list = jscodec.Flatten(list...)
	if i := slices.IndexFunc(list, func(s *schema) bool { return s.Default != nil }); i >= 0 && f.optional {
		fallback := *list[i].Default
		if fallback != nil && b.valid(list, fallback) && !b.presenceMatters(t.parts, d, f.property) {
			f.tags = append(f.tags, tag{"default", tagValue(fallback)})
		}
	}
	if slices.ContainsFunc(list, func(s *schema) bool {
		flag := b.origin(s).node.Get("deprecated")
		return flag.Is(jsondoc.Bool) && flag.Text == "true"
	}) {
		f.doc = cmp.Or(f.doc, f.name+" is no longer to be used.") + "\n\nDeprecated: The schema says so."
	}
	t.fields = append(t.fields, f)
}

func (b *bundle) valid(list []*schema, tree any) bool {
	return !slices.ContainsFunc(list, func(s *schema) bool { return b.Check(s, tree) != nil })
}

// presenceMatters reports whether adding a property's default might make an object invalid.
func (b *builder) presenceMatters(parts []*schema, d demand, name string) bool {
	quoted := (&jsondoc.Node{Kind: jsondoc.String, Text: name}).JSON()
	for _, s := range parts {
		for _, keyword := range strings.Fields("if then else not oneOf dependencies dependentRequired dependentSchemas") {
			if n := b.origin(s).node.Get(keyword); n != nil && !slices.Contains(d.chosen, choice{s, keyword}) {
				if text := n.JSON(); bytes.Contains(text, quoted) || bytes.Contains(text, []byte(`"$ref"`)) {
					return true
				}
			}
		}
		if s.MaxProperties != nil {
			return true
		}
	}
	return false
}

// otherProperties returns what a property without a field may be, if there may be any.
func (b *builder) otherProperties(parts []*schema, d demand) (alternatives []demand, closed bool) {
	var additional []*schema
	var unevaluated *schema
	conditional := false
	for _, s := range parts {
		if jscodec.ForbidsOthers(s) && len(s.PatternProperties) == 0 {
			return nil, true
		}
		closed = closed || jscodec.ForbidsOthers(s)
		if typed, ok := s.AdditionalProperties.(*schema); ok {
			additional = append(additional, typed)
		}
		unevaluated = cmp.Or(unevaluated, s.UnevaluatedProperties)
		// Several branches of an anyOf may match, and each then allows its own properties.
		conditional = conditional || len(jscodec.Conditionals(s)) > 0 || s.AdditionalProperties != nil || slices.Contains(d.chosen, choice{s, "anyOf"})
	}
	for _, s := range parts {
		var patterns []*schema
		for _, p := range s.PatternProperties {
			patterns = append(patterns, p)
		}
		slices.SortFunc(patterns, func(a, b *schema) int { return strings.Compare(a.Location, b.Location) })
		for _, p := range patterns {
			alternatives = append(alternatives, allOf(p))
		}
	}
	if unevaluated != nil && !conditional {
		closed, additional = jscodec.IsFalse(unevaluated), []*schema{unevaluated}
	}
	if !closed {
		alternatives = append(alternatives, allOf(additional...))
	}
	return alternatives, len(alternatives) == 0
}

// oneOf returns a type for a value that meets any of the demands.
func (b *builder) oneOf(alternatives []demand, l label) use {
	if len(alternatives) == 1 {
		return b.typeOf(alternatives[0], l)
	}
	var all kinds
	var live []demand
	for _, d := range alternatives {
		k := b.domainOf(d.schemas...).kinds()
		if all, d.kinds = all|k, k&^nullKind; k == anyKind {
			return b.typeOf(allOf(), l)
		} else if d.kinds != 0 {
			live = append(live, d)
		}
	}
	switch {
	case len(live) == 0:
		return b.typeOf(allOf(), l)
	case len(all.split()) == 1 && all&(arrayKind|objectKind) == 0:
		return b.typeOf(demand{kinds: all}, l)
	}
	t := &goType{label: l, bundle: b.bundle, file: b.files[0].path}
	b.union(t, live, nil)
	return use{t, all&nullKind != 0}
}

// array makes t a slice, or a struct for a tuple.
func (b *builder) array(t *goType) {
	length, least, most := 0, 0, -1
	limit := func(n int) {
		if most < 0 || n < most {
			most = n
		}
	}
	for _, s := range t.parts {
		first, _ := jscodec.Items(s)
		length = max(length, len(first))
		if s.MinItems != nil {
			least = max(least, *s.MinItems)
		}
		if s.MaxItems != nil {
			limit(*s.MaxItems)
		}
		if s.AdditionalItems == false {
			limit(len(first))
		}
	}
	item := func(i int) (list []*schema) {
		for _, s := range t.parts {
			if first, rest := jscodec.Items(s); i < len(first) {
				list = append(list, first[i])
			} else if rest != nil {
				list = append(list, rest)
			}
		}
		return list
	}
	t.keywords = b.sizes(t, "Items")
	if slices.ContainsFunc(t.parts, func(s *schema) bool { return s.UniqueItems }) {
		t.keywords = append(t.keywords, tag{"uniqueItems", "true"})
	}
	t.declared = t.declared || length > 0
	names := fieldNames()
	for i := 0; i < length && i != most; i++ {
		f := field{name: "Item" + strconv.Itoa(i+1), optional: i >= least, doc: b.description(item(i)...)}
		if title := item(i)[0].Title; title != "" {
			f.name = gotext.Exported(title)
		}
		f.name = names.Take(f.name)
		if f.use = b.typeOf(allOf(item(i)...), label{parent: t, suffix: f.name}); f.impossible != nil {
			limit(i)
			break
		}
		t.form, t.fields = tupleForm, append(t.fields, f)
	}
	rest := b.typeOf(allOf(item(length)...), t.label.inner("Item"))
	full := rest.impossible != nil || most >= 0 && most <= length
	switch {
	case t.form == tupleForm && !full:
		t.rest = &goType{form: sliceForm, elem: rest, name: names.Take("Rest")}
	case t.form == tupleForm:
	case full:
		t.form, t.elem, t.keywords = sliceForm, b.typeOf(allOf(), label{}), []tag{{"maxItems", "0"}}
	default:
		t.form, t.elem = sliceForm, rest
	}
}

// tagValue writes a value as package strictjson reads it from a tag.
func tagValue(tree any) string {
	if text, ok := tree.(string); ok {
		if _, err := jsontree.Parse([]byte(text)); err != nil {
			return text
		}
	}
	return string(jsontree.Append(nil, tree))
}
