package profiles

import (
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

func TestEverySettingHasADefault(t *testing.T) {
	var keys []string
	for _, def := range Builtin().defaults.Settings {
		keys = append(keys, def.Key)
		if (len(def.When) > 0) != (def.Only != "") {
			t.Errorf("%s needs both when and only, or neither", def.Key)
		}
	}
	if !slices.Equal(keys, specs.Form().SettingKeys()) {
		t.Errorf("defaults.yaml has %v, want %v", keys, specs.Form().SettingKeys())
	}
}

func TestProfileInheritsHoweverItWasSaved(t *testing.T) {
	const text = `# A team's own.
Version: 1
name: Ledger
summary: Ours.
extends: Strict_Order
answers: {Role: [Consumer], semantics: At_Least_Once}
settings:
  - {key: consumer.handler-timeout, value: 5s, Reason: The ledger is quick.}
guarantee:
  limits:
    - text: Attempts end after ${consumer.handler_timeout}.
`
	c, err := teamOf("ledger.yaml", "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	spec, err := c.Preview(questions.Answers{specs.KeyProfile: "ledger"})
	if err != nil {
		t.Fatal(err)
	}
	if spec.Role != specs.RoleConsumer || spec.Ordering != specs.OrderTotal || spec.Semantics != specs.AtLeastOnce {
		t.Errorf("resolved to %v", spec.Resolved)
	}
	if !slices.Contains(spec.Guarantee.Limits, "Attempts end after 5s.") || !strings.HasPrefix(spec.Guarantee.Promises[0], "No record is lost") {
		t.Errorf("the guarantee lacks the profile's line or its ancestor's: %v", spec.Guarantee)
	}
}

func TestRulesCheckAProfilesOwnSettings(t *testing.T) {
	const head = "name: cheap\nsummary: s\nextends: at-least-once\nsettings:\n"
	for setting, want := range map[string]string{
		"- {key: topic.replication_factor, value: 1, reason: r}": "fewer than 3 replicas",
		"- {key: consumer.workers, value: 0, reason: r}":         "must be from 1",
		"- {key: producer.acks, value: 1, reason: r}":            "must be all",
	} {
		c, err := teamOf("cheap.yaml", head+setting)
		if err == nil {
			_, err = c.Preview(questions.Answers{specs.KeyProfile: "cheap"})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}

func TestBadProfilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"extend: delayed\n": `a.yaml: line 3: unknown key "extend": did you mean extends?`,
		"settings:\n- key: consumer.workers\n  vaule: 1\n": `line 5: unknown key "vaule": did you mean value?`,
		"answers: {ordering: totl}\n":                      `line 3: ordering: unknown value "totl": did you mean total?`,
		"answers: {consumes: true}\n":                      "consumes is not an answer",
		"settings: [{key: consumer.workers, value: 1}]\n":  "add a reason",
		"guarantee: {limits: [{text: '${dealy}'}]}\n":      "did you mean delay?",
		"version: 3\n":            "upgrade kgen",
		"extends: at-lest-once\n": "did you mean at-least-once?",
	} {
		if _, err := teamOf("a.yaml", "name: a\nsummary: s\n"+text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
