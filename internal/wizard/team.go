package wizard

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// askTeamProfile offers those of the team's profiles that fit the answers so far.
func (w *Wizard) askTeamProfile() error {
	const none = "(none)"
	offered, required := w.catalog.Offers(w.answers)
	var choices []questions.Choice
	for _, p := range offered {
		if _, err := w.catalog.Complete(w.answers.With(questions.Answers{specs.KeyProfile: p.Name})); err == nil {
			choices = append(choices, questions.Choice{Value: p.Name, Summary: p.Summary})
		}
	}
	prompt, help := "Which of your team's profiles?", "A profile has a guarantee and settings that your team has agreed on."
	switch {
	case len(choices) == 0 || w.answers[specs.KeyProfile] != "":
		return nil
	case !required:
		prompt, help = "Start from one of your team's profiles?", help+" Its policy holds either way."
		choices = append(choices, questions.Choice{Value: none, Summary: "choose a guarantee by answering questions"})
	case len(choices) == 1:
		w.answers[specs.KeyProfile] = choices[0].Value
		return nil
	}
	name, err := w.console.choose(prompt, help, choices, choices[0].Value)
	if err == nil && name != none {
		w.answers[specs.KeyProfile] = name
	}
	return err
}

// askVars asks each of the team's vars that is open.
func (w *Wizard) askVars() error {
	spec, err := w.catalog.Complete(w.answers)
	if err != nil {
		return err
	}
	for _, v := range spec.TeamVars {
		if spec.Given[v.AnswerKey()] != "" {
			continue
		}
		value, err := w.askVar(v, spec.Vars[v.Key])
		if err != nil {
			return err
		}
		w.answers = w.answers.With(questions.Answers{v.AnswerKey(): strings.TrimSpace(value)})
	}
	return nil
}

// askVar returns "" for an optional var that is left out.
func (w *Wizard) askVar(v specs.TeamVar, proposal string) (string, error) {
	prompt := strings.TrimSuffix(v.Summary, ".")
	help := "Your team asks this, for the files that it adds to a project. As a flag, it is " + questions.FlagWith(v.AnswerKey(), "VALUE") + "."
	optional := v.Default != nil && proposal == ""
	if len(v.Allowed) > 0 {
		return w.chooseVar(prompt, help, v.Allowed, proposal, optional)
	}
	if v.Pattern != "" {
		help += " It must match " + v.Pattern
	}
	if optional {
		prompt += " (optional)"
	}
	return w.console.enter(prompt, help, proposal, func(value string) error {
		if blank := strings.TrimSpace(value) == ""; blank && optional {
			return nil
		} else if blank {
			return errBlank
		}
		_, err := w.catalog.Complete(w.answers.With(questions.Answers{v.AnswerKey(): value}))
		if refused, ok := errors.AsType[*profiles.VarError](err); ok {
			return refused.Cause
		}
		return err
	})
}

func (w *Wizard) chooseVar(prompt, help string, values []string, proposal string, optional bool) (string, error) {
	const none = "(leave it out)"
	if optional {
		values = slices.Concat([]string{none}, values)
	}
	if proposal == "" {
		proposal = values[0]
	}
	if len(values) == 1 {
		return proposal, nil
	}
	choices := make([]questions.Choice, len(values))
	for i, value := range values {
		choices[i].Value = value
	}
	value, err := w.console.choose(prompt, help, choices, proposal)
	if optional && value == none {
		value = ""
	}
	return value, err
}

// askRefusedDefaults asks for each name whose default the policy refuses.
func (w *Wizard) askRefusedDefaults() error {
	for {
		_, err := w.catalog.Preview(w.answers)
		missing := specs.Missing(err)
		if len(missing) == 0 {
			return nil
		}
		q, _ := specs.Form().Question(missing[0])
		if w.catalog.NameRule(q.Key) == "" || w.answers[q.Key] != "" {
			return err
		}
		if err := w.askName(q); err != nil {
			return err
		}
	}
}

// askName says what the policy wants of a name, and asks for it with no proposal.
func (w *Wizard) askName(q questions.Question) error {
	rule := w.catalog.NameRule(q.Key)
	w.console.print(prose.Wrap("", rule))
	value, err := w.console.enter(q.Prompt, cmp.Or(q.Help, rule+" {topic} stands for each input, and {group} for the group."), "", func(value string) error {
		if err := w.check(q, value); err != nil || q.Key != specs.KeyDeadLetterTopic {
			return err
		}
		// Its name follows from other answers, so only the whole can be checked.
		_, err := w.catalog.Preview(w.answers.With(questions.Answers{q.Key: value}))
		return withoutCure(err)
	})
	if err != nil {
		return err
	}
	return specs.Form().Set(w.answers, q.Key, value)
}
