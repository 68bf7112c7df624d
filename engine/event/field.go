package event

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Field is the path to an id in a JSON value, such as "meta.id".
type Field string

// JSON returns what is at the path, or nil if there is nothing.
func (f Field) JSON(value []byte) json.RawMessage {
	for name := range strings.SplitSeq(string(f), ".") {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil {
			return nil
		}
		value = object[name]
	}
	return value
}

// ID returns the string or number at the path, or "" if there is none.
func (f Field) ID(value []byte) string {
	if value = f.JSON(value); value == nil {
		return ""
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		var number json.Number // as written: a float64 would merge long ids
		_ = json.Unmarshal(value, &number)
		return number.String()
	}
	if strings.ContainsRune(text, utf8.RuneError) {
		return string(value) // decoding has replaced bytes that may tell two ids apart
	}
	return text
}

// Source returns the source of a CloudEvent in structured mode whose id is at
// the path, or "" for any other value.
func (f Field) Source(value []byte) string {
	if f != "id" || !bytes.Contains(value, []byte(`"specversion"`)) || Field("specversion").ID(value) == "" {
		return ""
	}
	return Field("source").ID(value)
}

// Stamp is a Stamp that takes the id from the field, or fills the field in.
func (f Field) Stamp(e Event, id string) (Event, error) {
	own := f.ID(e.Value)
	if IsID(own) && e.ID != "" && own != e.ID {
		return e, fmt.Errorf("the event's id is %q, but its field %s says %q: give one, or make them agree", e.ID, f, own)
	}
	if IsID(own) {
		e.ID = own
		return e, nil
	}
	e.ID = id
	if e.Value == nil {
		return e, nil // a tombstone must stay one
	}
	value, err := insert(e.Value, strings.Split(string(f), "."), id)
	if err != nil || f.ID(value) != id {
		return e, fmt.Errorf("cannot write the id to field %s: the id must be text, and the value a JSON object with room for it", f)
	}
	e.Value = value
	return e, nil
}

func insert(value []byte, path []string, id string) ([]byte, error) {
	if len(path) == 0 {
		var present string
		if len(value) > 0 && (json.Unmarshal(value, &present) != nil || IsID(present)) {
			return nil, fmt.Errorf("the field holds %.20s", value)
		}
		return json.Marshal(id)
	}
	object := make(map[string]json.RawMessage)
	if len(value) > 0 && !bytes.Equal(bytes.TrimSpace(value), []byte("null")) {
		if err := json.Unmarshal(value, &object); err != nil {
			return nil, err
		}
	}
	var err error
	if object[path[0]], err = insert(object[path[0]], path[1:], id); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}
