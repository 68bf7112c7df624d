// Package codec says how the values and keys of a topic are encoded when they have a
// schema. Start with [Format].
//
// Such a record is in Confluent's wire format: a zero byte, the four bytes of a schema's
// id in a registry, and a payload. A [Codec] deals with payloads only. Each is a package
// below this one, and package registry deals with the ids.
package codec

// Format is how one topic's records are encoded.
type Format struct {
	// Key is the zero value for a topic whose keys are plain bytes.
	Value, Key Encoding
	Subjects   Strategy
}

// Encoding lists the types that a topic's values, or its keys, may have.
type Encoding struct {
	Codec Codec
	Types []Type
}

// Strategy says under which subject a registry keeps a topic's schemas.
type Strategy string

// The strategies have the names of Confluent's, in which the first is the default too.
const (
	TopicName       Strategy = "topic"        // TOPIC-value and TOPIC-key
	RecordName      Strategy = "record"       // the type's full name
	TopicRecordName Strategy = "topic-record" // TOPIC-NAME
)

// Type is a record in Avro, a message in Protobuf, or a JSON Schema with a title.
type Type struct {
	// Name is the full name that Schema gives the type.
	Name   string
	Schema *Schema
	// Go is a nil pointer to the Go type that holds such a value.
	Go any
	// Event is the name under which the service's routes know the type, if it has routes.
	Event string
}

// Schema is a schema as a registry holds it.
type Schema struct {
	// Name is what a schema that imports this one calls it: a path in Protobuf, a full
	// name in Avro, or a reference in JSON Schema.
	Name    string
	Text    string
	Imports []*Schema
}

// Codec is one schema language, with its encoding.
type Codec interface {
	// Name is avro, protobuf or json-schema.
	Name() string
	// Compile parses the service's own schema, or one from the registry. It does no I/O.
	Compile(*Schema) (Compiled, error)
}

// Compiled is a schema that is ready for use, from any number of goroutines.
//
// A payload is what follows the schema's id. In Protobuf, it begins with the message's
// indexes. No method changes a value to make it fit: that is an error, which names the
// field. No result shares memory with an argument.
type Compiled interface {
	// TypeOf returns the full name of the type of a payload that this schema wrote.
	TypeOf(payload []byte) (string, error)
	// Marshal encodes a Go value of the named type, or a pointer to one. Equal values
	// give equal bytes, since a consumer tells a resend from another event by those.
	Marshal(typeName string, value any) ([]byte, error)
	// Unmarshal decodes a payload into a pointer to a Go value of the named type. Writer
	// is the schema that wrote the payload, which may be older or newer than this one.
	Unmarshal(typeName string, writer Compiled, payload []byte, into any) error
	// FromJSON is Marshal for a value as a person would write it in JSON.
	FromJSON(typeName string, text []byte) ([]byte, error)
	// ToJSON returns a payload that this schema wrote as one line that FromJSON reads.
	// Its fields have the names that they have in the schema.
	ToJSON(payload []byte) ([]byte, error)
}
