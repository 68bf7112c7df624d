package avro_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/schemas/avro"
)

var update = flag.Bool("update", false, "rewrite internal/sample")

type files map[string]string

func (f files) read(path string) ([]byte, error) {
	if text, ok := f[path]; ok {
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}

func request(read func(string) ([]byte, error), sets ...[]string) schemas.Request {
	req := schemas.Request{Read: read, Package: "example.com/schemas", Engine: "github.com/kgen/kgen/engine", Names: schemas.Names{}}
	for _, paths := range sets {
		req.Sets = append(req.Sets, schemas.Set{Files: paths})
	}
	return req
}

func generate(t *testing.T, req schemas.Request) schemas.Result {
	t.Helper()
	result, err := avro.Generate(req)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// summary lists the types' Go names, with a star before each root.
func summary(result schemas.Result) string {
	var sets []string
	for _, types := range result.Types {
		var names []string
		for _, typ := range types {
			names = append(names, map[bool]string{true: "*"}[typ.Root]+typ.GoName)
		}
		sets = append(sets, strings.Join(names, " "))
	}
	return strings.Join(sets, "; ")
}

func record(name string, fieldTypes ...string) string {
	var fields []string
	for i, fieldType := range fieldTypes {
		fields = append(fields, fmt.Sprintf("\n"+`{"name":"f%d","type":%s}`, i, fieldType))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func sample(t *testing.T) schemas.Result {
	return generate(t, request(os.ReadFile, []string{"testdata/order.avsc"}, []string{"testdata/order-key.avsc"}))
}

func TestSampleIsCurrent(t *testing.T) {
	for name, want := range sample(t).Go {
		path := filepath.Join("internal", "sample", name)
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is stale: run this test with -update", path)
		}
	}
}

func TestTypesOfSets(t *testing.T) {
	all := files{
		"order.avsc":      record("shop.Order", `"Address"`, `"Money"`),
		"address.avsc":    record("shop.Address", record("Money", `"long"`)),
		"v2/order.avsc":   record("shop.Order", `"int"`),
		"billing.avsc":    record("com.billing.Order", `"int"`),
		"invoice.avsc":    record("shop.Invoice", record("Money", `"long"`)),
		"both.avsc":       record("shop.Both", `"Invoice"`, `"Address"`),
		"events.avsc":     `["null", "shop.Order", ` + record("shop.Cancelled") + `, "string"]`,
		"a.avsc":          record("A", `["null","B"]`),
		"b.avsc":          record("B", `["null","A"]`),
		"key_test.avsc":   `"string"`,
		"lib/2024.avsc":   `{"type":"array","items":["int","string"]}`,
		"lib/basket.avsc": record("shop.Basket", `"Price"`),

		"lib/shop.Price.avsc": record("shop.Price"),
	}
	for _, c := range []struct{ sets, want string }{
		{"order.avsc address.avsc", "*Order Address"},
		{"address.avsc order.avsc", "Address *Order"},
		{"order.avsc", "*Order"},
		{"lib/basket.avsc", "*Basket"},
		{"order.avsc; order.avsc; v2/order.avsc; billing.avsc", "*Order; *Order; *Order2; *BillingOrder"},
		{"invoice.avsc address.avsc", "*Invoice *Address"},
		{"both.avsc", "*Both"},
		{"events.avsc", "*Order *Cancelled *EventsString"},
		{"a.avsc b.avsc", "*A *B"},
		{"key_test.avsc; lib/2024.avsc", "*KeyTest; *X2024"},
	} {
		var sets [][]string
		for set := range strings.SplitSeq(c.sets, ";") {
			sets = append(sets, strings.Fields(set))
		}
		result := generate(t, request(all.read, sets...))
		if got := summary(result); got != c.want {
			t.Errorf("%s: got %s, want %s", c.sets, got, c.want)
		}
		checkResult(t, result)
		for _, typ := range slices.Concat(result.Types...) {
			if typ.Example == nil {
				t.Errorf("%s: %s has no example", c.sets, typ.Name)
			}
		}
	}
}

// checkResult checks that each schema stands alone, and that each Go name is declared once.
func checkResult(t *testing.T, result schemas.Result) {
	t.Helper()
	declared := map[string]int{}
	for name, text := range result.Go {
		f, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		if err != nil || strings.ContainsAny(name, "_/") {
			t.Fatalf("%s: %v", name, err)
		}
		for n := range ast.Preorder(f) {
			switch n := n.(type) {
			case *ast.TypeSpec:
				declared[n.Name.Name]++
			case *ast.ValueSpec:
				declared[n.Names[0].Name]++
			}
		}
	}
	for name, count := range declared {
		if count != 1 || !token.IsExported(name) {
			t.Errorf("%s is declared %d times", name, count)
		}
	}
	for _, typ := range slices.Concat(result.Types...) {
		if _, err := avsc.Parse(typ.Schema.Text); err != nil || declared[typ.GoName] == 0 {
			t.Errorf("%s as %s: %v\n%s", typ.Name, typ.GoName, err, typ.Schema.Text)
		}
	}
}

func TestInliningKeepsNamespacesAndProperties(t *testing.T) {
	all := files{
		"a.avsc": record("one.A", `"two.Inner"`, `"two.B"`, `"Bare"`, `"Bare"`),
		"b.avsc": `{"type":"record","name":"B","namespace":"two","doc":"<b>","pii":1.50,"fields":[
			{"name":"inner","type":{"type":"enum","name":"Inner","symbols":["X"]},"tags":["t"]}]}`,
		"bare.avsc": record("Bare"),
	}
	result := generate(t, request(all.read, []string{"a.avsc", "b.avsc"}))
	want := `{"type":"record","name":"one.A","fields":[` +
		`{"name":"f0","type":{"type":"enum","name":"Inner","namespace":"two","symbols":["X"]}},` +
		`{"name":"f1","type":{"type":"record","name":"B","namespace":"two","doc":"<b>","pii":1.50,"fields":[{"name":"inner","type":"two.Inner","tags":["t"]}]}},` +
		`{"name":"f2","type":{"type":"record","name":"Bare","namespace":"","fields":[]}},{"name":"f3","type":"Bare"}]}`
	if got := strings.Join(strings.Fields(result.Types[0][0].Schema.Text), ""); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := result.Types[0][1].Schema.Text; got != all["b.avsc"] {
		t.Errorf("a self-contained file became %s", got)
	}
	checkResult(t, result)
}

func TestTeamsOwnTypes(t *testing.T) {
	req := request(files{"a.avsc": record("shop.user_id", `"int"`), "key.avsc": `"string"`}.read, []string{"a.avsc"}, []string{"key.avsc"})
	req.Sets[0].Package, req.Sets[1].Package = "example.com/own", "example.com/own"
	req.Names["Key"] = true
	result := generate(t, req)
	value, key := result.Types[0][0], result.Types[1][0]
	if got := value.Import + "." + value.GoName + " " + key.Import + "." + key.GoName; got != "example.com/own.UserID example.com/schemas.Key2" {
		t.Errorf("got %s", got)
	}
	if names := slices.Collect(maps.Keys(result.Go)); !slices.Equal(names, []string{"key.avro.go"}) {
		t.Errorf("generated %v", names)
	}
}

func TestBrokenSchemas(t *testing.T) {
	doubling := record("R0", `"long"`)
	for i := 1; i < 40; i++ {
		doubling += "," + strings.ReplaceAll(record(fmt.Sprint("R", i), fmt.Sprintf(`"R%d"`, i-1), fmt.Sprintf(`"R%d"`, i-1)), "\n", "")
	}
	withDefaults := strings.NewReplacer(`"long"}`, `"long","default":1}`, `"}`, `","default":{}}`).Replace(doubling)
	for _, c := range []struct{ schema, want string }{
		{"[" + withDefaults + "]", "is too large"},
		{record("A", `["A","null"],"default":{}`), `a.avsc:2: the default of the field f0, {}, is not a value`},
		{"{\n\"type\": \"int\",\n}", "a.avsc:2: "},
		{`{"protocol":"P","types":[]}`, "a.avsc:1: this is an Avro protocol"},
		{`{"type":"object","properties":{}}`, "a.avsc:1: this looks like a JSON Schema"},
		{record("A", `"int"`, `"int","aliases":["f0"]`), `a.avsc:3: the alias "f0" is taken in A`},
		{`"null"`, "a.avsc:1: the schema allows only null"},
		{`{"type":"record","fields":[]}`, `a.avsc:1: this record has no "name"`},
		{`{"type":"record","name":"A","fields":{}}`, `a.avsc:1: the "fields" of A must be an array, not an object`},
		{record("my-order"), `a.avsc:1: "my-order" is not a valid name`},
		{record("A", `"int"`, `"strng"`), `a.avsc:3: the type "strng" is not defined: did you mean string?`},
		{record("A", `"../Broken"`), `a.avsc:2: the type "../Broken" is not defined`},
		{record("A", `"Missing"`), `put Missing.avsc beside this file`},
		{record("x.A", record("y.Z"), `"Z"`), `a.avsc:3: the type "x.Z" is not defined: did you mean y.Z?`},
		{record("A", `"array","items":"int"`), `a.avsc:2: "array" is not a type by itself`},
		{record("A", `[null,"int"]`), `a.avsc:2: null is not a type`},
		{record("A", `["int",["long"]]`), `a.avsc:2: a union cannot be a branch`},
		{record("A", `["int",{"type":"int","logicalType":"date"}]`), `a.avsc:2: the union has two branches of the type int`},
		{record("A", `"int"},`+"\n"+`{"name":"f0","type":"int"`), `a.avsc:3: A has the field f0 twice`},
		{record("A", record("B"), record("B")), `a.avsc:3: B is already defined on line 2`},
		{record("A", `"int"`, `"string","default":null`), `a.avsc:3: the default of the field f1, null, is not a value of the type string: to allow null`},
		{record("A", `"int","default":3000000000`), `a.avsc:2: the default of the field f0`},
		{record("A", `{"type":"enum","name":"E","symbols":["X","X"]}`), `a.avsc:2: E has the symbol X twice`},
		{record("A", `{"type":"enum","name":"E","symbols":["X"],"default":"Y"}`), `a.avsc:2: the default of E must be one of its symbols`},
		{record("A", `{"type":"fixed","name":"F","size":9999999999}`), `a.avsc:2: the size of F must be`},
		{record("A", `{"type":"bytes","logicalType":"decimal","precision":2,"scale":3}`), `scale 3 exceeds precision 2`},
		{record("A", `"A"`), `a.avsc:1: A always contains itself`},
		{"[" + doubling + "]", `a.avsc:2: the smallest value of R2`},
		{strings.Repeat(`{"type":"array","items":`, 65) + `"int"` + strings.Repeat("}", 65), "a.avsc:1: types are nested more than 64 deep"},
		{record("A", `"Broken"`), `Broken.avsc:2: `},
		{record("A", `"B"`, `"C"`), `C.avsc:2: Shared is defined differently in B.avsc on line 2`},
	} {
		all := files{
			"a.avsc": c.schema, "Broken.avsc": record("Broken", "7"),
			"B.avsc": record("B", record("Shared", `"int"`)), "C.avsc": record("C", record("Shared", `"long"`)),
		}
		_, err := avro.Generate(request(all.read, []string{"a.avsc"}))
		if _, ok := errors.AsType[*schemas.Error](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200s\ngot  %v\nwant %s", c.schema, err, c.want)
		}
	}
}

func FuzzGenerate(f *testing.F) {
	order, err := os.ReadFile("testdata/order.avsc")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(order))
	f.Add(`["PostalAddress",{"type":"map","values":["int","string"]}]`)
	f.Add(record("a.A", `["null","A"],"default":null`, `{"type":"enum","name":"E","doc":"x","symbols":["X"]},"default":"X"`))
	f.Fuzz(func(t *testing.T, text string) {
		all := files{"a.avsc": text, "PostalAddress.avsc": record("PostalAddress", `"int"`)}
		result, err := avro.Generate(request(all.read, []string{"a.avsc"}))
		if _, ok := errors.AsType[*schemas.Error](err); err != nil && !ok {
			t.Fatalf("the error has no file and line: %v", err)
		}
		checkResult(t, result)
	})
}
