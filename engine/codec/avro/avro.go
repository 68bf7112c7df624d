// Package avro is the [codec.Codec] for Avro.
//
// The parser is github.com/twmb/avro. Values are encoded here, because that library rounds
// some numbers to fit, writes a map in no fixed order, and has no typed unions.
//
// # Go types
//
//	boolean, string, bytes   bool, string, []byte
//	int, long                any integer type that holds the value
//	float, double            float32 or float64, if it holds the value
//	enum, uuid               a string, or a type with MarshalText and UnmarshalText
//	fixed                    [N]byte or []byte
//	array, map               a slice, a map with string keys
//	record                   a struct, or map[string]any
//	null and one type        a pointer
//	another union            a struct of pointers with tags like `avro:"long,branch"`, or any
//	decimal, big-decimal     Decimal, *big.Rat, or a type with MarshalText and UnmarshalText
//	date, timestamps         time.Time
//	time-millis, -micros     time.Duration
//	duration                 Duration
//
// A struct has exactly the record's fields. They are matched by tags like `avro:"order_id"`,
// or else by name without regard to case and underscores. The tag `avro:"-"` omits a field.
//
// A time.Time is written in the schema's unit, so time.Now() loses its microseconds in a
// timestamp-millis and its time of day in a date. Any other value that does not fit is an
// error. A date or a local timestamp is the time's wall clock, and is read back in UTC.
package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// Codec reads and writes Avro's binary encoding. The types of a schema are the branches
// of its union, or else the schema itself. One without a name is called by its kind, such
// as "string" or "array".
var Codec codec.Codec = language{}

type language struct{}

func (language) Name() string { return "avro" }

func (language) Compile(schema *codec.Schema) (codec.Compiled, error) {
	root, err := avsc.Parse(schema.Text, importsOf(schema, map[*codec.Schema]bool{schema: true}, nil)...)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid Avro: %w", err)
	}
	return &compiled{root: root}, nil
}

// importsOf appends the text of each import, once, after those that it imports itself.
func importsOf(schema *codec.Schema, seen map[*codec.Schema]bool, texts []string) []string {
	for _, imported := range schema.Imports {
		if seen[imported] {
			continue
		}
		seen[imported] = true
		if texts = importsOf(imported, seen, texts); !slices.Contains(texts, imported.Text) {
			texts = append(texts, imported.Text)
		}
	}
	return texts
}

type compiled struct {
	root    *avsc.Type
	structs structs
	// plans says how readers read what this schema wrote. The writer holds them, so that
	// they are freed with it.
	plans plans
}

// typeNamed returns one of the schema's types, and what a payload of it begins with.
func (c *compiled) typeNamed(name string) (*avsc.Type, []byte, error) {
	if i := c.root.Branch(name); i >= 0 {
		return c.root.Branches[i], binary.AppendVarint(nil, int64(i)), nil
	}
	if c.root.Kind == avsc.Union || c.root.Name != name {
		return nil, nil, fmt.Errorf("the schema has no type %q: it is %s", name, c.root)
	}
	return c.root, nil, nil
}

// open returns the type of a payload, and a reader at its value.
func (c *compiled) open(payload []byte) (*avsc.Type, *reader) {
	if c.root.Kind == avsc.Bytes {
		// Confluent's serializers write a top-level bytes without its length.
		payload = avsc.AppendSized(nil, payload)
	}
	r := newReader(payload)
	if c.root.Kind == avsc.Union {
		return r.branch(c.root), r
	}
	return c.root, r
}

// payload is the reverse of open for an encoded value.
func (c *compiled) payload(encoded []byte) []byte {
	if c.root.Kind == avsc.Bytes {
		_, n := binary.Varint(encoded)
		return encoded[n:]
	}
	return encoded
}

func (c *compiled) TypeOf(payload []byte) (string, error) {
	if c.root.Kind != avsc.Union {
		return c.root.Name, nil
	}
	t, r := c.open(payload)
	if r.err != nil {
		return "", r.err
	}
	return t.Name, nil
}

// buffers spares an encoder the allocations of a growing slice.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *compiled) Marshal(typeName string, value any) ([]byte, error) {
	t, prefix, err := c.typeNamed(typeName)
	if err != nil {
		return nil, err
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	e := encoder{out: append((*buffer)[:0], prefix...), structs: &c.structs}
	err = e.value(t, reflect.ValueOf(value))
	*buffer = e.out
	if err != nil {
		return nil, err
	}
	return append([]byte{}, c.payload(e.out)...), nil
}

func (c *compiled) Unmarshal(typeName string, writer codec.Compiled, payload []byte, into any) error {
	t, _, err := c.typeNamed(typeName)
	if err != nil {
		return err
	}
	w, ok := writer.(*compiled)
	if !ok {
		return errNotAvro
	}
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("cannot decode into %T: pass a pointer that is not nil", into)
	}
	written, r := w.open(payload)
	if r.err != nil {
		return r.err
	}
	if written.Name != t.Name && c.root.Branch(written.Name) >= 0 {
		switch {
		case written.Kind == avsc.Null:
			t = written
		case written.Kind.Named():
			return mismatch(written, t)
		}
	}
	if !w.plans.of(written, t).equal {
		if !reads(t, written, w.root) {
			return mismatch(written, t)
		}
		resolved, err := resolve(r, &w.plans, written, t)
		if err != nil {
			return err
		}
		r = newReader(resolved)
	}
	target.Elem().SetZero()
	decoder{r, &c.structs}.value(t, target.Elem())
	return r.finish()
}

func (c *compiled) FromJSON(typeName string, text []byte) ([]byte, error) {
	t, prefix, err := c.typeNamed(typeName)
	if err != nil {
		return nil, err
	}
	tree, err := jsontree.ParseDeep(text, 2*maxDepth+2) // each level may be wrapped in the name of a branch
	if err != nil {
		return nil, err
	}
	e := jsonEncoder{}
	out, err := e.value(bytes.Clone(prefix), t, tree, 0)
	members, _ := tree.(map[string]any)
	if inner, tagged := members[typeName]; err != nil && prefix != nil && tagged && len(members) == 1 {
		out, err = e.value(prefix, t, inner, 0)
	}
	if err != nil {
		return nil, err
	}
	return append([]byte{}, c.payload(out)...), nil
}

func (c *compiled) ToJSON(payload []byte) ([]byte, error) {
	t, r := c.open(payload)
	p := printer{reader: r}
	p.value(t)
	if err := r.finish(); err != nil {
		return nil, err
	}
	return p.out, nil
}
