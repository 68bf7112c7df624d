// Package fastjson reads JSON into a team's own Go types. Start with [Decode].
//
// It works out a plan for each type once, and then reads a value in one pass, by the rules
// of encoding/json. That package still words the errors, and reads what is too rare to
// be worth a second implementation.
//
// Types that kgen makes from a JSON Schema have other rules, which are in package strictjson.
package fastjson

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// maxDepth is the limit of encoding/json on arrays and objects inside each other.
const maxDepth = 10_000

var (
	errAbsent = errors.New("the field is missing or null: send it or, if it is optional, make it a pointer or give its json tag omitzero")
	errNull   = errors.New("the value is null, which would be read as zero: send a value, or read it into a pointer")
	// errMismatch stands for a fault that encoding/json will describe.
	errMismatch = errors.New("the value does not fit its Go type")
)

// Decode returns what json.Unmarshal would store in a zero T, or else that function's error.
// It also refuses what json.Unmarshal would guess at:
//
//   - a null, unless the Go value can be nil or its field has omitzero or omitempty;
//   - a missing field, with the same exceptions;
//   - text that is not UTF-8, and half a surrogate pair outside an unknown field.
//
// The fields of an embedded pointer may be missing together. A type with an UnmarshalJSON
// method judges its own fields, and may be called twice if the text has a fault elsewhere.
// If it returns a json.UnmarshalTypeError, that is wrapped in the path to its value.
//
// The result shares no memory with text, unless such a method keeps its argument.
func Decode[T any](text []byte) (T, error) {
	var value, zero T
	if err := decode(text, reflect.ValueOf(&value).Elem()); err != nil {
		return zero, err
	}
	return value, nil
}

func decode(text []byte, into reflect.Value) error {
	d := decoder{Scanner: jsontree.Scan(text, maxDepth)}
	d.value(planFor(into.Type()), into, errNull)
	err := d.Finish()
	if err == nil {
		return nil
	}
	// A method may itself call Decode, so asking it again would double the work at each level.
	if d.refusal != nil && json.Valid(text) {
		if _, ok := errors.AsType[*json.UnmarshalTypeError](d.refusal); ok {
			return err // with the path, which encoding/json adds only to such an error
		}
		return d.refusal
	}
	if standard := json.Unmarshal(text, reflect.New(into.Type()).Interface()); standard != nil {
		return standard
	}
	if errors.Is(err, jsontree.ErrNotUTF8) || errors.Is(err, jsontree.ErrHalfPair) {
		return fmt.Errorf("%w: send the text as UTF-8", err)
	}
	return err
}

// Unmarshal is json.Unmarshal, with none of Decode's strictness. It is faster only for a
// type with an UnmarshalJSON method, such as one that kgen makes from a JSON Schema, as
// that function reads the text twice before it calls the method.
func Unmarshal(text []byte, into any) error {
	own, ok := into.(json.Unmarshaler)
	if v := reflect.ValueOf(into); ok && v.Kind() == reflect.Pointer && !v.IsNil() {
		s := jsontree.Scan(text, maxDepth)
		if raw := s.Raw(); s.Finish() == nil {
			return own.UnmarshalJSON(raw)
		}
	}
	return json.Unmarshal(text, into)
}
