package avro_test

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/avro"
)

const (
	millis = `{"type":"long","logicalType":"timestamp-millis"}`
	micros = `{"type":"long","logicalType":"timestamp-micros"}`
	nanos  = `{"type":"long","logicalType":"timestamp-nanos"}`
	local  = `{"type":"long","logicalType":"local-timestamp-millis"}`
	date   = `{"type":"int","logicalType":"date"}`
	clock  = `{"type":"int","logicalType":"time-millis"}`
	id     = `{"type":"string","logicalType":"uuid"}`
	period = `{"type":"fixed","name":"Period","size":12,"logicalType":"duration"}`
	suit   = `{"type":"enum","name":"Suit","symbols":["CLUBS","HEARTS"]}`
	pair   = `{"type":"fixed","name":"Pair","size":2}`
	list   = `{"type":"record","name":"List","fields":[{"name":"next","type":["null","List"]}]}`
)

func decimal(precision, scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale)
}

func array(items string) string { return `{"type":"array","items":` + items + `}` }

func mapOf(values string) string { return `{"type":"map","values":` + values + `}` }

// record takes each field as NAME:TYPE, and more attributes may follow the type.
func record(name string, fields ...string) string {
	var objects []string
	for _, field := range fields {
		name, rest, _ := strings.Cut(field, ":")
		objects = append(objects, `{"name":"`+name+`","type":`+rest+`}`)
	}
	return `{"type":"record","name":"` + name + `","fields":[` + strings.Join(objects, ",") + `]}`
}

type fataler interface{ Fatalf(string, ...any) }

func compile(t fataler, text string, imports ...*codec.Schema) codec.Compiled {
	c, err := avro.Codec.Compile(&codec.Schema{Text: text, Imports: imports})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return c
}

// holding compiles a record R whose one field, v, has the type. Its payload is v's encoding.
func holding(t fataler, fieldType string) codec.Compiled {
	return compile(t, record("R", "v:"+fieldType))
}

func holder(goType reflect.Type) reflect.Value {
	return reflect.New(reflect.StructOf([]reflect.StructField{{Name: "V", Type: goType}}))
}

// expect checks a result. If want begins with "!", the rest is a part of the expected error.
func expect(t *testing.T, about, got string, err error, want string) {
	t.Helper()
	if part, fails := strings.CutPrefix(want, "!"); fails && (err == nil || !strings.Contains(err.Error(), part)) || !fails && (err != nil || got != want) {
		t.Errorf("%.300s\ngot  %.300q, %v\nwant %q", about, got, err, want)
	}
}

type (
	Suit   string
	Card   struct{ Last4 string }
	Gift   struct{ Last4 string }
	List   struct{ Next *List }
	Choice struct {
		Long *int64  `avro:"long,branch"`
		Text *string `avro:"string,branch"`
	}
	Audit struct{ CreatedBy string }
	Own   struct {
		Audit
		Number int    `avro:"n,omitzero"`
		Cache  string `avro:"-"`
	}
)

var (
	cards = `[` + record("Card", `last4:"string"`) + `,` + record("Gift", `last4:"string"`) + `]`
	noon  = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
)

func TestGoValuesRoundTrip(t *testing.T) {
	for _, c := range []struct {
		schema  string
		value   any
		payload string
	}{
		{`"long"`, int64(math.MinInt64), "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"},
		{`"int"`, uint8(64), "\x80\x01"},
		{`"float"`, 1.5, "\x00\x00\xc0\x3f"},
		{`"string"`, []byte("é"), "\x04é"},
		{suit, Suit("HEARTS"), "\x02"},
		{pair, [2]byte{1, 2}, "\x01\x02"},
		{array(`"int"`), [2]int{1, -1}, "\x04\x02\x01\x00"},
		{mapOf(`"int"`), map[Suit]int{"c": 3, "a": 1, "b": 2}, "\x06\x02a\x02\x02b\x04\x02c\x06\x00"},
		{`["null",` + array(`"int"`) + `]`, []int(nil), "\x00"},
		{`["null",` + array(`"int"`) + `]`, []int{}, "\x02\x00"},
		{`["string","null"]`, new(""), "\x00\x00"},
		{`["null","long","string"]`, Choice{}, "\x00"},
		{`["long","string"]`, Choice{Text: new("a")}, "\x02\x02a"},
		{`["long","int"]`, int32(1), "\x02\x02"},
		{`["string",` + suit + `]`, Suit("CLUBS"), "\x02\x00"},
		{cards, Gift{"1"}, "\x02\x021"},
		{array(`["null","int","long","string",` + suit + `]`), []any{nil, 1, int64(1), "CLUBS", map[string]any{"Suit": "CLUBS"}}, "\x0a\x00\x02\x02\x04\x02\x06\x0aCLUBS\x08\x00\x00"},
		{record("Own", `n:"int"`, `created_by:"string"`), Own{Audit: Audit{"a"}, Number: 1}, "\x02\x02a"},
		{decimal(5, 2), avro.NewDecimal(-128, 2), "\x02\x80"},
		{decimal(5, 2), avro.NewDecimal(128, 2), "\x04\x00\x80"},
		{decimal(5, 2), avro.Decimal{}, "\x02\x00"},
		{decimal(5, 2), big.NewRat(-3, 2), "\x04\xff\x6a"},
		{`{"type":"fixed","name":"F","size":3,"logicalType":"decimal","precision":5}`, "-1", "\xff\xff\xff"},
		{`{"type":"bytes","logicalType":"big-decimal"}`, avro.NewDecimal(15, 1), "\x06\x02\x0f\x02"},
		{millis, time.UnixMilli(-1).UTC(), "\x01"},
		{millis, int64(1), "\x02"},
		{date, time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC), "\x01"},
		{clock, time.Millisecond, "\x02"},
		{id, uuid.Nil, "\x48" + uuid.Nil.String()},
		{`{"type":"fixed","name":"F","size":16,"logicalType":"uuid"}`, uuid.Max.String(), strings.Repeat("\xff", 16)},
		{period, struct{ Months, Days, Milliseconds uint32 }{1, 2, 3}, "\x01\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00"},
	} {
		r := holding(t, c.schema)
		in, out := holder(reflect.TypeOf(c.value)), holder(reflect.TypeOf(c.value))
		in.Elem().Field(0).Set(reflect.ValueOf(c.value))
		payload, err := r.Marshal("R", in.Elem().Interface())
		expect(t, c.schema, string(payload), err, c.payload)
		err = r.Unmarshal("R", r, payload, out.Interface())
		clear(payload) // which the value must not share
		if err != nil || !reflect.DeepEqual(in.Interface(), out.Interface()) {
			t.Errorf("%s: got %+v, %v, want %+v", c.schema, out, err, in)
		}
	}
}

func TestMarshalChangesNoValue(t *testing.T) {
	cycle := &List{}
	cycle.Next = cycle
	tokyo := time.Date(2030, 1, 2, 0, 30, 0, 123456789, time.FixedZone("", 9*60*60))
	for _, c := range []struct {
		schema string
		value  any
		want   string // in JSON
	}{
		{millis, tokyo, `"2030-01-01T15:30:00.123Z"`},
		{local, tokyo, `"2030-01-02T00:30:00.123"`},
		{date, tokyo, `"2030-01-02"`},
		{nanos, time.Time{}, "!out of range for timestamp-nanos"},
		{date, noon.AddDate(6e6, 0, 0), "!out of range for date"},
		{millis, time.Second, "!time.Duration does not match"},
		{clock, 24 * time.Hour, "!not a time of day"},
		{clock, time.Microsecond, "!more precise"},
		{`"int"`, 1 << 31, "!field v: 2147483648 is out of range"},
		{`"long"`, uint64(1 << 63), "!out of range"},
		{`"float"`, 0.1, "!without rounding"},
		{`"string"`, "\xff", "!not valid UTF-8"},
		{`"string"`, nil, "!cannot be null"},
		{`"null"`, 1, "!does not match"},
		{mapOf(`"int"`), map[string]int{"\xff": 1}, "!not valid UTF-8"},
		{array(suit), []string{"CLUBS", ""}, `!field v[1]: "" is not a symbol`},
		{pair, []byte{1}, "!exactly 2 bytes"},
		{id, "7", "!not a UUID"},
		{decimal(4, 2), avro.NewDecimal(1001, 3), "!scale is 2"},
		{decimal(4, 2), avro.NewDecimal(100, 0), "!too large"},
		{decimal(4, 2), big.NewRat(1, 3), "!no exact decimal"},
		{decimal(4, 2), 0.5, "!does not match"},
		{`["long","string"]`, Choice{}, "!no field set"},
		{`["long","string"]`, Choice{new(int64(1)), new("")}, "!both long and string"},
		{`["long","string"]`, true, "!fits no branch"},
		{`["int","long"]`, 1 << 40, `{"long":1099511627776}`},
		{cards, struct{ Last4 string }{}, "!fits several branches"},
		{record("Card"), Card{}, "!Card.Last4 is not in the schema"},
		{record("Card", `last4:"string"`, `cvc:"int","default":0`), Card{}, `!no field for "cvc"`},
		{record("Card", `a:"int","default":7`), map[string]any{}, `{"a":7}`},
		{record("Card", `a:"int","default":7`), map[string]any{"b": 1}, `!"b" is not a field`},
		{list, cycle, "!nested more than"},
	} {
		r := holding(t, c.schema)
		payload, err := r.Marshal("R", struct{ V any }{c.value})
		text, _ := r.ToJSON(payload)
		got := strings.TrimSuffix(strings.TrimPrefix(string(text), `{"v":`), "}")
		expect(t, c.schema, got, err, c.want)
	}
}

func TestTopLevelTypes(t *testing.T) {
	for _, c := range []struct {
		schema, name string
		value        any
		payload      string
	}{
		{`"string"`, "string", "k", "\x02k"},
		{`{"type":"bytes"}`, "bytes", []byte("raw"), "raw"},
		{`["null","bytes"]`, "bytes", []byte("raw"), "\x02\x06raw"},
		{suit, "Suit", Suit("HEARTS"), "\x02"},
		{array(`"long"`), "array", []int64{1}, "\x02\x02\x00"},
		{cards, "Gift", Gift{"1"}, "\x02\x021"},
	} {
		s := compile(t, c.schema)
		payload, err := s.Marshal(c.name, c.value)
		expect(t, c.schema, string(payload), err, c.payload)
		name, err := s.TypeOf(payload)
		expect(t, c.schema, name, err, c.name)
		into := reflect.New(reflect.TypeOf(c.value))
		if err := s.Unmarshal(c.name, s, payload, into.Interface()); err != nil || !reflect.DeepEqual(into.Elem().Interface(), c.value) {
			t.Errorf("%s: got %v, %v", c.schema, into.Elem(), err)
		}
		text, _ := s.ToJSON(payload)
		if again, err := s.FromJSON(c.name, text); err != nil || !bytes.Equal(again, payload) {
			t.Errorf("%s: %s gave %q, %v", c.schema, text, again, err)
		}
		_, err = s.Marshal("Other", c.value)
		expect(t, c.schema, "", err, `!no type "Other"`)
	}
}

func TestImports(t *testing.T) {
	shared := func() *codec.Schema { return &codec.Schema{Name: "Suit", Text: suit} }
	left := &codec.Schema{Name: "a.Left", Text: record("a.Left", `suit:"Suit"`), Imports: []*codec.Schema{shared()}}
	right := &codec.Schema{Name: "a.Right", Text: record("a.Right", `suit:"Suit","default":"HEARTS"`), Imports: []*codec.Schema{shared()}}
	s := compile(t, `["a.Left","a.Right"]`, left, right, left)
	payload, err := s.FromJSON("a.Right", []byte(`{"a.Right":{}}`))
	expect(t, "a diamond", string(payload), err, "\x02\x02")
	_, err = avro.Codec.Compile(&codec.Schema{Text: `["a.Left"]`})
	expect(t, "no imports", "", err, "!not valid Avro")
}

func TestDecimalText(t *testing.T) {
	for text, want := range map[string]string{
		"12.50": "12.5", "-0.0": "0", "1e3": "1000", "-.05": "-0.05", "007": "7", "12.5E-3": "0.0125",
		"": "!not a decimal", "1/3": "!not a decimal", "--1": "!not a decimal", "1e": "!not a decimal", "1.-2": "!not a decimal",
		"1e999999999999": "!digits", "1e-2001": "!digits",
	} {
		d, err := avro.ParseDecimal(text)
		expect(t, text, d.String(), err, want)
		if again, err := avro.DecimalFromRat(d.Rat()); err != nil || again != d {
			t.Errorf("%s came back from a Rat as %s, %v", d, again, err)
		}
	}
}
