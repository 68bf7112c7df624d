// Package strictjson reads and writes the Go types that kgen makes from a JSON Schema.
//
// Where encoding/json would change a value to make it fit, this package returns an error
// that names the field. Keys match in case, a required property must be present, null is
// not zero, and a number or a time is either kept exactly or refused.
//
// A struct is a JSON object, unless the "as" tags of its fields say otherwise:
//
//	json:"id"          a required property; a pointer is nil for null
//	json:"id,omitzero" an optional property, which is nil if absent; see also [Optional]
//	property:"a,b"     a property whose name a json tag can't hold, with optional:"true"
//	as:"rest"          the other properties or items; without it, they are an error
//	as:"item"          the next item of an array, with optional:"true"
//	as:"variant"       one of several alternatives, of which one is set
//	as:"value"         the whole value
//
// Other tags hold the schema's keywords, such as minimum:"0", or items.minimum:"0" for the
// elements of a slice or map. A named type returns its own from a method JSONKeywords, and
// an enum has a method Valid.
package strictjson

import (
	"errors"
	"reflect"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// Marshal encodes a generated type. Equal values give equal bytes.
func Marshal(value any) ([]byte, error) {
	v := reflect.ValueOf(value)
	if !v.IsValid() {
		return nil, errors.New("cannot encode nil")
	}
	tree, err := encode(planFor(v.Type()), v, 0)
	if err != nil {
		return nil, err
	}
	return jsontree.Append(nil, tree), nil
}

// Unmarshal replaces the value that into points to. After an error, it is unchanged.
func Unmarshal[T any](text []byte, into *T) error {
	var value T
	p, v := planFor(reflect.TypeFor[T]()), reflect.ValueOf(&value).Elem()
	if !stream(p, text, v) {
		v.SetZero()
		if err := decodeTree(p, text, v); err != nil {
			return err
		}
	}
	*into = value
	return nil
}

// Optional is a property that may be absent, null or a value. The zero value is absent.
type Optional[T any] struct {
	Value *T // nil if the property is absent or null
	Null  bool
}

// Some returns an Optional that holds a value.
func Some[T any](value T) Optional[T] { return Optional[T]{Value: &value} }

// Null returns an Optional that is written as null.
func Null[T any]() Optional[T] { return Optional[T]{Null: true} }

// Get returns the value, and whether there is one.
func (o Optional[T]) Get() (value T, ok bool) {
	if o.Value == nil {
		return value, false
	}
	return *o.Value, true
}

// MarshalJSON writes the value, or null if there is none.
func (o Optional[T]) MarshalJSON() ([]byte, error) { return Marshal(o) }

// UnmarshalJSON reads a value or null.
func (o *Optional[T]) UnmarshalJSON(text []byte) error { return Unmarshal(text, o) }

func (Optional[T]) optional() {}
