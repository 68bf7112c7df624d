package protobuf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/kgen/kgen/engine/codec/protobuf/protofile"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// protojson knows the well-known types by name, and panics if one lacks its usual fields.
var errImitation = errors.New("the schema has its own copy of package google.protobuf, and so no form in JSON: " +
	"import those types from google/protobuf/")

// ToJSON uses Protobuf's JSON mapping, in which a 64-bit integer is a string. It shows fields
// that have their zero value, and has no place for those that the schema lacks.
func (s *schema) ToJSON(payload []byte) ([]byte, error) {
	if s.imitates {
		return nil, errImitation
	}
	written, body, err := s.split(payload)
	if err != nil {
		return nil, err
	}
	message, err := s.decode(written, body, 1)
	if err != nil {
		return nil, err
	}
	types := &anyTypes{Types: s.types, schema: s}
	if err := walk(message, 1, types.rewrite(wrap)); err != nil {
		return nil, err
	}
	text, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true, Resolver: types}.Marshal(message)
	if err != nil {
		return nil, protofile.Plain(err)
	}
	var compact bytes.Buffer // protojson varies its spacing on purpose
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}

func (s *schema) decode(descriptor protoreflect.MessageDescriptor, body []byte, depth int) (*dynamicpb.Message, error) {
	if err := s.plan(descriptor, descriptor).check(body, depth); err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(descriptor)
	if err := (proto.UnmarshalOptions{Resolver: s.types}).Unmarshal(body, message); err != nil {
		return nil, protofile.Plain(err)
	}
	return message, nil
}

// FromJSON takes a field by its name in the schema, or by its JSON name.
func (s *schema) FromJSON(typeName string, text []byte) ([]byte, error) {
	if s.imitates {
		return nil, errImitation
	}
	declared, err := s.message(typeName)
	if err != nil {
		return nil, err
	}
	// The limits here are loose, as JSON has more levels than a message. Walk applies the exact one.
	tree, err := jsontree.ParseDeep(text, 3*maxDepth)
	if err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(declared.descriptor)
	types := &anyTypes{Types: s.types, schema: s}
	if err := (protojson.UnmarshalOptions{Resolver: types, RecursionLimit: 3 * maxDepth}).Unmarshal(text, message); err != nil {
		if types.unknown != "" {
			return nil, fmt.Errorf(`%w (the schema has no type %q, so such an Any takes only a "value" in base64)`, protofile.Plain(err), types.unknown)
		}
		return nil, protofile.Plain(err)
	}
	if err := types.checkFloats(declared.descriptor, tree); err != nil {
		return nil, err
	}
	if err := walk(message, 1, types.rewrite(unwrap)); err != nil {
		return nil, err
	}
	return s.encode(declared, message)
}

// anyTypes finds the type of an Any's content, for one conversion. An Any is meant to carry
// types that the schema doesn't know, so one of those is shown as {"@type":URL,"value":BASE64}.
// To get that from protojson, its content is passed off as a BytesValue.
type anyTypes struct {
	*dynamicpb.Types
	schema  *schema
	unknown string // the last URL that was not found
}

func (t *anyTypes) find(url string) protoreflect.MessageType {
	if found, err := t.Types.FindMessageByURL(url); err == nil {
		return found
	}
	// Of the program's types only the well-known ones count, so that every program agrees.
	if found, err := protoregistry.GlobalTypes.FindMessageByURL(url); err == nil && isWellKnown(found.Descriptor()) {
		return found
	}
	return nil
}

func (t *anyTypes) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	if found := t.find(url); found != nil {
		return found, nil
	}
	t.unknown = url
	return (*wrapperspb.BytesValue)(nil).ProtoReflect().Type(), nil
}

var anyMessage = (*anypb.Any)(nil).ProtoReflect().Descriptor()

// rewrite returns a visitor for walk that converts the content of each Any of an unknown type.
// It walks the content of the others, since protojson puts no limit on their depth.
func (t *anyTypes) rewrite(convert func([]byte) []byte) func(protoreflect.Message, int) error {
	return func(message protoreflect.Message, depth int) error {
		if message.Descriptor() != anyMessage {
			return nil
		}
		url, valueField := message.Get(anyMessage.Fields().ByName("type_url")).String(), anyMessage.Fields().ByName("value")
		content := message.Get(valueField).Bytes()
		if found := t.find(url); found != nil {
			inner, err := t.schema.decode(found.Descriptor(), content, depth+1)
			if err != nil {
				return err
			}
			if err := walk(inner, depth+1, t.rewrite(convert)); err != nil {
				return err
			}
			if content, err = marshalOptions.Marshal(inner); err != nil {
				return protofile.Plain(err)
			}
		} else if len(content) > 0 {
			content = convert(content)
		}
		message.Set(valueField, protoreflect.ValueOfBytes(content))
		return nil
	}
}

// wrap encodes a BytesValue, and unwrap decodes one that is not empty.
func wrap(content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), content)
}

func unwrap(encoded []byte) []byte {
	content, _ := protowire.ConsumeBytes(encoded[1:])
	return content
}
