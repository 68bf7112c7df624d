package profiles

import (
	"fmt"
	"slices"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// findRequiredProfiles checks that the profiles which the policy lists exist.
func (c *Catalog) findRequiredProfiles() error {
	rule := c.policy.answer(specs.KeyProfile)
	for i, name := range rule.Allowed {
		p, err := c.Profile(name)
		if err != nil {
			return rule.Place.InFile(rule.valuesKey(), fmt.Errorf("answers: %w", err))
		}
		rule.Allowed[i] = p.Name
	}
	return nil
}

// CheckProfile refuses a profile that is not among those which the policy requires.
func (c *Catalog) CheckProfile(name string) *specs.Refusal {
	rule := c.policy.answer(specs.KeyProfile)
	if rule.allows(name) {
		return nil
	}
	return specs.Refuse(nil, "the policy allows only %s, not %s: %s",
		questions.FlagWith(specs.KeyProfile, spelling.List(rule.Allowed, "or")), name, clause(rule.Reason))
}

// refuseUnnamed is the refusal of answers that name no profile, and select none that the
// policy allows. It proposes none, since a profile is the guarantee.
func (p *policy) refuseUnnamed() *specs.Refusal {
	rule := p.answer(specs.KeyProfile)
	refusal := specs.Refuse(nil, "missing %s (%s), which the policy requires: %s", questions.Flag(specs.KeyProfile), spelling.List(rule.Allowed, "or"), clause(rule.Reason))
	refusal.Missing = []string{specs.KeyProfile}
	return refusal
}

// Offers returns the profiles to choose among for answers that name none, and whether one
// must be chosen: because the policy requires it, or because only profiles have a given var.
func (c *Catalog) Offers(answers questions.Answers) (offered []Profile, required bool) {
	if names := c.policy.answer(specs.KeyProfile).Allowed; len(names) > 0 {
		for _, name := range names {
			p, _ := c.Profile(name) // findRequiredProfiles found it
			offered = append(offered, p)
		}
		return offered, true
	}
	offered = slices.DeleteFunc(c.Profiles(), func(p Profile) bool { return !p.Team })
	return offered, len(offered) > 0 && slices.ContainsFunc(answers.VarKeys(), func(key string) bool {
		name, _ := questions.VarName(key)
		return indexOfVar(c.policy.vars, name) < 0
	})
}
