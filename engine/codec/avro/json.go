package avro

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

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

type jsonValue struct {
	form    form
	text    string // a string's content, a number as it was written, or a boolean
	items   []*jsonValue
	members map[string]*jsonValue
	// asUnion remembers what the value gave as each union. Otherwise, trying the branches
	// of nested unions would take exponential time.
	asUnion map[*avsc.Type]attempt
}

// parseJSON refuses what encoding/json would change: a repeated key, invalid UTF-8 and
// half of a surrogate pair.
func parseJSON(text []byte) (*jsonValue, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("the JSON is not valid UTF-8")
	}
	if !json.Valid(text) {
		return nil, fmt.Errorf("the value is not JSON: %w", json.Unmarshal(text, new(json.RawMessage)))
	}
	if err := checkSurrogates(text); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return readJSON(decoder, 0)
}

// checkSurrogates takes valid JSON.
func checkSurrogates(text []byte) error {
	next := func() rune { // the code of the \u escape that text begins with, or 0
		if !bytes.HasPrefix(text, []byte(`\u`)) {
			text = text[min(2, len(text)):]
			return 0
		}
		code, _ := strconv.ParseUint(string(text[2:6]), 16, 16)
		text = text[6:]
		return rune(code)
	}
	for i := bytes.IndexByte(text, '\\'); i >= 0; i = bytes.IndexByte(text, '\\') {
		text = text[i:]
		if code := next(); utf16.IsSurrogate(code) && utf16.DecodeRune(code, next()) == unicode.ReplacementChar {
			return fmt.Errorf(`the JSON has \u%04x, which is half of a surrogate pair`, code)
		}
	}
	return nil
}

func readJSON(decoder *json.Decoder, depth int) (*jsonValue, error) {
	if depth > 2*maxDepth+2 { // each level may be wrapped in the name of a branch
		return nil, errDeep
	}
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case nil:
		return &jsonValue{form: jsonNull}, nil
	case bool:
		return &jsonValue{form: jsonBoolean, text: strconv.FormatBool(token)}, nil
	case json.Number:
		return &jsonValue{form: jsonNumber, text: token.String()}, nil
	case string:
		return &jsonValue{form: jsonString, text: token}, nil
	}
	v := &jsonValue{form: jsonArray}
	if token == json.Delim('{') {
		v = &jsonValue{form: jsonObject, members: map[string]*jsonValue{}}
	}
	for decoder.More() {
		item, err := readJSON(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		if v.form == jsonArray {
			v.items = append(v.items, item)
			continue
		}
		if v.members[item.text] != nil {
			return nil, fmt.Errorf("the JSON has the key %.40q twice in one object", item.text)
		}
		if v.members[item.text], err = readJSON(decoder, depth+1); err != nil {
			return nil, err
		}
	}
	_, err = decoder.Token()
	return v, err
}
