package jsonschema

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	jscodec "github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/schemas"
)

var update = flag.Bool("update", false, "rewrite the types in internal/sample")

// TestSampleIsCurrent keeps the types that the tests in internal/sample run.
func TestSampleIsCurrent(t *testing.T) {
	result, err := Generate(schemas.Request{
		Sets:   []schemas.Set{{Files: []string{"order.json", "odd.json"}}},
		Read:   func(name string) ([]byte, error) { return os.ReadFile(filepath.Join("testdata", name)) },
		Engine: "github.com/kgen/kgen/engine", Names: schemas.Names{},
	})
	if err != nil {
		t.Fatal(err)
	}
	files := maps.Clone(result.Go)
	files["order.bundle.json"] = []byte(result.Types[0][0].Schema.Text)
	files["order.example.json"], files["odd.example.json"] = result.Types[0][0].Example, result.Types[0][1].Example
	for name, text := range files {
		name = filepath.Join("internal", "sample", name)
		if *update {
			if err := os.WriteFile(name, text, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if kept, _ := os.ReadFile(name); !bytes.Equal(kept, text) {
			t.Errorf("%s is out of date: run this test with -update", name)
		}
	}
}

type files map[string]string

func (f files) read(name string) ([]byte, error) {
	if text, ok := f[name]; ok {
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}

// generate lists each set's files, or a.json alone.
func (f files) generate(sets ...[]string) (schemas.Result, error) {
	request := schemas.Request{Read: f.read, Package: "x/schemas", Engine: "x/kgen", Names: schemas.Names{"Taken": true}}
	if sets == nil {
		sets = [][]string{{"a.json"}}
	}
	for _, set := range sets {
		request.Sets = append(request.Sets, schemas.Set{Files: set})
	}
	return Generate(request)
}

// source returns all the Go code, with single spaces.
func source(result schemas.Result) string {
	return strings.Join(strings.Fields(string(bytes.Join(slices.Collect(maps.Values(result.Go)), nil))), " ")
}

const draft2020 = `"$schema":"https://json-schema.org/draft/2020-12/schema",`

var shapes = []struct{ schema, want string }{
	{`{"type":"string","minLength":2}`, "type A string // JSONKeywords"},
	{`{"title":"Taken","type":"integer"}`, "type Taken2 int64"},
	{`true`, "type A struct { Value json.RawMessage `as:\"value\"` }"},
	{`{"type":"string","format":"date-time"}`, "Value time.Time `as:\"value\"`"},
	{`{"type":"string","format":"date-time","pattern":"Z$"}`, "type A string"},
	{`{"type":["object","null"],"properties":{"n":{"type":"integer"}}}`, "Value *AValue `as:\"value\"`"},
	{`{"title":"Orders","type":"array","items":{"properties":{"n":{}}}}`, "type Orders []Order"},
	{`{"type":"object","additionalProperties":{"$ref":"#"}}`, "type A map[string]A"},
	{`{"title":"Mine","$ref":"#/definitions/b","definitions":{"b":{"properties":{"b":{"$ref":"#/definitions/b"}}}}}`, "type Mine struct { B *Mine"},
	{`{"oneOf":[{"properties":{"k":{"const":"up"}},"required":["k"]},{"properties":{"k":{"const":"down"}}}]}`, "type A struct { Up *AUp `as:\"variant\"` Down *ADown"},
	{`{"properties":{"a":{"type":"string","default":"x"},"b":{"type":"string"}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`, "A *string `json:\"a,omitzero\"` B *string"},
	{`{"properties":{"a":{"type":"string","default":7}}}`, "A *string `json:\"a,omitzero\"`"},
	{`{"anyOf":[{"enum":["a","b"]},{"type":"string"}]}`, "type A string // MarshalJSON"},
	{`{"properties":{"n":{"anyOf":[{"type":"string","format":"date-time"},{"type":"null"}]}}}`, "N strictjson.Optional[time.Time]"},
	{`{"properties":{"n":{"type":"integer","maximum":1e30}}}`, "N *json.Number"},
	{`{"properties":{"n":{"enum":[1,1e30]}}}`, "N *json.Number"},
	{`{"required":["n"],"properties":{"n":{"enum":["a","b"],"type":"string","nullable":true}}}`, "N *AN `json:\"n\"`"},
	{`{"properties":{"n":{"anyOf":[{"type":"string"},{"$ref":"#"}],"nullable":true}}}`, "N strictjson.Optional[AN]"},
	{`{"properties":{"n":{"allOf":[{"$ref":"#"}],"nullable":true}}}`, "N strictjson.Optional[A]"},
	{`{"title":"db-1.shop.orders.Envelope","properties":{"n":{"title":"order.paid","properties":{"a":{}}}}}`, "type Envelope struct { N *OrderPaid"},
	{`{"enum":[1,1.0e1,-2]}`, "A1 A = 1 A10 A = 10 AMinus2 A = -2"},
	{`{"patternProperties":{"^x":{"type":"integer"}},"additionalProperties":false}`, "type A map[string]int64"},
	{`{"patternProperties":{"^x":{"type":"integer"}},"additionalProperties":{"type":"string"}}`, "type A map[string]AValue"},
	{`{` + draft2020 + `"allOf":[{"properties":{"n":{"type":"boolean"}}}],"unevaluatedProperties":false}`, "N *bool `json:\"n,omitzero\"` }"},
	{`{` + draft2020 + `"$dynamicAnchor":"node","properties":{"next":{"$dynamicRef":"#node"}}}`, "Next *A"},
	{`{"$schema":"http://json-schema.org/draft-04/schema#","type":"number","minimum":0,"exclusiveMinimum":true,"maximum":0.5}`, `exclusiveMinimum:"0" maximum:"0.5"`},
	{`{"properties":{"n":{"$ref":"#num"}},"$defs":{"n":{"$id":"#num","type":"integer"}}}`, "N *int64"},
	{`{"properties":{"s":{"$ref":"http://json-schema.org/draft-07/schema#"}}}`, "S json.RawMessage"},
	{`{"properties":{"s":{"type":"string","pattern":"^(?!x)"},"no":false}}`, "S *string `json:\"s,omitzero\"` // Additional"},
}

func TestShapes(t *testing.T) {
	for _, shape := range shapes {
		result, err := files{"a.json": shape.schema}.generate()
		if err != nil {
			t.Errorf("%s: %v", shape.schema, err)
			continue
		}
		if got := source(result); !strings.Contains(got, shape.want) {
			t.Errorf("%s: want %s in\n%s", shape.schema, shape.want, got)
		}
		if result.Types[0][0].Example == nil {
			t.Errorf("%s has no example", shape.schema)
		}
		checkResult(t, result)
	}
}

func TestTypesOfSets(t *testing.T) {
	f := files{
		"events.json": `{"title":"Events","oneOf":[{"$ref":"../paid.schema.json"},
			{"title":"order sent","type":"object","required":["to"],"properties":{"to":{"$ref":"lib.json#/definitions/place"}}}]}`,
		"../paid.schema.json": `{"title":"Paid","type":"object","required":["n"],"additionalProperties":false,"properties":{"n":{"type":"integer"}}}`,
		"lib.json":            `{"definitions":{"place":{"properties":{"city":{"type":"string"}}}}}`,
		"order_test.json":     "{ \"properties\": {\"n\": {\"type\": \"integer\"}} }\n",
		"home.json":           `{"properties":{"at":{"$ref":"lib.json#/definitions/place"},"last":{"$ref":"order_test.json"}}}`,
	}
	result, err := f.generate([]string{"events.json", "lib.json"}, []string{"home.json", "order_test.json"}, []string{"order_test.json"})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, set := range result.Types {
		for _, typ := range set {
			got = append(got, fmt.Sprint(typ.Name, "/", typ.GoName, "/", typ.Root))
		}
	}
	want := []string{"Paid/Paid/true", "order sent/OrderSent/true", "home/Home/true", "order_test/OrderTest/false", "order_test/OrderTest/true"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if text := result.Types[2][0].Schema.Text; text != f["order_test.json"] {
		t.Errorf("a file with nothing to bundle became %s", text)
	}
	if n := len(regexp.MustCompile(`type \w+ struct`).FindAllString(source(result), -1)); n != 5 {
		t.Errorf("got %d structs, want one for each schema: %s", n, source(result))
	}
	if result.Go["order-test.json.go"] == nil {
		t.Errorf("the files are %q", slices.Collect(maps.Keys(result.Go)))
	}
	checkResult(t, result)
}

func TestTeamsOwnPackageGetsNoCode(t *testing.T) {
	result, err := Generate(schemas.Request{
		Sets: []schemas.Set{{Files: []string{"a.json"}, Package: "team/events"}},
		Read: files{"a.json": `{"title":"order placed","properties":{"n":{"enum":[1,2]}}}`}.read,
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := result.Types[0][0]; got.Import != "team/events" || got.GoName != "OrderPlaced" || len(result.Go) > 0 {
		t.Errorf("got %+v and %d files", got, len(result.Go))
	}
}

func TestURLOfAFileAtHand(t *testing.T) {
	for _, ref := range []string{"https://example.com/s/money", "/s/money", "money", "urn:x:money", `sub\\cash%20box.json`} {
		f := files{
			"a.json":            `{"$id":"https://example.com/s/a","properties":{"m":{"$ref":"` + ref + `"},"self":{"$ref":"a.json"}}}`,
			"money.json":        `{"$id":"https://example.com/s/money","allOf":[{"$ref":"#n"}],"definitions":{"n":{"$id":"#n","type":"integer"}}}`,
			"other.json":        `{"$id":"urn:x:money","type":"integer"}`,
			"sub/cash box.json": `{"$ref":"../money.json"}`,
		}
		result, err := f.generate([]string{"a.json", "other.json"})
		if err != nil || !strings.Contains(source(result), "M *int64") {
			t.Errorf("%s: got %v, %s", ref, err, source(result))
		}
		checkResult(t, result)
	}
}

func TestRefusals(t *testing.T) {
	doubling, unions := `{"$ref":"#/definitions/d0","definitions":{"d40":{}`, `{"allOf":[{}`
	for i := range 40 {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/definitions/d%d"},{"$ref":"#/definitions/d%[2]d"}]}`, i, i+1)
		unions += fmt.Sprintf(`,{"oneOf":[{"properties":{"a%d":{}}},{"properties":{"b%[1]d":{}}}]}`, i)
	}
	for _, test := range []struct{ schema, want string }{
		{"{\n\"type\": \"object\",\n}", "a.json:2: JSON allows no comma"},
		{"[]", "a.json:1: the file holds an array"},
		{"{\"id\": \"a\",\n\"amount\": 5}", `a.json:2: this does not look like a JSON Schema: "amount" is no keyword`},
		{`{"type":"record","fields":[]}`, "an Avro schema"},
		{"{\"properties\": {\n\"a\": {\n\"type\": \"strng\"}}}", "a.json:3: properties.a.type: value must be one of"},
		{"{\"properties\": {\"a\": {\n\"required\": true}}}", `a.json:2: properties.a.required: got boolean, want array: list the property`},
		{"{\n\"pattern\": \"(\"}", "a.json:2: pattern: "},
		{"{\n\"minimum\": 1e999999999}", "a.json:2: minimum: the number's exponent"},
		{"{\n\"$schema\": \"http://json-schema.org/draft-03/schema#\"}", "a.json:2: \"http://json-schema.org/draft-03/schema#\" is not a draft"},
		{"{\"items\": {\n\"$ref\": \"https://example.com/b.json\"}}", "a.json:2: $ref \"https://example.com/b.json\" is a URL, and kgen fetches nothing"},
		{`{"$ref":"none.json"}`, "names a file that does not exist: none.json"},
		{`{"$ref":"#/definitions/Lin","definitions":{"Line":{}}}`, `points to nothing in a.json: did you mean "Line"?`},
		{`{"$ref":"#/title","title":"x"}`, "points to a string"},
		{`{"$ref":"#x"}`, "names an anchor"},
		{`{"$ref":"b.json"}`, "b.json:2: minLength: "},
		{`{"$ref":"c.yaml"}`, "c.yaml:1: the file is YAML"},
		{`{"$ref":"d.json"}`, `d.json:1: "prefixItems" here means something else in the draft of a.json`},
		{`{"$ref":"#"}`, "a.json:1: the schema is defined by itself"},
		{`{"required":["a"],"properties":{"a":{"$ref":"#"}}}`, "requires a value of its own type"},
		{`{"required":["a"],"additionalProperties":false}`, `the property "a" is required, but`},
		{`{"type":"string","enum":[1]}`, "allows no value"},
		{`{"definitions":{"a":{}}}`, "does not say which"},
		{strings.Repeat(`{"items":`, 70) + "{}" + strings.Repeat("}", 70), "nested more than 64 deep"},
		{doubling + "}}", "expand to more than"},
		{unions + "]}", "too many Go types"},
	} {
		_, err := files{"a.json": test.schema, "b.json": "{\n\"minLength\": -1}", "c.yaml": "type: string", "d.json": `{` + draft2020 + `"prefixItems":[{}]}`}.generate()
		if _, ok := errors.AsType[*schemas.Error](err); !ok || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.80s: got %v, want %s", test.schema, err, test.want)
		}
	}
}

// checkResult checks what holds for every schema: the code declares no name twice and has no
// directive but its first line, and the codec accepts each schema and its example.
func checkResult(t testing.TB, result schemas.Result) {
	t.Helper()
	for name, text := range result.Go {
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments|parser.DeclarationErrors)
		if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		for _, group := range file.Comments[1:] {
			for _, c := range group.List {
				if c.Text != "//" && !strings.HasPrefix(c.Text, "// ") {
					t.Errorf("%s has the directive %s", name, c.Text)
				}
			}
		}
	}
	for _, typ := range slices.Concat(result.Types...) {
		compiled, err := jscodec.Codec.Compile(typ.Schema)
		if err == nil && typ.Example != nil {
			_, err = compiled.FromJSON(typ.Name, typ.Example)
		}
		if err != nil {
			t.Errorf("%s with the example %s: %v", typ.Schema.Text, typ.Example, err)
		}
	}
}

func FuzzGenerate(f *testing.F) {
	for _, shape := range shapes[:12] {
		f.Add(shape.schema, `{"type":"string"}`)
	}
	f.Add(`{"description":"d","items":{"$ref":"b.json#/$defs/b"}}`, `{"$id":"b","$defs":{"b":{"properties":{"a":{"$ref":"a.json"}}}}}`)
	f.Fuzz(func(t *testing.T, a, b string) {
		result, err := files{"a.json": a, "b.json": b}.generate()
		if e, ok := errors.AsType[*schemas.Error](err); err != nil && (!ok || e.Line < 1) {
			t.Fatalf("the error has no file and line: %v", err)
		}
		checkResult(t, result)
	})
}
