// Package wire gives a run's events the codecs and the envelopes of the project's topics,
// and holds the run's schema registry. The team's own registry is never used.
package wire

import (
	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/avro"
	"github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/engine/codec/protobuf"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/rig/standin"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/specs"
)

var codecs = map[specs.Codec]codec.Codec{specs.CodecAvro: avro.Codec, specs.CodecProtobuf: protobuf.Codec, specs.CodecJSONSchema: jsonschema.Codec}

// Formats returns the format of each topic that uses a registry, by its declared name. The
// types are those of the probe's events, in place of the team's.
func Formats(spec specs.Spec) map[string]codec.Format {
	formats := make(map[string]codec.Format)
	for _, topic := range spec.Topics() {
		declared, types := spec.Format(topic), spec.Types(topic)
		if !declared.Codec.UsesRegistry() {
			continue
		}
		f := codec.Format{Value: codec.Encoding{Codec: codecs[declared.Codec]}, Subjects: declared.Subjects}
		for _, t := range types.Values {
			f.Value.Types = append(f.Value.Types, codec.Type{Event: t.Event})
		}
		if types.Key != nil {
			f.Key = codec.Encoding{Codec: codecs[types.Key.Language], Types: make([]codec.Type, 1)}
		}
		formats[topic] = f
	}
	return standin.Formats(formats, func(topic string) []byte { return sample(spec, topic) })
}

// sample returns a value with every field that an event in the topic can have.
func sample(spec specs.Spec, topic string) []byte {
	e := event.Event{Value: probe.Payload{Kind: probe.Flaky, Reuses: "id", Route: "type"}.Value()}
	in, _ := spec.Input(topic)
	// Neither stamp can fail on a JSON object.
	if in.TypeKind() == specs.IDField {
		e, _ = event.Field(in.TypeName()).Stamp(e, "text")
	}
	if in.IDKind() == specs.IDField {
		e, _ = event.Field(in.IDName()).Stamp(e, "text")
	}
	return e.Value
}
