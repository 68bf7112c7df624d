// Package teamcheck validates a team's folder of profiles by rendering them,
// and keeps the team's goldens.
package teamcheck

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas/load"
	"github.com/kgen/kgen/specs"
)

// Outcome is what became of one profile.
type Outcome struct {
	Name string `json:"name"`
	Team bool   `json:"team"`
	// Renders counts the combinations of answers that were rendered.
	Renders int `json:"renders"`
	// RuledOut says why the policy leaves no way to use a built-in profile, or does not list a team's.
	RuledOut string `json:"ruled_out,omitempty"`
	// Limited says why it works only with other answers than its example's.
	Limited string `json:"limited,omitempty"`
}

// Result is what a check found in a folder that is valid.
type Result struct {
	Profiles []Outcome `json:"profiles"`
	// HasGoldens is whether the folder keeps goldens.
	HasGoldens bool         `json:"has_goldens"`
	Goldens    []Difference `json:"goldens"`
}

// varied are the answers that templates most often depend on. Each of their
// values is rendered once, with the other answers as in the profile's example.
var varied = []string{specs.KeyRole, specs.KeyDedupe, specs.KeyDeploy}

// maxTriedValues bounds the renders for one var, which may list every team of a company.
const maxTriedValues = 8

// Check loads dir, renders every profile under its policy, and compares or
// updates the goldens.
func Check(dir string, update bool) (Result, error) {
	catalog, err := profiles.Load(dir)
	if err != nil {
		return Result{}, err
	}
	for _, f := range catalog.Files() {
		if err := generator.CheckTemplate(f); err != nil {
			return Result{}, fmt.Errorf("%s: %w", dir, err)
		}
	}
	var result Result
	goldens := map[string]string{}
	for _, p := range catalog.Profiles() {
		outcome, files, err := checkProfile(catalog, p)
		if err != nil {
			return Result{}, fmt.Errorf("%s: profile %s: %w", dir, p.Name, err)
		}
		result.Profiles = append(result.Profiles, outcome)
		maps.Copy(goldens, files)
	}
	result.HasGoldens, result.Goldens, err = compareGoldens(dir, goldens, update)
	return result, err
}

// checkProfile returns the goldens of the first combination that works.
func checkProfile(catalog *profiles.Catalog, p profiles.Profile) (outcome Outcome, goldens map[string]string, err error) {
	outcome = Outcome{Name: p.Name, Team: p.Team}
	if refusal := catalog.CheckProfile(p.Name); refusal != nil {
		outcome.RuledOut = refusal.Reason // a team's may still be there to be extended
		return outcome, nil, nil
	}
	samples, err := catalog.SampleVars(p)
	if err != nil {
		return outcome, nil, err
	}
	var refused error
	var done []questions.Answers
	for _, answers := range combinations(p, samples, catalog.Vars(p.Name)) {
		spec, err := catalog.Preview(answers)
		if err != nil {
			if refused == nil && len(done) == 0 {
				refused = err
			}
			continue
		}
		seen := slices.ContainsFunc(done, func(other questions.Answers) bool { return maps.Equal(other, spec.Resolved) })
		if seen || len(done) > 0 && len(spec.Files) == 0 {
			continue
		}
		if spec, err = load.Schemas(spec, catalog.Resolve, load.Source{Fresh: true}); err != nil {
			return outcome, nil, fmt.Errorf("with %v: %w", specs.Form().Flags(answers), err)
		}
		files, err := generator.Render(spec)
		if err != nil {
			return outcome, nil, fmt.Errorf("with %v: %w", specs.Form().Flags(answers), err)
		}
		if done = append(done, spec.Resolved); goldens == nil {
			if goldens, err = goldensOf(spec, files); err != nil {
				return outcome, nil, err
			}
		}
	}
	if refusal, ok := errors.AsType[*specs.Refusal](refused); ok {
		refused = errors.New(refusal.Reason) // its cure is for a service's flags
	}
	if outcome.Renders = len(done); outcome.Renders > 0 {
		if refused != nil {
			outcome.Limited = refused.Error()
		}
		return outcome, goldens, nil
	}
	if p.Team {
		return outcome, nil, refused
	}
	outcome.RuledOut = refused.Error()
	return outcome, nil, nil
}

// combinations returns the profile's example with the samples of its vars, and then each
// change to one answer.
func combinations(p profiles.Profile, samples questions.Answers, vars []specs.TeamVar) []questions.Answers {
	example := p.Example().With(samples)
	all := []questions.Answers{example}
	vary := func(key string, values []string) {
		for _, value := range values {
			all = append(all, example.With(questions.Answers{key: value}))
		}
	}
	for _, key := range append(varied, p.Requires...) {
		q, _ := specs.Form().Question(key)
		vary(key, q.Values())
	}
	for _, v := range vars {
		vary(v.AnswerKey(), v.Allowed[:min(len(v.Allowed), maxTriedValues)])
	}
	return all
}
