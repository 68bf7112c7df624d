// Package standin lets the demo and kgen verify send events of their own to topics that have
// a team's schemas. It replaces each of a topic's types with one that fits such an event, in
// the same codec, and holds those in an embedded registry.
package standin

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/codec"
)

// Formats returns formats with their types replaced. Each value has the fields of its
// topic's sample, and each key has the one field "key".
func Formats(formats map[string]codec.Format, sample func(topic string) []byte) map[string]codec.Format {
	replaced := maps.Clone(formats)
	for i, topic := range slices.Sorted(maps.Keys(formats)) {
		f := formats[topic]
		prefix := fmt.Sprintf("standin.topic%d.", i+1)
		f.Value, f.Key = replace(f.Value, prefix+"Value", sample(topic)), replace(f.Key, prefix+"Key", []byte(`{"key":""}`))
		if len(f.Value.Types) > 1 && f.Subjects != codec.RecordName {
			f.Subjects = codec.TopicRecordName // each type now has a schema of its own
		}
		replaced[topic] = f
	}
	return replaced
}

func replace(e codec.Encoding, prefix string, sample []byte) codec.Encoding {
	types := e.Types
	e.Types = nil
	for i, original := range types {
		t := Type(e.Codec, fmt.Sprint(prefix, i+1), sample)
		t.Event = original.Event
		e.Types = append(e.Types, t)
	}
	return e
}

// Type returns a type with the fields of sample, which is a JSON object of strings, small
// integers and other such objects. Every field may be left out. To get a later version of
// the type, add the names of more strings.
func Type(c codec.Codec, name string, sample []byte, added ...string) codec.Type {
	fields := fieldsOf(sample)
	for _, name := range added {
		fields = append(fields, field{name: name})
	}
	schema := &codec.Schema{Name: name}
	switch c.Name() {
	case "avro":
		schema.Text = avroRecord(name, fields)
	case "protobuf":
		schema.Name, schema.Text = name+".proto", protoFile(name, fields)
	default:
		schema.Text = fmt.Sprintf(`{"title":%s,%s}`, quote(name), jsonObject(fields))
	}
	return codec.Type{Name: name, Schema: schema, Go: (*json.RawMessage)(nil)}
}

// A field is a string, unless it is an integer or has fields of its own.
type field struct {
	name    string
	integer bool
	fields  []field
}

func fieldsOf(sample []byte) (fields []field) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(sample, &members) // what is not an object has no fields
	for _, name := range slices.Sorted(maps.Keys(members)) {
		value := members[name]
		fields = append(fields, field{name: name, integer: json.Unmarshal(value, new(int32)) == nil, fields: fieldsOf(value)})
	}
	return fields
}

func avroRecord(name string, fields []field) string {
	var list []string
	for i, f := range fields {
		typ := `"string"`
		if f.integer {
			typ = `"int"`
		} else if f.fields != nil {
			typ = avroRecord(fmt.Sprint(name, "Field", i+1), f.fields)
		}
		list = append(list, fmt.Sprintf(`{"name":%s,"type":%s,"default":%s}`, quote(f.name), typ, f.zero()))
	}
	return fmt.Sprintf(`{"type":"record","name":%s,"fields":[%s]}`, quote(name), strings.Join(list, ","))
}

// zero returns the field's zero value as JSON.
func (f field) zero() string {
	switch {
	case f.integer:
		return "0"
	case f.fields == nil:
		return `""`
	}
	var members []string
	for _, inner := range f.fields {
		members = append(members, quote(inner.name)+":"+inner.zero())
	}
	return "{" + strings.Join(members, ",") + "}"
}

func protoFile(name string, fields []field) string {
	head := `syntax = "proto3";` + "\n"
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		head, name = head+"package "+name[:dot]+";\n", name[dot+1:]
	}
	return head + protoMessage(name, fields)
}

func protoMessage(name string, fields []field) string {
	var body strings.Builder
	for i, f := range fields {
		typ := "string"
		if f.integer {
			typ = "int32"
		} else if f.fields != nil {
			typ = fmt.Sprint("Field", i+1)
			body.WriteString(protoMessage(typ, f.fields))
		}
		fmt.Fprintf(&body, "optional %s %s = %d;\n", typ, f.name, i+1)
	}
	return "message " + name + " {\n" + body.String() + "}\n"
}

func jsonObject(fields []field) string {
	var properties []string
	for _, f := range fields {
		typ := `"type":"string"`
		if f.integer {
			typ = `"type":"integer"`
		} else if f.fields != nil {
			typ = jsonObject(f.fields)
		}
		properties = append(properties, quote(f.name)+":{"+typ+"}")
	}
	return `"type":"object","properties":{` + strings.Join(properties, ",") + "}"
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always has an encoding
	return string(quoted)
}
