package registry

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/codec"
)

// A topic is a codec.Format with the service's own schemas compiled.
type topic struct {
	name          string // in Kafka
	read, written bool   // by this service
	routed        bool   // its records go to a handler for each type
	value, key    *side  // nil for plain bytes
}

// A side is the values of a topic, or its keys.
type side struct {
	what     string // "value" or "key"
	header   string // that may hold the id of a record's schema
	codec    codec.Codec
	language sr.SchemaType
	types    []*ownType
}

// An ownType is one of the types that the service was built with.
type ownType struct {
	codec.Type
	goType   reflect.Type
	compiled codec.Compiled
	language sr.SchemaType
	subject  string
}

// Subjects returns the subjects of a format's schemas, given its topic's name in Kafka.
func Subjects(topic string, format codec.Format) (subjects []string) {
	add := func(what string, types []codec.Type) {
		for _, t := range types {
			if subject := subjectOf(format.Subjects, topic, what, t.Name); !slices.Contains(subjects, subject) {
				subjects = append(subjects, subject)
			}
		}
	}
	add("value", format.Value.Types)
	add("key", format.Key.Types)
	return subjects
}

func subjectOf(strategy codec.Strategy, topic, what, typeName string) string {
	// A key that is only a string or a number has no record's name to go by.
	isPrimitive := slices.Contains([]string{"", "string", "bytes", "int", "long", "float", "double", "boolean"}, typeName)
	switch {
	case strategy == codec.RecordName && !isPrimitive:
		return typeName
	case strategy == codec.TopicRecordName && !isPrimitive:
		return topic + "-" + typeName
	}
	return topic + "-" + what
}

func (t *topic) compile(format codec.Format) (err error) {
	if !slices.Contains([]codec.Strategy{"", codec.TopicName, codec.RecordName, codec.TopicRecordName}, format.Subjects) {
		return fmt.Errorf("there is no Strategy %q", format.Subjects)
	}
	if t.value, err = t.newSide("value", format.Value, format.Subjects); err != nil {
		return err
	}
	if t.key, err = t.newSide("key", format.Key, format.Subjects); err == nil && len(t.sides()) == 0 {
		return errors.New("it has no Codec")
	}
	return err
}

func (t *topic) sides() []*side {
	return slices.DeleteFunc([]*side{t.value, t.key}, func(s *side) bool { return s == nil })
}

func (t *topic) newSide(what string, encoding codec.Encoding, strategy codec.Strategy) (*side, error) {
	if encoding.Codec == nil && len(encoding.Types) == 0 {
		return nil, nil
	}
	if encoding.Codec == nil || len(encoding.Types) == 0 {
		return nil, fmt.Errorf("its %s needs both a Codec and Types", what)
	}
	language, known := languages[encoding.Codec.Name()]
	if !known {
		return nil, fmt.Errorf("a registry has no language %q", encoding.Codec.Name())
	}
	s := &side{what: what, header: "__" + what + "_schema_id", codec: encoding.Codec, language: language}
	compiled := make(map[*codec.Schema]codec.Compiled)
	for _, declared := range encoding.Types {
		pointer := reflect.TypeOf(declared.Go)
		if declared.Schema == nil || pointer == nil || pointer.Kind() != reflect.Pointer {
			return nil, fmt.Errorf("the type %s needs a Schema, and a pointer as its Go", declared.Name)
		}
		if compiled[declared.Schema] == nil {
			schema, err := encoding.Codec.Compile(declared.Schema)
			if err != nil {
				return nil, fmt.Errorf("the schema of %s: %w", declared.Name, err)
			}
			compiled[declared.Schema] = schema
		}
		s.types = append(s.types, &ownType{declared, pointer.Elem(), compiled[declared.Schema], language, subjectOf(strategy, t.name, what, declared.Name)})
	}
	return s, nil
}

// schemas returns one type for each pair of a subject and a schema.
func (s *side) schemas() (distinct []*ownType) {
	for _, t := range s.types {
		if !slices.ContainsFunc(distinct, t.sharesSchema) {
			distinct = append(distinct, t)
		}
	}
	return distinct
}

func (t *ownType) sharesSchema(other *ownType) bool {
	return t.subject == other.subject && t.Schema.Text == other.Schema.Text
}

// reads reports whether a value that was written under a type's name is meant to be a t.
func (t *ownType) reads(written string) bool {
	if t.Name == written {
		return true
	}
	matcher, ok := t.compiled.(codec.Matcher)
	return ok && matcher.Matches(t.Name, written)
}

// match returns the type that reads a value which was written under a name, or nil. A type
// with that very name comes first. Otherwise there must be no doubt.
func (s *side) match(written string) (match *ownType) {
	if i := slices.IndexFunc(s.types, func(t *ownType) bool { return t.Name == written }); i >= 0 {
		return s.types[i]
	}
	for _, t := range s.types {
		switch {
		case !t.reads(written):
		case match == nil:
			match = t
		case match.Name != t.Name:
			return nil
		}
	}
	return match
}

// list names each of the side's types, for an error.
func (s *side) list(name func(*ownType) string) string {
	var names []string
	for _, t := range s.types {
		if !slices.Contains(names, name(t)) {
			names = append(names, name(t))
		}
	}
	return strings.Join(names, ", ")
}

func goName(t *ownType) string    { return t.goType.String() }
func eventName(t *ownType) string { return cmp.Or(t.Event, t.Name) }

func languageName(language sr.SchemaType) string {
	return map[sr.SchemaType]string{sr.TypeAvro: "Avro", sr.TypeProtobuf: "Protobuf", sr.TypeJSON: "JSON Schema"}[language]
}
