package avro

import (
	"encoding/json"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// form is the type of a JSON value, as a message names it.
type form string

const (
	jsonNull    form = "null"
	jsonBoolean form = "a boolean"
	jsonNumber  form = "a number"
	jsonString  form = "a string"
	jsonArray   form = "an array"
	jsonObject  form = "an object"
)

// formOf returns the form in which the values of a type other than a union are usually written.
func formOf(t *avsc.Type) form {
	switch {
	case t.Kind == avsc.Null:
		return jsonNull
	case t.Kind == avsc.Boolean:
		return jsonBoolean
	case t.Kind == avsc.Array:
		return jsonArray
	case nests(t), t.Logical == avsc.Duration:
		return jsonObject
	case t.Logical == avsc.Decimal:
		return jsonNumber
	case textual(t), holdsBytes(t), t.Logical != "":
		return jsonString
	}
	return jsonNumber
}

// formOfTree returns the form of a value from package jsontree, and the text of a string or a number.
func formOfTree(tree any) (_ form, text string) {
	switch v := tree.(type) {
	case bool:
		return jsonBoolean, ""
	case json.Number:
		return jsonNumber, string(v)
	case string:
		return jsonString, v
	case []any:
		return jsonArray, ""
	case map[string]any:
		return jsonObject, ""
	}
	return jsonNull, ""
}
