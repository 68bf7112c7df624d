package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/specs"
)

// bySchema reports whether the type that a value was written as chooses the reader's handler.
func (r reader) bySchema() bool {
	return r.codec.UsesRegistry() && (r.typeFrom == specs.TypeFromSchema || len(r.events) == 0)
}

// typeFor returns the reader's type for one that is sent. As in the engine, one with the
// same name comes first.
func (r reader) typeFor(sent valueType) (valueType, bool) {
	i := slices.IndexFunc(r.types, func(t valueType) bool { return t.name == sent.name })
	if i < 0 {
		i = slices.IndexFunc(r.types, func(t valueType) bool { return t.reads(sent) })
	}
	if i < 0 {
		return valueType{}, false
	}
	return r.types[i], true
}

// sentTo returns the writer's event types as the reader would name them, or nil if only
// its code knows them. Sure is false if its code may send fewer, or others.
func (w writer) sentTo(r reader) (names []string, sure bool) {
	switch {
	case r.bySchema() && len(r.types) > 0:
		for _, sent := range w.types {
			own, known := r.typeFor(sent)
			simple := sent.name[strings.LastIndexByte(sent.name, '.')+1:]
			switch {
			case known:
				names = append(names, cmp.Or(own.event, own.name))
			case slices.Contains(r.ignore, simple):
				names = append(names, simple)
			default:
				names = append(names, sent.name)
			}
		}
		return names, !w.inherits
	case r.typeFrom == w.typeFrom && !r.bySchema():
		return w.events, true
	case r.typeFrom == specs.EnvelopeTypeFrom && w.wrapped() && w.codec.UsesRegistry():
		sure = !w.inherits
		for _, sent := range w.types {
			names, sure = append(names, cmp.Or(sent.event, sent.name)), sure && sent.event != ""
		}
		return names, sure
	}
	return nil, false
}

func checkEvents(w writer, r reader) verdict {
	if len(r.events) == 0 && !r.bySchema() || !r.understands(w) {
		return verdict{}
	}
	sent, sure := w.sentTo(r)
	if sent == nil && !r.bySchema() {
		return checkTypeSource(w, r)
	}
	unknown := slices.DeleteFunc(slices.Clone(sent), r.accepts)
	switch {
	case len(unknown) == 0:
		return verdict{}
	case len(r.events) == 0:
		return mismatch(Events, "The writer sends %s, and the reader decodes every record as %s, so those fail.", prose.Few(unknown), r.types[0].name).
			withCure("Give the reader the writer's schemas, or list its events and ignore the rest.").onlyWarnIf(!sure)
	}
	return mismatch(Events, "The writer sends %s, and the reader has only %s, so those records fail.", prose.Few(unknown), prose.Few(r.events)).
		withCure("List each under the topic's events or ignore in the reader, as the writer spells it.").onlyWarnIf(!sure)
}

// accepts reports whether a record of a type is handled or ignored.
func (r reader) accepts(name string) bool {
	if len(r.events) == 0 {
		return name == cmp.Or(r.types[0].event, r.types[0].name)
	}
	if slices.Contains(r.events, name) || slices.Contains(r.ignore, name) {
		return true
	}
	return r.ignoresOthers && !slices.ContainsFunc(r.events, func(event string) bool { return strings.EqualFold(event, name) })
}

// checkTypeSource is for a writer that does not declare types where the reader looks for them.
func checkTypeSource(w writer, r reader) verdict {
	path, inField := fieldOf(r.typeFrom)
	switch {
	case inField && w.hasField(path) == present:
		return verdict{}
	case inField && w.hasField(path) == absent:
		return mismatch(Events, "The reader takes each event's type from %s, which the writer's schema does not have, so those records fail.", r.typeFrom).
			withCure("Give the topic the type-from schema in the reader, or add the field.")
	case w.typeFrom != "":
		return mismatch(Events, "The reader takes each event's type from %s, and the writer has it in %s. A record without a type fails.", r.typeFrom, w.typeFrom).
			withCure("Give the topic the same type-from in both.").onlyWarnIf(inField)
	}
	return warning(Events, "The reader takes each event's type from %s, and kgen cannot see whether the writer's code sets that. A record without a type that the reader knows fails.", r.typeFrom).
		withCure("Check that the writer sets it to %s.", prose.FewOr(r.events))
}

// checkUnsent finds the events that a reader handles and no writer has. It needs to know
// all that each of them may send.
func checkUnsent(writers []party[writer], r reader) verdict {
	if len(writers) == 0 {
		return verdict{}
	}
	unsent := slices.Clone(r.events)
	for _, party := range writers {
		w := party.traits
		sent, sure := w.sentTo(r)
		if !r.understands(w) || sent == nil || !sure || w.ignoresOthers && !r.bySchema() {
			return verdict{}
		}
		unsent = slices.DeleteFunc(unsent, func(event string) bool { return slices.Contains(sent, event) || slices.Contains(w.ignore, event) })
	}
	if len(unsent) == 0 {
		return verdict{}
	}
	return mismatch(Events, "The reader handles %s, which no writer sends.", prose.Few(unsent)).
		withCure("Spell each as the writer does, add it to a writer, or remove it from the reader's events.")
}

// checkSchemas is what the reader's schemas check would say once the writer has registered its own.
func checkSchemas(w writer, r reader) verdict {
	if !r.codec.UsesRegistry() || !r.understands(w) {
		return verdict{}
	}
	for _, sent := range w.types {
		own, known := r.typeFor(sent)
		if !known {
			if v := checkNamedTypes(w, r, sent); v.kind != "" {
				return v
			}
		} else if err := own.checkReads(sent); err != nil {
			return mismatch(Schema, "The reader's schema cannot read every %s that the writer's allows: %v.", sent.name, err).
				withCure("Give the reader the writer's schema, and run kgen regen there.").onlyWarnIf(w.inherits)
		}
	}
	return verdict{}
}

// checkNamedTypes is for a type that the reader lacks, where a header or a field chooses the handler.
func checkNamedTypes(w writer, r reader, sent valueType) verdict {
	i := slices.IndexFunc(r.types, func(t valueType) bool { return t.event != "" && t.event == sent.event })
	if r.bySchema() || i < 0 {
		return verdict{}
	}
	return mismatch(Schema, "The writer sends %s as %s, and the reader decodes it as %s, so those records fail.", sent.event, sent.name, r.types[i].name).
		withCure("Give the reader the writer's schema, and run kgen regen there.").onlyWarnIf(w.inherits)
}
