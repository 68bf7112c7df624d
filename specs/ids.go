package specs

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// The kinds of --id-from.
const (
	IDHeader = "header"
	IDField  = "field"
	IDKey    = "key"
	IDOffset = "offset"
	IDFunc   = "func"
)

// DefaultIDFrom is where an event has its id, unless an answer or an envelope says otherwise.
const DefaultIDFrom = IDHeader + ":id"

const (
	maxIDNameLen  = 128 // of a header, and of each name in a path
	maxFieldDepth = 8
)

var (
	idKinds       = []string{IDHeader, IDField, IDKey, IDOffset, IDFunc}
	headerPattern = regexp.MustCompile(fmt.Sprintf(`^[a-zA-Z0-9._-]{1,%d}$`, maxIDNameLen))
	pathPattern   = regexp.MustCompile(fmt.Sprintf(`^[a-zA-Z0-9_-]{1,%[1]d}(\.[a-zA-Z0-9_-]{1,%[1]d}){0,%d}$`, maxIDNameLen, maxFieldDepth-1))
)

// KeyIDFrom is the key of --id-from.
const KeyIDFrom = "id-from"

var idFromQuestion = question{
	Question: questions.Question{
		Key:      KeyIDFrom,
		Usage:    "`source` of an event's id: header:NAME, field:PATH, key, offset or func",
		Prompt:   "Where is an event's id?",
		Help:     "header:NAME is a record header, such as header:ce_id for CloudEvents, and field:PATH a field of the JSON value, such as field:meta.id. For events that carry no id, key takes the record's key, and offset its place in the topic, which cannot catch a resend. With func, a function of yours makes the id from the decoded event.",
		Default:  DefaultIDFrom,
		Examples: []string{DefaultIDFrom, "header:ce_id", "field:id", IDKey, IDOffset, IDFunc},
		Pinned:   true,
		Parse:    parseIDFrom,
		Implied: func(earlier questions.Answers) string {
			if Envelope(earlier[KeyEnvelope]).wraps() {
				return EnvelopeIDFrom
			}
			return ""
		},
	},
	store:  func(s *Spec, value string) { s.IDFrom = value },
	reword: rewordIDFrom,
}

func rewordIDFrom(q *questions.Question, s *Spec) {
	if !s.Consumes() {
		q.Prompt = "Where does an event's id go?"
		q.Help = "Readers recognise a repeat by its id. header:NAME is a record header, such as header:ce_id for CloudEvents, and field:PATH a field of the JSON value, such as field:meta.id."
	}
}

func parseIDFrom(value string) (string, error) {
	written, _, named := strings.Cut(value, ":")
	switch kind, _ := spelling.Match(written, idKinds); {
	case kind == IDHeader || kind == IDField:
		return parseNamedSource(value, kind, "ce_id", "meta.id")
	case kind == "" || named:
		return "", fmt.Errorf("%s is not a source of ids: use header:NAME, field:PATH, key, offset or func", spelling.Quote(value))
	default:
		return kind, nil
	}
}

// parseNamedSource reads header:NAME or field:PATH. It keeps the case of the name
// and of the path, since Kafka and JSON both tell cases apart.
func parseNamedSource(value, kind, exampleHeader, exampleField string) (string, error) {
	name := strings.TrimSpace(nameOf(value))
	switch {
	case kind == IDHeader && !headerPattern.MatchString(name):
		return "", fmt.Errorf("%s names no usable header: after header: put 1 to %d letters, digits, '.', '_' and '-', as in header:%s",
			spelling.Quote(value), maxIDNameLen, exampleHeader)
	case kind == IDField && !pathPattern.MatchString(name):
		return "", fmt.Errorf("%s names no usable field: after field: put 1 to %d names joined by dots, each of up to %d letters, digits, '_' and '-', as in field:%s",
			spelling.Quote(value), maxFieldDepth, maxIDNameLen, exampleField)
	}
	return kind + ":" + name, nil
}

// IDKind is the first part of IDFrom: header, field, key, offset or func.
func (s Spec) IDKind() string { return kindOf(s.IDFrom) }

// IDName is the header's name or the field's path in IDFrom, if it has one.
func (s Spec) IDName() string { return nameOf(s.IDFrom) }

func checkIDFrom(s *Spec) *Refusal {
	if s.Consumes() || s.IDName() != "" {
		return nil
	}
	return Refuse(questions.Answers{KeyIDFrom: DefaultIDFrom},
		"a producer must put each event's id in a header or a field, and %s is only a way for a reader to name a record", questions.FlagWith(KeyIDFrom, s.IDFrom))
}
