package profiles

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// patternKeys are the answers whose names a policy can give a pattern. The default
// of each follows from those before it.
var patternKeys = []string{specs.KeyModule, specs.KeyName, specs.KeyTopic, specs.KeyOutputTopic, specs.KeyGroup, specs.KeyDeadLetterTopic}

// parsePattern returns, with an error, the key that is at fault.
func (a *answerPolicy) parsePattern() (key string, err error) {
	switch onlyPattern := slices.Contains(namingKeys, a.Key); {
	case !slices.Contains(patternKeys, a.Key):
		return "pattern", fmt.Errorf("only %s can have a pattern: list the allowed values", spelling.List(patternKeys, "and"))
	case onlyPattern && (a.Pattern == "" || a.hasValues()):
		return "key", errors.New("each service has its own, so give only a pattern")
	}
	a.whole, err = wholePattern(a.Pattern)
	return "pattern", err
}

// namesIn returns the names that a service has for one of patternKeys.
func namesIn(s *specs.Spec, key string) (names []string) {
	if key != specs.KeyDeadLetterTopic {
		return questions.Items(s.Resolved[key])
	}
	for i := range s.Inputs {
		names = append(names, questions.Items(s.Inputs[i].DeadLetterTopic)...)
	}
	return names
}

// checkNames refuses a service with a name that the policy's pattern does not match. If
// that name is a default, the answer counts as missing.
func (p *policy) checkNames(s *specs.Spec) *specs.Refusal {
	for _, key := range patternKeys {
		refusal := p.checkName(key, namesIn(s, key))
		if refusal == nil {
			continue
		}
		if s.Given[key] == "" {
			refusal.Reason, refusal.Missing = "missing "+questions.Flag(key)+", as its default will not do: "+refusal.Reason, []string{key}
		}
		return refusal
	}
	return nil
}

// checkGivenNames is checkNames for answers that are not complete. It passes over
// kgen's own stand-ins, and the dead-letter topic, whose name needs other answers.
func (p *policy) checkGivenNames(given questions.Answers) *specs.Refusal {
	for _, key := range patternKeys {
		if key == specs.KeyDeadLetterTopic || given[key] == (Profile{}).exampleOf(key) {
			continue
		}
		if refusal := p.checkName(key, questions.Items(given[key])); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (p *policy) checkName(key string, names []string) *specs.Refusal {
	rule := p.answer(key)
	for _, name := range names {
		if rule.whole != nil && !rule.whole.MatchString(name) {
			return specs.Refuse(nil, "the policy refuses the %s %s, since all of it must match %s: %s", nameKind(key), name, rule.Pattern, clause(rule.Reason))
		}
	}
	return nil
}

func nameKind(key string) string { return strings.Replace(key, "-topic", " topic", 1) }

// NameRule says what the policy wants of an answer that is a name, or "" if it wants nothing.
func (c *Catalog) NameRule(key string) string {
	rule := c.policy.answer(key)
	if rule.whole == nil {
		return ""
	}
	return fmt.Sprintf("Your team's policy wants the %s to match %s: %s.", nameKind(key), rule.Pattern, clause(rule.Reason))
}

// CheckName holds one answer to the policy's pattern, unless its names need other answers.
func (c *Catalog) CheckName(key, answer string) error {
	if refusal := c.policy.checkName(key, questions.Items(answer)); refusal != nil && key != specs.KeyDeadLetterTopic {
		return refusal
	}
	return nil
}
