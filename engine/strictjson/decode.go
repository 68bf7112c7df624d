package strictjson

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// decoder stores one tree in a zero Go value.
type decoder struct {
	untyped  int      // how many values so far have no field or no type of their own
	defaults []*field // those being filled in, since a default may contain its own type
	unions   map[attempt]outcome
}

// decodeTree gives the same error for a record whatever the order of its keys.
func decodeTree(p *plan, text []byte, into reflect.Value) error {
	tree, err := jsontree.Parse(text)
	if err != nil {
		return err
	}
	return new(decoder).decode(p, tree, into)
}

// wrongKind is the fault of a value that is, for example, a string and not an object.
type wrongKind struct {
	got  any
	want form
}

func (e wrongKind) Error() string {
	got := jsontree.Brief(e.got)
	switch e.got.(type) {
	case []any:
		got = "an array"
	case map[string]any:
		got = "an object"
	}
	return fmt.Sprintf("got %s, want %s", got, e.want)
}

func (d *decoder) decode(p *plan, tree any, into reflect.Value) error {
	if tree == nil && p.nullable {
		return nil
	}
	if err := d.store(p, tree, into); err != nil {
		return err
	}
	return p.check(tree, into)
}

func (d *decoder) store(p *plan, tree any, into reflect.Value) error {
	switch p.form {
	case pointerForm:
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(p.elem, tree, into.Elem())
	case optionalForm:
		into.Field(1).SetBool(tree == nil)
		return d.decode(p.elem, tree, into.Field(0))
	case wrapperForm:
		return d.decode(p.fields[0].plan, tree, into.Field(0))
	case unionForm:
		return d.union(p, tree, into)
	case rawForm:
		d.untyped++
		into.SetBytes(jsontree.Append(nil, tree))
		return nil
	}
	switch tree := tree.(type) {
	case bool:
		if p.form == boolForm {
			into.SetBool(tree)
			return nil
		}
	case string:
		return storeString(p, tree, into)
	case json.Number:
		return storeNumber(p, tree, into)
	case []any:
		switch p.form {
		case sliceForm:
			return d.items(p.elem, tree, 0, into)
		case tupleForm:
			return d.tuple(p, tree, into)
		}
	case map[string]any:
		switch p.form {
		case mapForm:
			return d.members(p.elem, tree, nil, into)
		case objectForm:
			return d.object(p, tree, into)
		}
	}
	return wrongKind{tree, p.form}
}

func storeString(p *plan, text string, into reflect.Value) error {
	switch p.form {
	case stringForm:
		into.SetString(text)
		return nil
	case timeForm:
		t, err := ParseTime(text)
		into.Set(reflect.ValueOf(t))
		return err
	}
	return wrongKind{text, p.form}
}

func storeNumber(p *plan, n json.Number, into reflect.Value) error {
	switch p.form {
	case decimalForm:
		into.SetString(string(n))
		return nil
	case integerForm:
		return SetNumber(into, n)
	case floatForm:
		if f, err := n.Float64(); err == nil && p.rounds {
			into.SetFloat(f)
		} else if err := SetNumber(into, n); err != nil {
			return fmt.Errorf(`%w: give it "format": "decimal" in the schema to keep it, or "double" to round it`, err)
		}
		return nil
	}
	return wrongKind{n, p.form}
}

// items stores the items from an index on in a slice.
func (d *decoder) items(p *plan, items []any, from int, into reflect.Value) error {
	// The slice grows with the items that are valid, as an element may be far larger than its text.
	into.Set(reflect.MakeSlice(into.Type(), 0, min(len(items)-from, 64)))
	for i, item := range items[from:] {
		into.Grow(1)
		into.SetLen(i + 1)
		if err := d.decode(p, item, into.Index(i)); err != nil {
			return jsontree.In(from+i, err)
		}
	}
	return nil
}

func (d *decoder) tuple(p *plan, items []any, into reflect.Value) error {
	for i, f := range p.fields {
		if i < len(items) {
			if err := d.decode(f.plan, items[i], into.Field(f.index)); err != nil {
				return jsontree.In(i, err)
			}
		} else if !f.optional {
			return jsontree.In(i, errors.New("this item is required, and missing"))
		}
	}
	switch {
	case len(items) <= len(p.fields):
		return nil
	case p.rest == nil:
		return fmt.Errorf("the length is %d, want at most %d", len(items), len(p.fields))
	}
	return d.items(p.rest.elem, items, len(p.fields), into.Field(p.rest.index))
}

// members stores the members that are not known in a map. A nil plan allows none.
func (d *decoder) members(p *plan, object map[string]any, known map[string]bool, into reflect.Value) error {
	if p != nil {
		into.Set(reflect.MakeMap(into.Type()))
	}
	for _, m := range jsontree.Sorted(object) { // so that a record always gives the same error
		if known[m.Key] {
			continue
		}
		if p == nil {
			return jsontree.In(m.Key, errors.New("the schema allows no such property"))
		}
		value := reflect.New(into.Type().Elem()).Elem()
		if err := d.decode(p, m.Value, value); err != nil {
			return jsontree.In(m.Key, err)
		}
		into.SetMapIndex(reflect.ValueOf(m.Key), value)
		d.untyped++
	}
	return nil
}

func (d *decoder) object(p *plan, object map[string]any, into reflect.Value) error {
	found := 0
	// The constants come first, since a wrong one means that the object is of another type.
	for _, constants := range []bool{true, false} {
		for i := range p.fields {
			f := &p.fields[i]
			if f.isConstant() != constants {
				continue
			}
			switch value, ok := object[f.name]; {
			case ok:
				found++
				if err := d.decode(f.plan, value, into.Field(f.index)); err != nil {
					return jsontree.In(f.name, err)
				}
			case !f.optional:
				return jsontree.In(f.name, errors.New("this property is required, and missing"))
			case f.fallback != nil:
				d.fill(f, into.Field(f.index))
			}
		}
	}
	switch {
	case found == len(object):
		return nil
	case p.rest == nil:
		return d.members(nil, object, p.known, reflect.Value{})
	}
	return d.members(p.rest.elem, object, p.known, into.Field(p.rest.index))
}

// fill stores a default. One that the field can't hold is no fault of the record, so the
// property stays absent.
func (d *decoder) fill(f *field, into reflect.Value) {
	if slices.Contains(d.defaults, f) {
		return
	}
	inner := decoder{defaults: append(slices.Clip(d.defaults), f)}
	if inner.decode(f.plan, *f.fallback, into) != nil {
		into.SetZero()
	}
}
