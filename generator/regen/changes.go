package regen

import (
	"slices"

	"github.com/kgen/kgen/explain"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/gitsource"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Changes is what differs between a project's lock and its new spec, in the
// team's terms.
type Changes struct {
	Answers    []Change        `json:"answers"`
	Settings   []Change        `json:"settings"`
	Guarantee  GuaranteeChange `json:"guarantee"`
	Migrations []string        `json:"migrations"`
}

// A Change is one value, before and after. It is empty where it does not apply.
type Change struct {
	Key    string `json:"key"`
	From   string `json:"from"`
	To     string `json:"to"`
	Reason string `json:"reason,omitempty"`
	Source string `json:"source,omitempty"`
}

// GuaranteeChange holds the sentences that the guarantee gains and loses.
type GuaranteeChange struct {
	Changed bool            `json:"changed"`
	Added   specs.Guarantee `json:"added"`
	Removed specs.Guarantee `json:"removed"`
}

func changesOf(lock generator.Lock, spec specs.Spec, teamDir string) Changes {
	c := Changes{Answers: []Change{}, Settings: []Change{}, Migrations: append([]string{}, explain.Migrations(spec, lock.Answers, lock.Settings)...)}
	add := func(list *[]Change, change Change) {
		if change.From != change.To {
			*list = append(*list, change)
		}
	}
	add(&c.Answers, Change{Key: "profiles", From: gitsource.Printable(lock.Profiles), To: teamDir})
	before := lock.Resolved()
	for _, key := range specs.Form().QuestionKeys() {
		add(&c.Answers, Change{Key: key, From: before[key], To: spec.Resolved[key]})
	}
	c.Answers = append(c.Answers, inputChanges(specs.Restore(before), spec)...)
	c.Answers = append(c.Answers, outputChanges(specs.Restore(before), spec)...)
	c.Answers = append(c.Answers, varChanges(before, spec)...)
	for _, key := range specs.Form().SettingKeys() {
		var now specs.Setting
		if i := slices.IndexFunc(spec.Applied, func(s specs.Setting) bool { return s.Key == key }); i >= 0 {
			now = spec.Applied[i]
		}
		add(&c.Settings, Change{key, lock.Settings[key], now.Value, now.Reason, now.Source})
	}
	g := &c.Guarantee
	g.Added, g.Removed = beyond(spec.Guarantee, lock.Guarantee), beyond(lock.Guarantee, spec.Guarantee)
	g.Changed = len(slices.Concat(g.Added.Promises, g.Added.Limits, g.Removed.Promises, g.Removed.Limits)) > 0
	return c
}

// inputChanges returns the changes to each input's answers, apart from those that
// only follow the service's.
func inputChanges(was, now specs.Spec) (changes []Change) {
	for _, in := range now.Inputs {
		old, existed := was.Input(in.Topic)
		before, after := old.Answers(), in.Answers()
		for _, q := range specs.Form().InputQuestions() {
			from, to := before[q.Key], after[q.Key]
			follows := to == now.Resolved[q.Key] && (!existed || from == was.Resolved[q.Key])
			if from != to && !follows && q.Applies(now.Resolved) && (existed || q.Key != specs.KeyIDScope) {
				changes = append(changes, Change{Key: questions.InputKey(in.Topic, q.Key), From: from, To: to})
			}
		}
	}
	return changes
}

// outputChanges is inputChanges for the outputs.
func outputChanges(was, now specs.Spec) (changes []Change) {
	for _, topic := range now.Outputs {
		before, after := was.OutputAnswers(topic), now.OutputAnswers(topic)
		for _, q := range specs.Form().OutputQuestions() {
			key := questions.InputKey(topic, q.Key)
			from, to := before[q.Key], after[q.Key]
			follows := to == now.Resolved[q.Key] && (from == "" || from == was.Resolved[q.Key])
			if from != to && !follows && was.Resolved[key]+now.Resolved[key] != "" {
				changes = append(changes, Change{Key: key, From: from, To: to})
			}
		}
	}
	return changes
}

// beyond returns the sentences of a that b lacks.
func beyond(a, b specs.Guarantee) specs.Guarantee {
	without := func(a, b []string) []string {
		return slices.DeleteFunc(append([]string{}, a...), func(line string) bool { return slices.Contains(b, line) })
	}
	return specs.Guarantee{Promises: without(a.Promises, b.Promises), Limits: without(a.Limits, b.Limits)}
}
