package specs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// Found has, for each topic with a schema, all the types that its files define.
type Found map[string]struct{ Values, Keys []Type }

// ImpliedEvents returns the events of each input that lists none, though its schemas
// give it several types or name an event.
func ImpliedEvents(s Spec, found Found) questions.Answers {
	implied := questions.Answers{}
	for i := range s.Inputs {
		in := &s.Inputs[i]
		listed, refusal := listedTypes(in.Schema, found[in.Topic].Values)
		if refusal == nil && s.Consumes() && len(in.Events) == 0 && needEvents(listed) {
			implied[questions.InputKey(in.Topic, KeyEvents)] = questions.List(eventNames(listed)...)
		}
	}
	return implied
}

func needEvents(listed []Type) bool {
	return len(listed) > 1 || len(listed) == 1 && listed[0].Event != ""
}

// eventNames returns the shortest name for each type that can be an event's.
func eventNames(types []Type) (names []string) {
	for _, t := range types {
		name := simpleName(t.Name)
		if slices.ContainsFunc(types, func(other Type) bool { return other.Name != t.Name && GoName(simpleName(other.Name)) == GoName(name) }) {
			name = t.Name
		}
		if _, err := parseEventType(name); err != nil {
			name = t.GoName
		}
		names = append(names, cmp.Or(t.Event, name))
	}
	return names
}

// ImpliedSubjects returns the subject strategy of each topic whose types cannot share
// a subject, unless the team chose one.
func ImpliedSubjects(s Spec, topics map[string]TopicTypes) (questions.Answers, error) {
	implied := questions.Answers{}
	for _, topic := range s.Topics() {
		f, types := s.Format(topic), topics[topic].Values
		other := slices.IndexFunc(types, func(t Type) bool { return t.Schema.Text != types[0].Schema.Text })
		if other < 0 || !f.Codec.UsesRegistry() || f.Subjects != codec.TopicName {
			continue
		}
		key := questions.InputKey(topic, KeySubjectStrategy)
		if implied[key] = string(codec.TopicRecordName); s.Given[key] != "" || s.Given[KeySubjectStrategy] != "" {
			refusal := Refuse(questions.Answers{key: implied[key]},
				"%s and %s have separate schemas, and the one subject %s-value would take each for a version of the other", types[0].Name, types[other].Name, topic)
			refusal.outputs = s.Outputs
			return nil, refusal
		}
	}
	return implied, nil
}

// Bind chooses each topic's types among those that its files define.
func Bind(s Spec, found Found) (map[string]TopicTypes, error) {
	topics := map[string]TopicTypes{}
	for _, topic := range s.Topics() {
		if !s.Format(topic).HasSchema() {
			continue
		}
		types, refusal := s.bindTopic(topic, found, topics)
		if refusal != nil {
			refusal.outputs = s.Outputs
			return nil, refusal
		}
		topics[topic] = types
	}
	return topics, checkSharedTypes(s, topics)
}

// bindTopic is given the types of the topics before this one, and so of every input.
func (s Spec) bindTopic(topic string, found Found, earlier map[string]TopicTypes) (types TopicTypes, refusal *Refusal) {
	f := s.Format(topic)
	if f.KeySchema.File != "" {
		keys, refusal := listedTypes([]SchemaRef{f.KeySchema}, found[topic].Keys)
		if refusal != nil {
			return types, refusal
		} else if len(keys) > 1 {
			return types, Refuse(nil, "a key has one type, and %s has %s: choose one, as in %[1]s#%[3]s", f.KeySchema.File, typeList(keys), keys[0].Name)
		}
		types.Key = &keys[0]
	}
	if types.Values, refusal = listedTypes(f.Schema, found[topic].Values); refusal != nil {
		return types, refusal
	}
	switch in, isInput := s.Input(topic); {
	case !isInput:
		types.Values = s.withInputTypes(types.Values, f, earlier)
	case len(in.Events) > 0:
		types.Values, refusal = eventTypes(in, types.Values, found[topic].Values)
	case s.Consumes() && needEvents(types.Values):
		refusal = Refuse(questions.Answers{questions.InputKey(topic, KeyEvents): questions.List(eventNames(types.Values)...)},
			"the schemas of %s give it the event types %s, and it lists no events: list them, so that each gets a handler, or choose one with FILE#TYPE", topic, typeList(types.Values))
	}
	if refusal == nil {
		refusal = s.checkStarterFields(topic, types.Values)
	}
	return types, refusal
}

// checkStarterFields refuses a source of ids or types that the starter's schema cannot have.
func (s Spec) checkStarterFields(topic string, types []Type) *Refusal {
	in, _ := s.Input(topic)
	for _, source := range []string{in.IDFrom, in.TypeFrom} {
		if kindOf(source) == IDField && !slices.Contains([]string{"account", "amount", "version"}, nameOf(source)) && types[0].Starter {
			return Refuse(nil, "%s reads the field %s, which the starter's schema, a deposit with an account and an amount, does not have: name a schema that has it with %s, or use a header",
				topic, nameOf(source), questions.Flag(KeySchema))
		}
	}
	return nil
}

// listedTypes returns the types that refs select: a named one, or else a file's roots.
func listedTypes(refs []SchemaRef, all []Type) (listed []Type, _ *Refusal) {
	for _, ref := range refs {
		inFile := where(all, func(t Type) bool { return t.File == ref.File })
		selected := where(inFile, func(t Type) bool { return t.Root })
		if name := cmp.Or(ref.Type, ref.Event); ref.Type != "" || ref.Event != "" && len(named(inFile, name)) > 0 {
			selected = named(inFile, name)
		} else if ref.Event != "" && len(selected) == 0 && len(inFile) > 0 {
			selected = inFile[:1] // another of the files uses it too
		}
		switch {
		case ref.Type != "" && len(selected) == 0:
			return nil, Refuse(nil, "%s has no type %s: it has %s", ref.File, spelling.Quote(ref.Type), typeList(inFile))
		case len(selected) > 1 && ref.Type+ref.Event != "":
			return nil, Refuse(nil, "%s could mean %s: add the full name of one, as in %s#%s", ref, typeList(selected), ref.File, selected[0].Name)
		}
		for _, t := range selected {
			t.Event = ref.Event
			listed = addType(listed, t)
		}
	}
	if len(listed) == 0 && len(refs) > 0 {
		return nil, Refuse(nil, "%s has no type that a record could have: name a file with a record or a message, or a type in it with FILE#TYPE", refs[0].File)
	}
	return listed, nil
}

// addType adds t unless types has it. An entry with an event takes the place of one without.
func addType(types []Type, t Type) []Type {
	i := slices.IndexFunc(types, func(other Type) bool {
		return other.Name == t.Name && other.File == t.File && (other.Event == t.Event || other.Event == "" || t.Event == "")
	})
	if i < 0 {
		return append(types, t)
	}
	types[i].Event = cmp.Or(types[i].Event, t.Event)
	return types
}

// withInputTypes gives an output the types of the inputs that have its schemas, since
// their events may name some that are no roots.
func (s Spec) withInputTypes(types []Type, f Format, inputs map[string]TopicTypes) []Type {
	for i := range s.Inputs {
		if in := &s.Inputs[i]; in.Codec.Language() == f.Codec.Language() && slices.Equal(in.Schema, f.Schema) && in.SchemaPackage == f.SchemaPackage {
			values := inputs[in.Topic].Values
			for _, t := range values {
				if len(where(values, func(other Type) bool { return other.Name == t.Name })) > 1 {
					t.Event = "" // the type does not say which event a value is
				}
				types = addType(types, t)
			}
		}
	}
	return types
}

// eventTypes returns the type of each of an input's events.
func eventTypes(in Input, listed, all []Type) (types []Type, _ *Refusal) {
	candidates := func(event string) []Type {
		if given := where(listed, func(t Type) bool { return t.Event == event }); len(given) > 0 {
			return given
		} else if among := named(listed, event); len(among) > 0 {
			return among
		}
		return named(all, event)
	}
	// Events that a header or a field tells apart may all have the topic's one type.
	shareOne := in.TypeFrom != TypeFromSchema && len(listed) == 1 && listed[0].Event == "" &&
		!slices.ContainsFunc(in.Events, func(event string) bool { return len(candidates(event)) > 0 })
	for _, event := range in.Events {
		found := candidates(event)
		switch {
		case shareOne:
			found = listed
		case len(found) == 0:
			return nil, Refuse(nil, "the event %s of %s names no type in its schemas, which have %s: add its file to %s, or give it one of those with %[1]s=FILE#TYPE there",
				event, in.Topic, typeList(all), KeySchema)
		case len(found) > 1:
			return nil, Refuse(nil, "the event %s of %s could mean %s: choose one in %s, as in %[1]s=%[5]s#%[6]s", event, in.Topic, typeList(found), KeySchema, found[0].File, found[0].Name)
		}
		t := found[0]
		if twin := slices.IndexFunc(types, func(other Type) bool { return other.Name == t.Name }); twin >= 0 && in.TypeFrom == TypeFromSchema {
			return nil, Refuse(questions.Answers{questions.InputKey(in.Topic, KeyTypeFrom): DefaultTypeFrom},
				"the events %s and %s of %s both have the type %s, so its schema cannot tell them apart", types[twin].Event, event, in.Topic, t.Name)
		}
		t.Event = event
		types = append(types, t)
	}
	return types, nil
}

// checkSharedTypes refuses inputs that share the handler of an event, but not its Go type.
func checkSharedTypes(s Spec, topics map[string]TopicTypes) error {
	s.Schemas = &Schemas{Topics: topics}
	for _, r := range s.Routes() {
		want, _ := s.TypeOf(r.Input.Topic, r.Name)
		for i := range s.Inputs {
			in := &s.Inputs[i]
			if got, _ := s.TypeOf(in.Topic, r.Name); slices.Contains(in.Events, r.Name) && (got.Import != want.Import || got.GoName != want.GoName) {
				return Refuse(nil, "%s and %s share the handler of %s, so they need the same schema for it, and have %s and %s",
					r.Input.Topic, in.Topic, r.Name, cmp.Or(want.File, noSchema), cmp.Or(got.File, noSchema))
			}
		}
	}
	return nil
}

// named returns the types that have name as their full name, or else as their simple
// name, or else as their name in Go.
func named(types []Type, name string) []Type {
	for _, is := range []func(Type) bool{
		func(t Type) bool { return t.Name == name },
		func(t Type) bool { return simpleName(t.Name) == name },
		func(t Type) bool { return t.GoName == GoName(name) || GoName(simpleName(t.Name)) == GoName(name) },
	} {
		if found := where(types, is); len(found) > 0 {
			return found
		}
	}
	return nil
}

func where(types []Type, is func(Type) bool) []Type {
	return slices.DeleteFunc(slices.Clone(types), func(t Type) bool { return !is(t) })
}

func simpleName(full string) string { return full[strings.LastIndexByte(full, '.')+1:] }

// typeList names the first few types, for a message.
func typeList(types []Type) string {
	const most = 8
	var names []string
	for _, t := range types[:min(len(types), most)] {
		names = append(names, t.Name)
	}
	if len(types) > most {
		names = append(names, "others")
	}
	return cmp.Or(spelling.List(names, "and"), "none")
}
