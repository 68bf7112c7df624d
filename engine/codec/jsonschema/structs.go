package jsonschema

// This file keeps encoding/json from changing the values of a team's own types. Generated
// types, like any with their own methods for JSON, are trusted to do that themselves.

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/strictjson"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

func marshal(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if wrapped, ok := errors.AsType[*json.MarshalerError](err); ok {
		return nil, wrapped.Unwrap()
	}
	// This escape is what encoding/json writes for a byte that is not UTF-8.
	if err == nil && bytes.Contains(text, []byte(`\ufffd`)) {
		err = checkStrings(reflect.ValueOf(value), 0)
	}
	return text, err
}

func checkStrings(v reflect.Value, depth int) error {
	if depth > 2*jsontree.MaxDepth {
		return nil
	}
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return jsontree.ErrNotUTF8
		}
	case reflect.Pointer, reflect.Interface:
		return checkStrings(v.Elem(), depth+1)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			if err := checkStrings(v.Index(i), depth+1); err != nil {
				return jsontree.In(i, err)
			}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			if err := cmp.Or(checkStrings(key, depth+1), checkStrings(value, depth+1)); err != nil {
				return jsontree.In(fmt.Sprint(key), err)
			}
		}
	case reflect.Struct:
		for _, f := range fieldsOf(v.Type()) {
			value, _ := v.FieldByIndexErr(f.Index) // invalid below a nil embedded pointer
			if err := checkStrings(value, depth+1); err != nil {
				return jsontree.In(f.key, err)
			}
		}
	}
	return nil
}

// unmarshal replaces what into points to. The tree is the payload, and may be changed.
func unmarshal(payload []byte, tree, into any) error {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("cannot decode into %T: pass a pointer", into)
	}
	fresh := reflect.New(target.Type().Elem())
	var err error
	if own, ok := fresh.Interface().(json.Unmarshaler); ok {
		err = own.UnmarshalJSON(bytes.Clone(payload))
	} else if tree, err = prepare(tree, fresh.Type().Elem()); err == nil {
		decoder := json.NewDecoder(bytes.NewReader(jsontree.Append(nil, tree)))
		decoder.UseNumber()
		err = decoder.Decode(fresh.Interface())
	}
	if err == nil {
		target.Elem().Set(fresh.Elem())
	}
	return err
}

// prepare returns a tree that encoding/json stores in a t exactly, or else an error.
func prepare(tree any, t reflect.Type) (_ any, err error) {
	for t.Kind() == reflect.Pointer && tree != nil {
		t = t.Elem()
	}
	zero := reflect.New(t)
	switch zero.Interface().(type) {
	case *time.Time:
		if text, ok := tree.(string); ok {
			_, err := strictjson.ParseTime(text)
			return strings.ToUpper(text), err
		}
	case json.Unmarshaler:
		return tree, nil
	case encoding.TextUnmarshaler:
		if tree != nil {
			return tree, nil
		}
	}
	switch kind, v := t.Kind(), zero.Elem(); value := tree.(type) {
	case nil:
		if !slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map}, kind) {
			return nil, fmt.Errorf("got null, which a Go %s can't hold: make it a pointer", t)
		}
	case json.Number:
		if v.CanInt() || v.CanUint() || v.CanFloat() {
			if err := strictjson.SetNumber(v, value); err != nil || v.CanFloat() {
				return tree, err
			}
			if v.CanInt() {
				return json.Number(fmt.Sprint(v.Int())), nil
			}
			return json.Number(fmt.Sprint(v.Uint())), nil
		}
	case []any:
		if kind == reflect.Array && t.Len() != len(value) {
			return nil, fmt.Errorf("got %d items for a Go %s", len(value), t)
		}
		for i := 0; i < len(value) && (kind == reflect.Slice || kind == reflect.Array); i++ {
			if value[i], err = prepare(value[i], t.Elem()); err != nil {
				return nil, jsontree.In(i, err)
			}
		}
	case map[string]any:
		if kind == reflect.Map || kind == reflect.Struct {
			return tree, prepareObject(value, t)
		}
	}
	return tree, nil
}

func prepareObject(object map[string]any, t reflect.Type) (err error) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if target := typeOfKey(t, key, object); target == nil {
			delete(object, key)
		} else if object[key], err = prepare(object[key], target); err != nil {
			return jsontree.In(key, err)
		}
	}
	return nil
}

// typeOfKey returns the type that holds a key's value, or nil. Only a field without a tag
// takes a key in another case, and then only one, so that ID can't replace id.
func typeOfKey(t reflect.Type, key string, object map[string]any) reflect.Type {
	if t.Kind() == reflect.Map {
		return t.Elem()
	}
	fields := fieldsOf(t)
	if i := slices.IndexFunc(fields, func(f field) bool { return f.key == key }); i >= 0 {
		return fields[i].Type
	}
	for _, f := range fields {
		if f.tagged || !strings.EqualFold(f.key, key) {
			continue
		}
		for other := range object {
			if other == f.key || other > key && strings.EqualFold(other, key) {
				return nil
			}
		}
		return f.Type
	}
	return nil
}

type field struct {
	reflect.StructField
	key    string
	tagged bool
}

var structFields sync.Map // by reflect.Type

// fieldsOf lists the fields that encoding/json may use, with the embedded ones last.
func fieldsOf(t reflect.Type) []field {
	if fields, ok := structFields.Load(t); ok {
		return fields.([]field)
	}
	var fields []field
	queue, seen := []reflect.StructField{{Type: t}}, map[reflect.Type]bool{t: true}
	for i := 0; i < len(queue); i++ {
		for f := range queue[i].Type.Fields() {
			f.Index = slices.Concat(queue[i].Index, f.Index)
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			inner := f.Type
			if inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			switch embedded := f.Anonymous && inner.Kind() == reflect.Struct; {
			case f.Tag.Get("json") == "-":
			case embedded && name == "":
				if !seen[inner] {
					queue, seen[inner] = append(queue, reflect.StructField{Type: inner, Index: f.Index}), true
				}
			case embedded || f.IsExported():
				fields = append(fields, field{f, cmp.Or(name, f.Name), name != ""})
			}
		}
	}
	structFields.Store(t, fields)
	return fields
}
