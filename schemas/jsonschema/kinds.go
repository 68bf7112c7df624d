package jsonschema

import (
	"encoding/json"
	"slices"
	"strings"

	jscodec "github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// kinds is a set of JSON's types.
type kinds uint8

const (
	nullKind kinds = 1 << iota
	stringKind
	integerKind
	fractionKind
	boolKind
	arrayKind
	objectKind

	numberKind = integerKind | fractionKind
	anyKind    = objectKind<<1 - 1
)

var kindByType = map[string]kinds{
	"null": nullKind, "string": stringKind, "integer": integerKind, "number": numberKind,
	"boolean": boolKind, "array": arrayKind, "object": objectKind,
}

// split returns the kinds that need a Go type each.
func (k kinds) split() (each []kinds) {
	for _, one := range []kinds{stringKind, numberKind, boolKind, arrayKind, objectKind} {
		if k&one != 0 {
			each = append(each, k&one)
		}
	}
	return each
}

// name suits a field or a part of a type's name.
func (k kinds) name() string {
	names := map[kinds]string{stringKind: "String", integerKind: "Integer", fractionKind: "Number", numberKind: "Number", boolKind: "Bool", arrayKind: "Array", objectKind: "Object"}
	var words []string
	for _, one := range k.split() {
		words = append(words, names[one])
	}
	return strings.Join(words, "Or")
}

func kindOf(tree any) kinds {
	switch tree := tree.(type) {
	case string:
		return stringKind
	case json.Number:
		if strings.Contains(jsontree.Canonical(tree), "/") {
			return fractionKind
		}
		return integerKind
	case bool:
		return boolKind
	case []any:
		return arrayKind
	case map[string]any:
		return objectKind
	}
	return nullKind
}

// domain is what a schema allows, as far as choosing a Go type needs to know.
type domain struct {
	allowed kinds
	// meant is narrower where a schema has no "type", but keywords such as "properties".
	meant  kinds
	values []value // nil if they are not listed
}

// value is one of an enum, with the schema that has it as its const, if any.
type value struct {
	tree   any
	key    string
	source *schema
}

var everything = domain{allowed: anyKind, meant: anyKind}

func (d domain) kinds() kinds {
	k := d.allowed
	if k == anyKind && d.meant != 0 {
		k = d.meant
	}
	if d.values == nil {
		return k
	}
	var listed kinds
	for _, v := range d.values {
		listed |= kindOf(v.tree)
	}
	if listed&fractionKind != 0 {
		listed |= integerKind
	}
	return d.allowed & listed
}

func keysOf(values []value) map[string]bool {
	keys := make(map[string]bool, len(values))
	for _, v := range values {
		keys[v.key] = true
	}
	return keys
}

func (d domain) and(other domain) domain {
	d.allowed &= other.allowed
	d.meant &= other.meant
	if d.values == nil {
		d.values = other.values
	} else if other.values != nil {
		keys := keysOf(other.values)
		d.values = slices.DeleteFunc(slices.Clone(d.values), func(v value) bool { return !keys[v.key] })
	}
	return d
}

func (d domain) or(other domain) domain {
	d.allowed |= other.allowed
	d.meant |= other.meant
	if d.values == nil || other.values == nil {
		d.values = nil
	} else {
		d.values = append(slices.Clip(d.values), other.values...)
	}
	return d
}

func listed(source *schema, trees ...any) domain {
	d := domain{values: []value{}}
	for _, tree := range trees {
		d.allowed |= kindOf(tree)
		d.values = append(d.values, value{tree, jsontree.Canonical(tree), source})
	}
	if d.allowed&fractionKind != 0 {
		d.allowed |= integerKind
	}
	d.meant = d.allowed
	return d
}

func (b *builder) domainOf(list ...*schema) domain {
	d := everything
	for _, s := range list {
		own, ok := b.domains[s]
		if !ok {
			if b.origin(s).node == nil { // a metaschema, which is left untyped
				continue
			}
			own = ownDomain(s).and(b.domainOf(jscodec.Conjuncts(s)...))
			for _, branches := range [][]*schema{s.OneOf, s.AnyOf} {
				union := listed(nil)
				for _, branch := range branches {
					union = union.or(b.domainOf(branch))
				}
				if len(branches) > 0 {
					own = own.and(union)
				}
			}
			if b.Nullable(s) {
				own = own.or(listed(nil, nil))
			}
			b.domains[s] = own
		}
		d = d.and(own)
	}
	return d
}

func ownDomain(s *schema) domain {
	d := everything
	first, rest := jscodec.Items(s)
	switch {
	case jscodec.IsFalse(s) || s.Not != nil && s.Not.Bool != nil && *s.Not.Bool:
		return listed(nil)
	case s.Types != nil:
		d.allowed = 0
		for _, name := range s.Types.ToStrings() {
			d.allowed |= kindByType[name]
		}
		if d.meant = d.allowed; d.allowed == nullKind {
			return listed(nil, nil)
		}
	case s.Properties != nil || s.PatternProperties != nil || s.AdditionalProperties != nil || s.Required != nil:
		d.meant = objectKind
	case first != nil || rest != nil:
		d.meant = arrayKind
	case s.Pattern != nil || s.MinLength != nil || s.MaxLength != nil || s.Format != nil:
		d.meant = stringKind
	case s.Minimum != nil || s.Maximum != nil || s.ExclusiveMinimum != nil || s.ExclusiveMaximum != nil || s.MultipleOf != nil:
		d.meant = numberKind
	}
	if s.Const != nil {
		d = d.and(listed(s, *s.Const))
	}
	if s.Enum != nil {
		d = d.and(listed(nil, s.Enum.Values...))
	}
	return d
}
