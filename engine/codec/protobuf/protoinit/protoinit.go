// Package protoinit is where the Protobuf types that kgen generates register themselves.
//
// Code from protoc registers in global tables, and panics at start-up if a file's or a
// type's name is there already. That would happen to a program with two services that share
// a schema, or with a gRPC client that was generated from one of the same files.
package protoinit

import (
	"errors"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// Files stands in for the global table of files. It only serves a descriptor's list of
// imports: the types of fields are linked without it.
var Files files

type files struct {
	mu  sync.Mutex
	own protoregistry.Files
}

// RegisterFile keeps the first file of each name.
func (f *files) RegisterFile(file protoreflect.FileDescriptor) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.own.RegisterFile(file) // fails only if a name is taken
	return nil
}

// FindFileByPath looks among the generated files, and then among the program's others.
func (f *files) FindFileByPath(path string) (protoreflect.FileDescriptor, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if file, err := f.own.FindFileByPath(path); err == nil {
		return file, nil
	}
	return protoregistry.GlobalFiles.FindFileByPath(path)
}

// FindDescriptorByName looks among the generated files, and then among the program's others.
func (f *files) FindDescriptorByName(name protoreflect.FullName) (protoreflect.Descriptor, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if found, err := f.own.FindDescriptorByName(name); err == nil {
		return found, nil
	}
	return protoregistry.GlobalFiles.FindDescriptorByName(name)
}

// Types stands in for the global table of types, in which the protobuf library looks up
// extensions and the content of an Any.
type Types struct {
	// Global puts each type in that table, unless its name is taken.
	Global bool
}

// RegisterMessage implements what generated code calls.
func (t Types) RegisterMessage(message protoreflect.MessageType) error {
	if !t.admits(message.Descriptor().FullName()) {
		return nil
	}
	return protoregistry.GlobalTypes.RegisterMessage(message)
}

// RegisterEnum implements what generated code calls.
func (t Types) RegisterEnum(enum protoreflect.EnumType) error {
	if !t.admits(enum.Descriptor().FullName()) {
		return nil
	}
	return protoregistry.GlobalTypes.RegisterEnum(enum)
}

// RegisterExtension implements what generated code calls.
func (t Types) RegisterExtension(extension protoreflect.ExtensionType) error {
	field := extension.TypeDescriptor()
	_, err := protoregistry.GlobalTypes.FindExtensionByNumber(field.ContainingMessage().FullName(), field.Number())
	if err == nil || !t.admits(field.FullName()) {
		return nil
	}
	return protoregistry.GlobalTypes.RegisterExtension(extension)
}

func (t Types) admits(name protoreflect.FullName) bool {
	// A name that an enum or an extension has gives another error.
	_, err := protoregistry.GlobalTypes.FindMessageByName(name)
	return t.Global && errors.Is(err, protoregistry.NotFound)
}
