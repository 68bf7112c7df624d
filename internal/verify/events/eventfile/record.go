package eventfile

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/internal/verify/events/hook"
)

// A record is a line that has been parsed, and not yet fitted to an input.
type record struct {
	hook.Event
	// listed is set for what dlq list or kcat has read from a topic.
	listed                   bool
	decodedKey, decodedValue []byte
}

// fields are those of a line that is a JSON object.
type fields map[string]json.RawMessage

var recordFields = []string{"topic", "key", "key_base64", "id", "type", "headers", "value", "value_base64"}

func (f fields) hasAll(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return f[name] == nil })
}

func (f fields) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f[name] != nil })
}

// valueNames are what other tools call a record's value.
var valueNames = []string{"value", "value_base64", "payload", "body", "data", "message"}

// like returns the first field that has one of the names in any case, or "".
func (f fields) like(names ...string) string {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if slices.Contains(names, strings.ToLower(name)) {
			return name
		}
	}
	return ""
}

// unknown returns the fields that a record does not have.
func (f fields) unknown() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return slices.Contains(recordFields, name) })
}

func parse(line []byte, format Format) (record, error) {
	plain := record{Event: hook.Event{Value: line, Plain: true}}
	var f fields
	_ = json.Unmarshal(line, &f) // what is not an object has no fields
	hasValue, unknown := f.hasAny("value", "value_base64"), f.unknown()
	addressed := f.hasAny("topic", "key", "key_base64", "headers")
	const choose = "give --events-format values if each line is an event's value, or --events-format records"
	switch {
	case format == Values:
		return plain, nil
	case f.hasAll("topic", "partition", "offset", "payload"): // kcat's
		f["value"] = f["payload"]
		return f.record(true)
	case f.hasAll("topic", "partition", "offset", "failed_at"):
		if string(f["in_source"]) == "true" {
			return record{}, errors.New("the dead letter was too large to hold its value: take the record from its topic, with kcat -J")
		}
		return f.record(true)
	case format == Records && !hasValue:
		return record{}, errors.New(`it is not a record, which is a JSON object with "value" or "value_base64"`)
	case format == Records && len(unknown) > 0:
		return record{}, fmt.Errorf("a record has no field %q: it has %s", unknown[0], strings.Join(recordFields, ", "))
	case format == Records:
		return f.record(false)
	case (!hasValue || !addressed) && f.like("topic", "key") != "" && f.like(valueNames...) != "":
		return record{}, fmt.Errorf(`it could be a record with its value in %q, but a record has "topic", "key" and "value", in lower case: rename its fields, `+
			"or give --events-format values if each line is an event's value", f.like(valueNames...))
	case !hasValue || !addressed && len(unknown) > 0:
		return plain, nil
	case len(unknown) > 0:
		return record{}, fmt.Errorf("it looks like a record, but no record has the field %q: correct that, or %s", unknown[0], choose)
	case !addressed || f["value"] != nil && !strings.ContainsAny(string(f["value"][:1]), `{["n`):
		return record{}, errors.New(`it could be a record with a "value", or an event that has a field of that name: ` + choose)
	}
	return f.record(false)
}

func (f fields) record(listed bool) (r record, err error) {
	r = record{listed: listed, decodedKey: f["decoded_key"], decodedValue: f["decoded_value"]}
	r.Topic, r.Type = string(textOf(f["topic"])), string(textOf(f["type"]))
	if !listed { // a listing's is in the record, or else was made from its offset
		r.ID = string(textOf(f["id"]))
	}
	var keyErr, valueErr error
	r.Key, keyErr = f.bytes("key")
	r.Value, valueErr = f.bytes("value")
	r.Headers, err = headersOf(f["headers"])
	return r, cmp.Or(keyErr, valueErr, err)
}

// textOf returns the content of a string, nil for null, and any other JSON as it is.
func textOf(value json.RawMessage) []byte {
	var text *string
	switch err := json.Unmarshal(value, &text); {
	case err != nil:
		return value
	case text == nil:
		return nil
	}
	return []byte(*text)
}

// bytes returns a field that may be given in base64 instead.
func (f fields) bytes(name string) ([]byte, error) {
	text, encoded := textOf(f[name]), textOf(f[name+"_base64"])
	switch {
	case encoded == nil:
		return text, nil
	case text != nil:
		return nil, fmt.Errorf("it has both %s and %[1]s_base64: keep one", name)
	}
	decoded, err := base64.StdEncoding.AppendDecode([]byte{}, encoded)
	if err != nil {
		return nil, fmt.Errorf("its %s_base64 is not base64: %w", name, err)
	}
	return decoded, nil
}

// headersOf reads an object, dlq list's array of objects, or kcat's of names and values by turns.
func headersOf(value json.RawMessage) (headers event.Headers, _ error) {
	var (
		object  fields
		objects []fields
		turns   []*string
	)
	switch {
	case value == nil:
	case json.Unmarshal(value, &object) == nil:
		for _, name := range slices.Sorted(maps.Keys(object)) {
			headers = append(headers, event.Header{Key: name, Value: textOf(object[name])})
		}
	case json.Unmarshal(value, &objects) == nil && !slices.ContainsFunc(objects, func(h fields) bool { return h["name"] == nil }):
		for _, h := range objects {
			value, err := h.bytes("value")
			if err != nil {
				return nil, fmt.Errorf("the header %s: %w", h["name"], err)
			}
			headers = append(headers, event.Header{Key: string(textOf(h["name"])), Value: value})
		}
	case json.Unmarshal(value, &turns) == nil && len(turns)%2 == 0:
		for pair := range slices.Chunk(turns, 2) {
			var h event.Header
			if pair[0] != nil {
				h.Key = *pair[0]
			}
			if pair[1] != nil {
				h.Value = []byte(*pair[1])
			}
			headers = append(headers, h)
		}
	default:
		return nil, errors.New(`its headers are in no form that verify reads: write them as {"NAME":"VALUE"}`)
	}
	return headers, nil
}
