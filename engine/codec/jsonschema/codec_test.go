package jsonschema

import (
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/codec"
)

func compile(t interface{ Fatalf(string, ...any) }, text string, imports ...*codec.Schema) *compiled {
	c, err := Codec.Compile(&codec.Schema{Text: text, Imports: imports})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return c.(*compiled)
}

// outcome returns a result or else an error, as text.
func outcome(result []byte, err error) string {
	if err != nil {
		return err.Error()
	}
	return string(result)
}

const events = `{"oneOf":[{"$ref":"#/definitions/a","title":"Paid"},{"$ref":"#/definitions/b"}],"definitions":{
	"a":{"type":"object","additionalProperties":false,"required":["k","n"],"properties":{"k":{"const":"paid"},"n":{"type":"integer"}}},
	"b":{"title":"Sent","type":"object","required":["k"],"properties":{"k":{"const":"sent"}}}}}`

var validations = []struct{ schema, name, value, want string }{
	{`{}`, "", ` {"b": 1.0, "a": "<"} `, `{"a":"<","b":1.0}`},
	{`{"items":{"required":["a"]}}`, "", `[{"a":1},{}]`, "[1].a: this property is required, and missing"},
	{`{"additionalProperties":false}`, "", `{"b":1,"a":1}`, "a: the schema allows no such property"},
	{`{"properties":{"a":{"maximum":9007199254740992}}}`, "", `{"a":9007199254740993}`, "a: maximum"},
	{`{"minimum":0}`, "", `1e999999999`, "the number's exponent"},
	{`{"propertyNames":{"maxLength":1}}`, "", `{"ab":1}`, `the schema allows no property with the name "ab"`},
	{`{"oneOf":[{},{}]}`, "", `1`, "the value matches the alternatives 1 and 2"},
	{`{"items":[{"type":"string"}]}`, "", `[1]`, "[0]: got number, want string"},
	{`{"$schema":"https://example.com/dialect","type":"string","nullable":true}`, "", `null`, "null"},
	{`{"enum":["a"],"nullable":true}`, "", `null`, "null"},
	{`{"enum":["a"],"nullable":true}`, "", `"b"`, "value must be 'a'"},
	{`{"oneOf":[{"type":"string"},{"type":"null"}],"nullable":true}`, "", `null`, "null"},
	{`{"type":"array","items":{"$ref":"#","nullable":true}}`, "", `[null,[1]]`, "[1][0]: got number, want array"},
	{`{"items":[{}],"additionalItems":{"type":"null"}}`, "", `[1,null,2]`, "[2]: got number"},
	{`{"patternProperties":{"^x":{"minimum":1}},"additionalProperties":{"type":"null"}}`, "", `{"a":null,"x":1,"xx":0}`, "xx: minimum"},
	{`{"properties":{"a":{"items":false},"k":{"const":1}}}`, "", `{"a":[1],"k":2}`, "k: value must be 1"},
	{`{"pattern":"^\\u0041\\s[\\u00e9]\\\\u$"}`, "", `"A\u00a0é\\u"`, "\"A\u00a0é"},
	{`{"pattern":"^(?!x)\\p{L}$"}`, "", `"é"`, `"é"`},
	{`{"pattern":"^(?!x)\\p{L}$"}`, "", `"x"`, "'x' does not match"},
	{`{"type":"strng"}`, "", `1`, "the schema is not valid: type: "},
	{events, "Paid", `{"k":"paid","n":1}`, `{"k":"paid","n":1}`},
	{events, "Paid", `{"k":"sent"}`, "k: value must be 'paid'"},
	{events, "Lost", `{}`, "the schema has no such type"},
	{`{"anyOf":[{"title":"A","type":"object"},{"title":"B","type":"object"}]}`, "B", `{}`, `the value would be read as "A"`},
}

func TestFromJSON(t *testing.T) {
	for _, test := range validations {
		if got := outcome(compile(t, test.schema).FromJSON(test.name, []byte(test.value))); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s with %s: got %s, want %s", test.schema, test.value, got, test.want)
		}
	}
}

const nodes = `{"type":["array","object"],"items":{"$ref":"#"},"additionalProperties":{"anyOf":[{"$ref":"#"},{"type":"null"}]}}`

func TestFaultsDoNotPileUp(t *testing.T) {
	c := compile(t, nodes)
	members := map[string]any{}
	for i := range 1000 {
		members[strconv.Itoa(i)] = true
	}
	for _, tree := range []any{slices.Repeat([]any{true}, 1000), members} {
		var err error
		if n := testing.AllocsPerRun(1, func() { err = c.Check(c.Root, tree) }); err == nil || n > 500 {
			t.Errorf("a %T of 1000 faults took %v allocations, and gave %v", tree, n, err)
		}
	}
}

func TestWorkersShareASchema(t *testing.T) {
	c := compile(t, nodes)
	var workers sync.WaitGroup
	for _, leaf := range []string{"null", "1", "null", "1"} {
		workers.Go(func() {
			for range 50 {
				if _, err := c.FromJSON("", []byte(`[{"a":[{"b":`+leaf+`}]}]`)); (err == nil) != (leaf == "null") {
					t.Errorf("around %s: got %v", leaf, err)
				}
			}
		})
	}
	workers.Wait()
	for id := range c.memo.results.Range {
		t.Fatalf("the outcome for %v is kept, and another tree could get its address", id)
	}
}

func TestTypeOf(t *testing.T) {
	for _, test := range []struct{ schema, payload, want string }{
		{`{"type":"object"}`, `{}`, ""},
		{`{"title":"Old","exclusiveMinimum":true}`, `{}`, "Old"},
		{events, `{"k":"paid","n":1}`, "Paid"},
		{events, `{"k":"sent"}`, "Sent"},
		{events, `{"k":"paid","n":"1"}`, "n: got string, want integer"},
		{`{"anyOf":[{"title":"A","properties":{"a":{}}},{"title":"B","properties":{"b":{}}}]}`, `{"b":1}`, "B"},
	} {
		name, err := compile(t, test.schema).TypeOf([]byte(test.payload))
		if got := outcome([]byte(name), err); got != test.want {
			t.Errorf("%s with %s: got %q, want %q", test.schema, test.payload, got, test.want)
		}
	}
	titled := compile(t, `{"title":"OrderPlaced"}`)
	if !titled.Matches("OrderPlaced", "") || !titled.Matches("OrderPlaced", "Order Placed") || titled.Matches("OrderPlaced", "Refund") ||
		!compile(t, `{}`).Matches("order", "Refund") {
		t.Error("two titles must agree, and a schema without one matches any")
	}
}

func TestImportsAreTheOnlyOtherSchemas(t *testing.T) {
	number := &codec.Schema{Name: "number.json", Text: `{"type":"integer"}`}
	for _, id := range []string{``, `"$id":"https://example.com/s/root",`} {
		c := compile(t, `{`+id+`"items":{"$ref":"sub/line.json"}}`,
			&codec.Schema{Name: "sub/line.json", Text: `{"properties":{"n":{"$ref":"number.json"}}}`, Imports: []*codec.Schema{number}}, number)
		if got := outcome(c.FromJSON("", []byte(`[{"n":"1"}]`))); got != "[0].n: got string, want integer" {
			t.Errorf("got %s", got)
		}
	}
	file := filepath.Join(t.TempDir(), "a.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(file)}
	if _, err := Codec.Compile(&codec.Schema{Text: `{"$ref":"` + address.String() + `"}`}); !errors.Is(err, errNotImported) {
		t.Errorf("a reference to a file gave %v", err)
	}
}

type audit struct {
	By string `json:"by"`
}

type own struct {
	audit
	ID    string    `json:"id"`
	Count int8      `json:"count"`
	Rate  float32   `json:"rate"`
	At    time.Time `json:"at,omitzero"`
	Any   any       `json:"any"`
	Loose string
}

func TestATeamsOwnStruct(t *testing.T) {
	c := compile(t, `{"properties":{"by":{"default":"ann"},"count":{"minimum":0}}}`)
	got := own{Rate: 1}
	err := c.Unmarshal("", c, []byte(`{"id":"a","iD":"b","RATE":2,"count":1e2,"any":9007199254740993,"loose":"l"}`), &got)
	if want := (own{audit: audit{"ann"}, ID: "a", Count: 100, Any: json.Number("9007199254740993"), Loose: "l"}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for payload, want := range map[string]string{
		`{"count":128}`:     "count: 128 is outside the range of int8",
		`{"rate":16777217}`: "rate: a float32 would change",
		`{"by":null}`:       "by: got null, which a Go string can't hold",
		`{"at":null}`:       "at: got null",
		`{"at":"2025-01-02T03:04:05.0000000001Z"}`: "finer than",
	} {
		if got := outcome(nil, c.Unmarshal("", c, []byte(payload), new(own))); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %s", payload, got, want)
		}
	}
	for want, value := range map[string]own{
		"count: minimum":                            {Count: -1},
		"any[0]: the string is not valid UTF-8":     {Any: []string{"\xff"}},
		"by: the string is not valid UTF-8":         {audit: audit{"\xff"}},
		"{\"Loose\":\"\",\"any\":\"\uFFFD\",\"by\"": {Any: json.RawMessage(`"\ufffd"`)},
	} {
		if got := outcome(c.Marshal("", value)); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzCodec(f *testing.F) {
	for _, test := range validations {
		f.Add(test.schema, test.schema, test.value)
	}
	for _, test := range evolutions {
		f.Add(test.reader, test.writer, test.payload)
	}
	f.Fuzz(func(t *testing.T, readerText, writerText, payload string) {
		reader, err := Codec.Compile(&codec.Schema{Text: readerText})
		writer, writerErr := Codec.Compile(&codec.Schema{Text: writerText})
		if err != nil || writerErr != nil {
			return
		}
		name, _ := writer.TypeOf([]byte(payload))
		_ = reader.(codec.Checker).CheckReads(name, writer)
		var read json.RawMessage
		if err := reader.Unmarshal(name, writer, []byte(payload), &read); err != nil {
			return
		}
		schema, _ := reader.(*compiled).schemaOf(name)
		if _, err := reader.FromJSON(name, read); err != nil && schema == reader.(*compiled).Root {
			t.Fatalf("%s was read, but is not valid: %v", read, err)
		}
	})
}
