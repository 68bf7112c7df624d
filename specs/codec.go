package specs

import "github.com/kgen/kgen/questions"

// Codec is how the values of a topic are encoded.
type Codec string

// The values of --codec.
const (
	CodecJSON       Codec = "json"
	CodecBytes      Codec = "bytes"
	CodecAvro       Codec = "avro"
	CodecProtobuf   Codec = "protobuf"
	CodecJSONSchema Codec = "json-schema"
)

// KeyCodec is the key of --codec.
const KeyCodec = "codec"

var codecQuestion = question{
	Question: questions.Question{
		Key:     KeyCodec,
		Usage:   "form of an event's value, unless --schema implies it",
		Prompt:  "How are events encoded?",
		Help:    "The last three need a schema registry, and are in Confluent's wire format. For any other encoding, choose bytes and decode them yourself.",
		Default: string(CodecJSON),
		Choices: []questions.Choice{
			{Value: string(CodecJSON), Summary: "JSON, as a Go struct"},
			{Value: string(CodecBytes), Summary: "raw bytes"},
			{Value: string(CodecAvro), Summary: "Avro, with a schema registry", Since: questions.SchemasVersion},
			{Value: string(CodecProtobuf), Summary: "Protobuf, with a schema registry", Since: questions.SchemasVersion},
			{Value: string(CodecJSONSchema), Summary: "JSON Schema, with a schema registry", Since: questions.SchemasVersion},
		},
		Implied: func(earlier questions.Answers) string {
			if refs := SchemaRefs(earlier[KeySchema]); len(refs) > 0 {
				return string(refs[0].Language())
			}
			return ""
		},
	},
	store: func(s *Spec, value string) { s.Codec = Codec(value) },
}

// UsesRegistry reports whether each record names its schema in a registry. Each such
// codec stands for a schema language too.
func (c Codec) UsesRegistry() bool { return languages[c] != language{} }

// Language returns the codec that stands for the language of c's schemas, or "" for bytes.
func (c Codec) Language() Codec {
	switch c {
	case CodecJSON:
		return CodecJSONSchema
	case CodecBytes:
		return ""
	}
	return c
}

// Title is the name of c's schema language in a sentence.
func (c Codec) Title() string { return languages[c.Language()].title }

// Extension ends the name of a file in c's schema language.
func (c Codec) Extension() string { return languages[c.Language()].extension }

type language struct{ title, extension string }

var languages = map[Codec]language{
	CodecAvro:       {"Avro", ".avsc"},
	CodecProtobuf:   {"Protobuf", ".proto"},
	CodecJSONSchema: {"JSON Schema", ".json"},
}
