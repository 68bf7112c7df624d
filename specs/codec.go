package specs

import "github.com/kgen/kgen/questions"

// Codec is the form in which the starter handler receives a record's value.
type Codec string

// The values of --codec.
const (
	CodecJSON  Codec = "json"
	CodecBytes Codec = "bytes"
)

// KeyCodec is the key of --codec.
const KeyCodec = "codec"

var codecQuestion = question{
	Question: questions.Question{
		Key:     KeyCodec,
		Usage:   "form of an event's value",
		Prompt:  "How are events encoded?",
		Help:    "This chooses the starter code, which is yours to change. For Avro or Protobuf, choose bytes and decode them yourself.",
		Default: string(CodecJSON),
		Choices: []questions.Choice{
			{Value: string(CodecJSON), Summary: "JSON, as a Go struct"},
			{Value: string(CodecBytes), Summary: "raw bytes"},
		},
	},
	store: func(s *Spec, value string) { s.Codec = Codec(value) },
}
