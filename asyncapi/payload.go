package asyncapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/specs"
)

// The schema languages, each as the codec that stands for it.
const (
	jsonSchema = specs.CodecJSONSchema
	avro       = specs.CodecAvro
	protobuf   = specs.CodecProtobuf
)

const structuredType = "application/cloudevents+json"

// A payload is the schema of a value or of a key. The zero value stands for plain bytes.
type payload struct {
	schema     *node
	language   specs.Codec
	schemaName string // under components, or as a file
	pick       string // which of the schema's types it is, if the document says
	dialect    string // of a JSON Schema, if its format says
	openAPI    bool
	imports    *node
}

// languageOf reads a schemaFormat. It returns "" for a language that kgen lacks.
func languageOf(format string) (_ specs.Codec, version string) {
	format, version, _ = strings.Cut(strings.ToLower(strings.ReplaceAll(format, " ", "")), ";version=")
	switch {
	case strings.Contains(format, "avro"):
		return avro, version
	case strings.Contains(format, "protobuf"):
		return protobuf, version
	case format == "application/json", strings.Contains(format, "asyncapi"), strings.Contains(format, "openapi"), strings.HasPrefix(format, "application/schema"):
		return jsonSchema, version
	}
	return "", version
}

// readSchema reads a schema, which may state its own format. Otherwise that is format,
// which may be nil.
func (r *reader) readSchema(written, format *node) (p payload) {
	// A JSON Schema's root may have a $ref beside keywords of its own.
	follow := func(n *node) *node { return r.followUntil(n, "$schema", "$defs", "definitions") }
	n := follow(written)
	for depth := 0; n != nil && r.spend(n.place, 0, depth); depth++ {
		named := n
		if n.name == "schema" && n.parent.get("schemaFormat") != nil {
			named = n.parent
		}
		if named.parent == nil || named.parent.name == "schemas" {
			p.schemaName = cmp.Or(named.name, named.fileName(), p.schemaName)
		}
		// A JSON Schema may have a keyword of that name too.
		wraps := n.get("schema") != nil && (n.get("schemaFormat") != nil || depth == 0 && n.get("type") == nil)
		if wraps || named != n {
			format, p.imports = cmp.Or(named.get("schemaFormat"), format), r.object(r.find(layers{named}, extensionKey, "imports"))
		}
		if !wraps {
			break
		}
		n = follow(n.get("schema"))
	}
	if p.schema = n; n == nil || r.err != nil {
		return payload{}
	}
	var version string
	switch ext := extension(n.file.path); {
	case format.scalar() != "":
		if p.language, version = languageOf(format.text); p.language == "" {
			r.fail(format.place, "kgen reads schemas in JSON Schema, Avro and Protobuf, and the format is %s: convert the schema, or take the values undecoded with --codec bytes", spelling.Quote(format.text))
		}
		p.openAPI = strings.Contains(format.text, "openapi")
	case ext == ".proto":
		p.language = protobuf
	case ext == ".avsc" || n.get("type").scalar() == "record":
		p.language = avro
	default:
		p.language = jsonSchema
	}
	if p.language == jsonSchema {
		p.dialect = dialects[version]
	}
	if p.language != protobuf && strings.IndexAny(strings.TrimSpace(n.scalar()), `{["`) == 0 {
		p.schema = r.parseEmbedded(n)
	}
	if p.schema == nil {
		return payload{}
	}
	return p
}

// dialects has the $schema for each version that a schemaFormat may name.
var dialects = map[string]string{
	"draft-04": "http://json-schema.org/draft-04/schema#",
	"draft-06": "http://json-schema.org/draft-06/schema#",
	"2019-09":  "https://json-schema.org/draft/2019-09/schema",
	"2020-12":  "https://json-schema.org/draft/2020-12/schema",
}

// parseEmbedded reads JSON that the document has as a string. It is a file of its own to references.
func (r *reader) parseEmbedded(n *node) *node {
	if !r.spend(n.place, valueBytes*len(n.text)/8, 0) {
		return nil
	}
	f := &file{path: n.file.path, ids: map[string]*node{}, embedded: true}
	f.root = r.parseJSON(n.text, func(line int) place { return place{f, n.lineOf(line).line} })
	return f.root
}

// contentType returns a message's, in lower case and without parameters.
func (r *reader) contentType(m *message) string {
	stated := cmp.Or(r.find(m.layers, "contentType"), r.constant(r.property(r.headers(m), "content-type")), r.root.get("defaultContentType"))
	mediaType, _, _ := strings.Cut(strings.ToLower(stated.scalar()), ";")
	return strings.TrimSpace(mediaType)
}

// headers returns the schemas of a message's headers, from it and from its traits.
func (r *reader) headers(m *message) (found []*node) {
	for _, layer := range m.layers {
		if p := r.readSchema(layer.get("headers"), nil); p.language == jsonSchema {
			found = append(found, p.schema)
		}
	}
	return found
}

// envelope returns a message's value of --envelope.
func (r *reader) envelope(m *message) specs.Envelope {
	switch contentType := r.contentType(m); {
	case contentType == structuredType:
		return specs.CloudEventsStructured
	case strings.HasPrefix(contentType, "application/cloudevents"):
		r.fail(m.place, "kgen reads CloudEvents one to a record, in binary mode or as JSON, and the content type is %s: take the records undecoded with --envelope none --codec bytes", spelling.Quote(contentType))
	}
	for _, name := range r.propertyNames(r.headers(m)) {
		if slices.Contains([]string{"ce_specversion", "ce_type", "ce_id"}, name) {
			return specs.CloudEvents
		}
	}
	r.requireLocal(r.headers(m))
	return specs.NoEnvelope
}

// wholeValue returns the schema of a record's value, with any envelope.
func (r *reader) wholeValue(m *message) payload {
	return r.readSchema(r.find(m.layers, "payload"), r.find(m.layers, "schemaFormat"))
}

// value returns the schema of what a handler gets.
func (r *reader) value(m *message, envelope specs.Envelope) payload {
	p, contentType := r.wholeValue(m), r.contentType(m)
	if contentType == structuredType && envelope != specs.NoEnvelope && p.language == jsonSchema {
		p = r.eventData(p)
	} else if p.language == jsonSchema && !describesJSON(p.schema, contentType) {
		return payload{}
	}
	if p.language != "" {
		p.pick = r.find(m.layers, extensionKey, "type").scalar()
	}
	return p
}

// describesJSON is false for a JSON Schema that stands for text, XML or other bytes.
func describesJSON(schema *node, contentType string) bool {
	isString := schema.get("type").scalar() == "string"
	if contentType == "" {
		return !isString
	}
	return strings.HasSuffix(contentType, "json") && (!isString || schema.get("format").scalar() != "binary")
}

// eventData returns the schema of the data in a structured CloudEvent. A payload that has
// none of an event's attributes is the data itself.
func (r *reader) eventData(event payload) payload {
	whole := []*node{event.schema}
	if data := r.find(whole, extensionKey, "data"); data != nil {
		return r.readSchema(data, nil)
	}
	// CloudEvents' own schema, as a part of allOf, lets the data be anything.
	data := slices.DeleteFunc(r.property(whole, "data"), func(n *node) bool {
		return slices.ContainsFunc(r.parts([]*node{n}), func(part *node) bool {
			return part.get("type").is(jsondoc.Array) && len(part.get("type").items) >= 5
		})
	})
	if len(data) > 0 {
		p := r.readSchema(data[0], nil)
		p.openAPI, p.dialect = event.openAPI, cmp.Or(p.dialect, event.dialect)
		return p
	}
	r.requireLocal(whole)
	if names := r.propertyNames(whole); slices.Contains(names, "specversion") || slices.Contains(names, "source") && slices.Contains(names, "type") {
		return payload{}
	}
	return event
}

// isTombstone reports whether a message stands for a record without a value.
func (r *reader) isTombstone(m *message) bool {
	kind := r.find(m.layers, "payload").get("type")
	return kind.is(jsondoc.Null) || kind.scalar() == "null"
}

// key returns the schema of a message's key. A string or a number is taken for plain
// bytes, as Kafka's own serializers write it, unless its schema names a format.
func (r *reader) key(m *message, value specs.Codec) payload {
	written := r.find(m.layers, "bindings", "kafka", "key")
	p := r.readSchema(written, nil)
	p.pick = r.find(m.layers, extensionKey, "key-type").scalar()
	isObject := p.schema.get("type").scalar() == "object" || p.schema.get("properties") != nil
	switch {
	case p.language != jsonSchema || isObject || r.follow(written).get("schemaFormat") != nil:
		return p
	case value == avro && avroName(p.schema, "") != "":
		p.language = avro
		return p
	}
	return payload{}
}

// textOf returns a schema as the content of a file.
func (r *reader) textOf(schema *node) (t text) {
	if r.err == nil {
		t = schema.indented()
	}
	if len(t.content) > schemas.MaxFileBytes {
		r.fail(schema.place, "with all that it refers to, the schema is larger than the limit of %d MiB: keep only what the service uses", schemas.MaxFileBytes>>20)
	}
	return t
}

// extract returns a payload as a file, which is named name if nothing else names it.
func (r *reader) extract(p payload, name string) *schemaFile {
	extract := map[specs.Codec]func(payload, string) *schemaFile{jsonSchema: r.extractJSONSchema, avro: r.extractAvro, protobuf: r.extractProtobuf}
	f := extract[p.language](p, name)
	r.spend(p.schema.place, len(f.content), 0)
	return f
}
