package fastjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// compare fails the test if the decoder differs from encoding/json by more than its
// strictness. It reports whether the text was accepted.
func compare(t *testing.T, goType reflect.Type, text []byte) bool {
	t.Helper()
	got, want := reflect.New(goType), reflect.New(goType)
	err, standard := decode(bytes.Clone(text), got.Elem()), json.Unmarshal(text, want.Interface())
	var same bool
	switch {
	case standard != nil:
		same = err != nil && err.Error() == standard.Error()
	case err == nil:
		same = utf8.Valid(text) && reflect.DeepEqual(got.Interface(), want.Interface()) && marshal(got) == marshal(want)
	case errors.Is(err, jsontree.ErrNotUTF8):
		same = !utf8.Valid(text)
	case errors.Is(err, jsontree.ErrHalfPair):
		same = bytes.Contains(bytes.ToLower(text), []byte(`\ud`))
	case errors.Is(err, errNull):
		same = bytes.Contains(text, []byte("null"))
	default:
		same = errors.Is(err, errAbsent)
	}
	if !same {
		t.Fatalf("%.2000q into %s:\n got %+v, %v\nwant %+v, %v", text, goType, got.Elem(), err, want.Elem(), standard)
	}
	return err == nil
}

// marshal tells 0 from -0, which DeepEqual does not.
func marshal(v reflect.Value) string {
	text, _ := json.Marshal(v.Interface())
	return string(text)
}

// These types keep all that their methods are given, so that each call shows.
type (
	ownJSON  struct{ Calls string }
	ownText  struct{ Calls string }
	ownBoth  string
	ownByte  uint8
	ownList  []string
	ownTexts map[string]bool

	namedPointer *ownJSON
	namedString  string
	hidden       struct {
		A int `json:",omitzero"`
	}
	withHidden struct {
		hidden
		B *int
	}
	withHiddenPointer struct {
		*hidden
		B *int
	}
	withHiddenTagged struct {
		hidden `json:"b,omitzero"`
	}
	Loop struct {
		*Loop
		A []Loop
	}
)

func (o *ownJSON) UnmarshalJSON(b []byte) error { o.Calls += "<" + string(b) + ">"; return nil }
func (o *ownText) UnmarshalText(b []byte) error { o.Calls += "<" + string(b) + ">"; return nil }
func (o *ownBoth) UnmarshalJSON(b []byte) error { *o += "json" + ownBoth(b); return nil }
func (o *ownBoth) UnmarshalText(b []byte) error { *o += "text" + ownBoth(b); return nil }
func (o *ownByte) UnmarshalText(b []byte) error { *o += ownByte(len(b)); return nil }
func (o *ownList) UnmarshalJSON(b []byte) error { *o = append(*o, string(b)); return nil }
func (o *ownTexts) UnmarshalText(b []byte) error {
	*o = ownTexts{string(b): true}
	return nil
}

func typesOf(values ...any) (types []reflect.Type) {
	for _, v := range values {
		types = append(types, reflect.TypeOf(v))
	}
	return types
}

var (
	keyTypes  = typesOf("", "", namedString(""), json.Number(""), 0, int8(0), uint16(0), ownText{}, ownBoth(""), ownByte(0), 0.5)
	leafTypes = append(typesOf(
		"", "", namedString(""), true, 0, int8(0), int64(0), uint8(0), uint64(0), uintptr(0), float32(0), 0.5, 1i, func() {},
		[]byte{}, json.Number(""), json.RawMessage{}, time.Time{}, ownJSON{}, ownText{}, ownBoth(""), ownByte(0), ownList{}, ownTexts{},
		namedPointer(nil), struct{ ownJSON }{}, withHidden{}, withHiddenPointer{}, withHiddenTagged{}, Loop{},
	), reflect.TypeFor[any](), reflect.TypeFor[any](), reflect.TypeFor[error]())

	// The last two are the Kelvin sign and a long s, which fold to K and S.
	keys    = []string{"A", "a", "B", "b", "K", "k", "S", "Calls", "-", "a b", "é", "É", "it's", "1", "-0", "+7", "300", "", `\u0041`, "\u212a", "ſ"}
	tags    = []string{"", "", "", "A", "a", "b", "k", "-", "a b", "é", "it's", "€"}
	options = []string{"", ",", ",omitzero", ",omitzero", ",omitempty", ",string", ",string,omitzero", ",omitzero,string", ", string"}
	numbers = strings.Fields(`0 1 7 42 -0 -1 127 128 255 256 -129 1.0 1e2 0.1 -0.0 1E-400 1e400 3.5e38 16777217
		9223372036854775807 9223372036854775808 -9223372036854775808 18446744073709551615 18446744073709551616`)
	texts = []string{
		"", "a", "é😀", `\"\\\/\b\f\n\r\t`, `\u0000\u00E9\ufffd`, `\ud83d\uDE00`, `\ud800`, `\udc00\ud800`, `\ud800\u0041`, "\xff", "\x7f",
		"YWJj", `YQ==\n`, "YQ", "2025-01-02T03:04:05Z", "1", "-1.5", " 1", "1 ", "01", "+1", "1_0", "0x1p2", "-Inf", "true", "null", "nil", `\"a\"`, `\"\\'\"`,
	}
)

// A chance makes random types, and random text that mostly fits them.
type chance struct {
	*rand.Rand
	structs []reflect.Type // made so far, so that one can be embedded twice
}

func pick[T any](c *chance, among ...T) T { return among[c.IntN(len(among))] }

func (c *chance) goType(depth int) reflect.Type {
	if depth == 0 {
		return pick(c, leafTypes...)
	}
	switch c.IntN(9) {
	case 0:
		return reflect.PointerTo(c.goType(depth - 1))
	case 1:
		return reflect.SliceOf(c.goType(depth - 1))
	case 2:
		return reflect.ArrayOf(2, c.goType(depth-1))
	case 3:
		return reflect.MapOf(pick(c, keyTypes...), c.goType(depth-1))
	case 4, 5:
		return c.structType(depth)
	}
	return c.goType(0)
}

func (c *chance) structType(depth int) reflect.Type {
	var fields []reflect.StructField
	for _, i := range c.Perm(4)[:c.IntN(5)] {
		f := reflect.StructField{Name: "ABKS"[i : i+1], Tag: reflect.StructTag(fmt.Sprintf("json:%q", pick(c, tags...)+pick(c, options...)))}
		if f.Anonymous = depth > 1 && c.IntN(3) == 0; f.Anonymous {
			f.Type = c.structType(depth - 1)
			f.Type = pick(c, f.Type, reflect.PointerTo(f.Type), pick(c, c.structs...))
			f.Tag = pick(c, "", "", f.Tag)
		} else {
			f.Type = c.goType(depth - 1)
		}
		fields = append(fields, f)
	}
	c.structs = append(c.structs, reflect.StructOf(fields))
	return c.structs[len(c.structs)-1]
}

func (c *chance) text(t reflect.Type, depth int) string {
	space := pick(c, "", "", "", "", " ", "\n\t\r")
	if c.IntN(25) == 0 || depth == 0 {
		return space + pick(c, "null", "null", "true", "1", `"a"`, "[]", "{}")
	}
	if t.Kind() == reflect.Interface || has[json.Unmarshaler](t) {
		t = pick(c, typesOf("", true, 0.5, []any{}, map[string]any{})...)
	}
	var parts []string
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return c.text(t.Elem(), depth)
	case kind == reflect.String, strings.HasPrefix(t.Name(), "own"), kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && c.IntN(2) == 0:
		return space + `"` + pick(c, texts...) + `"`
	case kind == reflect.Bool:
		return pick(c, "true", "false") + space
	case kind == reflect.Slice, kind == reflect.Array:
		for range pick(c, 0, 1, 2, 3, 5) {
			parts = append(parts, c.text(t.Elem(), depth-1))
		}
		return "[" + strings.Join(parts, ",") + space + "]"
	case kind == reflect.Map:
		for range c.IntN(4) {
			parts = append(parts, `"`+pick(c, "1", pick(c, keys...))+`"`+space+":"+c.text(t.Elem(), depth-1))
		}
	case kind == reflect.Struct:
		parts = c.members(t, depth)
	default:
		return space + pick(c, numbers[c.IntN(4)], pick(c, numbers...)) + space
	}
	return "{" + space + strings.Join(parts, space+",") + "}"
}

// members has keys for all the fields that are declared, whether or not they are hidden.
func (c *chance) members(t reflect.Type, depth int) (parts []string) {
	for f := range t.Fields() {
		name, option, _ := strings.Cut(f.Tag.Get("json"), ",")
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if f.Anonymous && inner.Kind() == reflect.Struct && name == "" && depth > 0 {
			parts = append(parts, c.members(inner, depth-1)...)
			continue
		}
		if name == "" {
			name = f.Name
		}
		for range pick(c, 0, 1, 1, 1, 1, 1, 2, 3) {
			value := c.text(f.Type, max(depth-1, 0))
			if strings.Contains(option, "string") && c.IntN(5) > 0 {
				value = pick(c, string(jsontree.Append(nil, strings.TrimSpace(value))), `"`+pick(c, texts...)+`"`)
			}
			parts = append(parts, `"`+pick(c, name, name, name, name, pick(c, keys...))+`":`+value)
		}
	}
	if c.IntN(3) == 0 {
		c.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
	}
	return parts
}

// damage changes, drops or adds one byte.
func (c *chance) damage(text string) string {
	const telling = "{}[],:\"\\ 0-.eu\x00\n"
	at, i := c.IntN(len(text)), c.IntN(len(telling))
	return text[:at] + pick(c, "", telling[i:i+1]) + text[at+c.IntN(2):]
}

// tryType compares many texts for one random type, and returns how many were accepted.
func tryType(t *testing.T, seed uint64, count int) (accepted int) {
	c := &chance{Rand: rand.New(rand.NewPCG(seed, 0))}
	goType := pick(c, c.structType, c.structType, c.goType)(1 + c.IntN(3))
	for range count {
		text := c.text(goType, 6)
		if compare(t, goType, []byte(text)) {
			accepted++
			compare(t, goType, []byte(c.damage(text)))
		}
	}
	return accepted
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	const types, each = 1000, 20
	accepted := 0
	for seed := range uint64(types) {
		accepted += tryType(t, seed, each)
	}
	if accepted < types*each/4 {
		t.Errorf("only %d of %d texts were accepted, so too few values were compared", accepted, types*each)
	}
}

func FuzzTypes(f *testing.F) {
	f.Add(uint64(1 << 40))
	f.Fuzz(func(t *testing.T, seed uint64) { tryType(t, seed, 100) })
}

func FuzzText(f *testing.F) {
	f.Add([]byte(`{` + required + `,"lines":[{"sku":"\u00e9\ud83d\ude00","price":-1.5e3}],"counts":{"a":1},"extra":[true,null],"from":"::1"}`))
	f.Add([]byte(`{"a":[{"A":[]},{}],"b":"YQ==","1":2}`))
	for _, text := range []string{" null ", "[1] 2", "", `"\ud800"`, "\"\xff\""} {
		f.Add([]byte(text))
	}
	types := typesOf(order{}, new(any), Loop{}, struct{}{}, map[string][]byte{}, map[int8]json.Number{}, []ownJSON{}, map[ownText]float32{})
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, goType := range types {
			compare(t, goType, text)
		}
		var got, want ownJSON
		if err, standard := Unmarshal(text, &got), json.Unmarshal(text, &want); got != want || fmt.Sprint(err) != fmt.Sprint(standard) {
			t.Fatalf("Unmarshal gave %q, %v, want %q, %v", got, err, want, standard)
		}
	})
}
