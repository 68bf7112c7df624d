package profiles

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// maxRepairs bounds the search for the nearest choice that works. It allows a
// change to every answer and setting.
const maxRepairs = 64

// Resolve returns the spec that answers describe under the built-in profiles.
func Resolve(answers questions.Answers) (specs.Spec, error) { return Builtin().Resolve(answers) }

// Resolve returns the spec that answers describe. If they are well formed but
// incomplete or contradictory, the error is a *specs.Refusal.
func (c *Catalog) Resolve(answers questions.Answers) (specs.Spec, error) {
	return c.resolveAnd(answers, c.policy.checkNames, checkMissingVars)
}

// resolveAnd is resolve for answers in any spelling, followed by checks that incomplete
// ones would not pass.
func (c *Catalog) resolveAnd(answers questions.Answers, checks ...func(*specs.Spec) *specs.Refusal) (specs.Spec, error) {
	for _, key := range answers.VarKeys() {
		if name, _ := questions.VarName(key); indexOfVar(c.allVars(), name) < 0 && answers[key] == "" {
			return specs.Spec{}, fmt.Errorf("--unset: %w", spelling.Unknown("key", name, append(namesOf(c.allVars()), specs.Form().Keys()...)))
		}
	}
	given, err := specs.Form().Canonical(answers)
	if err != nil {
		return specs.Spec{}, err
	}
	spec, err := c.resolve(given)
	if refusal, ok := errors.AsType[*specs.Refusal](err); ok {
		refusal.Instead = c.nearest(given, refusal.Instead)
	}
	if err != nil {
		return spec, err
	}
	for _, check := range checks {
		if refusal := check(&spec); refusal != nil {
			return specs.Spec{}, refusal
		}
	}
	return spec, nil
}

// nearest follows each refusal's own repair until the answers resolve, since
// fixing one may uncover another. It returns all the changes that it took.
func (c *Catalog) nearest(given, repair questions.Answers) questions.Answers {
	changes := questions.Answers{}
	for i := 0; i < maxRepairs && len(repair) > 0; i++ {
		maps.Copy(changes, repair)
		_, _, err := c.settle(given.With(changes))
		refusal, refused := errors.AsType[*specs.Refusal](err)
		if err == nil {
			maps.DeleteFunc(changes, func(key, value string) bool { return given[key] == value })
			return changes
		} else if !refused {
			break
		}
		repair = refusal.Instead
	}
	return nil
}

// resolve takes canonical answers. The repair that its refusal proposes fixes
// that refusal only. It lets vars be missing, and holds no name to its pattern.
func (c *Catalog) resolve(given questions.Answers) (specs.Spec, error) {
	s, profile, err := c.settle(given)
	if err != nil {
		return s, err
	}
	specs.FillGuarantee(&s, profile.Guarantee)
	s.Files = filesFor(&s, slices.Concat(c.policy.Files, profile.Files))
	return s, nil
}

// settle is the part of resolve that can refuse.
func (c *Catalog) settle(given questions.Answers) (specs.Spec, Profile, error) {
	var named Profile
	if name := given[specs.KeyProfile]; name != "" {
		var err error
		if named, err = c.Profile(name); err != nil {
			return specs.Spec{}, Profile{}, fmt.Errorf("%s: %w", questions.Flag(specs.KeyProfile), err)
		}
		if refusal := c.CheckProfile(named.Name); refusal != nil {
			return specs.Spec{}, Profile{}, refusal
		}
	} else if given[specs.KeySemantics] == "" && c.CheckProfile("") != nil {
		return specs.Spec{}, Profile{}, c.policy.refuseUnnamed()
	}
	if refusal := checkRequired(given, named); refusal != nil {
		return specs.Spec{}, Profile{}, refusal
	}
	if refusal := checkAgainst(given, named); refusal != nil {
		return specs.Spec{}, Profile{}, refusal
	}
	s := specs.New(given, c.complete(given, named))
	if refusal := specs.CheckEach(&s, c.policy.checkAnswers); refusal != nil {
		return specs.Spec{}, Profile{}, refusal
	}
	if refusal := specs.CheckOutputs(&s, c.policy.checkAnswers); refusal != nil {
		return specs.Spec{}, Profile{}, refusal
	}
	if refusal := specs.CheckAnswers(&s); refusal != nil {
		return specs.Spec{}, Profile{}, refusal
	}
	profile, err := c.choose(&s, named)
	if err != nil {
		return specs.Spec{}, Profile{}, err
	}
	if c.CheckProfile(profile.Name) != nil {
		return specs.Spec{}, Profile{}, c.policy.refuseUnnamed()
	}
	if err := c.applyVars(&s, named); err != nil {
		return specs.Spec{}, Profile{}, err
	}
	s.Profile, s.Summary, s.Resolved[specs.KeyProfile] = profile.Name, profile.Summary, profile.Name
	s.Ancestors, s.KgenSource = profile.ancestors, c.policy.KgenSource
	if err := c.applySettings(&s, profile); err != nil {
		return specs.Spec{}, Profile{}, c.withOrigin(err, &s, profile)
	}
	return s, profile, nil
}

func (c *Catalog) applySettings(s *specs.Spec, profile Profile) error {
	if err := c.defaults.apply(s, profile, &c.policy); err != nil {
		return err
	}
	if err := c.applyToInputs(s, profile); err != nil {
		return err
	}
	if refusal := specs.CheckSettings(s); refusal != nil {
		return refusal
	}
	return nil
}

// withOrigin adds the file and line to the refusal of a setting whose value is from the
// team's profile or policy.
func (c *Catalog) withOrigin(err error, s *specs.Spec, profile Profile) error {
	refusal, ok := errors.AsType[*specs.Refusal](err)
	if !ok {
		return err
	}
	var origin string
	for _, key := range specs.Form().KeysIn(refusal.Instead) {
		if s.Given[key] != "" {
			continue
		}
		for _, rule := range c.policy.rulesFor(s, key) {
			origin = rule.Place.Where("key")
		}
		for _, o := range profile.Settings {
			if o.team && o.Key == key && o.holds(s) {
				origin = o.Place.Where("value")
			}
		}
	}
	if origin == "" {
		return err
	}
	context := strings.TrimSuffix(err.Error(), refusal.Error())
	refusal.Reason = context + refusal.Reason + " (" + origin + ")"
	return refusal
}

// checkRequired refuses answers that lack one with no default, and names all
// that are missing at once.
func checkRequired(given questions.Answers, named Profile) *specs.Refusal {
	required := append([]string{specs.KeyModule}, named.Requires...)
	if named.Name == "" {
		required = append(required, specs.KeySemantics)
		if specs.Semantics(given[specs.KeySemantics]) == specs.ExactlyOnce && specs.Role(given[specs.KeyRole]) != specs.RoleProducer {
			required = append(required, specs.KeyDedupe)
		}
	}
	missing := slices.DeleteFunc(required, func(key string) bool {
		return given[key] != "" && (key != specs.KeyDelay || given[key] != specs.NoDelay)
	})
	if len(missing) == 0 {
		return nil
	}
	refusal := specs.RefuseMissing(missing, func(q questions.Question) []string {
		if values := named.Answers[q.Key]; len(values) > 0 {
			return values
		}
		return q.Values()
	})
	switch key := missing[0]; {
	case key == specs.KeyModule || key == specs.KeySemantics:
	case named.Name != "":
		refusal.Reason += ", which profile " + named.Name + " needs"
		refusal.Instead = questions.Answers{key: named.exampleOf(key)}
		if outbox := specs.Store(given[specs.KeyOutbox]); key == specs.KeyDedupe && outbox.IsSQL() {
			refusal.Instead[key] = string(outbox)
		}
	default:
		refusal.Reason += ": exactly-once must know where the handler's effects go, and none means to Kafka only"
		refusal.Instead = questions.Answers{specs.KeyDedupe: string(specs.StoreFor(given))}
	}
	return refusal
}

// checkAgainst refuses an answer that the named profile does not allow.
func checkAgainst(given questions.Answers, named Profile) *specs.Refusal {
	if named.Name == "" {
		return nil
	}
	for _, key := range specs.Form().KeysIn(given) {
		allowed, value := named.Answers[key], given[key]
		if _, own, ok := questions.SplitKey(key); ok {
			allowed = named.Answers[own]
		}
		if len(allowed) > 0 && !slices.Contains(allowed, value) {
			return specs.Refuse(questions.Answers{key: allowed[0]}, "profile %s needs %s, not %s",
				named.Name, questions.FlagWith(key, spelling.List(allowed, "or")), value)
		}
	}
	return nil
}

// complete returns an answer to every question: the one given, or else the
// one that the named profile or another answer implies, or else the
// policy's default or kgen's.
func (c *Catalog) complete(given questions.Answers, named Profile) questions.Answers {
	return specs.Form().Complete(given, c.policy.defaults(), named.Answers)
}

// choose returns the named profile, or else the one that the answers select.
func (c *Catalog) choose(s *specs.Spec, named Profile) (Profile, error) {
	if named.Name != "" {
		return named, nil
	}
	var selected []Profile
	for _, p := range c.profiles {
		if p.Extends == "" && p.Answers.Holds(s) {
			selected = append(selected, p)
		}
	}
	if len(selected) != 1 {
		return Profile{}, fmt.Errorf("the answers select %d profiles, not one: name one with %s", len(selected), questions.Flag(specs.KeyProfile))
	}
	return selected[0], nil
}
