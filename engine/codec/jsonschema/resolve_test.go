package jsonschema

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kgen/kgen/engine/codec"
)

func closed(properties string) string {
	return `{"additionalProperties":false,"properties":{` + properties + `}}`
}

var evolutions = []struct{ name, reader, writer, payload, want string }{
	{"a newer property is dropped", closed(`"a":{}`), closed(`"a":{},"b":{}`), `{"a":1,"b":2}`, `{"a":1}`},
	{"and in an array", `{"items":` + closed(`"a":{}`) + `}`, `{"items":` + closed(`"b":{}`) + `}`, `[{"b":2}]`, `[{}]`},
	{"an open reader keeps it", `{"properties":{"a":{}}}`, closed(`"b":{}`), `{"b":2}`, `{"b":2}`},
	{"nobody declares it", closed(`"a":{}`), `{"properties":{"b":{}}}`, `{"b":1,"c":2}`, "c: the schema allows no such property"},
	{"the writer is of another type", `{"title":"T","additionalProperties":false}`, `{"title":"U","properties":{"b":{}}}`, `{"b":1}`, "b: the schema allows no"},
	{
		"unevaluated properties",
		`{"$schema":"https://json-schema.org/draft/2020-12/schema","allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false}`,
		closed(`"a":{},"b":{}`), `{"a":1,"b":2}`, `{"a":1}`,
	},
	{
		"a branch gains a property that another has",
		`{"oneOf":[` + closed(`"k":{"const":1}`) + `,` + closed(`"k":{"const":2},"b":{}`) + `]}`,
		`{"oneOf":[` + closed(`"k":{"const":1},"b":{}`) + `,` + closed(`"k":{"const":3}`) + `]}`, `{"k":1,"b":2}`, `{"k":1}`,
	},
	{"a new branch does not pass for an old one", closed(`"a":{}`), `{"oneOf":[` + closed(`"a":{}`) + `,` + closed(`"c":{}`) + `]}`, `{"c":1}`, "c: the schema allows no"},
	{"an optional default", closed(`"a":{"default":1},"b":{"default":2},"c":{"default":null}`), `{}`, `{"b":null}`, `{"a":1,"b":null}`},
	{"a default that is not valid", closed(`"a":{"type":"string","default":1}`), `{}`, `{}`, `{}`},
	{"a default that breaks its object", `{"maxProperties":0,"properties":{"a":{"default":1}}}`, `{}`, `{}`, `{}`},
	{"a default of its own type", `{"properties":{"a":{"$ref":"#","default":{}}}}`, `{}`, `{}`, `{"a":{}}`},
	{"a newly required default", `{"required":["a"],"properties":{"a":{"default":1}}}`, `{}`, `{}`, `{"a":1}`},
	{"the writer required it too", `{"required":["a"],"properties":{"a":{"default":1}}}`, `{"required":["a"]}`, `{}`, "a: this property is required"},
	{"a new enum value", closed(`"a":{"enum":[1,2]}`), closed(`"a":{"enum":[1,2,3]}`), `{"a":3}`, "a: value must be one of"},
	{"a writer that fails its metaschema", closed(`"a":{}`), `{"properties":{"a":{"required":true}}}`, `{"a":3}`, `{"a":3}`},
}

func TestEvolution(t *testing.T) {
	for _, test := range evolutions {
		var read json.RawMessage
		err := compile(t, test.reader).Unmarshal("T", compile(t, test.writer), []byte(test.payload), &read)
		if got := outcome(read, err); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

// A reader sees the writer's value of each property that both have, its own default for
// the others, and the writer's other properties if it allows them.
func TestAnyTwoVersions(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		_ = seed.Value.Set("18")
	}
	names := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "A", "b/c", "é", ""}), rapid.ID)
	version := func(t *rapid.T, names []string, open bool) *compiled {
		var properties []string
		for _, name := range names {
			properties = append(properties, fmt.Sprintf(`%q:{"type":"integer","default":7}`, name))
		}
		return compile(t, fmt.Sprintf(`{"items":{"additionalProperties":%t,"properties":{%s}}}`, open, strings.Join(properties, ",")))
	}
	rapid.Check(t, func(t *rapid.T) {
		written, known, open := names.Draw(t, "writer"), names.Draw(t, "reader"), rapid.Bool().Draw(t, "open")
		writer, reader := version(t, written, false), version(t, known, open)
		value, want := map[string]int64{}, map[string]int64{}
		for _, name := range known {
			want[name] = 7
		}
		for _, name := range written {
			value[name] = rapid.Int64().Draw(t, "value")
			if _, ok := want[name]; ok || open {
				want[name] = value[name]
			}
		}
		var got []map[string]int64
		payload, err := writer.Marshal("", []map[string]int64{value})
		if err == nil {
			err = reader.Unmarshal("", writer, payload, &got)
		}
		if err != nil || !maps.Equal(got[0], want) {
			t.Fatalf("got %v, %v, want %v", got, err, want)
		}
	})
}

func TestCheckReads(t *testing.T) {
	const reader = `{"title":"T","required":["a"],"properties":{"a":{"type":"number"},"next":{"items":{"$ref":"#"}}}}`
	for writer, want := range map[string]string{
		reader:                           "",
		`{}`:                             "",
		closed(`"a":{"type":"integer"}`): "",
		closed(`"b":{}`):                 "a: the reader requires this property",
		closed(`"a":{},"next":{"items":` + closed(`"a":{"type":"string"}`) + `}`): "next[0].a: the writer has string, and the reader wants number",
	} {
		if got := outcome(nil, compile(t, reader).CheckReads("T", compile(t, writer))); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", writer, got, want)
		}
	}
	if err := compile(t, reader).CheckReads("T", compile(t, events)); !errors.Is(err, codec.ErrNoSuchType) {
		t.Errorf("a writer of other types gave %v", err)
	}
}
