package profiles

import (
	"slices"

	"github.com/kgen/kgen/internal/spelling"
)

// The keys of the answers. Each is a flag and a key of kgen.yaml.
const (
	KeyModule      = "module"
	KeyName        = "name"
	KeyLayout      = "layout"
	KeyEnvPrefix   = "env-prefix"
	KeyProfile     = "profile"
	KeyRole        = "role"
	KeySemantics   = "semantics"
	KeyDedupe      = "dedupe"
	KeyDedupeBy    = "dedupe-by"
	KeyOutbox      = "outbox"
	KeySpool       = "spool"
	KeyPartitioner = "partitioner"
	KeyOrdering    = "ordering"
	KeyTopic       = "topic"
	KeyOutputTopic = "output-topic"
	KeyGroup       = "group"
	KeyCodec       = "codec"
	KeyOnFailure   = "on-failure"
	KeyStart       = "start"
	KeyDelay       = "delay"
	KeyBalancer    = "balancer"
	KeyKeyHash     = "key-hash"
	KeyCompression = "compression"
	KeyIDFrom      = "id-from"
)

// Question defines one answer for the flags, the wizard and kgen.yaml.
type Question struct {
	Key      string
	Usage    string   // of the flag; the word in backquotes names its value
	Prompt   string   // of the wizard
	Help     string   // what the wizard shows for "?"
	Default  string   // unless another answer implies a value
	Choices  []Choice // empty for free text
	Examples []string // of free text, for shell completion

	roles  []Role  // that it applies to; empty for all
	needs  Answers // the values that other answers must have for it to apply
	pinned bool    // recorded in kgen.yaml even if it is not given
	parse  func(string) (string, error)
	// reword fits the wizard's words to a service for which the usual ones
	// would be wrong.
	reword func(q *Question, s *Spec)
}

// Choice is one value of a question.
type Choice struct {
	Value   string
	Summary string
}

// Questions returns every question, in the order of kgen.yaml.
func Questions() []Question { return slices.Clone(questions) }

// QuestionFor returns the question whose key is exactly key.
func QuestionFor(key string) (Question, bool) {
	for _, q := range questions {
		if q.Key == key {
			return q, true
		}
	}
	return Question{}, false
}

// Values returns the values of the choices.
func (q Question) Values() []string {
	values := make([]string, len(q.Choices))
	for i, c := range q.Choices {
		values[i] = c.Value
	}
	return values
}

// For returns q in the words that fit a service such as s.
func (q Question) For(s Spec) Question {
	if q.reword != nil {
		q.Choices = slices.Clone(q.Choices)
		q.reword(&q, &s)
	}
	return q
}

func (q *Question) summarize(value, summary string) {
	q.Choices[slices.Index(q.Values(), value)].Summary = summary
}

// applies reports whether q has an effect, given an answer to every question.
func (q Question) applies(all Answers) bool {
	for key, value := range q.needs {
		if all[key] != value {
			return false
		}
	}
	return q.appliesTo(Role(all[KeyRole]))
}

func (q Question) appliesTo(role Role) bool {
	return len(q.roles) == 0 || slices.Contains(q.roles, role)
}

// otherNames are the usual other spellings of some choices.
var otherNames = map[string]string{"postgresql": string(Postgres), "mariadb": string(MySQL), "sqlite3": string(SQLite)}

// canonical checks an answer and returns its one spelling.
func (q Question) canonical(value string) (string, error) {
	if q.parse != nil {
		return q.parse(value)
	}
	return choose(value, q.Values())
}

func choose(value string, values []string) (string, error) {
	if match, ok := spelling.Match(value, values); ok {
		return match, nil
	}
	for other, match := range otherNames {
		if _, ok := spelling.Match(value, []string{other}); ok && slices.Contains(values, match) {
			return match, nil
		}
	}
	return "", spelling.Unknown("value", value, values)
}
