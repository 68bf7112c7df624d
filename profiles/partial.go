package profiles

import (
	"errors"
	"slices"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// exampleModule stands in where the module does not matter, or is not yet known.
const exampleModule = "example.com/my-service"

// selectors are the answers that decide which others are possible.
var selectors = []string{specs.KeyRole, specs.KeySemantics, specs.KeyDedupe}

// Preview is Resolve for answers that need not name a module, or give the team's vars.
func (c *Catalog) Preview(answers questions.Answers) (specs.Spec, error) {
	if module := answers[specs.KeyModule]; module != "" && module != exampleModule {
		return c.resolveAnd(answers, c.policy.checkNames)
	}
	return c.resolveAnd(questions.Answers{specs.KeyModule: exampleModule}.With(answers),
		func(s *specs.Spec) *specs.Refusal { return c.policy.checkGivenNames(s.Given) })
}

// Complete returns a spec that agrees with the answers so far, keeping the
// defaults of the others where it can. If no further answers could make them
// work, it returns the reason.
func (c *Catalog) Complete(answers questions.Answers) (spec specs.Spec, _ error) {
	given, err := specs.Form().Canonical(questions.Answers{specs.KeyModule: exampleModule}.With(answers))
	if err != nil {
		return spec, err
	}
	if refusal := c.policy.checkGivenNames(given); refusal != nil {
		return spec, refusal
	}
	offered, required := c.Offers(given)
	if !required || given[specs.KeyProfile] != "" {
		return c.search(given, selectors)
	}
	var failure error
	for _, p := range offered {
		if spec, err = c.search(given.With(questions.Answers{specs.KeyProfile: p.Name}), selectors); err == nil {
			return spec, nil
		} else if _, aboutValue := errors.AsType[*VarError](err); failure == nil || aboutValue {
			failure = err
		}
	}
	return spec, failure
}

// search tries the open selectors in turn, each first left out and then with
// every value.
func (c *Catalog) search(given questions.Answers, open []string) (specs.Spec, error) {
	if len(open) == 0 {
		return c.resolveSupplied(given)
	}
	spec, failure := c.search(given, open[1:])
	if failure == nil || given[open[0]] != "" {
		return spec, failure
	}
	q, _ := specs.Form().Question(open[0])
	for _, value := range q.Values() {
		spec, err := c.search(given.With(questions.Answers{q.Key: value}), open[1:])
		if err == nil {
			return spec, nil
		}
		if len(specs.Missing(failure)) > 0 {
			failure = err
		}
	}
	return specs.Spec{}, failure
}

// resolveSupplied supplies the free text that is missing, such as a delay.
func (c *Catalog) resolveSupplied(given questions.Answers) (specs.Spec, error) {
	spec, err := c.resolve(given)
	refusal, ok := errors.AsType[*specs.Refusal](err)
	if !ok || len(refusal.Missing) == 0 {
		return spec, err
	}
	key := refusal.Missing[0]
	if slices.Contains(selectors, key) || given[key] != "" || refusal.Instead[key] == "" {
		return spec, err
	}
	return c.resolveSupplied(given.With(refusal.Instead))
}

// Possible returns the choices of q that can work with the answers so far.
func (c *Catalog) Possible(q questions.Question, answers questions.Answers) []questions.Choice {
	return slices.DeleteFunc(slices.Clone(q.Choices), func(choice questions.Choice) bool {
		_, err := c.Complete(answers.With(questions.Answers{q.Key: choice.Value}))
		return err != nil
	})
}
