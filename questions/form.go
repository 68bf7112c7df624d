package questions

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/kgen/kgen/internal/spelling"
)

// A Form is all that a team can be asked, in the order of kgen.yaml.
type Form struct {
	questions []Question
	all       []Question // the questions, then the settings
	// These are the two questions that have a Section.
	inputs, outputs Question
}

// NewForm returns a form. A question can depend only on those before it. A
// setting needs only Parse and a Key, which has a dot in it.
func NewForm(questions, settings []Question) *Form {
	f := &Form{questions: questions, all: slices.Concat(questions, settings)}
	for _, q := range questions {
		switch {
		case q.Section == "":
		case f.inputs.Key == "":
			f.inputs = q
		default:
			f.outputs = q
		}
	}
	return f
}

// Questions returns the questions, without the settings.
func (f *Form) Questions() []Question { return slices.Clone(f.questions) }

// Question returns the question whose key is exactly key.
func (f *Form) Question(key string) (Question, bool) { return find(f.questions, key) }

// QuestionKeys returns the key of every question.
func (f *Form) QuestionKeys() []string { return keysOf(f.questions) }

// SettingKeys returns the key of every setting.
func (f *Form) SettingKeys() []string { return keysOf(f.all[len(f.questions):]) }

// Keys returns the keys of the questions, then those of the settings.
func (f *Form) Keys() []string { return keysOf(f.all) }

// SettingKey returns the canonical spelling of a setting's key.
func (f *Form) SettingKey(written string) (string, error) {
	if key, ok := spelling.Match(written, f.SettingKeys()); ok {
		return key, nil
	}
	return "", spelling.Unknown("setting", written, f.SettingKeys())
}

// Set checks a value and stores it in a, in its canonical spelling. The error
// does not repeat the key.
func (f *Form) Set(a Answers, key, value string) error {
	key, q, err := f.lookUp(key)
	if err != nil {
		return err
	}
	if value = strings.TrimSpace(value); value == "" {
		return errors.New("the value is empty: give one, or leave it out")
	}
	if value, err = q.Canonical(value); err != nil {
		return err
	}
	a[key] = value
	return nil
}

// lookUp returns a key's canonical spelling, and its question.
func (f *Form) lookUp(key string) (string, Question, error) {
	if name, ok := VarName(key); ok {
		key, err := writtenVarKey(name)
		return key, Question{Key: key, Since: PlatformVersion, Parse: ParseVar}, err
	}
	if _, _, ok := SplitKey(key); ok {
		return f.ownQuestion(f.inputs, key)
	}
	q, ok := find(f.all, key)
	if !ok {
		return "", q, spelling.Unknown("key", key, f.Keys())
	}
	return key, q, nil
}

// SetPair stores a setting that is written as KEY=VALUE.
func (f *Form) SetPair(a Answers, pair string) error {
	written, value, ok := strings.Cut(pair, "=")
	if !ok {
		return fmt.Errorf("%s is not KEY=VALUE, such as consumer.workers=8", spelling.Quote(pair))
	}
	key, err := f.SettingKey(written)
	if err != nil {
		return err
	}
	if err := f.Set(a, key, value); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// Unset marks a key for removal by Answers.With. The key is as a person wrote it. One
// that is none of the form's is taken for a var's, which only a catalog can check.
func (f *Form) Unset(a Answers, written string) error {
	if key, ok := spelling.Match(written, f.Keys()); ok {
		written = key
	}
	key, _, err := f.lookUp(written)
	if asVar, notVar := writtenVarKey(written); err != nil && notVar == nil {
		key, err = asVar, nil
	}
	if err == nil {
		a[key] = ""
	}
	return err
}

// Flags returns the answers as flags with their values, such as "--role both",
// ready for a shell. A flag that takes a list is repeated. Outputs names the
// service's output topics, if a does not.
func (f *Form) Flags(a Answers, outputs ...string) []string {
	var flags []string
	outputs = slices.Concat(outputs, Items(a[f.outputs.Key]))
	for _, key := range f.KeysIn(a) {
		if q, _ := f.Question(key); q.List {
			for _, value := range Items(a[key]) {
				flags = append(flags, FlagWith(key, shellquote.Join(value)))
			}
		} else if a[key] != "" {
			flags = append(flags, FlagWith(key, shellquote.Join(a[key]), outputs...))
		}
	}
	return flags
}

// Canonical checks every value of a, and returns a copy in canonical spelling.
func (f *Form) Canonical(a Answers) (Answers, error) {
	out := make(Answers, len(a))
	for _, key := range slices.Sorted(maps.Keys(a)) {
		if err := f.Set(out, key, a[key]); err != nil {
			return nil, fmt.Errorf("%s: %w", Flag(key), err)
		}
	}
	return out, nil
}

// Complete returns an answer to every question: the one given, or else the one
// that earlier answers imply, or else the one in defaults, or else the
// question's own default. Where allowed lists a question's values and that
// answer is not among them, the first of them is used.
func (f *Form) Complete(given, defaults Answers, allowed map[string][]string) Answers {
	all := f.completeService(given, defaults, allowed)
	for _, topic := range f.completedInputs(all, given) {
		f.completeTopic(f.inputs, topic, all, given, defaults, allowed)
	}
	for _, topic := range f.outputs.withOwnAnswers(all, given) {
		f.completeTopic(f.outputs, topic, all, given, defaults, allowed)
	}
	return all
}

func (f *Form) completeService(given, defaults Answers, allowed map[string][]string) Answers {
	all := make(Answers, len(f.questions))
	for i := range f.questions {
		if key := f.questions[i].Key; given[key] != "" {
			all[key] = given[key]
		}
	}
	for _, q := range f.questions {
		value := given[q.Key]
		if value == "" && q.Implied != nil {
			value = q.Implied(all)
		}
		if value == "" && q.Applies(all) {
			value = defaults[q.Key]
		}
		value = cmp.Or(value, q.Default)
		if values := allowed[q.Key]; len(values) > 0 && !slices.Contains(values, value) {
			value = values[0]
		}
		all[q.Key] = value
	}
	return all
}

// Flag returns the flag that sets key, such as "--role". A topic's own answer
// is an input's, unless the topic is among outputs.
func Flag(key string, outputs ...string) string {
	if topic, _, ok := SplitKey(key); ok && slices.Contains(outputs, topic) {
		return "--" + OutputFlag + " " + key
	} else if ok {
		return "--" + InputFlag + " " + key
	}
	if name, ok := VarName(key); ok {
		return "--" + VarFlag + " " + name
	}
	if isSetting(key) {
		return "--set " + key
	}
	return "--" + key
}

// FlagWith returns that flag with a value, such as "--role both".
func FlagWith(key, value string, outputs ...string) string {
	if strings.ContainsAny(key, ".:") {
		return Flag(key, outputs...) + "=" + value
	}
	return Flag(key) + " " + value
}

func isSetting(key string) bool { return strings.Contains(key, ".") && !strings.Contains(key, ":") }

func find(questions []Question, key string) (Question, bool) {
	for i := range questions {
		if questions[i].Key == key {
			return questions[i], true
		}
	}
	return Question{}, false
}

func keysOf(questions []Question) []string {
	keys := make([]string, len(questions))
	for i, q := range questions {
		keys[i] = q.Key
	}
	return keys
}
