package protobuf

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/kgen/kgen/engine/codec"
)

const proto3 = `syntax = "proto3"; `

func compile(t testing.TB, text string, imports ...*codec.Schema) *schema {
	t.Helper()
	compiled, err := Codec.Compile(&codec.Schema{Text: text, Imports: imports})
	if err != nil {
		t.Fatalf("%v, in %s", err, text)
	}
	return compiled.(*schema)
}

func fromJSON(t testing.TB, s *schema, name, text string) []byte {
	t.Helper()
	payload, err := s.FromJSON(name, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return payload
}

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	decoded, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

// pass reads a payload and writes it again, as a processor does.
func pass(reader *schema, name string, writer *schema, payload []byte) ([]byte, error) {
	var message *dynamicpb.Message
	if err := reader.Unmarshal(name, writer, payload, &message); err != nil {
		return nil, err
	}
	return reader.Marshal(name, message)
}

// read returns the JSON that a reader sees in a payload, or else the error's text.
func read(reader *schema, name string, writer *schema, payload []byte) string {
	payload, err := pass(reader, name, writer, payload)
	if err == nil {
		payload, err = reader.ToJSON(payload)
	}
	if err != nil {
		return err.Error()
	}
	return string(payload)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

const nested = proto3 + `package p;
	message A { map<string, string> m = 1; message X {} message Y { message Z {} } }
	enum E { E0 = 0; }
	message B {}`

func TestIndexes(t *testing.T) {
	text := compile(t, nested)
	descriptor, err := proto.Marshal(protodesc.ToFileDescriptorProto(text.file))
	if err != nil {
		t.Fatal(err)
	}
	binary := compile(t, base64.StdEncoding.EncodeToString(descriptor))
	printed := compile(t, proto3+`package p; message A {
		repeated .p.A.MEntry m = 1;
		message MEntry { option map_entry = true; string key = 1; string value = 2; }
		message X {} }`)
	for _, c := range []struct {
		schema        *schema
		name, indexes string
	}{
		{text, "p.A", "00"}, {text, "p.B", "0202"}, {text, "p.A.X", "040000"}, {text, "p.A.Y.Z", "06000200"},
		{binary, "p.B", "0202"}, {binary, "p.A.X", "040002"}, {printed, "p.A.X", "040002"},
	} {
		payload := fromJSON(t, c.schema, c.name, "{}")
		if name, err := c.schema.TypeOf(payload); hex.EncodeToString(payload) != c.indexes || name != c.name {
			t.Errorf("%s is written as %x, want %s, and read as %s, %v", c.name, payload, c.indexes, name, err)
		}
	}
	for indexes, want := range map[string]string{"0200": "p.A", "040004": "p.A.Y"} {
		if name, err := text.TypeOf(unhex(t, indexes)); name != want {
			t.Errorf("%s selects %s, %v, want %s", indexes, name, err, want)
		}
	}
	for indexes, want := range map[string]string{
		"": "not followed by", "0101": "not followed by", "feffffffffffffff7f": "not followed by", "04 00": "not followed by",
		"0201": "not followed by", "0204": "index is 2, and its schema has no", "040200": "p.B has no such message",
	} {
		_, err := text.TypeOf(unhex(t, indexes))
		wantError(t, err, want)
	}
	for _, writer := range []*schema{binary, printed} {
		if got := read(text, "p.A", writer, fromJSON(t, writer, "p.A", `{"m":{"k":"v"}}`)); got != `{"m":{"k":"v"}}` {
			t.Errorf("a map is read as %s", got)
		}
	}
}

// Python's client registers a descriptor, in which no field has a name for JSON.
func TestADescriptorWithoutJSONNames(t *testing.T) {
	file := protodesc.ToFileDescriptorProto(compile(t, proto3+`message M { string order_id = 1; map<string, int32> by_sku = 2; }`).file)
	message := file.GetMessageType()[0]
	for _, field := range append(message.GetField(), message.GetNestedType()[0].GetField()...) {
		field.JsonName = nil
	}
	encoded, err := proto.Marshal(file)
	if err != nil {
		t.Fatal(err)
	}
	s := compile(t, base64.StdEncoding.EncodeToString(encoded))
	if got := read(s, "M", s, fromJSON(t, s, "M", `{"orderId":"a","bySku":{"b":1}}`)); got != `{"order_id":"a","by_sku":{"b":1}}` {
		t.Errorf("got %s", got)
	}
}

func TestImports(t *testing.T) {
	money := &codec.Schema{Name: "a/money.proto", Text: proto3 + `package a; message Money { int32 units = 1; }`}
	all := &codec.Schema{Name: "all.proto", Text: proto3 + `import public "a/money.proto";`, Imports: []*codec.Schema{money}}
	s := compile(t, proto3+`
		import "all.proto"; import "a/money.proto"; import "google/protobuf/timestamp.proto"; import "google/type/date.proto";
		import "confluent/meta.proto"; import "confluent/type/decimal.proto"; import "buf/validate/validate.proto";
		message M {
			option (confluent.message_meta) = { not_invented_yet: 1 };
			a.Money money = 1 [(buf.validate.field).required = true, json_name = "cash"];
			google.protobuf.Timestamp at = 2; google.type.Date on = 3; confluent.type.Decimal rate = 4;
		}`, all, money)
	const want = `{"money":{"units":1},"at":"2024-01-02T03:04:05Z","on":{"year":1,"month":2,"day":3},"rate":{"value":"AQ==","precision":2,"scale":1}}`
	if got := read(s, "M", s, fromJSON(t, s, "M", strings.Replace(want, "money", "cash", 1))); got != want {
		t.Errorf("got %s", got)
	}
}

func TestBrokenSchemas(t *testing.T) {
	loop := &codec.Schema{Name: "loop.proto", Text: proto3 + `import "loop.proto";`}
	loop.Imports = []*codec.Schema{loop}
	for text, want := range map[string]string{
		proto3 + "\nmessage M {":                                     ":2:",
		proto3 + `import "x.proto"; message M { X x = 1; }`:          "imports x.proto without a reference",
		proto3 + `message M { int32 a = 1; int32 b = 1; }`:           "conflicting fields",
		proto3 + `import "loop.proto";`:                              "cycle",
		"AAAA":                                                       "neither a .proto file nor",
		proto3 + "option (o) = " + nest("{a:", "1", "}", 65) + ";":   "nested more than 64 deep",
		proto3 + nest("message M {", "", "}", 40):                    "nesting depth",
		proto3 + `message M {} //` + strings.Repeat(" ", maxBytes+1): "16 MiB",
	} {
		_, err := Codec.Compile(&codec.Schema{Text: text, Imports: []*codec.Schema{loop}})
		wantError(t, err, want)
	}
}

func nest(open, core, end string, depth int) string {
	return strings.Repeat(open, depth) + core + strings.Repeat(end, depth)
}

// The library's Duration stands for a type that the team generated.
const duration = proto3 + `package google.protobuf; message Duration { %s seconds = 1; %s nanos = 2; }`

func TestGoValues(t *testing.T) {
	const name = "google.protobuf.Duration"
	s := compile(t, fmt.Sprintf(duration, "int64", "int32"))
	value, want := &durationpb.Duration{Seconds: 3}, unhex(t, "00 0803")
	for _, form := range []any{value, &value, durationpb.Duration{Seconds: 3}} {
		if got, err := s.Marshal(name, form); !bytes.Equal(got, want) {
			t.Errorf("a %T is written as %x, %v", form, got, err)
		}
	}
	var none *durationpb.Duration
	for _, form := range []any{nil, none, &none, 7, struct{}{}, (*dynamicpb.Message)(nil), new(dynamicpb.Message), &timestamppb.Timestamp{}} {
		_, err := s.Marshal(name, form)
		wantError(t, err, "the value must be a "+name)
	}

	used := &durationpb.Duration{Nanos: 9}
	replaced, dynamic := used, new(dynamicpb.Message)
	reused := &durationpb.Duration{Nanos: 9}
	for _, into := range []any{&none, &replaced, reused, dynamic} {
		if err := s.Unmarshal(name, s, want, into); err != nil {
			t.Fatal(err)
		}
		if got, err := s.Marshal(name, into); !bytes.Equal(got, want) {
			t.Errorf("a %T holds %x, %v", into, got, err)
		}
	}
	if used.GetNanos() != 9 {
		t.Error("decoding into a **Msg changed the message that it pointed to")
	}
	for _, into := range []any{nil, 7, new(int), (*durationpb.Duration)(nil), &timestamppb.Timestamp{}} {
		wantError(t, s.Unmarshal(name, s, want, into), "cannot decode a "+name)
	}
}

func TestAGoTypeFromAnotherVersionIsChecked(t *testing.T) {
	const name = "google.protobuf.Duration"
	s := compile(t, fmt.Sprintf(duration, "int32", "int64"))
	_, err := s.Marshal(name, &durationpb.Duration{Seconds: 1 << 40})
	wantError(t, err, "field seconds: 1099511627776 was written as int64, and does not fit int32")
	err = s.Unmarshal(name, s, unhex(t, "00 10 8180808010"), new(durationpb.Duration))
	wantError(t, err, "field nanos: 4294967297")
}

func TestAnImitationOfAWellKnownTypeHasNoJSON(t *testing.T) {
	s := compile(t, proto3+`package google.protobuf; message Timestamp {}`)
	_, err := s.ToJSON([]byte{0})
	wantError(t, err, errImitation.Error())
	_, err = s.FromJSON("google.protobuf.Timestamp", []byte(`"2024-01-01T00:00:00Z"`))
	wantError(t, err, errImitation.Error())
}

func TestValuesThatCannotBeWritten(t *testing.T) {
	const name = "google.protobuf.Value"
	s := compile(t, proto3+`package google.protobuf; message Value { string string_value = 3; }`)
	_, err := s.Marshal(name, structpb.NewStringValue("\xff"))
	wantError(t, err, "string_value contains invalid UTF-8")

	list := &structpb.ListValue{}
	list.Values = append(list.Values, structpb.NewListValue(list))
	_, err = s.Marshal(name, list.GetValues()[0])
	wantError(t, err, "nested more than 100 deep")
}

func TestRecordsThatBreakTheirOwnSchema(t *testing.T) {
	s := compile(t, proto3+`message M { int32 n = 1; string s = 2; M next = 3; repeated fixed32 f = 4; bool b = 5; }`)
	for payload, want := range map[string]string{
		"00 08 8080808010":         "field n: is declared as int32, but the record holds a number outside that range",
		"00 28 02":                 "field b: is declared as bool, but the record holds a number outside that range",
		"00 0a 0161":               "field n: is declared as int32, but the record holds another type",
		"00 1a02 1001":             "field next.s: is declared as string, but the record holds another type",
		"00 12 ffffffffffffffff3f": "field s: the bytes are cut short, or are not Protobuf",
		"00 22 03010203":           "field f: the bytes are cut short, or are not Protobuf",
		"00 12 01ff":               "field M.s contains invalid UTF-8",
		"00 00":                    "the bytes are cut short, or are not Protobuf",
	} {
		if got := read(s, "M", s, unhex(t, payload)); got != want {
			t.Errorf("%s: got %q, want %q", payload, got, want)
		}
	}
	if got := read(s, "M", s, unhex(t, "00 08 ffffffff0f")); !strings.Contains(got, `"n":-1`) {
		t.Errorf("a negative int32 in five bytes is read as %s", got)
	}
}

func TestDepth(t *testing.T) {
	s := compile(t, proto3+`import "google/protobuf/any.proto"; message M { M m = 1; google.protobuf.Any any = 2; }`)
	deepest := fromJSON(t, s, "M", nest(`{"m":`, "{}", "}", maxDepth-1))
	if got := read(s, "M", s, deepest); got != nest(`{"m":`, "{}", "}", maxDepth-1) {
		t.Errorf("got %s", got)
	}
	if got := read(s, "M", s, append([]byte{0}, wrap(deepest[1:])...)); got != "field m: "+errDepth.Error() {
		t.Errorf("got %s", got)
	}
	for _, text := range []string{nest(`{"m":`, "{}", "}", maxDepth), `{"any":` + nest(`{"@type":"/M","any":`, "{}", "}", maxDepth/2) + "}"} {
		_, err := s.FromJSON("M", []byte(text))
		wantError(t, err, errDepth.Error())
	}
}

func TestJSON(t *testing.T) {
	s := compile(t, proto3+`import "google/protobuf/any.proto";
		message M { int64 big_id = 1; optional string note = 2; repeated google.protobuf.Any any = 3; }
		message Inner { google.protobuf.Any any = 1; }`)
	const foreign = `{"@type":"example.com/x.Y","value":"CAE="}`
	for _, text := range []string{
		`{"big_id":"0","any":[]}`,
		`{"big_id":"9007199254740993","note":"","any":[{}]}`,
		`{"big_id":"1","any":[{"@type":"t/Inner","any":` + foreign + `},` + foreign + `]}`,
		`{"big_id":"1","any":[{"@type":"t/google.protobuf.Duration","value":"3s"}]}`,
	} {
		if got := read(s, "M", s, fromJSON(t, s, "M", text)); got != text {
			t.Errorf("got %s, want %s", got, text)
		}
	}
	if got := fromJSON(t, s, "M", `{"any":[`+foreign+`]}`); !bytes.HasSuffix(got, unhex(t, "12 02 0801")) {
		t.Errorf("an Any of an unknown type is written as %x", got)
	}
	for text, want := range map[string]string{
		`{"bigid":1}`:                           `unknown field "bigid"`,
		`{"big_id":1.5}`:                        "bigId: 1.5",
		`{"big_id":9223372036854775808}`:        "bigId",
		`{"big_id":1,"bigId":2}`:                "duplicate field",
		`{"any":[{"@type":"t/Iner","any":{}}]}`: `the schema has no type "t/Iner"`,
	} {
		_, err := s.FromJSON("M", []byte(text))
		wantError(t, err, want)
	}
}

func TestJSONIsNotRounded(t *testing.T) {
	s := compile(t, `syntax = "proto2"; import "google/protobuf/any.proto"; import "google/protobuf/struct.proto"; import "google/protobuf/wrappers.proto";
		message M {
			optional float my_rate = 1; repeated double all = 2; map<string, M> by = 3; optional google.protobuf.FloatValue boxed = 4;
			optional google.protobuf.Struct meta = 5; optional google.protobuf.Any any = 6; optional int64 id = 7; extensions 100;
		}
		extend M { optional float more = 100; }`)
	fromJSON(t, s, "M", `{"my_rate":0.1,"all":["NaN",0.10000000000000001,"1e300"],"boxed":null,"meta":{"a":"9007199254740993"},"id":9007199254740993}`)
	for text, want := range map[string]string{
		`{"myRate":16777217}`:                       "field my_rate: 16777217 would be rounded to 1.6777216e+07 in a 32-bit float",
		`{"all":[1,"1e-400"]}`:                      "field all: 1e-400 would be rounded to 0",
		`{"by":{"k":{"boxed":16777217}}}`:           "field by.boxed: 16777217",
		`{"meta":{"a":[{"b":9007199254740993}]}}`:   "field meta: 9007199254740993",
		`{"any":{"@type":"t/M","[more]":16777217}}`: "field any.more: 16777217",
		`{"any":{"@type":"t/google.protobuf.Any","value":{"@type":"t/google.protobuf.FloatValue","value":16777217}}}`: "field any: 16777217",
	} {
		_, err := s.FromJSON("M", []byte(text))
		wantError(t, err, want)
	}
}
