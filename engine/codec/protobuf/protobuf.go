// Package protobuf is the codec for Protocol Buffers. Its Go values are [proto.Message]s:
// from kgen, from protoc, or from dynamicpb.
//
// The protobuf library reads whatever bytes it is given. It truncates a number that doesn't
// fit, and sets a field of another type aside as unknown. So this package first checks each
// payload against a plan, which compares the message that wrote it with the one that will
// read it, and refuses the payload if one of its values would change.
package protobuf

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/protobuf/protofile"
)

// Codec reads schemas in proto2, proto3 and edition 2023, as text or as the base64 of a
// FileDescriptorProto.
var Codec codec.Codec = language{}

// maxDepth limits the nesting of a record's messages, as the C++ and Java libraries do.
const maxDepth = 100

var (
	errDepth    = fmt.Errorf("messages are nested more than %d deep", maxDepth)
	errLanguage = errors.New("the writer's schema is not in Protobuf")
)

type language struct{}

func (language) Name() string { return "protobuf" }

// schema is a compiled file.
type schema struct {
	file  protoreflect.FileDescriptor
	files *protoregistry.Files // with all that it imports
	types *dynamicpb.Types
	// declaresEntries is set if the file spells out its maps' entries as messages.
	declaresEntries bool
	// imitates is set if one of its own files is in the package of the well-known types.
	imitates bool
	messages map[string]indexed // by full name
	plans    sync.Map           // of pair to *plan
}

func (s *schema) message(name string) (indexed, error) {
	message, ok := s.messages[name]
	if !ok {
		return message, fmt.Errorf("the schema declares no message %s", name)
	}
	return message, nil
}

func (s *schema) TypeOf(payload []byte) (string, error) {
	message, _, err := s.split(payload)
	if err != nil {
		return "", err
	}
	return string(message.FullName()), nil
}

func (s *schema) Marshal(typeName string, value any) ([]byte, error) {
	declared, err := s.message(typeName)
	if err != nil {
		return nil, err
	}
	message, ok := asMessage(value)
	if !ok {
		return nil, fmt.Errorf("the value must be a %s, but is nil or no Protobuf message: %T", typeName, value)
	}
	if name := message.ProtoReflect().Descriptor().FullName(); string(name) != typeName {
		return nil, fmt.Errorf("the value must be a %s, but is a %s", typeName, name)
	}
	return s.encode(declared, message)
}

func (s *schema) encode(declared indexed, message proto.Message) ([]byte, error) {
	// The team's own Go type may come from another version of the schema.
	own := message.ProtoReflect().Descriptor()
	plan := s.plan(own, declared.descriptor)
	if plan.recursive {
		// A value that contains itself would overflow the stack, which ends the process.
		if err := walk(message.ProtoReflect(), 1, nil); err != nil {
			return nil, err
		}
	}
	payload, err := marshalOptions.MarshalAppend(slices.Clone(declared.indexes), message)
	if err != nil {
		// Only the library's slow path names the field.
		slow := dynamicpb.NewMessage(own)
		proto.Merge(slow, message)
		if _, named := marshalOptions.Marshal(slow); named != nil {
			err = named
		}
		return nil, protofile.Plain(err)
	}
	if err := plan.check(payload[len(declared.indexes):], 1); err != nil {
		return nil, fmt.Errorf("the value does not fit the schema of %s: %w", own.FullName(), err)
	}
	return payload, nil
}

var marshalOptions = proto.MarshalOptions{Deterministic: true}

// asMessage accepts a Msg, a *Msg or a **Msg.
func asMessage(value any) (proto.Message, bool) {
	if message, ok := value.(proto.Message); ok {
		if dynamic, ok := message.(*dynamicpb.Message); ok && dynamic == nil {
			return nil, false
		}
		return message, message.ProtoReflect().IsValid()
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Struct:
		pointer := reflect.New(v.Type())
		pointer.Elem().Set(v)
		message, ok := pointer.Interface().(proto.Message)
		return message, ok && message.ProtoReflect().IsValid()
	case v.Kind() == reflect.Pointer && !v.IsNil() && v.Type().Elem().Implements(messageType):
		return asMessage(v.Elem().Interface())
	}
	return nil, false
}

var messageType = reflect.TypeFor[proto.Message]()

func (s *schema) Unmarshal(typeName string, writer codec.Compiled, payload []byte, into any) error {
	declared, err := s.message(typeName)
	if err != nil {
		return err
	}
	from, ok := writer.(*schema)
	if !ok {
		return errLanguage
	}
	written, body, err := from.split(payload)
	if err != nil {
		return err
	}
	if !s.accepts(declared.descriptor, from, written) {
		return fmt.Errorf("the record's type is %s, not %s", written.FullName(), typeName)
	}
	message, err := target(into, declared.descriptor)
	if err != nil {
		return err
	}
	// The plan is for the Go type, which may come from another version of the schema.
	own := message.ProtoReflect().Descriptor()
	if err := from.plan(written, own).check(body, 1); err != nil {
		return err
	}
	if err := (proto.UnmarshalOptions{NoLazyDecoding: true}).Unmarshal(body, message); err != nil {
		// Only the library's slow path names the field.
		if named := proto.Unmarshal(body, dynamicpb.NewMessage(own)); named != nil {
			err = named
		}
		return protofile.Plain(err)
	}
	return nil
}

// target returns the message to decode into, given a *Msg or a **Msg. The latter is set to a
// new message, since the old one may be in use.
func target(into any, declared protoreflect.MessageDescriptor) (proto.Message, error) {
	v := reflect.ValueOf(into)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return nil, fmt.Errorf("cannot decode a %s into %T: that is nil, or no pointer", declared.FullName(), into)
	}
	if inner := v.Type().Elem(); inner.Kind() == reflect.Pointer && inner.Implements(messageType) {
		v.Elem().Set(reflect.New(inner.Elem()))
		into = v.Elem().Interface()
	}
	message, ok := into.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("cannot decode a %s into %T, which is no Protobuf message", declared.FullName(), into)
	}
	if dynamic, ok := message.(*dynamicpb.Message); ok && dynamic.Descriptor() == nil {
		*dynamic = *dynamicpb.NewMessage(declared)
	}
	if name := message.ProtoReflect().Descriptor().FullName(); name != declared.FullName() {
		return nil, fmt.Errorf("cannot decode a %s into %T, which is a %s", declared.FullName(), into, name)
	}
	return message, nil
}
