package wizard

import (
	"strings"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

var (
	// typeKeys are asked for each input. The others apply only if the first is answered.
	typeKeys = []string{specs.KeyEvents, specs.KeyTypeFrom, specs.KeyIgnore}
	// overrideKeys are the service's answers that an input can have its own value of.
	overrideKeys = []string{specs.KeyCodec, specs.KeyIDFrom, specs.KeyOrdering, specs.KeyOnFailure}
)

// askEventTypes asks which types of event each input has.
func (w *Wizard) askEventTypes(spec specs.Spec) error {
	for _, topic := range spec.InputTopics() {
		if !spec.Consumes() || w.answers[questions.InputKey(topic, specs.KeyEvents)] != "" {
			continue
		}
		for _, key := range typeKeys {
			if err := w.askInput(topic, key); err != nil {
				return err
			}
			if w.answers[questions.InputKey(topic, specs.KeyEvents)] == "" {
				break
			}
		}
	}
	return nil
}

// askOverrides offers each of several inputs answers of its own.
func (w *Wizard) askOverrides(spec specs.Spec) error {
	for _, topic := range spec.InputTopics() {
		yes, err := w.console.confirm("Does "+topic+" differ from those answers?",
			"A topic can have its own "+strings.Join(overrideKeys, ", ")+". Otherwise it takes those of the service.", false)
		for _, key := range overrideKeys {
			if yes && err == nil {
				err = w.askInput(topic, key)
			}
			if yes && err == nil && key == specs.KeyCodec {
				err = w.askInputSchema(topic)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// askInput asks one of an input's own questions, if it is open and applies.
func (w *Wizard) askInput(topic, key string) error {
	spec, err := w.catalog.Complete(w.answers)
	if err != nil {
		return err
	}
	in, _ := spec.Input(topic)
	for _, q := range specs.Form().InputQuestions() {
		if q.Key != key || !q.Applies(spec.Resolved) {
			continue
		}
		q = specs.Reword(q, spec)
		if q.Key, q.Prompt = questions.InputKey(topic, key), topic+": "+q.Prompt; w.answers[q.Key] == "" {
			return w.put(q, in.Answers()[key])
		}
	}
	return nil
}
