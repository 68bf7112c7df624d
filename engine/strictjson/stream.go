package strictjson

import (
	"errors"
	"reflect"
	"slices"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// errRefused stands for a fault that decodeTree will describe.
var errRefused = errors.New("the value does not fit its type")

// stream reports whether it could store text in a zero Go value. It gives what decodeTree
// does, but makes a tree only of the parts that need one, such as unions.
func stream(p *plan, text []byte, into reflect.Value) bool {
	s := jsontree.Scan(text, jsontree.MaxDepth)
	read(&s, p, into)
	return s.Finish() == nil
}

func read(s *jsontree.Scanner, p *plan, into reflect.Value) {
	if s.Peek() == 'n' || p.enum || len(p.checks) > 0 {
		readTree(s, p, into)
		return
	}
	switch p.form {
	case stringForm:
		into.SetString(string(s.Text()))
	case integerForm, floatForm:
		if n := s.Decimal(); !s.Failed() {
			s.Fail(storeNumber(p, n, into))
		}
	case pointerForm:
		into.Set(reflect.New(into.Type().Elem()))
		read(s, p.elem, into.Elem())
	case sliceForm:
		for i := 0; s.Item(i); i++ {
			into.Grow(1)
			into.SetLen(i + 1)
			read(s, p.elem, into.Index(i))
		}
		if into.IsNil() {
			into.Set(reflect.MakeSlice(into.Type(), 0, 0))
		}
	case objectForm:
		readObject(s, p, into)
	default:
		readTree(s, p, into)
	}
}

// readTree has a new decoder for each tree, as one knows a tree's parts by their addresses.
func readTree(s *jsontree.Scanner, p *plan, into reflect.Value) {
	if tree := s.Tree(); !s.Failed() {
		s.Fail(new(decoder).decode(p, tree, into))
	}
}

func readObject(s *jsontree.Scanner, p *plan, into reflect.Value) {
	seen, next := make([]bool, len(p.fields)), 0
	for i := 0; s.Member(i); i++ {
		key := s.Key()
		if next == len(p.fields) || p.fields[next].name != string(key) {
			if !p.known[string(key)] {
				readOther(s, p.rest, string(key), into)
				continue
			}
			next = slices.IndexFunc(p.fields, func(f field) bool { return f.name == string(key) })
		}
		if seen[next] {
			s.Fail(jsontree.ErrKeyTwice)
			return
		}
		f := &p.fields[next]
		read(s, f.plan, into.Field(f.index))
		seen[next] = true
		next++
	}
	for i := range p.fields {
		switch f := &p.fields[i]; {
		case seen[i]:
		case !f.optional:
			s.Fail(errRefused)
		case f.fallback != nil:
			new(decoder).fill(f, into.Field(f.index))
		}
	}
}

// readOther stores a property that has no field of its own.
func readOther(s *jsontree.Scanner, rest *field, key string, object reflect.Value) {
	if rest == nil {
		s.Fail(errRefused)
		return
	}
	others := object.Field(rest.index)
	if others.IsNil() {
		others.Set(reflect.MakeMap(others.Type()))
	}
	value, before := reflect.New(others.Type().Elem()).Elem(), others.Len()
	read(s, rest.elem, value)
	if others.SetMapIndex(reflect.ValueOf(key), value); others.Len() == before {
		s.Fail(jsontree.ErrKeyTwice)
	}
}
