package specs

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kgen/kgen/schemas"
)

// Schemas is what a project's schema files hold. The generator reads them.
type Schemas struct {
	Topics map[string]TopicTypes // of each input and output that has a schema
	// Go has the generated types, by their paths below SchemasDir.
	Go map[string][]byte
	// Names are those that Go declares in the package at SchemasDir.
	Names schemas.Names
	// Files has every file that was read, and New those that the project is yet to get,
	// by their paths from its folder.
	Files, New map[string][]byte
	// Copied lists the files that are missing, for which the project's copy was read.
	Copied []string
}

// TopicTypes are the types that one topic's records can have.
type TopicTypes struct {
	// Values has at least one. An input that the service reads has exactly one for
	// each of its events, in their order, or else a single one.
	Values []Type
	Key    *Type // nil if keys are plain bytes
}

// Type is the type of a value or a key.
type Type struct {
	schemas.Type
	// Language is the codec that stands for the language of its schema.
	Language Codec
	// Event is its name among an input's events, or the EVENT of EVENT=FILE, if it has one.
	Event string
	// Starter is set for the starter's deposit as kgen wrote it: Account, Amount and,
	// in a versioned service, Version.
	Starter bool
}

// Types returns those of an input or an output. It has none if the topic has no schema.
func (s Spec) Types(topic string) TopicTypes {
	if s.Schemas == nil {
		return TopicTypes{}
	}
	return s.Schemas.Topics[topic]
}

// TypeOf returns the type of an input's event or, if event is empty, the first type of any topic.
func (s Spec) TypeOf(topic, event string) (Type, bool) {
	values := s.Types(topic).Values
	if i := slices.IndexFunc(values, func(t Type) bool { return event == "" || t.Event == event }); i >= 0 {
		return values[i], true
	}
	return Type{}, false
}

// SchemasDir is the folder of the generated package that has the schemas and their
// types. That of a package is not internal, since the code around it needs the types.
func (s Spec) SchemasDir() string {
	if s.IsPackage() {
		return "schemas"
	}
	return "internal/schemas"
}

// SchemasImport is the import path of that package.
func (s Spec) SchemasImport() string { return path.Join(s.Module, s.SchemasDir()) }

// ModuleHolds reports whether a file, by its path from the project, is inside the
// project's Go module, so that every checkout has it.
func (s Spec) ModuleHolds(file string) bool {
	if dir, inHost := strings.CutPrefix(s.Module, s.HostModule+"/"); inHost && !path.IsAbs(file) {
		file = path.Join(dir, file)
	}
	return fs.ValidPath(file)
}
