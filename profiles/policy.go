package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/internal/yamldoc"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// sourcePolicy is the source of a value that a team's policy chose.
const sourcePolicy = "policy"

// policy is the content of a team's policy.yaml, which holds under every profile.
type policy struct {
	Version  int              `yaml:"version"`
	Answers  []answerPolicy   `yaml:"answers"`
	Settings []settingPolicy  `yaml:"settings"`
	Files    []specs.TeamFile `yaml:"files"`
	Vars     []specs.TeamVar  `yaml:"vars"`

	KgenSource string        `yaml:"kgen-source"`
	Place      yamldoc.Place `yaml:"-"`

	loaded bool
	vars   []variable
}

type answerPolicy struct {
	Key     string   `yaml:"key"`
	Default string   `yaml:"default"`
	Allowed []string `yaml:"allowed"`
	Locked  string   `yaml:"locked"`
	Pattern string   `yaml:"pattern"`
	Reason  string   `yaml:"reason"`

	Place yamldoc.Place `yaml:"-"`

	whole *regexp.Regexp // Pattern, compiled
}

type settingPolicy struct {
	Key     string          `yaml:"key"`
	When    specs.Condition `yaml:"when"`
	Default string          `yaml:"default"`
	Min     string          `yaml:"min"`
	Max     string          `yaml:"max"`
	Locked  string          `yaml:"locked"`
	Reason  string          `yaml:"reason"`

	Place yamldoc.Place `yaml:"-"`

	value    int64 // Default or Locked
	min, max int64
}

// A policy does not choose what a service and its files are called, though it may give
// some names a pattern. It may limit the answers that select the guarantee, but they must
// be the team's own choice.
var (
	namingKeys = []string{
		specs.KeyModule, specs.KeyName, specs.KeyLayout, specs.KeyEnvPrefix, specs.KeyTopic, specs.KeyOutputTopic, specs.KeyGroup,
		specs.KeySchema, specs.KeyKeySchema, specs.KeySchemaPackage,
	}
	guaranteeKeys = []string{specs.KeyProfile, specs.KeySemantics, specs.KeyDedupe, specs.KeyDedupeBy}
)

func policyKeys() []string {
	return slices.DeleteFunc(specs.Form().QuestionKeys(), func(key string) bool {
		return slices.Contains(namingKeys, key) && !slices.Contains(patternKeys, key)
	})
}

func (p *policy) read(f fs.File, fsys fs.FS) error {
	if p.loaded {
		return errors.New("the folder has two policies: keep one")
	}
	if err := decodeDocument(f, p); err != nil {
		return err
	}
	p.loaded = true
	if err := checkKgenSource(p.KgenSource); err != nil {
		return p.Place.At("kgen-source", err)
	}
	for i := range p.Answers {
		a := &p.Answers[i]
		if key, err := a.prepare(); err != nil {
			return a.Place.At(key, fmt.Errorf("answers: %w", err))
		}
		if slices.ContainsFunc(p.Answers[:i], func(earlier answerPolicy) bool { return earlier.Key == a.Key }) {
			return a.Place.At("key", fmt.Errorf("answers: %s is given twice: keep one", a.Key))
		}
	}
	for i := range p.Settings {
		s := &p.Settings[i]
		key, err := specs.Form().SettingKey(s.Key)
		if err != nil {
			return s.Place.At("key", fmt.Errorf("settings: %w", err))
		}
		s.Key = key
		if at, err := s.prepare(); err != nil {
			return s.Place.At(at, fmt.Errorf("settings: %s: %w", key, err))
		}
		if slices.ContainsFunc(p.Settings[:i], s.contradicts) {
			return s.Place.At("key", fmt.Errorf("settings: %s is given two defaults: keep one, or give each its own when", key))
		}
	}
	return loadTemplates(p.Files, fsys)
}

var (
	errNoReason   = errors.New("add a reason, for kgen to show")
	errLockedOnly = errors.New("locked leaves no room for a default or a range: keep one or the other")
)

// prepare checks an entry that was just read. With an error, it returns the key that is at fault.
func (a *answerPolicy) prepare() (at string, err error) {
	key, ok := spelling.Match(a.Key, policyKeys())
	if !ok {
		return "key", spelling.Unknown("answer", a.Key, policyKeys())
	}
	if a.Key = key; strings.TrimSpace(a.Reason) == "" {
		return "reason", fmt.Errorf("%s: %w", key, errNoReason)
	}
	if a.Pattern != "" || slices.Contains(namingKeys, key) {
		at, err = a.parsePattern()
	}
	if err == nil && (a.Pattern == "" || a.hasValues()) {
		at, err = a.parseValues()
	}
	if err != nil {
		return at, fmt.Errorf("%s: %w", key, err)
	}
	return "", nil
}

func (a *answerPolicy) hasValues() bool { return a.Default+a.Locked != "" || len(a.Allowed) > 0 }

// valuesKey is the key under which the allowed values were written.
func (a *answerPolicy) valuesKey() string {
	if a.Locked != "" {
		return "locked"
	}
	return "allowed"
}

func (a *answerPolicy) parseValues() (at string, err error) {
	selects := slices.Contains(guaranteeKeys, a.Key)
	switch {
	case a.Locked != "" && (a.Default != "" || len(a.Allowed) > 0):
		return "locked", errLockedOnly
	case a.Locked != "":
		a.Allowed = []string{a.Locked}
	case !a.hasValues():
		return "key", errors.New("give default, allowed or locked")
	case a.Default != "" && selects:
		return "default", errors.New("it selects the guarantee, so it has no default: list the allowed values, or write a profile")
	}
	q, _ := specs.Form().Question(a.Key)
	for i, value := range a.Allowed {
		if a.Allowed[i], err = q.Canonical(strings.TrimSpace(value)); err != nil {
			return a.valuesKey(), err
		}
	}
	if a.Default == "" {
		if !selects && !a.allows(q.Default) {
			a.Default = a.Allowed[0]
		}
		return "", nil
	}
	if a.Default, err = q.Canonical(strings.TrimSpace(a.Default)); err == nil && !a.allows(a.Default) {
		err = errors.New("the default is not among the allowed values")
	}
	return "default", err
}

func (a *answerPolicy) allows(value string) bool {
	return len(a.Allowed) == 0 || slices.Contains(a.Allowed, value)
}

// answer returns the policy's entry for an answer, or else one that allows anything.
func (p *policy) answer(key string) *answerPolicy {
	if i := slices.IndexFunc(p.Answers, func(a answerPolicy) bool { return a.Key == key }); i >= 0 {
		return &p.Answers[i]
	}
	return new(answerPolicy)
}

// prepare is like that of an answerPolicy.
func (s *settingPolicy) prepare() (at string, err error) {
	others := s.Default + s.Min + s.Max
	switch s.Reason = strings.TrimSpace(s.Reason); {
	case s.Reason == "":
		return "reason", errNoReason
	case s.Locked != "" && others != "":
		return "locked", errLockedOnly
	case s.Locked != "":
		s.Default, s.Min, s.Max = s.Locked, s.Locked, s.Locked
	case others == "":
		return "key", errors.New("give default, min, max or locked")
	}
	f, _ := specs.FieldFor(s.Key)
	s.min, s.max = math.MinInt64, math.MaxInt64
	for _, part := range []struct {
		key, text string
		number    *int64
	}{{"locked", s.Locked, &s.value}, {"default", s.Default, &s.value}, {"min", s.Min, &s.min}, {"max", s.Max, &s.max}} {
		if part.text == "" {
			continue
		}
		if *part.number, err = f.Parse(strings.TrimSpace(part.text)); err != nil {
			return part.key, err
		}
	}
	switch {
	case f.Rank(s.min) > f.Rank(s.max):
		return "min", errors.New("min is above max")
	case s.Default != "" && s.nearest(s.value) != s.value:
		return "default", errors.New("the default is outside min and max")
	}
	return "", nil
}

func (s *settingPolicy) contradicts(other settingPolicy) bool {
	return s.Key == other.Key && s.Default != "" && other.Default != "" && s.value != other.value && s.When.Same(other.When)
}

// nearest returns n, or the bound that it is past.
func (s *settingPolicy) nearest(n int64) int64 {
	switch f, _ := specs.FieldFor(s.Key); {
	case f.Rank(n) < f.Rank(s.min):
		return s.min
	case f.Rank(n) > f.Rank(s.max):
		return s.max
	}
	return n
}

// defaults returns the answers that the policy gives a default.
func (p *policy) defaults() questions.Answers {
	defaults := questions.Answers{}
	for _, a := range p.Answers {
		defaults[a.Key] = a.Default
	}
	return defaults
}

func (p *policy) checkAnswers(s *specs.Spec) *specs.Refusal {
	for _, a := range p.Answers {
		if value := s.Answer(a.Key); a.Key != specs.KeyProfile && value != "" && !a.allows(value) {
			return specs.Refuse(questions.Answers{a.Key: cmp.Or(a.Default, a.Allowed[0])}, "the policy allows only %s, not %s: %s",
				questions.FlagWith(a.Key, spelling.List(a.Allowed, "or")), value, clause(a.Reason))
		}
	}
	return nil
}

// adjust returns kgen's own choice for a setting as the policy would have it:
// its default if it has one, moved to within its bounds.
func (p *policy) adjust(s *specs.Spec, chosen override) override {
	rules := p.rulesFor(s, chosen.Key)
	for _, rule := range rules {
		if rule.Default != "" {
			chosen.number, chosen.Reason, chosen.source = rule.value, rule.Reason, sourcePolicy
		}
	}
	for _, rule := range rules {
		if n := rule.nearest(chosen.number); n != chosen.number {
			chosen.number, chosen.Reason, chosen.source = n, rule.Reason, sourcePolicy
		}
	}
	return chosen
}

func (p *policy) rulesFor(s *specs.Spec, key string) []settingPolicy {
	return slices.DeleteFunc(slices.Clone(p.Settings), func(rule settingPolicy) bool { return rule.Key != key || !rule.When.Holds(s) })
}

// check refuses a setting's final value if it is out of the policy's bounds.
func (p *policy) check(s *specs.Spec, chosen override) error {
	f, _ := specs.FieldFor(chosen.Key)
	for _, rule := range p.rulesFor(s, chosen.Key) {
		nearest := rule.nearest(chosen.number)
		if nearest == chosen.number {
			continue
		}
		limit, instead := "at most", f.Format(nearest)
		if rule.Locked != "" {
			limit = "locked at"
		} else if nearest == rule.min {
			limit = "at least"
		}
		origin := ""
		if chosen.source != sourceSet {
			origin = fmt.Sprintf(" (from %s: %s)", chosen.source, clause(chosen.Reason))
		}
		return specs.Refuse(questions.Answers{rule.Key: instead}, "the policy has %s %s %s, not %s%s: %s",
			rule.Key, limit, instead, f.Format(chosen.number), origin, clause(rule.Reason))
	}
	return nil
}
