package fleet

import (
	"slices"
	"strings"

	"github.com/kgen/kgen/specs"
)

func (f format) wrapped() bool { return specs.Format{Envelope: f.envelope}.HasEnvelope() }

// fieldOf returns the path in a source of ids or types, if that is a field.
func fieldOf(source string) (path string, ok bool) {
	return strings.CutPrefix(source, specs.IDField+":")
}

func checkEnvelope(w writer, r reader) verdict {
	switch {
	case r.wrapped() && !w.wrapped():
		return mismatch(Envelope, "The reader expects CloudEvents, and the writer sends bare values, so every record fails.").
			withCure("Give the topic the envelope cloudevents in the writer, or none in the reader.")
	case !r.wrapped() && w.envelope == specs.CloudEventsStructured:
		// A reader of bytes, or one that takes its ids from the envelope's own field, may unwrap them itself.
		return mismatch(Envelope, "The writer sends structured CloudEvents, and the reader has no envelope, so it takes the whole event for its data.").
			withCure("Give the topic the envelope cloudevents in the reader.").
			onlyWarnIf(r.codec == specs.CodecBytes || r.codec == specs.CodecJSON && r.idFrom == "field:id")
	}
	return verdict{}
}

func checkCodec(w writer, r reader) verdict {
	_, idInValue := fieldOf(r.idFrom)
	_, typeInValue := fieldOf(r.typeFrom)
	switch {
	case w.codec == r.codec:
		return verdict{}
	case r.codec == specs.CodecBytes && (idInValue || typeInValue) && w.codec.UsesRegistry():
		return mismatch(Codec, "The reader looks for a field in JSON, and the writer sends %s.", w.codec).
			withCure("Give the topic the codec %s in the reader.", w.codec)
	case r.codec == specs.CodecBytes:
		return verdict{}
	case r.codec == specs.CodecJSON && w.codec == specs.CodecBytes:
		return warning(Codec, "The reader expects json, and the writer sends bytes, which kgen cannot see.").
			withCure("Check that they are JSON, and then give the topic the codec json in the writer.")
	}
	return mismatch(Codec, "The reader expects %s, and the writer sends %s, so every record fails.", r.codec, w.codec).
		withCure("Give the topic the same codec in both.")
}

// understands reports whether the reader gets as far as the writer's values. If not, the
// rules about what they hold would only repeat that finding.
func (r reader) understands(w writer) bool {
	passes := func(v verdict) bool { return v.kind == "" || v.warning }
	return checkEnvelope(w, r).kind == "" && passes(checkCodec(w, r))
}

func checkKeys(w writer, r reader) verdict {
	if r.keys == "" || r.keys == w.keys || !r.understands(w) {
		return verdict{}
	}
	sent := "plain bytes"
	if w.keys != "" {
		sent = w.keys.Title()
	}
	return mismatch(Codec, "The reader expects keys in %s, and the writer's are %s.", r.keys.Title(), sent).
		withCure("Give the topic the same key-schema in both.")
}

func checkSubjects(w writer, r reader) verdict {
	if w.codec != r.codec || w.subjects == r.subjects {
		return verdict{}
	}
	return warning(Schema, "The reader has the subject strategy %s, and the writer %s, so the reader's schemas check does not see the writer's schemas.", r.subjects, w.subjects).
		withCure("Give the topic the subject-strategy %s in the reader.", w.subjects)
}

// presence says whether a writer's records have a header or a field.
type presence int

const (
	absent presence = iota
	upToCode
	present
)

// hasField goes by the schemas. Without one, only the team's code knows the fields.
func (w writer) hasField(path string) presence {
	lacks := func(t valueType) bool { return !t.mentions(path) }
	switch {
	case len(w.types) > 0 && !slices.ContainsFunc(w.types, lacks):
		return present
	case len(w.types) > 0 && !w.inherits && (w.codec == specs.CodecAvro || w.codec == specs.CodecProtobuf):
		return absent
	}
	return upToCode
}

func checkIDs(w writer, r reader) verdict {
	switch {
	case r.idFrom == specs.IDOffset && r.keepsIDs && w.repeats != "":
		return mismatch(IDs, "The reader takes a record's offset for its id, and the writer repeats events at new offsets: %s. The event then takes effect twice.", w.repeats).
			withCure("Give the topic the id-from %s in the reader.", r.cureForIDs())
	case !strings.Contains(r.idFrom, ":"), r.idFrom == specs.DefaultIDFrom, r.idFrom == w.idFrom, !r.understands(w):
		return verdict{} // every writer sets the header id
	case r.idFrom == specs.EnvelopeIDFrom && w.wrapped():
		return verdict{}
	}
	result := "A record without it fails."
	if !r.keepsIDs {
		result = "A record without it is named by its offset, so a resend gets another id."
	}
	cure := "Give the topic the id-from " + r.cureForIDs() + " in the reader"
	path, inField := fieldOf(r.idFrom)
	var v verdict
	switch {
	case inField && w.hasField(path) == present:
		return verdict{}
	case inField && w.hasField(path) == absent:
		return mismatch(IDs, "The reader takes ids from %s, which the writer's schema does not have. %s", r.idFrom, result).
			withCure("%s, or add the field.", cure).onlyWarnIf(!r.keepsIDs)
	case inField:
		v = warning(IDs, "The reader takes ids from %s, and kgen cannot see whether the writer's code fills that in. %s", r.idFrom, result)
	default:
		v = mismatch(IDs, "The reader takes ids from %s, and the writer puts them in %s. %s", r.idFrom, w.idPlace(), result).onlyWarnIf(!r.keepsIDs || w.isOutput && r.idFrom != specs.EnvelopeIDFrom)
	}
	if w.isOutput {
		return v.withCure("%s, unless the writer's code sets %s on each output.", cure, r.idFrom)
	}
	return v.withCure("%s, or %s in the writer.", cure, r.idFrom)
}

func (w writer) idPlace() string {
	if strings.Contains(w.idFrom, ":") {
		return w.idFrom
	}
	return specs.DefaultIDFrom
}

// cureForIDs returns the source of ids that every writer which the reader understands has.
func (r reader) cureForIDs() string {
	if r.wrapped() {
		return specs.EnvelopeIDFrom
	}
	return specs.DefaultIDFrom
}
