package protobuf

import (
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	engine "github.com/kgen/kgen/engine/codec/protobuf"
	"github.com/kgen/kgen/schemas"
)

const proto3 = "syntax = \"proto3\";\n"

// disk maps a path to a file's text. All but those that say otherwise are in proto3, from line 2.
type disk map[string]string

func (d disk) read(path string) ([]byte, error) {
	text, ok := d[path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	if !strings.HasPrefix(text, "syntax") && !strings.HasPrefix(text, "edition") {
		text = proto3 + text
	}
	return []byte(text), nil
}

// request has a set for each list of paths, which spaces separate.
func (d disk) request(sets ...string) schemas.Request {
	request := schemas.Request{Read: d.read, Package: "m/schemas", Engine: "m/kgen", Names: schemas.Names{}}
	for _, set := range sets {
		request.Sets = append(request.Sets, schemas.Set{Files: strings.Split(set, " ")})
	}
	return request
}

func generate(t *testing.T, request schemas.Request) schemas.Result {
	t.Helper()
	result, err := Generate(request)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// outline lists the Go files, and then each type, with a star if it is a root.
func outline(result schemas.Result) string {
	words := slices.Sorted(maps.Keys(result.Go))
	for _, types := range result.Types {
		words = append(words, "|")
		for _, typ := range types {
			words = append(words, map[bool]string{true: "*"}[typ.Root]+typ.Import+"."+typ.GoName)
		}
	}
	return strings.Join(words, " ")
}

func TestLayout(t *testing.T) {
	for _, c := range []struct {
		name string
		disk disk
		sets []string
		want string
	}{
		{"one package",
			disk{"a.proto": `package p; import "b.proto"; message A { B b = 1; map<string, B> m = 2; message In {} }`, "b.proto": `package p; message B {}`},
			[]string{"b.proto a.proto a.proto", "b.proto"},
			"a.pb.go b.pb.go | m/schemas.B *m/schemas.A m/schemas.A_In | *m/schemas.B"},
		{"several packages",
			disk{"a.proto": `message A {}`, "b.proto": `package x.type; message B {}`, "c.proto": `package y.type; message C {}`, "d.proto": `package x.pay.v1; message D {}`},
			[]string{"a.proto b.proto", "c.proto d.proto"},
			"a.pb.go payv1/d.pb.go typepb/b.pb.go ytypepb/c.pb.go | *m/schemas.A *m/schemas/typepb.B | *m/schemas/ytypepb.C *m/schemas/payv1.D"},
		{"one name twice",
			disk{"1/a.proto": `package p; message A {}`, "2/a.proto": `package p; message A { bool b = 1; }`, "3/copy.proto": `package p; message A {}`},
			[]string{"1/a.proto", "2/a.proto", "3/copy.proto"},
			"a.pb.go ppb2/a.pb.go | *m/schemas.A | *m/schemas/ppb2.A | *m/schemas.A"},
		{"packages that import each other",
			disk{"a.proto": `package p; import "b.proto"; message A { q.B b = 1; }`, "b.proto": `package q; import "c.proto"; message B { p.C c = 1; }`, "c.proto": `package p; message C {}`},
			[]string{"a.proto"},
			"a.pb.go ppb/c.pb.go qpb/b.pb.go | *m/schemas.A"},
		{"a package that another imports",
			disk{"a.proto": `package p; message A {}`, "b.proto": `package q; import "a.proto"; message B { p.A a = 1; }`},
			[]string{"a.proto", "b.proto"},
			"ppb/a.pb.go qpb/b.pb.go | *m/schemas/ppb.A | *m/schemas/qpb.B"},
		{"a public import, and one of the file's own name",
			disk{"v2/a.proto": `import "a.proto"; message A { q.B b = 1; }`, "a.proto": `import public "b.proto";`, "b.proto": `package q; message B {}`},
			[]string{"v2/a.proto"},
			"a.pb.go a2.pb.go qpb/b.pb.go | *m/schemas.A"},
		{"file names that mean something to Go",
			disk{"a_windows.PROTO": `message A {}`, "_b\n_test.proto": `message B {}`, "aux.proto": `message C {}`, "é.proto": `message D {}`},
			[]string{"a_windows.PROTO _b\n_test.proto aux.proto é.proto"},
			"a-windows.pb.go b-test.pb.go schema-aux.pb.go schema.pb.go | *m/schemas.A *m/schemas.B *m/schemas.C *m/schemas.D"},
		{"the registry's own files",
			disk{"a.proto": `import "confluent/meta.proto"; import "confluent/types/decimal.proto";
				message A { confluent.type.Decimal d = 1 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}]; }`},
			[]string{"a.proto"},
			"a.pb.go decimal.pb.go typepb/decimal.pb.go | *m/schemas.A"},
		{"the hybrid API",
			disk{"a.proto": `edition = "2023"; import "google/protobuf/go_features.proto"; option features.(pb.go).api_level = API_HYBRID; message A { int32 n = 1; }`},
			[]string{"a.proto"},
			"a.pb.go | *m/schemas.A"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := outline(generate(t, c.disk.request(c.sets...))); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestNamesAreShared(t *testing.T) {
	request := disk{"a.proto": `package p; message A {} enum E { ZERO = 0; }`}.request("a.proto")
	generate(t, request)
	if !request.Names["A"] || !request.Names["E_ZERO"] || request.Names["A.Reset"] {
		t.Errorf("the names taken are %v", request.Names)
	}
	request.Names = schemas.Names{"E_name": true}
	if got := outline(generate(t, request)); got != "ppb/a.pb.go | *m/schemas/ppb.A" || len(request.Names) != 1 {
		t.Errorf("got %s, and the names %v", got, request.Names)
	}
}

func TestTheTeamsOwnTypes(t *testing.T) {
	request := disk{"a.proto": `import "google/protobuf/any.proto"; message my_order { google.protobuf.Any any = 1; message line {} }`}.request("a.proto")
	request.Sets[0].Package = "team/pb"
	if got := outline(generate(t, request)); got != "| *team/pb.MyOrder team/pb.MyOrderLine" || len(request.Names) > 0 {
		t.Errorf("got %s, and the names %v", got, request.Names)
	}
	request.Sets = append(request.Sets, schemas.Set{Files: []string{"a.proto"}})
	if code := string(generate(t, request).Go["a.pb.go"]); !strings.Contains(code, "Global: false") {
		t.Error("a generated type takes the global name that the team's type needs")
	}
}

func TestTheOutputIsTheSameAnywhere(t *testing.T) {
	var results []schemas.Result
	for _, c := range []struct{ root, listed string }{{"", "a/v1/"}, {"../x/y/", "../x/y/a/v1/"}, {"../../", ""}} {
		d := disk{
			c.listed + "o.proto":      `package a.v1; import "c/m.proto"; import "beside.proto"; message O { M m = 1; }`,
			c.listed + "beside.proto": `package a.v1;`,
			c.root + "c/m.proto":      `import "c/n.proto"; message M {}`,
			c.root + "c/n.proto":      ``,
		}
		result := generate(t, d.request(c.listed+"o.proto"))
		result.Types[0][0].File = ""
		if results = append(results, result); !reflect.DeepEqual(result, results[0]) {
			t.Errorf("the result differs in %q", c.root)
		}
	}
	if s := results[0].Types[0][0].Schema; s.Name != "o.proto" || len(s.Imports) != 2 || s.Imports[0].Imports[0].Name != "c/n.proto" {
		t.Errorf("the schema is %+v", s)
	}
}

func TestFaults(t *testing.T) {
	chain := disk{"s/a.proto": `import "0.proto";`}
	for i := range schemas.MaxDepth + 1 {
		chain[fmt.Sprintf("s/%d.proto", i)] = fmt.Sprintf(`import "%d.proto";`, i+1)
	}
	for want, d := range map[string]disk{
		"s/a.proto:3: syntax error":                          {"s/a.proto": "message A {\n int32 = 1; }"},
		"s/a.proto:3: field A.b: unknown type B":             {"s/a.proto": "message A {\n B b = 1; }"},
		"s/b.proto:3: message B: fields x and y both":        {"s/a.proto": `import "b.proto";`, "s/b.proto": "message B { bool x = 1;\n bool y = 1; }"},
		"s/a.proto:1: the file declares no message":          {"s/a.proto": `enum E { ZERO = 0; }`},
		"s/a.proto:1: edition value \"2099\" not recognized": {"s/a.proto": `edition = "2099";`},
		"s/a.proto:1: package google.protobuf is that of":    {"s/a.proto": `package google.protobuf; message Value {}`},
		"s/a.proto:2: the file imports itself":               {"s/a.proto": `import "a.proto";`},
		"s/a.proto:2: import \"../b.proto\" must be a path":  {"s/a.proto": `import "../b.proto";`, "b.proto": ""},
		"s/a.proto:2: import \"b\\n//go:x\" must be a path":  {"s/a.proto": `import "b\n//go:x";`},
		"s/a.proto:2: message nesting depth":                 {"s/a.proto": strings.Repeat("message A {", 1000) + strings.Repeat("}", 1000)},
		"s/63.proto:2: imports are nested more than 64 deep": chain,

		`s/a.proto:3: import "x/b.proto" was not found: put it at one of s/x/b.proto, x/b.proto`: {"s/a.proto": "\nimport \"x/b.proto\";"},
		"s/b.proto:2: the imports form a cycle: s/a.proto -> s/b.proto -> s/a.proto":             {"s/a.proto": `import "b.proto";`, "s/b.proto": `import "a.proto";`},
		"s/a.proto:3: this and a declaration in s/a.proto would both be A_B in Go":               {"s/a.proto": "message A { message B {} }\nmessage A_B {}"},
		`s/a.proto:2: s/b.proto is imported both as "b.proto" and as "s/b.proto"`:                {"s/a.proto": `import "b.proto"; import "s/b.proto";`, "s/b.proto": ""},
		`s/a.proto:2: symbol "A" already defined at b.proto`:                                     {"s/a.proto": `import "b.proto"; message A {}`, "s/b.proto": `message A {}`},
		`s/a.proto:2: import "c.proto" means both s/x/c.proto and s/y/c.proto`: {
			"s/a.proto": `import "x/b.proto"; import "y/b.proto";`, "s/x/b.proto": `import "c.proto";`, "s/y/b.proto": `import "c.proto";`,
			"s/x/c.proto": `message X {}`, "s/y/c.proto": `message Y {}`},
	} {
		request := d.request("s/a.proto")
		_, err := Generate(request)
		if located := (*schemas.Error)(nil); !errors.As(err, &located) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
	_, err := Generate(disk{"a.proto": "message A {}", "b.proto": "\nmessage A {}"}.request("a.proto b.proto"))
	if want := "b.proto:3: A is declared in a.proto too"; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestExamples(t *testing.T) {
	d := disk{"a.proto": `syntax = "proto2";
		import "google/protobuf/struct.proto"; import "google/protobuf/field_mask.proto"; import "google/protobuf/any.proto";
		message Tree { optional Tree parent = 1; required Leaf leaf = 2; optional Loop loop = 3; map<bool, bytes> m = 4; }
		message Leaf { oneof o { fixed64 n = 1; float f = 2; } }
		message Loop { required Loop next = 1; }
		message Known { optional google.protobuf.Struct s = 1; optional google.protobuf.FieldMask m = 2; required google.protobuf.Any a = 3; }`}
	want := []string{`{"leaf":{"n":"1"},"m":{"true":"dmFsdWU="}}`, `{"n":"1"}`, ``, `{"s":{"key":"value"},"m":"paths","a":{}}`}
	for i, typ := range generate(t, d.request("a.proto")).Types[0] {
		if string(typ.Example) != want[i] {
			t.Errorf("%s: got %s, want %s", typ.Name, typ.Example, want[i])
		}
	}
}

const hostileComments = "syntax = \"proto2\";\n//go:build ignore\n\n//go:debug x=1\npackage p;\n" +
	"//go:generate touch x\n//line x.go:1\n// +build ignore\n//\ufeffgo:embed x\n// \xff */ `kept`\n" +
	"message A { //go:generate touch x\n/*go:generate touch x\ngo:generate touch x\n\rgo:noinline\npackage q */\n" +
	"optional string s = 1 [default = \"`\\n//go:generate x\", json_name = \"`\\n//go:generate x\"];\n" +
	"//export B\nenum E { //line x.go:1\n V = 0; //go:generate x\n } }"

func checkComments(t *testing.T, code map[string][]byte) {
	for name, source := range code {
		tree, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, group := range tree.Comments {
			for _, comment := range group.List {
				if text := comment.Text; text != "//" && text[2] != ' ' && text[2] != '\t' || strings.Contains(text, "+build") {
					t.Errorf("%s has the comment %q", name, text)
				}
			}
		}
	}
}

func TestCommentsStayText(t *testing.T) {
	code := generate(t, disk{"a.proto": hostileComments}.request("a.proto")).Go
	checkComments(t, code)
	if !strings.Contains(string(code["a.pb.go"]), "*/ `kept`") {
		t.Error("the comment is lost")
	}
}

func FuzzGenerate(f *testing.F) {
	f.Add(hostileComments)
	f.Add(`package p.v1; import "b.proto"; message A { oneof o { B b = 1; A a = 2; } map<int32, string> m = 3; }`)
	f.Fuzz(func(t *testing.T, text string) {
		result, err := Generate(disk{"a.proto": text, "b.proto": `message B {}`}.request("a.proto"))
		if err != nil {
			if located := (*schemas.Error)(nil); !errors.As(err, &located) || strings.Contains(err.Error(), "turned into Go") {
				t.Fatal(err)
			}
			return
		}
		checkComments(t, result.Go)
		for _, typ := range result.Types[0] {
			compiled, err := engine.Codec.Compile(typ.Schema)
			if err == nil && typ.Example != nil {
				_, err = compiled.FromJSON(typ.Name, typ.Example)
			}
			if err != nil {
				t.Fatalf("%s, with the example %s: %v", typ.Name, typ.Example, err)
			}
		}
	})
}
