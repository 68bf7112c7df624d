package jsonschema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	jscodec "github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/schemas/internal/gotext"
)

// The limits on what unions and allOf may multiply a schema into.
const (
	maxTypes = 5_000   // that are declared for one record type
	maxWork  = 200_000 // schemas that are looked at
	maxChain = 1_000   // types that lead to one another
)

// builder makes the Go types of one bundle.
type builder struct {
	*bundle
	types   map[string]*goType
	domains map[*schema]domain
	err     error // a limit that was reached

	declared, work, chain int
}

func newBuilder(b *bundle, types map[string]*goType) *builder {
	return &builder{bundle: b, types: types, domains: map[*schema]domain{}}
}

// demand is all that is known of a value.
type demand struct {
	schemas []*schema // that it satisfies
	named   *schema   // the one of them, if any, whose name and description are the type's
	kinds   kinds
	chosen  []choice // the unions of which schemas has a branch
}

// choice is a schema's oneOf or anyOf.
type choice struct {
	of      *schema
	keyword string
}

func allOf(list ...*schema) demand {
	d := demand{schemas: list, kinds: anyKind}
	if len(list) == 1 {
		d.named = list[0]
	}
	return d
}

// typeOf returns the type for a demand. Equal demands get the same one, which ends recursion.
func (b *builder) typeOf(d demand, l label) use {
	parts := slices.DeleteFunc(jscodec.Flatten(d.schemas...), func(s *schema) bool { return b.origin(s).node == nil })
	b.work += len(parts)
	b.chain++
	defer func() { b.chain-- }()
	if b.err == nil && len(parts) > 0 && (b.declared > maxTypes || b.work > maxWork || b.chain > maxChain) {
		b.err = b.errorAt(parts[0], fmt.Errorf("the schema expands to too many Go types (the limits are %d, and %d inside each other): "+
			"split it, or combine fewer unions in one allOf", maxTypes, maxChain))
	}
	domain := b.domainOf(d.schemas...)
	allowed := domain.kinds() & d.kinds
	t := &goType{kinds: allowed &^ nullKind, base: rawMessage, bundle: b.bundle, parts: parts, file: b.files[0].path, impossible: b.err}
	switch {
	case b.err != nil || allowed == anyKind:
		return use{goType: t}
	case allowed == 0:
		t.impossible = b.errorAt(d.schemas[len(d.schemas)-1], errors.New("the schema allows no value: its types or its constants exclude each other"))
		return use{goType: t}
	case allowed == nullKind:
		t.keywords = []tag{{"const", "null"}}
		return use{goType: t}
	}
	nullable := allowed&nullKind != 0
	d.kinds = t.kinds
	t.label, t.doc = b.labelOf(d.named, l)
	union, branches := b.branches(d, parts)
	if len(branches) == 1 {
		return use{b.typeOf(branches[0], t.label).goType, nullable}
	}

	key, limited := b.key(d, parts)
	if known, ok := b.types[key]; ok {
		known.declared = known.declared || known.building // Go needs a name for a type that holds itself
		return use{known, nullable}
	}
	b.types[key], t.building = t, true
	several := len(t.kinds.split()) > 1
	switch {
	case branches != nil && (several || t.kinds&(arrayKind|objectKind) != 0):
		b.union(t, branches, union.of)
	case several:
		if !limited {
			t.label, t.doc = label{own: t.kinds.name()}, ""
		}
		for _, kind := range t.kinds.split() {
			branches = append(branches, demand{schemas: d.schemas, kinds: kind, chosen: d.chosen})
		}
		b.union(t, branches, nil)
	case t.kinds == objectKind:
		b.object(t, d)
	case t.kinds == arrayKind:
		b.array(t)
	default:
		b.scalar(t)
	}
	if t.form != unionForm {
		b.addValues(t, domain.values)
	}
	if t.building, t.declared = false, t.declared || t.form >= objectForm; t.declared {
		b.declared++
	}
	return use{t, nullable}
}

// key identifies a demand by the schemas that limit it in more than its kind, and reports
// whether there are any.
func (b *builder) key(d demand, parts []*schema) (string, bool) {
	var ids []string
	for _, s := range parts {
		keywords := slices.DeleteFunc(slices.Clone(b.origin(s).assertions), func(keyword string) bool {
			return keyword == "type" || slices.Contains(d.chosen, choice{s, keyword})
		})
		if len(keywords) > 0 {
			ids = append(ids, b.origin(s).id+strings.Join(keywords, ","))
		}
	}
	slices.Sort(ids)
	return fmt.Sprint(d.kinds, ids), len(ids) > 0
}

// labelOf names and describes a type by its definition, if it has one.
func (b *builder) labelOf(s *schema, l label) (_ label, doc string) {
	const longestTitle = 4 // words; a longer one is a description
	for ; s != nil; s = b.Alias(s) {
		if s.Description != "" {
			doc = s.Description
		}
		if words := len(strings.Fields(s.Title)); words > 0 && words <= longestTitle {
			l.own = typeName(s.Title)
		} else if name := b.definitionName(s); name != "" {
			l.own = gotext.Exported(name)
		}
	}
	return l, doc
}
