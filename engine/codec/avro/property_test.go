package avro_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	twmb "github.com/twmb/avro"
	"pgregory.net/rapid"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/avro"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A version is a type, or one value's encoding, before and after a change of schema.
type version struct{ old, new string }

func (v version) plus(o version) version { return version{v.old + o.old, v.new + o.new} }

func both(s string) version { return version{s, s} }

// evolving is a random type that has changed in ways that Avro allows.
type evolving struct {
	schema version
	kinds  string // what it takes up in a union, before and after
	value  func() version
}

type shapes struct {
	*rapid.T
	names int
}

func sized(s string) string { return varint(int64(len(s))) + s }

func double(f float64) string {
	return string(binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)))
}

func (s *shapes) upTo(n int) int { return rapid.IntRange(0, n).Draw(s.T, "choice") }

func (s *shapes) name() string {
	s.names++
	return fmt.Sprint("N", s.names)
}

func (s *shapes) scalar() evolving {
	long := func() version { return both(varint(rapid.Int64().Draw(s.T, "long"))) }
	small := func() int64 { return int64(rapid.Int32().Draw(s.T, "int")) }
	text := func() version { return both(sized(rapid.StringN(0, 5, -1).Draw(s.T, "string"))) }
	name := s.name()
	enum := `{"type":"enum","name":"` + name + `","symbols":`
	all := []evolving{
		{both(`"null"`), "null", func() version { return version{} }},
		{both(`"boolean"`), "boolean", func() version { return both(string(rune(s.upTo(1)))) }},
		{both(`"long"`), "long", long},
		{both(millis), "long", long},
		{both(nanos), "long", long},
		{both(local), "long", long},
		{both(date), "int", func() version { return both(varint(small())) }},
		{both(`"string"`), "string", text},
		{both(`"double"`), "double", func() version { return both(double(rapid.Float64().Draw(s.T, "double"))) }},
		{version{`"string"`, `"bytes"`}, "string bytes", text},
		{version{`"int"`, `"double"`}, "int long double", func() version {
			n := small()
			return version{varint(n), double(float64(n))}
		}},
		{version{millis, micros}, "long", func() version {
			n := small()
			return version{varint(n), varint(n * 1000)}
		}},
		{version{decimal(3, 1), decimal(9, 2)}, "bytes string", func() version {
			n := s.upTo(24) - 12
			return version{sized(string([]byte{byte(n)})), sized(string([]byte{byte(n * 10)}))}
		}},
		{version{enum + `["A","B","C"]}`, enum + `["Z","B","A"],"default":"Z"}`}, name, func() version {
			i := int64(s.upTo(2))
			return version{varint(i), varint(2 - i)}
		}},
	}
	return all[s.upTo(len(all)-1)]
}

func (s *shapes) anyType(depth int, inUnion bool) evolving {
	if depth == 0 {
		return s.scalar()
	}
	switch choice := s.upTo(4); {
	case choice == 0:
		return s.record(s.name(), depth-1)
	case choice == 1 && !inUnion:
		return s.union(depth - 1)
	case choice == 2 || choice == 3:
		return s.collection(depth-1, choice == 3)
	}
	return s.scalar()
}

func (s *shapes) collection(depth int, isMap bool) evolving {
	elem, wrap, kind := s.anyType(depth, false), array, "array"
	if isMap {
		wrap, kind = mapOf, "map"
	}
	return evolving{version{wrap(elem.schema.old), wrap(elem.schema.new)}, kind, func() (v version) {
		count := s.upTo(2)
		if count > 0 {
			v = both(varint(int64(count)))
		}
		for i := range count {
			if isMap { // with keys that look like the tags of branches
				v = v.plus(both(sized([]string{"map", "string"}[i])))
			}
			v = v.plus(elem.value())
		}
		return v.plus(both("\x00"))
	}}
}

// union reverses its branches in the new version.
func (s *shapes) union(depth int) evolving {
	var branches []evolving
	var schema version
	taken := map[string]bool{}
	for range 1 + s.upTo(4) {
		b, free := s.anyType(depth, true), true
		for kind := range strings.FieldsSeq(b.kinds) {
			free, taken[kind] = free && !taken[kind], true
		}
		if free {
			branches, schema = append(branches, b), version{schema.old + "," + b.schema.old, "," + b.schema.new + schema.new}
		}
	}
	return evolving{version{"[" + schema.old[1:] + "]", "[" + schema.new[1:] + "]"}, "", func() version {
		i := s.upTo(len(branches) - 1)
		return version{varint(int64(i)), varint(int64(len(branches) - 1 - i))}.plus(branches[i].value())
	}}
}

// record drops, renames, adds and reorders fields.
func (s *shapes) record(name string, depth int) evolving {
	var fields []evolving
	var oldFields, newFields []string
	var order []int
	for i := range s.upTo(4) {
		fields = append(fields, s.anyType(depth, false))
		oldFields = append(oldFields, fmt.Sprintf("f%d:%s", i, fields[i].schema.old))
		if s.upTo(3) < 3 {
			order = append(order, i)
		}
	}
	order = rapid.Permutation(append(order, -1)).Draw(s.T, "order")
	for _, i := range order {
		switch {
		case i < 0:
			newFields = append(newFields, `added:"string","default":"d"`)
		case s.upTo(1) == 0:
			newFields = append(newFields, fmt.Sprintf("f%d:%s", i, fields[i].schema.new))
		default:
			newFields = append(newFields, fmt.Sprintf(`g%d:%s,"aliases":["f%[1]d"]`, i, fields[i].schema.new))
		}
	}
	return evolving{version{record(name, oldFields...), record(name, newFields...)}, name, func() (v version) {
		values := map[int]string{-1: sized("d")}
		for i, f := range fields {
			value := f.value()
			v.old, values[i] = v.old+value.old, value.new
		}
		for _, i := range order {
			v.new += values[i]
		}
		return v
	}}
}

func reencode(t fataler, r, w codec.Compiled, payload []byte) []byte {
	var value any
	err := r.Unmarshal("R", w, payload, &value)
	if err == nil {
		payload, err = r.Marshal("R", value)
	}
	if err != nil {
		t.Fatalf("%q: %v", payload, err)
	}
	return payload
}

func TestRandomValuesSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := (&shapes{T: t}).record("R", 3)
		w, r, library := compile(t, shape.schema.old), compile(t, shape.schema.new), twmb.MustParse(shape.schema.old)
		t.Log(shape.schema)
		if err := r.(codec.Checker).CheckReads("R", w); err != nil {
			t.Fatal(err)
		}
		for range 5 {
			value := shape.value()
			payload := []byte(value.old)
			if rest, err := library.Decode(payload, new(any)); err != nil || len(rest) > 0 {
				t.Fatalf("another decoder refuses %q: %v", payload, err)
			}
			if got := reencode(t, w, w, payload); !bytes.Equal(got, payload) {
				t.Fatalf("through Go, %q became %q", payload, got)
			}
			text, _ := w.ToJSON(payload)
			if got, err := w.FromJSON("R", text); err != nil || !bytes.Equal(got, payload) {
				t.Fatalf("through %s, %q became %q, %v", text, payload, got, err)
			}
			if got := reencode(t, r, w, payload); string(got) != value.new {
				t.Fatalf("resolving %q gave %q, want %q", payload, got, value.new)
			}
		}
	})
}

var (
	everything = `["null","boolean","float","double","string",` + strings.Join([]string{
		date, micros, decimal(20, 3), suit, pair, period, array(`"R"`), mapOf(`["R","null","bytes",` + clock + `]`),
		record("Big", `n:{"type":"bytes","logicalType":"big-decimal"}`),
	}, ",") + `]`
	seeds = []string{
		`null`, `{"float":1.5}`, `{"long":"2030-01-02T03:04:05.006Z"}`, `{"bytes":"-12.5"}`, `"\ud83d\ude00"`, `{"Suit":"CLUBS"}`,
		`[{"v":true},{"v":{"Period":{"days":1}}}]`, `{"map":{"a":{"int":"01:02:03"},"b":{"v":null}}}`, `{"Big":{"n":1e30}}`,
	}
)

// checkJSONIsStable checks that a payload's JSON gives a payload with the same JSON.
func checkJSONIsStable(t *testing.T, c codec.Compiled, payload []byte) {
	text, err := c.ToJSON(payload)
	if err != nil {
		t.Fatalf("%q: %v", payload, err)
	}
	if payload, err = c.FromJSON("R", text); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	if again, err := c.ToJSON(payload); err != nil || !bytes.Equal(again, text) {
		t.Fatalf("%s became %s, %v", text, again, err)
	}
}

func FuzzFromJSON(f *testing.F) {
	c := holding(f, everything)
	for _, seed := range seeds {
		f.Add([]byte(`{"v":` + seed + `}`))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if payload, err := c.FromJSON("R", text); err == nil {
			checkJSONIsStable(t, c, payload)
		}
	})
}

func FuzzPayload(f *testing.F) {
	w, r := holding(f, everything), compile(f, record("R", `n:"int","default":1`, "v:"+everything))
	for _, seed := range seeds {
		payload, err := w.FromJSON("R", []byte(`{"v":`+seed+`}`))
		if err != nil {
			f.Fatal(seed, err)
		}
		f.Add(payload)
	}
	skipper := compile(f, record("R"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		skipErr := skipper.Unmarshal("R", w, payload, &struct{}{})
		var value any
		if r.Unmarshal("R", w, payload, &value) != nil {
			return
		}
		if skipErr != nil {
			t.Fatalf("the value can be read, but not skipped: %v", skipErr)
		}
		if again, err := r.Marshal("R", value); err == nil { // unless a time of day is out of range
			checkJSONIsStable(t, r, again)
		} else if !strings.Contains(err.Error(), "time of day") {
			t.Fatal(err)
		}
	})
}

func FuzzCompile(f *testing.F) {
	f.Add(record("R", "v:"+everything+`,"default":null`), []byte{0})
	f.Add(record("a.R", "v:"+array(list)+`,"default":[{"next":null}]`, `w:"List","aliases":["x"]`), []byte{0, 0})
	f.Fuzz(func(t *testing.T, schema string, payload []byte) {
		c, err := avro.Codec.Compile(&codec.Schema{Text: schema})
		if err != nil {
			return
		}
		name, _ := c.TypeOf(payload)
		if _, err := c.ToJSON(payload); err != nil && c.Unmarshal(name, c, payload, new(any)) == nil {
			t.Fatalf("the payload decodes, but does not print: %v", err)
		}
	})
}
