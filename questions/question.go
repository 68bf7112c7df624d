// Package questions checks, completes and records a team's answers, whether
// they come from flags, the wizard or kgen.yaml. It works on a Form, and knows
// no particular question: package specs defines those.
package questions

import (
	"maps"
	"slices"

	"github.com/kgen/kgen/internal/spelling"
)

// Answers maps the keys of questions and settings to values, as flags do:
//
//	Answers{"module": "example.com/orders", "semantics": "at-least-once", "consumer.workers": "8"}
//
// A list has commas between its values, and an answer that an input or an output
// has for itself has the topic in its key:
//
//	Answers{"topic": "orders,refunds", "orders:events": "OrderPlaced,OrderCancelled"}
//
// A team's var has a key such as "vars.owner".
type Answers map[string]string

// With returns a copy of a with the changes made. An empty value removes its
// key. A var keeps the spelling that it has in a.
func (a Answers) With(changes Answers) Answers {
	out := make(Answers, len(a)+len(changes))
	maps.Copy(out, a)
	for key, value := range changes {
		if value == "" {
			delete(out, a.Spelling(key))
		}
	}
	for key, value := range changes {
		if value != "" {
			out[a.Spelling(key)] = value
		}
	}
	return out
}

// Question defines one answer for the flags, the wizard and kgen.yaml.
type Question struct {
	Key      string
	Usage    string   // of the flag; the word in backquotes names its value
	Prompt   string   // of the wizard
	Help     string   // what the wizard shows for "?"
	Default  string   // unless another answer implies a value
	Choices  []Choice // empty for free text
	Examples []string // of free text, for shell completion

	// Needs lists the values that other answers must have for this one to apply.
	Needs map[string][]string
	// Also reports whether it applies although Needs is not met. It sees the
	// answers that were given, and the earlier ones that were not.
	Also func(Answers) bool
	// List is set if the answer holds up to MaxItems values, and Parse checks one of them.
	List     bool
	MaxItems int
	// Joins is set if kgen.yaml may spell the one value as a list, which Parse gets with commas.
	Joins bool
	// Section is the key under which kgen.yaml has such a list of topics as entries.
	Section string
	// PerTopic are the questions that each of those topics can answer for itself.
	// The service's answer to one of them is the default.
	PerTopic []Question
	// Since is the first format of kgen.yaml that has the question, if that is not 1.
	Since int
	// Pinned records the answer in kgen.yaml even if it was not given, so that
	// a later change of its default cannot move an existing service.
	Pinned bool
	// Parse checks free text, and returns its canonical spelling.
	Parse func(string) (string, error)
	// Implied returns the value that the earlier answers imply, or "".
	Implied func(earlier Answers) string
}

// Choice is one value of a question.
type Choice struct {
	Value   string
	Summary string
	Since   int // as in Question
}

// Values returns the values of the choices.
func (q Question) Values() []string {
	values := make([]string, len(q.Choices))
	for i, c := range q.Choices {
		values[i] = c.Value
	}
	return values
}

// Applies reports whether q has an effect, given the answers before it.
func (q Question) Applies(earlier Answers) bool {
	for key, values := range q.Needs {
		if !slices.Contains(values, earlier[key]) {
			return q.Also != nil && q.Also(earlier)
		}
	}
	return true
}

// Canonical checks an answer and returns its one spelling.
func (q Question) Canonical(value string) (string, error) {
	if q.List {
		return q.canonicalList(value)
	}
	if q.Parse != nil {
		return q.Parse(value)
	}
	return Choose(value, q.Values())
}

// otherNames are the usual other spellings of some choices.
var otherNames = map[string]string{"postgresql": "postgres", "mariadb": "mysql", "sqlite3": "sqlite", "proto": "protobuf"}

// Choose returns the one of values that a person meant by value.
func Choose(value string, values []string) (string, error) {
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
