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
)

const (
	defaultIDFrom = IDHeader + ":id"
	maxIDNameLen  = 128 // of a header, and of each name in a path
	maxFieldDepth = 8
)

var (
	idKinds       = []string{IDHeader, IDField, IDKey, IDOffset}
	headerPattern = regexp.MustCompile(fmt.Sprintf(`^[a-zA-Z0-9._-]{1,%d}$`, maxIDNameLen))
	pathPattern   = regexp.MustCompile(fmt.Sprintf(`^[a-zA-Z0-9_-]{1,%[1]d}(\.[a-zA-Z0-9_-]{1,%[1]d}){0,%d}$`, maxIDNameLen, maxFieldDepth-1))
)

// KeyIDFrom is the key of --id-from.
const KeyIDFrom = "id-from"

var idFromQuestion = question{
	Question: questions.Question{
		Key:      KeyIDFrom,
		Usage:    "`source` of an event's id: header:NAME, field:PATH, key or offset",
		Prompt:   "Where is an event's id?",
		Help:     "header:NAME is a record header, such as header:ce_id for CloudEvents, and field:PATH a field of the JSON value, such as field:meta.id. For events that carry no id, key takes the record's key, and offset its place in the topic, which cannot catch a resend.",
		Default:  defaultIDFrom,
		Examples: []string{defaultIDFrom, "header:ce_id", "field:id", IDKey, IDOffset},
		Pinned:   true,
		Parse:    parseIDFrom,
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

// parseIDFrom keeps the case of a header's name and of a field's path, since
// Kafka and JSON both tell cases apart.
func parseIDFrom(value string) (string, error) {
	written, name, named := strings.Cut(value, ":")
	kind, _ := spelling.Match(written, idKinds)
	name = strings.TrimSpace(name)
	switch {
	case kind == IDHeader && !headerPattern.MatchString(name):
		return "", fmt.Errorf("%s names no usable header: after header: put 1 to %d letters, digits, '.', '_' and '-', as in header:ce_id",
			spelling.Quote(value), maxIDNameLen)
	case kind == IDField && !pathPattern.MatchString(name):
		return "", fmt.Errorf("%s names no usable field: after field: put 1 to %d names joined by dots, each of up to %d letters, digits, '_' and '-', as in field:meta.id",
			spelling.Quote(value), maxFieldDepth, maxIDNameLen)
	case kind == IDHeader || kind == IDField:
		return kind + ":" + name, nil
	case kind == "" || named:
		return "", fmt.Errorf("%s is not a source of ids: use header:NAME, field:PATH, key or offset", spelling.Quote(value))
	}
	return kind, nil
}

// IDKind is the first part of IDFrom: header, field, key or offset.
func (s Spec) IDKind() string {
	kind, _, _ := strings.Cut(s.IDFrom, ":")
	return kind
}

// IDName is the header's name or the field's path in IDFrom, if it has one.
func (s Spec) IDName() string {
	_, name, _ := strings.Cut(s.IDFrom, ":")
	return name
}

func checkIDFrom(s *Spec) *Refusal {
	if s.Consumes() || s.IDName() != "" {
		return nil
	}
	return Refuse(questions.Answers{KeyIDFrom: defaultIDFrom},
		"a producer must put each event's id in a header or a field, and %s is only a way for a reader to name a record", questions.FlagWith(KeyIDFrom, s.IDFrom))
}
