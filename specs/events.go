package specs

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// The keys of an input's answers about event types.
const (
	KeyTypeFrom = "type-from"
	KeyEvents   = "events"
	KeyIgnore   = "ignore"
)

// IgnoreOthers is the value of ignore that stands for every type that is not listed.
const IgnoreOthers = "others"

// DefaultTypeFrom is where an input with events has their type, unless it says otherwise.
const DefaultTypeFrom = IDHeader + ":type"

// TypeFromSchema is the source of types that takes a record's from the schema that wrote it.
const TypeFromSchema = "schema"

const (
	maxTypes        = 256 // handled and ignored, over all inputs
	maxTypeLen      = 100 // in bytes; a type becomes a part of a file's name
	typePunctuation = "._-:/+@$"
)

var typeFromQuestion = questions.Question{
	Key:      KeyTypeFrom,
	Usage:    "`source` of an event's type: header:NAME, field:PATH or schema (default: " + EnvelopeTypeFrom + " with an envelope, schema with a registry, or else " + DefaultTypeFrom + ")",
	Prompt:   "Where is an event's type?",
	Help:     "header:NAME is a record header, such as header:ce_type for CloudEvents, and field:PATH a field of the JSON value, such as field:meta.type. With a schema registry, schema takes the type that the record was written as.",
	Examples: []string{DefaultTypeFrom, "header:ce_type", "field:type", TypeFromSchema},
	Parse:    parseTypeFrom,
	Needs:    Condition{KeyRole: consumingRoles},
	Implied: func(own questions.Answers) string {
		switch {
		case own[KeyEvents] == "":
			return ""
		case Envelope(own[KeyEnvelope]).wraps():
			return EnvelopeTypeFrom
		case Codec(own[KeyCodec]).UsesRegistry():
			return TypeFromSchema
		}
		return DefaultTypeFrom
	},
}

var eventsQuestion = questions.Question{
	Key:      KeyEvents,
	Usage:    "event `types` that each get a handler of their own",
	Prompt:   "Event types",
	Help:     "List the types with commas between them, as in OrderPlaced, OrderCancelled. Each gets a Go type and a handler. With none, one handler gets every record of the topic.",
	List:     true,
	MaxItems: maxTypes,
	Parse:    parseEventType,
	Needs:    Condition{KeyRole: consumingRoles},
}

var ignoreQuestion = questions.Question{
	Key:      KeyIgnore,
	Usage:    "event `types` to pass over, or others for all that are not handled",
	Prompt:   "Types to ignore",
	Help:     "A record of a type that is neither handled nor ignored fails, so that a new type is noticed. List the types to pass over, with commas between them, or type others to pass over all the rest.",
	Examples: []string{IgnoreOthers},
	List:     true,
	MaxItems: maxTypes,
	Parse: func(value string) (string, error) {
		if value == IgnoreOthers {
			return value, nil
		}
		return parseEventType(value)
	},
	Needs: Condition{KeyRole: consumingRoles},
}

func parseTypeFrom(value string) (string, error) {
	switch kind, _ := spelling.Match(kindOf(value), []string{IDHeader, IDField, TypeFromSchema}); kind {
	case IDHeader, IDField:
		return parseNamedSource(value, kind, "ce_type", "meta.type")
	case TypeFromSchema:
		if nameOf(value) == "" {
			return kind, nil
		}
	}
	return "", fmt.Errorf("%s is not a source of types: use header:NAME, field:PATH or schema", spelling.Quote(value))
}

// parseEventType keeps a type as it is written, since the service compares it byte by byte.
func parseEventType(value string) (string, error) {
	foreign := func(r rune) bool {
		return !inWord(r) && !unicode.IsMark(r) && !strings.ContainsRune(typePunctuation, r)
	}
	problem := ""
	switch {
	case len(value) > maxTypeLen:
		problem = fmt.Sprintf("the limit is %d bytes", maxTypeLen)
	case strings.EqualFold(value, IgnoreOthers):
		problem = "kgen keeps the word for ignore, where others in lower case means every type that is not listed"
	case strings.ContainsFunc(value, foreign):
		problem = "use only letters, digits and any of " + typePunctuation + ", with a comma between two types"
	case !strings.ContainsFunc(value, inWord):
		problem = "its Go name needs a letter or a digit"
	default:
		return value, nil
	}
	return "", fmt.Errorf("%s cannot be an event type: %s", spelling.Quote(value), problem)
}

func checkEvents(s *Spec) *Refusal {
	types := 0
	for i := range s.Inputs {
		in := &s.Inputs[i]
		types += len(in.Events) + len(in.Ignore)
		for _, key := range []string{KeyTypeFrom, KeyIgnore} {
			if key := questions.InputKey(in.Topic, key); len(in.Events) == 0 && s.Given[key] != "" {
				return Refuse(questions.Answers{key: ""}, "%s has no effect, because %s lists no events, and so one handler gets all its records; list them with %s",
					questions.Flag(key), in.Topic, questions.FlagWith(questions.InputKey(in.Topic, KeyEvents), "A,B"))
			}
		}
		if in.TypeFrom == TypeFromSchema && !in.Codec.UsesRegistry() {
			return Refuse(questions.Answers{questions.InputKey(in.Topic, KeyTypeFrom): ""},
				"the records of %s cannot take their type from a schema, because with codec %s they name none", in.Topic, in.Codec)
		}
		for _, name := range in.Ignore {
			if slices.Contains(in.Events, name) {
				rest := slices.DeleteFunc(questions.Items(in.Answers()[KeyIgnore]), func(other string) bool { return other == name })
				return Refuse(questions.Answers{questions.InputKey(in.Topic, KeyIgnore): questions.List(rest...)},
					"input %s both handles and ignores %s", in.Topic, name)
			}
		}
	}
	if types > maxTypes {
		return Refuse(nil, "the inputs list %d event types, and the limit is %d: ignore others in place of long lists, or divide the work among several services", types, maxTypes)
	}
	return nil
}
