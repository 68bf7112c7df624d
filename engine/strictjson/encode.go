package strictjson

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// encode returns a Go value as a tree. Depth counts the arrays and objects around it.
func encode(p *plan, v reflect.Value, depth int) (any, error) {
	if p.nullable && v.IsNil() {
		return nil, nil
	}
	tree, err := toTree(p, v, depth)
	if err != nil {
		return nil, err
	}
	return tree, p.check(tree, v)
}

func toTree(p *plan, v reflect.Value, depth int) (any, error) {
	switch p.form {
	case boolForm:
		return v.Bool(), nil
	case stringForm:
		if !utf8.ValidString(v.String()) {
			return nil, jsontree.ErrNotUTF8
		}
		return v.String(), nil
	case integerForm:
		if v.CanUint() {
			return json.Number(strconv.FormatUint(v.Uint(), 10)), nil
		}
		return json.Number(strconv.FormatInt(v.Int(), 10)), nil
	case floatForm:
		text, err := json.Marshal(v.Float())
		if err != nil {
			return nil, fmt.Errorf("JSON has no number %v", v.Float())
		}
		return json.Number(text), nil
	case decimalForm:
		tree, err := jsontree.Parse([]byte(v.String()))
		if _, ok := tree.(json.Number); !ok || err != nil {
			return nil, wrongKind{v.String(), decimalForm}
		}
		return tree, nil
	case timeForm:
		return formatTime(v.Interface().(time.Time))
	case rawForm:
		if v.IsNil() {
			return nil, nil
		}
		return jsontree.ParseDeep(v.Bytes(), jsontree.MaxDepth-depth)
	case pointerForm:
		return encode(p.elem, v.Elem(), depth)
	case optionalForm:
		if v.Field(1).Bool() && !v.Field(0).IsNil() {
			return nil, errors.New("both Value and Null are set: set only one")
		}
		return encode(p.elem, v.Field(0), depth)
	case wrapperForm:
		return encode(p.fields[0].plan, v.Field(0), depth)
	case unionForm:
		return encodeUnion(p, v, depth)
	}
	if depth++; depth > jsontree.MaxDepth { // which a value that contains itself reaches too
		return nil, jsontree.TooDeep(jsontree.MaxDepth)
	}
	switch p.form {
	case sliceForm:
		return appendItems(make([]any, 0, v.Len()), p.elem, v, depth)
	case mapForm:
		return appendMembers(jsontree.Ordered{}, p.elem, v, nil, depth)
	case tupleForm:
		return encodeTuple(p, v, depth)
	}
	return encodeObject(p, v, depth)
}

func appendItems(items []any, p *plan, slice reflect.Value, depth int) (any, error) {
	for i := range slice.Len() {
		item, err := encode(p, slice.Index(i), depth)
		if err != nil {
			return nil, jsontree.In(len(items), err)
		}
		items = append(items, item)
	}
	return items, nil
}

func appendMembers(members jsontree.Ordered, p *plan, m reflect.Value, known map[string]bool, depth int) (any, error) {
	keys := m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		value, err := encode(p, m.MapIndex(key), depth)
		switch {
		case !utf8.ValidString(key.String()):
			err = errors.New("the key is not valid UTF-8")
		case known[key.String()]:
			err = errors.New("this property has a field of its own: set that, and not the map")
		}
		if err != nil {
			return nil, jsontree.In(key.String(), err)
		}
		members = append(members, jsontree.Member{Key: key.String(), Value: value})
	}
	return members, nil
}

func encodeTuple(p *plan, v reflect.Value, depth int) (any, error) {
	gap := errors.New("this item is absent, but a later one is set")
	items := []any{}
	for i, f := range p.fields {
		if f.optional && v.Field(f.index).IsZero() {
			continue
		}
		if len(items) < i {
			return nil, jsontree.In(len(items), gap)
		}
		item, err := encode(f.plan, v.Field(f.index), depth)
		if err != nil {
			return nil, jsontree.In(i, err)
		}
		items = append(items, item)
	}
	switch {
	case p.rest == nil || v.Field(p.rest.index).Len() == 0:
		return items, nil
	case len(items) < len(p.fields):
		return nil, jsontree.In(len(items), gap)
	}
	return appendItems(items, p.rest.elem, v.Field(p.rest.index), depth)
}

func encodeObject(p *plan, v reflect.Value, depth int) (any, error) {
	members := make(jsontree.Ordered, 0, len(p.fields))
	for _, f := range p.fields {
		if f.optional && v.Field(f.index).IsZero() {
			continue
		}
		// A constant need not be set. False may be meant, so it is never replaced.
		if f.constant != nil && f.form != boolForm && !f.nullable && v.Field(f.index).IsZero() {
			members = append(members, jsontree.Member{Key: f.name, Value: *f.constant})
			continue
		}
		value, err := encode(f.plan, v.Field(f.index), depth)
		if err != nil {
			return nil, jsontree.In(f.name, err)
		}
		members = append(members, jsontree.Member{Key: f.name, Value: value})
	}
	if p.rest == nil {
		return members, nil
	}
	return appendMembers(members, p.rest.elem, v.Field(p.rest.index), p.known, depth)
}
