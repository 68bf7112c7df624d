package asyncapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// maxFieldDepth is how deep in a payload a type is looked for.
const maxFieldDepth = 3

// readEvents finds how a record says which of its topic's messages it is.
func (r *reader) readEvents(t *topic) {
	if r.err != nil || len(t.kinds) == 0 {
		return
	}
	if !t.reads {
		r.nameSentEvents(t)
		return
	}
	all := slices.Concat(t.kinds, t.ignored)
	source := t.answer(specs.KeyTypeFrom)
	if source == "" {
		source = r.findSource(t, all)
	}
	switch {
	case source == "" && t.given[specs.KeyEvents] != "":
		source = specs.DefaultTypeFrom
		if t.hasEnvelope() {
			source = specs.EnvelopeTypeFrom
		}
	case source == "":
		r.requireOneKind(t)
		return
	}
	names := r.typesAt(t, source, all)
	for i, k := range all {
		if k.event = k.name; names != nil {
			k.event = names[i]
		}
		if k.event == "" {
			r.fail(k.place, "the message has no name, which its type at %s would be: give it one", source)
		}
		if r.canonical(k.place, t.name, specs.KeyEvents, k.event) != k.event || strings.Contains(k.event, ",") {
			r.fail(k.place, "%s cannot be an event type: it has a comma, or spaces around it", spelling.Quote(k.event))
		}
	}
	t.answers[specs.KeyTypeFrom] = source
	t.listEvents()
}

// listEvents sets events and ignore. A flag that lists either moves the other types to the opposite list.
func (t *topic) listEvents() {
	wanted, unwanted := questions.Items(t.given[specs.KeyEvents]), questions.Items(t.given[specs.KeyIgnore])
	all, handled := slices.Concat(t.kinds, t.ignored), t.kinds
	var events, ignore []string
	t.kinds = nil
	for _, k := range all {
		i := slices.IndexFunc(wanted, func(name string) bool { return name == k.event || specs.GoName(name) == specs.GoName(k.event) })
		if i >= 0 {
			k.event = wanted[i]
		}
		if i >= 0 || len(wanted) == 0 && slices.Contains(handled, k) && !slices.Contains(unwanted, k.event) {
			t.kinds, events = append(t.kinds, k), union(events, []string{k.event})
		} else {
			ignore = union(ignore, []string{k.event})
		}
	}
	t.answers[specs.KeyEvents] = questions.List(events...)
	t.answers[specs.KeyIgnore] = questions.List(union(ignore, questions.Items(t.answers[specs.KeyIgnore]))...)
}

// nameSentEvents gives the messages of a topic that is only written their types as CloudEvents.
func (r *reader) nameSentEvents(t *topic) {
	var names []string
	if t.hasEnvelope() {
		names = r.typesAt(t, specs.EnvelopeTypeFrom, t.kinds)
	}
	for i, k := range t.kinds {
		if k.event = r.find(k.layers, extensionKey, "event").scalar(); k.event == "" && names != nil {
			k.event = names[i]
		}
		if k.event != "" {
			k.event = r.canonical(k.place, t.name, specs.KeyEvents, k.event)
		}
	}
}

func (t *topic) hasEnvelope() bool {
	return specs.Envelope(cmp.Or(t.answer(specs.KeyEnvelope), string(specs.NoEnvelope))) != specs.NoEnvelope
}

// findSource returns a value of type-from that tells all the messages apart, or "".
func (r *reader) findSource(t *topic, all []*kind) string {
	if t.hasEnvelope() && r.typesAt(t, specs.EnvelopeTypeFrom, all) != nil {
		return specs.EnvelopeTypeFrom
	}
	if len(all) == 1 {
		return ""
	}
	var headers []string
	for _, name := range r.propertyNames(r.headers(all[0].message)) {
		headers = append(headers, specs.IDHeader+":"+name)
	}
	if source := r.firstSource(t, all, headers); source != "" {
		return source
	}
	// The schemas of a flag name their own events.
	if t.hasRegistry() && t.given[specs.KeySchema] == "" && r.typesAt(t, specs.TypeFromSchema, all) != nil {
		return specs.TypeFromSchema
	}
	if specs.Codec(t.answer(specs.KeyCodec)) != specs.CodecJSON {
		return ""
	}
	return r.firstSource(t, all, r.fields(r.jsonValue(t, all[0]), specs.IDField+":", 1))
}

// firstSource returns a candidate at which every message has a constant of its own, and
// prefers one that is named like a type.
func (r *reader) firstSource(t *topic, all []*kind, candidates []string) string {
	for _, word := range []string{"type", ""} {
		for _, source := range candidates {
			usable := specs.Form().Set(questions.Answers{}, questions.InputKey(t.name, specs.KeyTypeFrom), source) == nil
			if strings.Contains(strings.ToLower(source), word) && usable && r.typesAt(t, source, all) != nil {
				return source
			}
		}
	}
	return ""
}

// fields returns the paths at which a schema may have a type, each after prefix.
func (r *reader) fields(schema []*node, prefix string, depth int) (paths []string) {
	var nested []string
	for _, name := range r.propertyNames(schema) {
		if strings.Contains(name, ".") {
			continue
		}
		property := r.property(schema, name)
		if r.constant(property) != nil || depth == 1 && r.discriminator(schema) == name {
			paths = append(paths, prefix+name)
		} else if depth < maxFieldDepth {
			nested = append(nested, r.fields(property, prefix+name+".", depth+1)...)
		}
	}
	return append(paths, nested...)
}

// discriminator returns the property whose value is the name of the schema that a value has.
func (r *reader) discriminator(schema []*node) string {
	for _, part := range r.parts(schema) {
		if d := part.get("discriminator"); d != nil && d.get("mapping") == nil {
			return cmp.Or(d.scalar(), d.get("propertyName").scalar())
		}
	}
	return ""
}

func (r *reader) jsonValue(t *topic, k *kind) []*node {
	if p := r.value(k.message, specs.Envelope(t.answer(specs.KeyEnvelope))); p.language == jsonSchema {
		return []*node{p.schema}
	}
	return nil
}

// typesAt returns the type that each message has at a source, or nil unless each has its own.
func (r *reader) typesAt(t *topic, source string, kinds []*kind) (names []string) {
	for _, k := range kinds {
		name := r.find(k.layers, extensionKey, "event").scalar()
		if name == "" || t.reads && source != t.answers[specs.KeyTypeFrom] {
			name = r.typeAt(t, source, k)
		}
		if name == "" || slices.Contains(names, name) {
			return nil
		}
		names = append(names, name)
	}
	if source != specs.TypeFromSchema || t.answers[specs.KeyTypeFrom] == source {
		return names
	}
	var simple []string
	for _, name := range names {
		simple = union(simple, []string{simpleName(name)})
	}
	if len(simple) < len(names) {
		return names
	}
	return simple
}

func (r *reader) typeAt(t *topic, source string, k *kind) string {
	envelope := specs.Envelope(t.answer(specs.KeyEnvelope))
	switch from, name, _ := strings.Cut(source, ":"); {
	case from == specs.TypeFromSchema:
		p := r.value(k.message, envelope)
		if p.language == jsonSchema { // the registry knows no title that kgen would make up
			return cmp.Or(p.pick, p.schema.get("title").scalar())
		} else if p.language != "" {
			return r.extract(p, k.name).typeName
		}
		return ""
	case from == specs.IDField:
		schema := r.jsonValue(t, k)
		if constant := r.constant(r.property(schema, strings.Split(name, ".")...)); constant != nil || r.discriminator(schema) != name {
			return constant.scalar()
		}
		return r.value(k.message, envelope).schemaName
	case source == specs.EnvelopeTypeFrom && r.contentType(k.message) == structuredType:
		if whole := r.wholeValue(k.message); whole.language == jsonSchema {
			return r.constant(r.property([]*node{whole.schema}, "type")).scalar()
		}
		return ""
	default:
		return r.constant(r.property(r.headers(k.message), name)).scalar()
	}
}

// requireOneKind refuses a topic without events unless one handler can rightly decode all its records.
func (r *reader) requireOneKind(t *topic) {
	first := t.kinds[0]
	if first.value.language == "" {
		return
	}
	want := r.extract(first.value, "")
	for _, k := range slices.Concat(t.kinds[1:], t.ignored) {
		if p := r.value(k.message, specs.Envelope(t.answer(specs.KeyEnvelope))); p.language == "" || !r.extract(p, "").equals(want) {
			r.fail(k.place, "%s carries several messages, and nothing says which one a record is: give each a const in one header or field; "+
				"or if a record has its message's name, say where, as in %s; or take all records in one handler with %s",
				t.name, t.flag(specs.KeyTypeFrom, specs.DefaultTypeFrom), t.flag(specs.KeyCodec, "bytes"))
		}
	}
	t.kinds = t.kinds[:1]
}
