package protobuf

import (
	"bytes"
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/kgen/kgen/schemas"
)

// An example leaves out optional fields past these limits, so that it stays readable. Past
// maxExampleFields it leaves out required ones too, and is then no example.
const (
	exampleDepth     = 4
	exampleFields    = 64
	maxExampleFields = 1024
)

// example returns a value of a message as JSON, or nil if there is none, as when a message
// requires itself.
func example(descriptor protoreflect.MessageDescriptor) []byte {
	message := dynamicpb.NewMessage(descriptor)
	new(exampleMaker).fill(message)
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(message)
	var compact bytes.Buffer // protojson varies its spacing on purpose
	if err != nil || json.Compact(&compact, text) != nil {
		return nil
	}
	return compact.Bytes()
}

type exampleMaker struct {
	open   []protoreflect.FullName // the messages that are being filled
	fields int
}

func (e *exampleMaker) fill(message protoreflect.Message) {
	descriptor := message.Descriptor()
	fields := descriptor.Fields()
	if only, ok := wellKnownExamples[descriptor.FullName()]; ok && descriptor.ParentFile().Path() == only.file {
		if only.field != "" {
			message.Set(fields.ByName(only.field), only.value)
		}
		return
	}
	e.open = append(e.open, descriptor.FullName())
	defer func() { e.open = e.open[:len(e.open)-1] }()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !e.wants(message, field) {
			continue
		}
		e.fields++
		switch {
		case field.IsMap():
			entries := message.Mutable(field).Map()
			entries.Set(e.value(field.MapKey(), protoreflect.Value{}).MapKey(), e.value(field.MapValue(), entries.NewValue()))
		case field.IsList():
			list := message.Mutable(field).List()
			list.Append(e.value(field, list.NewElement()))
		default:
			message.Set(field, e.value(field, message.NewField(field)))
		}
	}
}

// wellKnownExamples has the types for which not every value of the fields is valid or natural.
var wellKnownExamples = map[protoreflect.FullName]struct {
	file  string
	field protoreflect.Name
	value protoreflect.Value
}{
	"google.protobuf.Any":       {file: "google/protobuf/any.proto"},
	"google.protobuf.Timestamp": {"google/protobuf/timestamp.proto", "seconds", protoreflect.ValueOfInt64(1_700_000_000)},
	"google.protobuf.Duration":  {"google/protobuf/duration.proto", "seconds", protoreflect.ValueOfInt64(1)},
	"google.protobuf.Value":     {"google/protobuf/struct.proto", "string_value", protoreflect.ValueOfString("value")},
}

func (e *exampleMaker) wants(message protoreflect.Message, field protoreflect.FieldDescriptor) bool {
	inner := field.Message()
	if field.IsMap() {
		inner = field.MapValue().Message()
	}
	if inner != nil && slices.Contains(e.open, inner.FullName()) {
		return false
	}
	if field.Cardinality() == protoreflect.Required {
		return e.fields < maxExampleFields && len(e.open) < schemas.MaxDepth
	}
	if oneof := field.ContainingOneof(); oneof != nil && message.WhichOneof(oneof) != nil {
		return false
	}
	// A message that requires others may lead back to one that is open.
	return e.fields < exampleFields && (inner == nil || len(e.open) < exampleDepth && !requiresMessage(inner))
}

func requiresMessage(message protoreflect.MessageDescriptor) bool {
	required := message.RequiredNumbers()
	for i := range required.Len() {
		if message.Fields().ByNumber(required.Get(i)).Message() != nil {
			return true
		}
	}
	return false
}

// value makes up one value of a field. Empty is a new one, which is filled if it is a message.
func (e *exampleMaker) value(field protoreflect.FieldDescriptor, empty protoreflect.Value) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		e.fill(empty.Message())
		return empty
	case protoreflect.EnumKind:
		values := field.Enum().Values() // the first usually means "unspecified"
		return protoreflect.ValueOfEnum(values.Get(min(1, values.Len()-1)).Number())
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(string(field.Name()))
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte(field.Name()))
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(true)
	case protoreflect.FloatKind:
		return protoreflect.ValueOfFloat32(1.5)
	case protoreflect.DoubleKind:
		return protoreflect.ValueOfFloat64(1.5)
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOfInt32(1)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOfUint32(1)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOfUint64(1)
	default:
		return protoreflect.ValueOfInt64(1)
	}
}
