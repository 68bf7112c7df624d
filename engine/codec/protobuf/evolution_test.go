package protobuf

import (
	"errors"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/codec"
)

func TestEvolution(t *testing.T) {
	const imports = `import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/wrappers.proto";`
	for _, c := range []struct {
		name, writer, reader, value string
		// want is the JSON that is read, or a part of the error.
		want string
		// risky is set if this value is read, and some other would not be.
		risky bool
	}{
		{"added and removed", `int32 a = 1; int32 b = 2;`, `int32 a = 1; string c = 3;`, `{"a":1,"b":2}`, `{"a":1,"c":""}`, false},
		{"renamed", `int32 a = 1;`, `int32 b = 1;`, `{"a":1}`, `{"b":1}`, false},
		{"widened", `int32 a = 1;`, `int64 a = 1;`, `{"a":-1}`, `{"a":"-1"}`, false},
		{"narrowed, fits", `int64 a = 1;`, `int32 a = 1;`, `{"a":-5}`, `{"a":-5}`, true},
		{"narrowed", `int64 a = 1;`, `int32 a = 1;`, `{"a":2147483648}`, "field a: 2147483648 was written as int64, and does not fit int32", false},
		{"unsigned", `repeated int32 a = 1;`, `repeated uint64 a = 1;`, `{"a":[1,-1]}`, "field a: -1 was written as int32", false},
		{"zigzag", `int32 a = 1;`, `sint32 a = 1;`, `{"a":2}`, "field a: was written as int32, and cannot be read as sint32", false},
		{"retyped, absent", `int32 a = 1;`, `string a = 1;`, `{}`, `{"a":""}`, true},
		{"float", `float a = 1;`, `double a = 1;`, `{"a":2}`, "cannot be read as double", false},
		{"to bytes", `string a = 1;`, `bytes a = 1;`, `{"a":"a"}`, `{"a":"YQ=="}`, false},
		{"to string", `bytes a = 1;`, `string a = 1;`, `{"a":"/w=="}`, "field a: was written as bytes", false},
		{"to list", `int32 a = 1;`, `repeated int32 a = 1;`, `{"a":2}`, `{"a":[2]}`, false},
		{"from packed list", `repeated int32 a = 1;`, `int32 a = 1;`, `{"a":[2]}`, "field a: was written as a list", false},
		{"from list", `repeated string a = 1;`, `string a = 1;`, `{"a":["x","y"]}`, "field a: was written as a list", false},
		{"from list of one", `repeated string a = 1;`, `string a = 1;`, `{"a":["x"]}`, `{"a":"x"}`, true},
		{"into oneof", `int32 a = 1; int32 b = 2;`, `oneof o { int32 a = 1; int32 b = 2; }`, `{"a":1,"b":2}`, "field b: was written together with a", false},
		{"oneof grown", `oneof o { int32 a = 1; int32 b = 2; }`, `oneof o { int32 a = 1; int32 b = 2; int32 c = 3; }`, `{"b":2}`, `{"b":2}`, false},
		{"map's value", `map<string, int64> a = 1;`, `map<string, int32> b = 1;`, `{"a":{"k":4294967296}}`, "field b.value: 4294967296", false},
		{"list to map", `message P { string key = 1; string value = 2; } repeated P a = 1;`, `map<string, string> a = 1;`, `{"a":[{},{}]}`, "cannot be read as a map", false},
		{"swapped", `int32 a = 1; int32 b = 2;`, `int32 b = 1; int32 a = 2;`, `{"a":1}`, "was written as number", false},
		{"renumbered", `int32 a = 1;`, `int32 a = 2;`, `{"a":1}`, "field a: was written as number 1, and would be read as number 2", false},
		{"replaced", `int32 a = 1;`, `reserved 1; string a = 2;`, `{"a":1}`, `{"a":""}`, false},
		{"replaced, both kept", `int32 old = 1; string a = 2;`, `int32 a = 1;`, `{"old":1,"a":"x"}`, `{"a":1}`, false},
		{"inner type renamed", `message X { int32 n = 1; } X a = 1;`, `message Y { int32 n = 1; } Y a = 1;`, `{"a":{"n":1}}`, `{"a":{"n":1}}`, false},
		{"inner type replaced", `message X { int32 n = 1; } X a = 1;`, `message Y { int32 k = 1; } Y a = 1;`, `{"a":{"n":1}}`, "field a: was written as a M.X", false},
		{"time to duration", `google.protobuf.Timestamp a = 1;`, `google.protobuf.Duration a = 1;`, `{"a":"2024-01-01T00:00:00Z"}`, "cannot be read as a google.protobuf.Duration", false},
		{"wrapper widened", `google.protobuf.Int32Value a = 1;`, `google.protobuf.Int64Value a = 1;`, `{"a":1}`, `{"a":"1"}`, false},
		{"enum grown", `enum E { A = 0; B = 1; } E a = 1;`, `enum E { A = 0; } E a = 1;`, `{"a":"B"}`, `{"a":1}`, false},
		{"enum value renamed", `enum E { A = 0; B = 1; } E a = 1;`, `enum E { A = 0; C = 1; } E a = 1;`, `{"a":"B"}`, `{"a":"C"}`, false},
		{"enum value inserted", `enum E { A = 0; N = 1; B = 2; } E a = 1;`, `enum E { A = 0; B = 1; } E a = 1;`, `{"a":"N"}`, "field a: N would be read as B", false},
		{"enum's zero moved", `enum E { A = 0; } E a = 1;`, `enum E { U = 0; A = 1; } E a = 1;`, `{"a":"A"}`, "field a: A was written as 0, and is 1", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			writer := compile(t, proto3+imports+"message M {"+c.writer+"}")
			reader := compile(t, proto3+imports+"message M {"+c.reader+"}")
			got := read(reader, "M", writer, fromJSON(t, writer, "M", c.value))
			refused := !strings.HasPrefix(c.want, "{")
			if got != c.want && (!refused || !strings.Contains(got, c.want)) {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if err := reader.CheckReads("M", writer); (err != nil) != (refused || c.risky) {
				t.Errorf("CheckReads gives %v", err)
			}
		})
	}
}

func TestProto2AndEditions(t *testing.T) {
	old := compile(t, `syntax = "proto2"; message M {
		optional group G = 1 { optional int64 n = 1; }
		repeated int32 list = 2; extensions 10 to 20; }
		extend M { optional string extra = 10; }`)
	const value = `{"G":{"n":"1"},"list":[1,2],"[extra]":"x"}`
	payload := fromJSON(t, old, "M", value)
	if got := read(old, "M", old, payload); got != value {
		t.Errorf("got %s", got)
	}
	edition := compile(t, `edition = "2023"; message M {
		message G { int32 n = 1; }
		G g = 1 [features.message_encoding = DELIMITED]; repeated int32 list = 2; }`)
	if got := read(edition, "M", old, payload); got != `{"G":{"n":1},"list":[1,2]}` {
		t.Errorf("got %s", got)
	}
	strict := compile(t, `syntax = "proto2"; message M { required int32 id = 3; }`)
	if got := read(strict, "M", old, payload); got != "required field M.id not set" {
		t.Errorf("got %s", got)
	}
	wantError(t, strict.CheckReads("M", old), "field id: is required")
}

func TestOnlyTheWantedMessageIsRead(t *testing.T) {
	other := &codec.Schema{Name: "other.proto", Text: proto3 + `package other; message Order { int32 id = 1; }`}
	reader := compile(t, proto3+`package shop; import "other.proto"; message Order { int32 id = 1; }`, other)
	for _, c := range []struct{ writer, name, want string }{
		{`package shop; message First {} message Order { int32 id = 1; }`, "shop.Order", `{"id":0}`},
		{`package moved; message Order { int32 id = 1; }`, "moved.Order", `{"id":0}`},
		{`message Order { int32 id = 1; }`, "Order", `{"id":0}`},
		{`package shop; message Refund { int32 id = 1; } message Order {}`, "shop.Refund", "the record's type is shop.Refund, not shop.Order"},
		{`package shop; message X { message Order { int32 id = 1; } }`, "shop.X.Order", "the record's type is shop.X.Order, not shop.Order"},
		{`package other; message Order { int32 id = 1; }`, "other.Order", "the record's type is other.Order, not shop.Order"},
		{`package sort; message Order { int32 rank = 1; }`, "sort.Order", "was written as a sort.Order, and cannot be read as a shop.Order"},
	} {
		writer := compile(t, proto3+c.writer)
		if got := read(reader, "shop.Order", writer, fromJSON(t, writer, c.name, "{}")); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
	for name, want := range map[string]bool{"shop.Order": true, "moved.Order": true, "Order": true, "other.Order": false, "shop.PreOrder": false} {
		if got := reader.Matches("shop.Order", name); got != want {
			t.Errorf("Matches(%s) = %t", name, got)
		}
	}
	if err := reader.CheckReads("shop.Order", compile(t, proto3+`message Refund {}`)); !errors.Is(err, codec.ErrNoSuchType) {
		t.Errorf("CheckReads gives %v", err)
	}
}

func TestPassedOnFieldsAreChecked(t *testing.T) {
	newest := compile(t, proto3+`message M { int64 n = 2; }`)
	middle := compile(t, proto3+`message M {}`)
	payload, err := pass(middle, "M", newest, fromJSON(t, newest, "M", `{"n":4294967296}`))
	if err != nil {
		t.Fatal(err)
	}
	if got := read(newest, "M", middle, payload); got != `{"n":"4294967296"}` {
		t.Errorf("got %s", got)
	}
	if got := read(compile(t, proto3+`message M { int32 n = 2; }`), "M", middle, payload); !strings.Contains(got, "outside that range") {
		t.Errorf("got %s", got)
	}
}
