package avsc

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A record's default takes in those of its fields, so defaults can double at each level.
// maxDefaultWork limits the values that are tried and the bytes that are copied for them.
const maxDefaultWork = 8 << 20

// hiddenDefault is the custom property that carries a field's default through the parser.
const hiddenDefault = "avsc default"

// hideDefaults keeps the fields' defaults from the parser, which sets no limit on their
// size, and refuses the whole schema for one that is not valid.
func hideDefaults(text string) string {
	schema := decodeJSON(text)
	if schema == nil {
		return text
	}
	hideIn(schema)
	return encodeJSON(schema)
}

func hideIn(schema any) {
	switch v := schema.(type) {
	case []any:
		for _, item := range v {
			hideIn(item)
		}
	case map[string]any:
		fields, _ := v["fields"].([]any)
		for _, item := range fields {
			field, _ := item.(map[string]any)
			delete(field, hiddenDefault)
			if value, ok := field["default"]; ok {
				field[hiddenDefault] = encodeJSON(value)
				delete(field, "default")
			}
		}
		for _, key := range []string{"fields", "type", "items", "values"} {
			hideIn(v[key])
		}
	}
}

// decodeJSON keeps each number's digits. It returns nil for text that is not JSON.
func decodeJSON(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return nil
	}
	return value
}

func encodeJSON(decoded any) string {
	text, _ := json.Marshal(decoded) // what was decoded can be encoded
	return string(text)
}

// defaults encodes the defaults of one schema.
type defaults struct {
	pending map[*Field]string // in JSON
	work    int
}

// encode sets the field's Default or its DefaultError, and reports whether it has a Default.
func (d *defaults) encode(f *Field) bool {
	text, ok := d.pending[f]
	if !ok {
		return f.Default != nil
	}
	delete(d.pending, f)
	value := decodeJSON(text)
	if number, ok := value.(string); ok && (f.Type.Kind == Float || f.Type.Kind == Double) {
		value = json.Number(number) // as Java does, which allows "NaN"
	}
	switch f.Default = d.append([]byte{}, f.Type, value); {
	case f.Default != nil:
	case d.work > maxDefaultWork:
		f.DefaultError = errors.New("is too large, with the defaults that it takes in")
	default:
		f.DefaultError = errors.New("is not a value of the type " + f.Type.String())
	}
	return f.Default != nil
}

// append returns nil if the value is not one of the type.
func (d *defaults) append(out []byte, t *Type, value any) []byte {
	if d.work++; d.work > maxDefaultWork {
		return nil
	}
	if t.Kind == Union {
		for i, branch := range t.Branches {
			if with := d.append(binary.AppendVarint(out, int64(i)), branch, value); with != nil {
				return with
			}
		}
		return nil
	}
	switch v := value.(type) {
	case []any:
		if t.Kind == Array {
			return appendBlock(out, v, func(out []byte, item any) []byte { return d.append(out, t.Elem, item) })
		}
	case map[string]any:
		if t.Kind == Record {
			return d.appendRecord(out, t, v)
		}
		if t.Kind == Map {
			return appendBlock(out, slices.Sorted(maps.Keys(v)), func(out []byte, key string) []byte {
				return d.append(AppendSized(out, key), t.Elem, v[key])
			})
		}
	default:
		return appendScalar(out, t, value)
	}
	return nil
}

func (d *defaults) appendRecord(out []byte, t *Type, values map[string]any) []byte {
	for i := 0; i < len(t.Fields) && out != nil; i++ {
		f := &t.Fields[i]
		if value, ok := values[f.Name]; ok {
			out = d.append(out, f.Type, value)
			continue
		}
		if !d.encode(f) {
			return nil
		}
		if d.work += len(f.Default); d.work > maxDefaultWork {
			return nil
		}
		out = append(out, f.Default...)
	}
	return out
}

func appendBlock[T any](out []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	if len(items) > 0 {
		out = binary.AppendVarint(out, int64(len(items)))
	}
	for _, item := range items {
		if out = appendItem(out, item); out == nil {
			return nil
		}
	}
	return append(out, 0)
}

func appendScalar(out []byte, t *Type, value any) []byte {
	switch v := value.(type) {
	case nil:
		if t.Kind == Null {
			return out
		}
	case bool:
		if t.Kind == Boolean {
			return AppendBoolean(out, v)
		}
	case json.Number:
		return appendNumber(out, t, v)
	case string:
		if t.Kind == String {
			return AppendSized(out, v)
		}
		if i := slices.Index(t.Symbols, v); i >= 0 {
			return binary.AppendVarint(out, int64(i))
		}
		content, ok := BytesOf(v)
		if ok && t.Kind == Bytes {
			return AppendSized(out, content)
		}
		if ok && t.Kind == Fixed && t.Size == len(content) {
			return append(out, content...)
		}
	}
	return nil
}

func appendNumber(out []byte, t *Type, number json.Number) []byte {
	switch t.Kind {
	case Int, Long:
		if n, err := number.Int64(); err == nil && (t.Kind == Long || int64(int32(n)) == n) {
			return binary.AppendVarint(out, n)
		}
	case Float:
		if f, err := strconv.ParseFloat(number.String(), 32); err == nil {
			return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(f)))
		}
	case Double:
		if f, err := number.Float64(); err == nil {
			return binary.LittleEndian.AppendUint64(out, math.Float64bits(f))
		}
	}
	return nil
}

// BytesOf reads bytes as Avro writes them in JSON: a character up to U+00FF for each.
func BytesOf(text string) (content []byte, ok bool) {
	for _, r := range text {
		if r > math.MaxUint8 {
			return nil, false
		}
		content = append(content, byte(r))
	}
	return content, true
}

// AppendSized appends the binary encoding of a string or of bytes.
func AppendSized[T string | []byte](out []byte, content T) []byte {
	return append(binary.AppendVarint(out, int64(len(content))), content...)
}

// AppendBoolean appends the binary encoding of a boolean.
func AppendBoolean(out []byte, b bool) []byte {
	if b {
		return append(out, 1)
	}
	return append(out, 0)
}
