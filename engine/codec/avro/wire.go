package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

const (
	// maxDepth limits the records, arrays and maps inside each other in a value.
	maxDepth = 1000
	// A null or a record without fields takes no bytes, so a few bytes can claim billions.
	// A payload may hold maxEmpty of them, and emptyPerByte more for each of its bytes.
	maxEmpty     = 1 << 16
	emptyPerByte = 4
)

var (
	errShort    = errors.New("the payload ends in the middle of a value")
	errDeep     = fmt.Errorf("the value is nested more than %d levels deep", maxDepth)
	errNotUTF8  = errors.New("the string is not valid UTF-8")
	errKeyTwice = errors.New("the map has this key twice")
)

// reader takes a payload apart. After its first error, it returns zero values.
type reader struct {
	rest  []byte
	depth int
	empty int // how many more values may take no bytes
	err   error
}

func newReader(payload []byte) *reader {
	return &reader{rest: payload, empty: maxEmpty + emptyPerByte*len(payload)}
}

// fail keeps err, which may be nil, unless there was an error before.
func (r *reader) fail(err error) {
	if r.err == nil && err != nil {
		r.err, r.rest = err, nil
	}
}

func (r *reader) finish() error {
	if len(r.rest) > 0 {
		return fmt.Errorf("%d bytes follow the value, so it was not written with this schema", len(r.rest))
	}
	return r.err
}

func nests(t *avsc.Type) bool {
	return t.Kind == avsc.Record || t.Elem != nil
}

// enter applies the limits to a value that is about to be read. If it returns true, the
// caller reads the value and then calls leave.
func (r *reader) enter(t *avsc.Type) bool {
	if t.Size == 0 && len(t.Fields) == 0 && (t.Kind == avsc.Null || t.Kind == avsc.Record || t.Kind == avsc.Fixed) {
		if r.empty--; r.empty < 0 {
			r.fail(fmt.Errorf("the payload claims more than %d values that take no bytes", maxEmpty))
		}
	}
	if nests(t) {
		if r.depth++; r.depth > maxDepth {
			r.fail(errDeep)
		}
	}
	return r.err == nil
}

func (r *reader) leave(t *avsc.Type) {
	if nests(t) {
		r.depth--
	}
}

func (r *reader) long() int64 {
	n, size := binary.Varint(r.rest)
	switch {
	case size == 0:
		r.fail(errShort)
	case size < 0:
		r.fail(errors.New("a number has more than 64 bits"))
	default:
		r.rest = r.rest[size:]
	}
	return n
}

func (r *reader) integer(t *avsc.Type) int64 {
	n := r.long()
	r.fail(checkRange(t, n))
	return n
}

// take returns the payload's next n bytes, without copying them.
func (r *reader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.rest)) {
		r.fail(fmt.Errorf("a value claims %d bytes, but the payload has %d left", n, len(r.rest)))
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) boolean() bool {
	b := r.take(1)
	if len(b) == 1 && b[0] > 1 {
		r.fail(fmt.Errorf("the byte %d is not a boolean", b[0]))
	}
	return len(b) == 1 && b[0] == 1
}

func (r *reader) float(t *avsc.Type) float64 {
	if t.Kind == avsc.Float {
		if b := r.take(4); len(b) == 4 {
			return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
		}
	} else if b := r.take(8); len(b) == 8 {
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	}
	return 0
}

// bytes returns the content of a string, a bytes or a fixed.
func (r *reader) bytes(t *avsc.Type) []byte {
	switch t.Kind {
	case avsc.Fixed:
		return r.take(int64(t.Size))
	case avsc.String:
		return r.text()
	}
	return r.take(r.long())
}

func (r *reader) text() []byte {
	b := r.take(r.long())
	if !utf8.Valid(b) {
		r.fail(errNotUTF8)
	}
	return b
}

// index returns the position of a symbol or a branch among count of them, or -1.
func (r *reader) index(t *avsc.Type, count int) int {
	i := r.long()
	if i < 0 || i >= int64(count) {
		r.fail(fmt.Errorf("the payload has the index %d, which %s does not", i, t))
	}
	if r.err != nil {
		return -1
	}
	return int(i)
}

func (r *reader) symbol(t *avsc.Type) string {
	if i := r.index(t, len(t.Symbols)); i >= 0 {
		return t.Symbols[i]
	}
	return ""
}

func (r *reader) branch(t *avsc.Type) *avsc.Type {
	if i := r.index(t, len(t.Branches)); i >= 0 {
		return t.Branches[i]
	}
	return &avsc.Type{Kind: avsc.Null, Name: "null"}
}

// each calls read for each item of an array, or each entry of a map after its key. It
// adds the item's position to an error.
func (r *reader) each(t *avsc.Type, read func(i int, key string)) {
	for i := 0; ; {
		count := r.long()
		if count == 0 {
			return
		}
		if count < 0 { // a writer may add the block's size in bytes
			count = -count
			r.long()
		}
		if count < 0 || count > int64(len(r.rest)+r.empty) {
			r.fail(fmt.Errorf("the %s claims %d items, but the payload has %d bytes left", t, uint64(count), len(r.rest)))
		}
		for ; count > 0 && r.err == nil; count, i = count-1, i+1 {
			var key string
			if t.Kind == avsc.Map {
				key = string(r.text())
			}
			if r.err == nil {
				read(i, key)
			}
			if r.err != nil && t.Kind == avsc.Map {
				r.err = atKey(key, r.err)
			} else if r.err != nil {
				r.err = atIndex(i, r.err)
			}
		}
	}
}

// eachField calls read for each of a record's fields, and adds the field's name to an error.
func (r *reader) eachField(t *avsc.Type, read func(i int, f *avsc.Field)) {
	for i := 0; i < len(t.Fields) && r.err == nil; i++ {
		if read(i, &t.Fields[i]); r.err != nil {
			r.err = inField(t.Fields[i].Name, r.err)
		}
	}
}

func (r *reader) skip(t *avsc.Type) {
	if !r.enter(t) {
		return
	}
	switch t.Kind {
	case avsc.Boolean:
		r.boolean()
	case avsc.Int, avsc.Long, avsc.Enum:
		r.long()
	case avsc.Float, avsc.Double:
		r.float(t)
	case avsc.String, avsc.Bytes:
		r.take(r.long())
	case avsc.Fixed:
		r.bytes(t)
	case avsc.Union:
		r.skip(r.branch(t))
	case avsc.Array, avsc.Map:
		r.each(t, func(int, string) { r.skip(t.Elem) })
	case avsc.Record:
		r.eachField(t, func(_ int, f *avsc.Field) { r.skip(f.Type) })
	}
	r.leave(t)
}

func checkRange(t *avsc.Type, n int64) error {
	if t.Kind == avsc.Int && int64(int32(n)) != n {
		return fmt.Errorf("%d is out of range for %s, which has 32 bits", n, t)
	}
	return nil
}

func appendInteger(out []byte, t *avsc.Type, n int64) ([]byte, error) {
	return binary.AppendVarint(out, n), checkRange(t, n)
}

func appendFloat(out []byte, t *avsc.Type, f float64) ([]byte, error) {
	if t.Kind == avsc.Double {
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(f)), nil
	}
	return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(f))), checkFloat32(f)
}

func checkFloat32(f float64) error {
	if float64(float32(f)) != f && !math.IsNaN(f) {
		return fmt.Errorf("%v does not fit in a 32-bit float without rounding", f)
	}
	return nil
}

// appendBytes appends a string, a bytes or a fixed with this content.
func appendBytes(out []byte, t *avsc.Type, content []byte) ([]byte, error) {
	switch {
	case t.Kind == avsc.String && !utf8.Valid(content):
		return out, errNotUTF8
	case t.Kind != avsc.Fixed:
		return avsc.AppendSized(out, content), nil
	case len(content) != t.Size:
		return out, fmt.Errorf("%s holds exactly %d bytes, not %d", t, t.Size, len(content))
	}
	return append(out, content...), nil
}

func appendSymbol(out []byte, t *avsc.Type, symbol string) ([]byte, error) {
	i := slices.Index(t.Symbols, symbol)
	if i < 0 {
		return out, fmt.Errorf("%.40q is not a symbol of %s, which has %.200s", symbol, t, strings.Join(t.Symbols, ", "))
	}
	return binary.AppendVarint(out, int64(i)), nil
}

// appendCount begins an array or a map of one block. A zero byte ends it.
func appendCount(out []byte, count int) []byte {
	if count == 0 {
		return out
	}
	return binary.AppendVarint(out, int64(count))
}
