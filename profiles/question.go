package profiles

import (
	"slices"

	"github.com/kgen/kgen/internal/spelling"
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

	roles  []Role // that it applies to; empty for all
	pinned bool   // recorded in kgen.yaml even if it is not given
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
