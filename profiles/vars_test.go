package profiles

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

const profileHead = "name: a\nsummary: s\nextends: at-least-once\n"

func answersOf(pairs string) questions.Answers {
	answers := questions.Answers{}
	for pair := range strings.FieldsSeq(pairs) {
		key, value, _ := strings.Cut(pair, "=")
		answers[key] = value
	}
	return answers
}

func TestVarsAreInheritedAndOnlyNarrowed(t *testing.T) {
	c, err := teamOf("policy.yaml", "vars: [{key: zone, summary: s, pattern: 'eu-.+', default: eu-1}, {key: size, summary: s, allowed: [1.10, 1.1, 110, null, Zürich], default: 1.10}]",
		"a.yaml", profileHead+"vars: [{key: zone, summary: s, pattern: '.+-[0-9]'}]",
		"b.yaml", "name: b\nsummary: s\nextends: a\nvars: [{key: size, summary: s, allowed: [110], default: 110}]")
	if err != nil {
		t.Fatal(err)
	}
	for given, want := range map[string]string{
		"profile=at-least-once vars.zone=eu-x": "map[size:1.10 zone:eu-x]",
		"profile=a vars.SIZE=null":             "map[size:null zone:eu-1]",
		"profile=a vars.size=zu\u0308rich":     "map[size:Zürich zone:eu-1]",
		"profile=b":                            "map[size:110 zone:eu-1]",
		"profile=b vars.zone=eu-x":             "must match .+-[0-9]",
		"profile=b vars.zone=us-1":             "must match eu-.+",
		"profile=b vars.zone=xeu-1":            "must match eu-.+",
		"profile=b vars.size=1.1":              "is not allowed: use 110",
		"profile=b vars.size=1-10":             "is not allowed: use 110",
	} {
		spec, err := c.Resolve(answersOf("module=example.com/x " + given))
		if got := fmt.Sprint(spec.Vars, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestEveryPatternGetsASample(t *testing.T) {
	for _, pattern := range []string{`^CC-\d{4}$`, `(?i)team-[a-z]{2,}`, `[^@\s]+@acme\.com`, `(eu|us)-\w+-[2-9]`, `#[a-z-]+`, `\p{Han}+`, `\d*`, `https://.+`, `\Qa.b`} {
		c, err := teamOf("policy.yaml", "vars: [{key: v, summary: s, pattern: '"+pattern+"'}]")
		if err == nil {
			_, err = c.SampleVars(Profile{})
		}
		if err != nil {
			t.Errorf("%s: %v", pattern, err)
		}
	}
}

func TestPolicyHoldsNamesAndProfiles(t *testing.T) {
	c, err := teamOf("a.yaml", profileHead, "policy.yaml", `
answers:
  - {key: profile, allowed: [A, at-most-once], reason: Reviewed.}
  - {key: module, pattern: 'acme\.com/.+', reason: r}
  - {key: name, pattern: '[a-z]+', reason: r}
  - {key: topic, pattern: 'in\..+', reason: ACLs go by prefix.}
  - {key: output-topic, pattern: 'out\..+', reason: r}
  - {key: group, pattern: '[a-z]{3,}', reason: r}
  - {key: dead-letter-topic, pattern: '.+\.dlq', default: '{topic}.dlq', reason: r}`)
	if err != nil {
		t.Fatal(err)
	}
	for given, want := range map[string]string{
		"":                                   "[] <nil>",
		"profile= semantics=at-most-once":    "[] <nil>",
		"profile=":                           "[profile] missing --profile (a or at-most-once), which the policy requires: reviewed",
		"profile= semantics=at-least-once":   "[profile] missing --profile",
		"profile=strict-order":               "[] the policy allows only --profile a or at-most-once, not strict-order",
		"module=evil.com/acme.com/pay":       "[] the policy refuses the module",
		"module=" + exampleModule:            "[] the policy refuses the module",
		"module=acme.com/pay2":               "[name] missing --name",
		"topic=":                             `[topic] missing --topic, as its default will not do: the policy refuses the topic pay, since all of it must match in\..+: ACLs go by prefix`,
		"topic=in.a,b":                       "[] the policy refuses the topic b",
		"role=processor":                     "[output-topic] missing --output-topic",
		"role=consumer output-topic=out.a,b": "[] the policy refuses the output topic b",
		"name=p":                             "[group] missing --group",
		"name=p role=producer":               "[] <nil>",
		"dead-letter-topic=dlq.{topic}":      "[] the policy refuses the dead-letter topic dlq.in.a",
	} {
		_, err := c.Resolve(answersOf("module=acme.com/pay profile=a topic=in.a").With(answersOf(given)))
		if got := fmt.Sprint(specs.Missing(err), err); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
	if _, err := c.Preview(answersOf("profile=a")); err != nil {
		t.Errorf("kgen's stand-ins are held to the patterns: %v", err)
	}
}

func TestEachMistakeHasItsLine(t *testing.T) {
	profile := func(text string) []string { return []string{"a.yaml", profileHead + text} }
	policy := func(text string) []string { return []string{"policy.yaml", text} }
	inheriting := func(text string) []string {
		return append(profile("vars:\n- key: v\n  summary: s\n"+text), policy("vars: [{key: v, summary: s, allowed: [x, y], default: x}]")...)
	}
	for want, files := range map[string][]string{
		`a.yaml: line 7: unknown setting "consumer.wrkers"`: profile("settings:\n-\n- reason: r\n  key: consumer.wrkers"),
		"a.yaml: line 6: consumer.workers: \"x\"":           profile("settings:\n- key: consumer.workers\n  value: x\n  reason: r"),
		"must be from 1 to":                                 profile("settings:\n- key: consumer.workers\n  value: 0\n  reason: r"),
		"(a.yaml, line 6)":                                  profile("settings:\n- key: topic.replication_factor\n  value: 1\n  reason: r"),
		"a.yaml: line 5: expected a list":                   profile("settings:\n  consumer.workers: 1"),
		"a.yaml: line 5: expected true or false":            profile("settings:\n- fixed: maybe"),
		"a.yaml: line 4: requires: unknown":                 profile("requires: [dely]"),
		"a.yaml: line 6: answers: consumes":                 profile("answers:\n  role: both\n  Consumes: true"),
		"a.yaml: line 4: profile a: answers: semantics":     profile("answers: {semantics: at-most-once}"),
		"a.yaml: line 6: guarantee: unknown placeholder":    profile("guarantee:\n  limits:\n  - text: ${x}"),
		"a.yaml: line 6: files: u does not exist":           profile("files:\n- path: a\n  template: u"),
		"a.yaml: line 5: expected a single value: put it":   profile("files:\n- path: {{.Name}}"),
		"a.yaml: line 5: files: template: path":             profile("files:\n- path: a{{.Name\n  template: t.tmpl"),
		`a.yaml: line 5: unknown var "v"`:                   profile("files:\n- path: a{{index .Vars \"v\"}}\n  template: t.tmpl"),
		"not valid YAML: line 4: unknown anchor":            profile("requires: *all\nversion: 2\n"),
		"a.yaml: line 3: profile a: extends":                {"a.yaml", "name: a\nsummary: s\nextends: b"},
		"a.yaml: line 7: vars: v: allowed: \"z\"":           inheriting("  allowed: [z]"),
		"a.yaml: line 5: vars: v: add a default":            inheriting("  allowed: [y]"),
		"a.yaml: line 7: vars: v is given twice":            inheriting("- {key: v, summary: s}"),
		"policy.yaml: line 2: vars: a template could not":   policy("vars:\n- {key: a-b, summary: s}"),
		"policy.yaml: line 4: vars: v: pattern: error":      policy("vars:\n- key: v\n  summary: s\n  pattern: a)(b"),
		"policy.yaml: line 2: settings: unknown setting":    policy("settings:\n- key: topic.partition"),
		"policy.yaml: line 4: settings: consumer.workers":   policy("settings:\n- key: consumer.workers\n  reason: r\n  max: x"),
		"(policy.yaml, line 2)":                             policy("settings:\n- {key: topic.replication_factor, locked: 1, reason: r}"),
		"policy.yaml: line 4: answers: unknown profile":     policy("answers:\n- key: profile\n  reason: r\n  locked: b"),
		"policy.yaml: line 2: answers: topic: each service": policy("answers:\n- {key: topic, default: a, reason: r}"),
		"policy.yaml: line 2: answers: codec: only module":  policy("answers:\n- {key: codec, pattern: a, reason: r}"),
	} {
		c, err := teamOf(files...)
		if err == nil {
			_, err = c.Preview(c.profiles[len(c.profiles)-1].Example())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTemplateIsTheSameHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{"é\nb\n", "\ufeffé\r\nb\r\n", "é\rb\r\x1a", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00"} {
		c, err := teamOf("policy.yaml", `files: [{path: a, template: 'sub\t', executable: "Yes"}]`, "sub/t", saved)
		if err != nil {
			t.Fatal(err)
		}
		if f := c.Files()[0]; string(f.Text) != "é\nb\n" || !*f.Executable {
			t.Errorf("%q is read as %q, executable: %t", saved, f.Text, *f.Executable)
		}
	}
}
