package protobuf

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"

	"github.com/kgen/kgen/engine/codec"
)

func seeded(t *testing.T, property func(*rapid.T)) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" && seed.Set("1") != nil {
		t.Fatal("cannot seed the test")
	}
	rapid.Check(t, property)
}

var (
	integers = []string{"int32", "int64", "uint32", "uint64", "sint32", "sint64", "fixed32", "fixed64", "sfixed32", "sfixed64"}
	anyType  = slices.Concat(integers, []string{"bool", "float", "double", "string", "bytes", "E", "M"})
)

// drawFields makes up the declarations of a message M.
func drawFields(t *rapid.T) []string {
	shapes := []string{"%s f%d = %[2]d;", "optional %s f%d = %[2]d;", "repeated %s f%d = %[2]d;", "map<string, %s> f%d = %[2]d;",
		"oneof o%[2]d { %[1]s f%[2]d = %[2]d; string g%[2]d = 10%[2]d; }"}
	fields := make([]string, rapid.IntRange(1, 6).Draw(t, "fields"))
	for i := range fields {
		fields[i] = fmt.Sprintf(rapid.SampledFrom(shapes).Draw(t, "shape"), rapid.SampledFrom(anyType).Draw(t, "type"), i+1)
	}
	return fields
}

func withFields(t *testing.T, fields ...string) *schema {
	return compile(t, proto3+"enum E { A = 0; B = 1; } message M {"+strings.Join(fields, "")+"}")
}

func drawMessage(t *rapid.T, descriptor protoreflect.MessageDescriptor, depth int) *dynamicpb.Message {
	message := dynamicpb.NewMessage(descriptor)
	for i := 0; i < descriptor.Fields().Len() && depth < 3; i++ {
		field := descriptor.Fields().Get(i)
		for range rapid.IntRange(0, 2).Draw(t, "values") {
			switch {
			case field.IsMap():
				message.Mutable(field).Map().Set(drawValue(t, field.MapKey(), depth).MapKey(), drawValue(t, field.MapValue(), depth))
			case field.IsList():
				message.Mutable(field).List().Append(drawValue(t, field, depth))
			default:
				message.Set(field, drawValue(t, field, depth))
			}
		}
	}
	return message
}

func drawValue(t *rapid.T, field protoreflect.FieldDescriptor, depth int) protoreflect.Value {
	var values *rapid.Generator[any]
	switch kind := field.Kind().String(); kind {
	case "message":
		return protoreflect.ValueOfMessage(drawMessage(t, field.Message(), depth+1))
	case "enum":
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(rapid.Int32Range(-1, 2).Draw(t, kind)))
	case "int32", "sint32", "sfixed32":
		values = rapid.Int32().AsAny()
	case "int64", "sint64", "sfixed64":
		values = rapid.Int64().AsAny()
	case "uint32", "fixed32":
		values = rapid.Uint32().AsAny()
	case "uint64", "fixed64":
		values = rapid.Uint64().AsAny()
	case "bool":
		values = rapid.Bool().AsAny()
	case "float":
		values = rapid.Float32().AsAny()
	case "double":
		values = rapid.OneOf(rapid.Float64(), rapid.Just(math.Inf(-1))).AsAny()
	case "string":
		values = rapid.String().AsAny()
	default:
		values = rapid.SliceOf(rapid.Byte()).AsAny()
	}
	return protoreflect.ValueOf(values.Draw(t, "value"))
}

func TestRoundTrips(t *testing.T) {
	seeded(t, func(r *rapid.T) {
		s := withFields(t, drawFields(r)...)
		value := drawMessage(r, s.messages["M"].descriptor, 0)
		payload, err := s.Marshal("M", value)
		if err != nil {
			r.Fatal(err)
		}
		var got *dynamicpb.Message
		scratch := slices.Clone(payload)
		err = s.Unmarshal("M", s, scratch, &got)
		clear(scratch)
		if err != nil || !proto.Equal(got, value) {
			r.Fatalf("%v is read as %v, %v", value, got, err)
		}
		text, err := s.ToJSON(payload)
		if err != nil {
			r.Fatal(err)
		}
		if again, err := s.FromJSON("M", text); !bytes.Equal(again, payload) {
			r.Fatalf("%x becomes %s, and then %x, %v", payload, text, again, err)
		}
	})
}

func TestAnOlderServicePassesEverythingOn(t *testing.T) {
	seeded(t, func(r *rapid.T) {
		fields := drawFields(r)
		newer := withFields(t, fields...)
		older := withFields(t, slices.DeleteFunc(fields, func(string) bool { return rapid.Bool().Draw(r, "lacks") })...)
		value := drawMessage(r, newer.messages["M"].descriptor, 0)
		payload, err := newer.Marshal("M", value)
		if err == nil {
			payload, err = pass(older, "M", newer, payload)
		}
		var got *dynamicpb.Message
		if err == nil {
			err = newer.Unmarshal("M", older, payload, &got)
		}
		if err != nil || !proto.Equal(got, value) {
			r.Fatalf("%v arrives as %v, %v", value, got, err)
		}
	})
}

// The protobuf library is the oracle: a number is read exactly if the library would keep it.
func TestEveryChangeOfIntegerType(t *testing.T) {
	schemas := map[string]*schema{}
	for _, kind := range integers {
		schemas[kind] = withFields(t, kind+" n = 1;")
	}
	var numbers []string
	for _, bits := range []uint{0, 1, 31, 32, 63, 64} {
		for _, offset := range []int64{-1, 0, 1} {
			n := new(big.Int).Add(new(big.Int).Lsh(big.NewInt(1), bits), big.NewInt(offset))
			numbers = append(numbers, n.String(), n.Neg(n).String())
		}
	}
	for wrote, writer := range schemas {
		for reads, reader := range schemas {
			refused := false
			for _, number := range numbers {
				payload, err := writer.FromJSON("M", []byte(`{"n":`+number+`}`))
				if err != nil {
					continue // outside the writer's range
				}
				descriptor := reader.messages["M"].descriptor
				unchecked := dynamicpb.NewMessage(descriptor)
				if err := proto.Unmarshal(payload[1:], unchecked); err != nil {
					t.Fatal(err)
				}
				kept := unchecked.Get(descriptor.Fields().Get(0)).String() == number
				if err := reader.Unmarshal("M", writer, payload, new(dynamicpb.Message)); (err == nil) != kept {
					t.Errorf("%s, from %s to %s: kept is %t, and the error is %v", number, wrote, reads, kept, err)
				}
				refused = refused || !kept
			}
			if err := reader.CheckReads("M", writer); (err != nil) != refused {
				t.Errorf("from %s to %s: CheckReads gives %v", wrote, reads, err)
			}
		}
	}
}

func TestWhatCheckReadsAllowsIsRead(t *testing.T) {
	seeded(t, func(r *rapid.T) {
		fields := drawFields(r)
		writer := withFields(t, fields...)
		fields[0] = drawFields(r)[0]
		reader := withFields(t, fields...)
		payload, err := writer.Marshal("M", drawMessage(r, writer.messages["M"].descriptor, 0))
		if err != nil {
			r.Fatal(err)
		}
		if _, err := pass(reader, "M", writer, payload); err != nil && reader.CheckReads("M", writer) == nil {
			r.Fatalf("CheckReads missed this: %v", err)
		}
	})
}

const fuzzed = `syntax = "proto2"; import "google/protobuf/any.proto"; import "google/protobuf/struct.proto";
	message M {
		optional %s n = 1; repeated sint64 list = 2 [packed = true]; map<string, M> children = 3;
		optional group G = 4 { repeated fixed32 f = 1; } oneof o { string s = 5; double d = 6; }
		optional google.protobuf.Any any = 7; optional google.protobuf.Value value = 8;
		message Inner { required bool b = 1; }
	}`

const fuzzedValue = `{"n":1,"list":[-1],"children":{"k":{"d":1}},"G":{"f":[1]},"s":"x","any":{"@type":"/M","any":{"@type":"/X","value":"AQ=="}},"value":[null]}`

func FuzzPayload(f *testing.F) {
	writer, reader := compile(f, fmt.Sprintf(fuzzed, "int64")), compile(f, fmt.Sprintf(fuzzed, "uint32"))
	f.Add(fromJSON(f, writer, "M", fuzzedValue))
	f.Add(fromJSON(f, writer, "M.Inner", `{"b":true}`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		before, beforeErr := writer.ToJSON(payload)
		passed, err := pass(reader, "M", writer, payload)
		if err != nil || beforeErr != nil {
			return
		}
		if after, err := writer.ToJSON(passed); !bytes.Equal(after, before) {
			t.Fatalf("%s is passed on as %s, %v", before, after, err)
		}
	})
}

func FuzzJSON(f *testing.F) {
	s := compile(f, fmt.Sprintf(fuzzed, "int64"))
	f.Add([]byte(fuzzedValue))
	f.Fuzz(func(t *testing.T, text []byte) {
		payload, err := s.FromJSON("M", text)
		if err != nil {
			return
		}
		shown, err := s.ToJSON(payload)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := s.FromJSON("M", shown); !bytes.Equal(again, payload) {
			t.Fatalf("%x becomes %s, and then %x, %v", payload, shown, again, err)
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add(fmt.Sprintf(fuzzed, "int64"))
	f.Add(nested)
	f.Add("CgF4IgMKAU0=") // a descriptor with one message
	f.Fuzz(func(t *testing.T, text string) {
		compiled, err := Codec.Compile(&codec.Schema{Text: text})
		if err != nil {
			return
		}
		for name, message := range compiled.(*schema).messages {
			if got, err := compiled.TypeOf(message.indexes); got != name {
				t.Fatalf("the indexes of %s select %s, %v", name, got, err)
			}
			if err := compiled.(codec.Checker).CheckReads(name, compiled); err != nil {
				t.Fatalf("%s cannot read itself: %v", name, err)
			}
		}
	})
}
