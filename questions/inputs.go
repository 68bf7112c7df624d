package questions

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
)

// The flags that give one topic an answer of its own.
const (
	InputFlag  = "input"
	OutputFlag = "output"
)

// Items returns the values of an answer that is a list.
func Items(answer string) []string {
	if answer == "" {
		return nil
	}
	return strings.Split(answer, ",")
}

// List returns values as one answer.
func List(values ...string) string { return strings.Join(values, ",") }

// InputKey returns the key of an answer that one input or output has for itself,
// such as orders:events.
func InputKey(topic, key string) string { return topic + ":" + key }

// SplitKey undoes InputKey. It reports false for a key of the whole service.
func SplitKey(inputKey string) (topic, key string, ok bool) { return strings.Cut(inputKey, ":") }

// Own returns the answers that one input has for itself, under their plain keys.
func (a Answers) Own(topic string) Answers {
	own := Answers{}
	for inputKey, value := range a {
		if of, key, ok := SplitKey(inputKey); ok && of == topic {
			own[key] = value
		}
	}
	return own
}

// Inputs returns, sorted, the topics that have answers of their own.
func (a Answers) Inputs() (topics []string) {
	for key := range a {
		if topic, _, ok := SplitKey(key); ok {
			topics = append(topics, topic)
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// InputQuestions returns the questions that each input can answer for itself.
func (f *Form) InputQuestions() []Question { return slices.Clone(f.inputs.PerTopic) }

// OutputQuestions returns those of the InputQuestions that each output can answer too.
func (f *Form) OutputQuestions() []Question { return slices.Clone(f.outputs.PerTopic) }

// KeysIn returns the keys of a in the canonical order: the questions, each
// topic's own, the vars and the settings.
func (f *Form) KeysIn(a Answers) []string {
	keys := f.QuestionKeys()
	for _, topic := range distinct(slices.Concat(Items(a[f.inputs.Key]), Items(a[f.outputs.Key]), a.Inputs())) {
		for _, q := range f.inputs.PerTopic {
			keys = append(keys, InputKey(topic, q.Key))
		}
	}
	return slices.DeleteFunc(slices.Concat(keys, a.VarKeys(), f.SettingKeys()), func(key string) bool {
		_, ok := a[key]
		return !ok
	})
}

// SetInput stores an input's answer that is written as TOPIC:KEY=VALUE. A list
// grows with each call. Any other answer cannot be given two values.
func (f *Form) SetInput(a Answers, text string) error {
	return f.setOwn(f.inputs, a, text, "orders:events=OrderPlaced,OrderCancelled")
}

// SetOutput is SetInput for an output.
func (f *Form) SetOutput(a Answers, text string) error {
	return f.setOwn(f.outputs, a, text, "ledger:codec=avro")
}

func (f *Form) setOwn(section Question, a Answers, text, example string) error {
	written, value, ok := strings.Cut(text, "=")
	if _, _, named := SplitKey(written); !ok || !named {
		return fmt.Errorf("%s is not TOPIC:KEY=VALUE, such as %s", spelling.Quote(text), example)
	}
	key, q, err := f.ownQuestion(section, written)
	if err != nil {
		return err
	}
	first := a[key]
	if q.List && first != "" && strings.TrimSpace(value) != "" {
		value = List(first, value)
	}
	if err := f.Set(a, key, value); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	if !q.List && first != "" && first != a[key] {
		return fmt.Errorf("%s is given twice, as %s and as %s, and takes one value: keep one", key, spelling.Quote(first), spelling.Quote(a[key]))
	}
	return nil
}

// ownQuestion returns the canonical spelling of TOPIC:KEY for a topic of a section,
// and its question.
func (f *Form) ownQuestion(section Question, written string) (string, Question, error) {
	topic, name, _ := SplitKey(written)
	topic, err := section.Parse(strings.TrimSpace(topic))
	if err != nil {
		return "", Question{}, err
	}
	keys, kind := keysOf(section.PerTopic), strings.TrimSuffix(section.Section, "s")
	if key, ok := spelling.Match(name, keys); ok {
		q, _ := find(section.PerTopic, key)
		return InputKey(topic, key), q, nil
	}
	if key, ok := spelling.Match(name, keysOf(f.inputs.PerTopic)); ok {
		return "", Question{}, fmt.Errorf("only an input has its own %s, so remove it; an output has its own %s", key, spelling.List(keys, "and"))
	}
	if key, ok := spelling.Match(name, f.Keys()); ok {
		return "", Question{}, fmt.Errorf("%s is for the whole service, so give it outside the %s; an %[2]s has its own %s", key, kind, spelling.List(keys, "and"))
	}
	return "", Question{}, spelling.Unknown("key", name, keys)
}

// withOwnAnswers returns those of a section's topics, which all lists, that have
// answers of their own in given.
func (q Question) withOwnAnswers(all, given Answers) []string {
	own := given.Inputs()
	return slices.DeleteFunc(Items(all[q.Key]), func(topic string) bool { return !slices.Contains(own, topic) })
}

// completedInputs returns the inputs whose answers are spelt out: all of them, unless
// there is one and it has no answers of its own.
func (f *Form) completedInputs(all, given Answers) []string {
	if topics := Items(all[f.inputs.Key]); len(topics) > 1 {
		return topics
	}
	return f.inputs.withOwnAnswers(all, given)
}

// completeTopic adds every answer of one topic to all. It is completed as if it were
// the service's only one, so its own answers imply what the service's would.
func (f *Form) completeTopic(section Question, topic string, all, given, defaults Answers, allowed map[string][]string) {
	own := given.Own(topic)
	alone := f.completeService(given.With(own), defaults, allowed)
	maps.Copy(alone, own)
	for _, q := range section.PerTopic {
		if alone[q.Key] == "" && q.Implied != nil {
			alone[q.Key] = q.Implied(alone)
		}
		if value := cmp.Or(alone[q.Key], q.Default); value != "" && q.Applies(alone) {
			all[InputKey(topic, q.Key)] = value
		}
	}
}

// canonicalList checks each value of a list, and drops those that repeat one.
func (q Question) canonicalList(answer string) (string, error) {
	var values []string
	for value := range strings.SplitSeq(answer, ",") {
		if value = strings.TrimSpace(value); value == "" {
			continue
		}
		value, err := q.Parse(value)
		if err != nil {
			return "", err
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
		if len(values) > q.MaxItems {
			return "", fmt.Errorf("the list is longer than the limit of %d: divide the work among several services", q.MaxItems)
		}
	}
	if len(values) == 0 {
		return "", errors.New("the list is empty: give a value, or leave it out")
	}
	return List(values...), nil
}

// distinct returns values in their order, each once.
func distinct(values []string) (once []string) {
	for _, value := range values {
		if !slices.Contains(once, value) {
			once = append(once, value)
		}
	}
	return once
}
