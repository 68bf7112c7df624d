package jsonschema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// fault is an error from the validator, which gives a tree of them.
type fault = *validator.ValidationError

// explain picks the one fault that a person needs. A record always gives the same one.
func explain(root fault) *jsontree.Error {
	leaf := leaves{}.pick(root)
	path := leaf.InstanceLocation
	at := func(name, cause string) *jsontree.Error {
		return &jsontree.Error{Path: append(slices.Clip(path), name), Cause: errors.New(cause)}
	}
	text := "the value is not valid for the schema"
	switch k := leaf.ErrorKind.(type) {
	case nil:
	case *kind.Required:
		return at(k.Missing[0], "this property is required, and missing")
	case *kind.AdditionalProperties:
		return at(slices.Min(k.Properties), "the schema allows no such property")
	case *kind.PropertyNames:
		// The validator goes on to overwrite this fault's location, so only the name is sure.
		path, text = nil, fmt.Sprintf("the schema allows no property with the name %q", k.Property)
	case *kind.FalseSchema:
		text = "the schema allows no value here"
	case *kind.Not:
		text = `the value matches what the schema's "not" excludes`
	case *kind.OneOf:
		text = fmt.Sprintf("the value matches the alternatives %d and %d of a oneOf, and must match only one", k.Subschemas[0]+1, k.Subschemas[1]+1)
	default:
		text = strings.TrimPrefix((&validator.ValidationError{ErrorKind: k}).Error(), "at '': ")
	}
	const half = 120
	if runes := []rune(text); len(runes) > 2*half { // as it may quote the value
		text = string(runes[:half]) + "..." + string(runes[len(runes)-half:])
	}
	return &jsontree.Error{Path: path, Cause: errors.New(strings.Join(strings.Fields(text), " "))}
}

// leaves remembers the pick for each fault, since a memo puts one fault in many places.
type leaves map[fault]fault

func (l leaves) pick(f fault) fault {
	if leaf, ok := l[f]; ok {
		return leaf
	}
	order := func(a, b fault) int {
		return cmp.Or(cmp.Compare(depth(a), depth(b)), slices.Compare(a.InstanceLocation, b.InstanceLocation),
			cmp.Compare(a.SchemaURL, b.SchemaURL))
	}
	switch f.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		order = func(a, b fault) int { return cmp.Compare(progress(f, b), progress(f, a)) }
	case *kind.PropertyNames, *kind.Contains, *kind.MinContains:
		return f
	}
	if len(f.Causes) == 0 {
		return f
	}
	picks := make([]fault, len(f.Causes))
	for i, cause := range f.Causes {
		picks[i] = l.pick(cause)
	}
	l[f] = slices.MinFunc(picks, order)
	return l[f]
}

func wrongValue(f fault) bool {
	switch f.ErrorKind.(type) {
	case *kind.Const, *kind.Enum:
		return true
	}
	return false
}

// depth orders the faults of one object. A wrong constant comes before the others, since
// it often means that the object is of another type. The name of a property comes last.
func depth(f fault) int {
	if _, ok := f.ErrorKind.(*kind.PropertyNames); ok || f.ErrorKind == nil {
		return 4 * jsontree.MaxDepth
	}
	if wrongValue(f) {
		return 2*len(f.InstanceLocation) - 3
	}
	return 2 * len(f.InstanceLocation)
}

// progress says how far one branch of a union got before it failed.
func progress(union, f fault) int {
	below := len(f.InstanceLocation) - len(union.InstanceLocation)
	if _, ok := f.ErrorKind.(*kind.Type); ok && below == 0 {
		return 0
	}
	if wrongValue(f) && below == 1 {
		return 1
	}
	return 2 + below
}
