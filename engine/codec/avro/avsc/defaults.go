package avsc

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

// A record's default takes in those of its fields, so defaults can double at each level.
// maxDefaultWork limits the values that are tried and the bytes that are copied for them.
const maxDefaultWork = 8 << 20

// defaults encodes the defaults of one schema.
type defaults struct {
	pending map[*Field]any // as the parser gives them
	work    int
}

// encode sets the field's Default, and reports whether it has one.
func (d *defaults) encode(f *Field) bool {
	if value, ok := d.pending[f]; ok {
		delete(d.pending, f)
		f.Default = d.append([]byte{}, f.Type, value)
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
		if !d.encode(f) || d.work+len(f.Default) > maxDefaultWork {
			return nil
		}
		d.work += len(f.Default)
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
	var kind Kind
	switch v := value.(type) {
	case nil:
		kind = Null
	case bool:
		kind, out = Boolean, AppendBoolean(out, v)
	case int32:
		kind, out = Int, binary.AppendVarint(out, int64(v))
	case int64:
		kind, out = Long, binary.AppendVarint(out, v)
	case float32:
		kind, out = Float, binary.LittleEndian.AppendUint32(out, math.Float32bits(v))
	case float64:
		kind, out = Double, binary.LittleEndian.AppendUint64(out, math.Float64bits(v))
	case string:
		if i := slices.Index(t.Symbols, v); i >= 0 {
			return binary.AppendVarint(out, int64(i))
		}
		kind, out = String, AppendSized(out, v)
	case []byte:
		if t.Kind == Fixed && t.Size == len(v) {
			return append(out, v...)
		}
		kind, out = Bytes, AppendSized(out, v)
	}
	if kind != t.Kind {
		return nil
	}
	return out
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
