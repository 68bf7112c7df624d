package asyncapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// strategies has the names of Confluent's classes first, and then Apicurio's.
var strategies = []struct{ class, answer string }{
	{"TopicNameStrategy", "topic"}, {"RecordNameStrategy", "record"}, {"TopicRecordNameStrategy", "topic-record"},
	{"TopicIdStrategy", "topic"}, {"RecordIdStrategy", "record"}, {"TopicRecordIdStrategy", "topic-record"},
}

// hasRegistry reports whether the topic's records carry the id of a schema.
func (t *topic) hasRegistry() bool {
	return specs.Codec(t.answer(specs.KeyCodec)).UsesRegistry()
}

// flag returns the flag that gives the topic an answer of its own.
func (t *topic) flag(key, value string) string {
	name := questions.InputFlag
	if t.isOutput {
		name = questions.OutputFlag
	}
	return "--" + name + " " + questions.InputKey(t.name, key) + "=" + value
}

// readFormat finds how a topic's records are encoded. It reads no payload that a flag replaces.
func (r *reader) readFormat(t *topic) {
	r.readEnvelope(t)
	if specs.Codec(t.answer(specs.KeyCodec)) == specs.CodecBytes && t.given[specs.KeySchema] == "" || t.answer(specs.KeySchema) == noSchema {
		return
	}
	var language specs.Codec
	if own := specs.SchemaRefs(t.given[specs.KeySchema]); len(own) == 0 {
		language = r.readValues(t)
	} else if language = own[0].Language(); specs.Codec(t.answers[specs.KeyCodec]).Language() != language {
		delete(t.answers, specs.KeyCodec)
	}
	if r.err != nil {
		return
	}
	if t.answer(specs.KeyCodec) == "" {
		t.answers[specs.KeyCodec] = string(r.codecFor(t, language))
	}
	if language != "" && t.hasRegistry() {
		r.readRegistryBindings(t)
		r.readKey(t, language)
	}
}

// readValues gives each of a topic's kinds its payload, and returns their one language.
func (r *reader) readValues(t *topic) specs.Codec {
	var first payload
	for _, k := range t.kinds {
		k.value = r.value(k.message, specs.Envelope(t.answer(specs.KeyEnvelope)))
		if first = cmp.Or(first, k.value); k.value.language != "" && k.value.language != first.language {
			r.fail(k.place, "%s has messages in both %s and %s, and a topic has one codec: keep one language, or take the values undecoded with %s",
				t.name, first.language.Title(), k.value.language.Title(), t.flag(specs.KeyCodec, "bytes"))
		}
	}
	if first.language == "" {
		return ""
	}
	if i := slices.IndexFunc(t.kinds, func(k *kind) bool { return k.value.language == "" }); i >= 0 {
		r.fail(t.kinds[i].place, "this message has no %s payload, and others of %s have: give it one, or take the values undecoded with %s", first.language.Title(), t.name, t.flag(specs.KeyCodec, "bytes"))
	}
	if codec := specs.Codec(t.answer(specs.KeyCodec)); codec != "" && codec.Language() != first.language {
		r.fail(first.schema.place, "the codec of %s is %s, and this payload is in %s: leave the codec to the document, or give a schema for it with %s", t.name, codec, first.language.Title(), t.flag(specs.KeySchema, "FILE"))
	}
	return first.language
}

func (r *reader) readEnvelope(t *topic) {
	if t.answer(specs.KeyEnvelope) != "" || len(t.kinds) == 0 {
		return
	}
	first := r.envelope(t.kinds[0].message)
	for _, k := range t.kinds[1:] {
		if (r.envelope(k.message) == specs.NoEnvelope) != (first == specs.NoEnvelope) {
			r.fail(k.place, "only some messages of %s are CloudEvents, and a topic has one envelope: make them agree, or choose with %s", t.name, t.flag(specs.KeyEnvelope, "VALUE"))
		}
	}
	if first != specs.NoEnvelope {
		t.answers[specs.KeyEnvelope] = string(first)
	}
}

// codecFor returns the codec of payloads in a language. JSON is plain unless the document names a registry.
func (r *reader) codecFor(t *topic, l specs.Codec) specs.Codec {
	if l == "" {
		r.note("the values of %s stay bytes, since it has no payload in JSON, Avro or Protobuf", t.name)
		return specs.CodecBytes
	}
	named := r.binding(t, "schemaIdLocation") != nil || r.binding(t, "schemaLookupStrategy") != nil
	for _, c := range t.channels {
		for _, server := range r.servers(c) {
			named = named || r.find(layers{server}, "bindings", "kafka", "schemaRegistryUrl") != nil
		}
	}
	if !named && l == jsonSchema {
		return specs.CodecJSON
	} else if !named {
		r.note("the document names no schema registry, and kgen takes its %s to be in Confluent's wire format, which needs one: for bare values, use --codec bytes", l.Title())
	}
	return l
}

// binding returns a value of the messages' Kafka bindings, on which they must agree.
func (r *reader) binding(t *topic, key string) (first *node) {
	for _, k := range t.kinds {
		value := r.find(k.layers, "bindings", "kafka", key)
		if first = cmp.Or(first, value); value != nil && value.scalar() != first.scalar() {
			r.fail(value.place, "%s is %s here and %s for another message of %s, and a topic has one: make them agree", key, spelling.Quote(value.scalar()), spelling.Quote(first.scalar()), t.name)
		}
	}
	return first
}

func (r *reader) readRegistryBindings(t *topic) {
	const otherFraming = "kgen uses Confluent's wire format, with 4 bytes of id in the payload, and %s is %s: take the values undecoded with %s, or if they do have that format, say so with %s"
	for _, key := range []string{"schemaIdLocation", "schemaIdPayloadEncoding"} {
		value := r.binding(t, key)
		if value != nil && t.given[specs.KeyCodec] == "" && !slices.Contains([]string{"payload", "confluent", "4"}, strings.ToLower(value.scalar())) {
			r.fail(value.place, otherFraming, key, spelling.Quote(value.scalar()), t.flag(specs.KeyCodec, "bytes"), t.flag(specs.KeyCodec, t.answer(specs.KeyCodec)))
		}
	}
	if t.given[specs.KeySubjectStrategy] != "" {
		return
	}
	stated := cmp.Or(r.binding(t, "schemaLookupStrategy"),
		r.find(layers{t.channels[0].node}, "bindings", "kafka", "topicConfiguration", "confluent.value.subject.name.strategy"))
	for _, s := range strategies {
		if strings.EqualFold(simpleName(stated.scalar()), s.class) {
			t.answers[specs.KeySubjectStrategy] = s.answer
			return
		}
	}
	if stated != nil {
		r.fail(stated.place, "kgen does not know the subject strategy %s: choose topic, record or topic-record with %s", spelling.Quote(stated.scalar()), t.flag(specs.KeySubjectStrategy, "VALUE"))
	}
}

func (r *reader) readKey(t *topic, value specs.Codec) {
	for _, k := range t.kinds {
		if t.given[specs.KeyKeySchema] != "" {
			return
		}
		p := r.key(k.message, value)
		if p.language == "" {
			if r.find(k.layers, "bindings", "kafka", "key") != nil {
				r.note("the keys of %s stay plain bytes: if the registry has their schema too, give it with %s", t.name, t.flag(specs.KeyKeySchema, "FILE"))
			}
			continue
		}
		key := r.extract(p, specs.GoName(t.name)+"Key")
		if t.key = cmp.Or(t.key, key); !key.equals(t.key) {
			r.fail(p.schema.place, "the messages of %s have different keys, and a topic has one schema for its keys: make them agree, or give it with %s", t.name, t.flag(specs.KeyKeySchema, "FILE"))
		}
	}
}
