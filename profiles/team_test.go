package profiles

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

func teamOf(files ...string) (*Catalog, error) {
	fsys := fstest.MapFS{"t.tmpl": {Data: []byte("text")}, "big.tmpl": {Data: make([]byte, maxTemplateBytes+1)}}
	for i := 0; i < len(files); i += 2 {
		fsys[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	return Builtin().withTeam(fsys)
}

const testPolicy = `
answers:
  - {key: compression, default: zstd, allowed: [zstd, lz4], reason: It is small.}
  - {key: dedupe, allowed: [none, postgres], reason: We run no other.}
  - {key: spool, default: disk, reason: Outages happen.}
  - {key: id-from, locked: "header:ce_id", reason: CloudEvents everywhere.}
settings:
  - {key: topic.partitions, when: {role: processor}, max: 4, reason: r}
  - {key: consumer.workers, when: {limited-attempts: true}, min: 16, reason: r}
  - {key: topic.partitions, default: 12, max: 48, reason: SRE's sizing.}
  - {key: topic.replication_factor, locked: 5, reason: Five zones.}
  - {key: consumer.workers, max: 32, reason: Small pods.}
  - {key: consumer.max_attempts, min: 3, reason: Faults are brief.}
  - {key: consumer.handler_timeout, when: {role: consumer}, max: 5s, reason: Be quick.}
`

func TestPolicyHoldsUnderEveryProfile(t *testing.T) {
	c, err := teamOf("policy.yaml", testPolicy,
		"wide.yaml", "name: wide\nsummary: s\nextends: at-least-once\nsettings: [{key: topic.partitions, value: 24, reason: r}]",
		"huge.yaml", "name: huge\nsummary: s\nextends: wide\nsettings: [{key: topic.partitions, value: 96, reason: r}]")
	if err != nil {
		t.Fatal(err)
	}
	for given, want := range map[string]string{
		"":                            "topic.partitions=12 from policy",
		"profile=wide":                "topic.partitions=24 from wide",
		"profile=wide ordering=total": "topic.partitions=1 from default",
		"profile=strict-order":        "topic.partitions=1 from default",
		"topic.partitions=48":         "topic.partitions=48 from set",
		"role=both":                   "consumer.workers=32 from policy",
		"codec=json":                  "consumer.max_attempts=unlimited from default",
		"ordering=key":                "consumer.handler_timeout=30s from default",
		"role=consumer":               "consumer.handler_timeout=5s from policy",
		"role=producer":               "compression:zstd id-from:header:ce_id",
		"role=processor":              "topic.partitions=4 from policy",
		"consumer.max_attempts=3 consumer.workers=8": "at least 16, not 8",
		"spool=none":                 "spool:none",
		"dedupe=none":                "spool:disk",
		"topic.partitions=49":        "the policy has topic.partitions at most 48, not 49: SRE's sizing\nNearest choice that works: use --set topic.partitions=48",
		"topic.replication_factor=3": "locked at 5, not 3: five zones",
		"consumer.max_attempts=2":    "at least 3, not 2",
		"profile=huge":               "not 96 (from huge: r)",
		"compression=gzip":           "the policy allows only --compression zstd or lz4, not gzip: it is small",
		"id-from=key":                "allows only --id-from header:ce_id",

		"profile=deduplicated dedupe=redis": "allows only --dedupe none or postgres",
	} {
		answers := questions.Answers{specs.KeyProfile: "at-least-once"}
		for _, pair := range strings.Fields(given) {
			key, value, _ := strings.Cut(pair, "=")
			answers[key] = value
		}
		spec, err := c.Preview(answers)
		got := fmt.Sprintf("%v %v compression:%s id-from:%s", err, spec.Resolved, spec.Compression, spec.IDFrom)
		for _, s := range spec.Applied {
			got += fmt.Sprintf("\n%s=%s from %s", s.Key, s.Value, s.Source)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: want %q in\n%s", given, want, got)
		}
	}
}

func TestPolicyCannotWeakenAGuarantee(t *testing.T) {
	c, err := teamOf("policy.yaml", "settings: [{key: topic.replication_factor, locked: 1, reason: r}]")
	if err == nil {
		_, err = c.Preview(questions.Answers{specs.KeyProfile: "at-least-once"})
	}
	if err == nil || !strings.Contains(err.Error(), "fewer than 3 replicas") {
		t.Errorf("got %v", err)
	}
}

func TestProfileMayRequireWhatItAlwaysHas(t *testing.T) {
	c, err := teamOf("p.yaml", "name: p\nsummary: s\nextends: at-least-once\nrequires: [module, profile]")
	if err != nil {
		t.Fatal(err)
	}
	p, _ := c.Profile("p")
	if spec, err := c.Preview(p.Example()); err != nil || spec.Profile != "p" {
		t.Errorf("its example gives profile %q, and %v", spec.Profile, err)
	}
}

func TestProfileMayRequireNames(t *testing.T) {
	c, err := teamOf("p.yaml", "name: p\nsummary: s\nextends: delayed\nrequires: [delay, topic, group]")
	if err != nil {
		t.Fatal(err)
	}
	p, _ := c.Profile("p")
	if _, err := c.Preview(p.Example()); err != nil {
		t.Errorf("its example, which profiles check and show render: %v", err)
	}
	if _, err := c.Complete(questions.Answers{specs.KeyProfile: "p"}); err != nil {
		t.Errorf("the wizard cannot offer it: %v", err)
	}
	const want = "missing --delay, --topic and --group, which profile p needs"
	if _, err := c.Preview(questions.Answers{specs.KeyProfile: "p"}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestProfileThatExtendsWebhookHasItsStarter(t *testing.T) {
	c, err := teamOf("hooks.yaml", "name: hooks\nsummary: s\nextends: webhook", "billing.yaml", "name: billing\nsummary: s\nextends: hooks")
	if err != nil {
		t.Fatal(err)
	}
	for profile, want := range map[string]bool{"webhook": true, "billing": true, "deduplicated": false} {
		s, err := c.Preview(questions.Answers{"profile": profile, "dedupe": "redis", "retry": "durable"})
		if err != nil || s.CallsEndpoint() != want {
			t.Errorf("%s: calls an endpoint: %t, want %t (%v)", profile, s.CallsEndpoint(), want, err)
		}
	}
}

func TestLaterFileWinsWhereItsConditionHolds(t *testing.T) {
	c, err := teamOf("policy.yaml", "files: [{path: a, template: t.tmpl}]",
		"p.yaml", "name: p\nsummary: s\nextends: at-least-once\nfiles: [{path: ./a, template: t.tmpl, owner: Kgen, when: {role: consumer}}]")
	if err != nil {
		t.Fatal(err)
	}
	for role, want := range map[string]string{"consumer": "kgen", "both": ""} {
		spec, err := c.Preview(questions.Answers{specs.KeyProfile: "p", specs.KeyRole: role})
		if err != nil || len(spec.Files) != 1 || spec.Files[0].Owner != want {
			t.Errorf("%s: got %v, %v", role, spec.Files, err)
		}
	}
}

func TestBadTeamFoldersAreRefused(t *testing.T) {
	const head = "name: a\nsummary: s\nextends: at-least-once\n"
	file := func(fields string) []string { return []string{"a.yaml", head + "files: [{" + fields + "}]"} }
	setting := func(fields string) []string {
		return []string{"policy.yaml", "settings: [{key: consumer.workers, " + fields + "}]"}
	}
	var chain []string
	for i := range maxAncestors + 2 {
		chain = append(chain, fmt.Sprintf("p%02d.yaml", i), fmt.Sprintf("name: p%d\nsummary: s\nextends: p%d", i, i+1))
	}
	for want, files := range map[string][]string{
		"holds no profile":                  nil,
		"add extends":                       {"a.yaml", "name: a\nsummary: s"},
		"another profile is named delayed":  {"a.yaml", "name: delayed\nsummary: s\nextends: at-least-once"},
		"semantics cannot be at-most-once":  {"a.yaml", head + "answers: {semantics: at-most-once}"},
		"a -> b -> a":                       {"a.yaml", "name: a\nsummary: s\nextends: b", "b.yml", "name: b\nsummary: s\nextends: a"},
		"limit of 16 ancestors":             chain,
		"anchors and aliases":               {"a.yaml", "a: &a [x, x]\nb: &b [*a, *a]\nc: [*b, *b]"},
		"limit of 64 KiB":                   {"a.yaml", head + strings.Repeat("#\n", 40_000)},
		"limit of 256 KiB":                  file("path: a, template: big.tmpl"),
		`"../a" is not inside the project`:  file("path: ../a, template: t.tmpl"),
		`"/a" is not inside the project`:    file("path: /a, template: t.tmpl"),
		"git's own folder":                  file("path: .Git/hooks/pre-commit, template: t.tmpl"),
		"kgen's own record":                 file("path: .kgen/lock.json, template: t.tmpl"),
		"outside the folder of profiles":    file("path: a, template: ../t.tmpl"),
		"u.tmpl does not exist":             file("path: a, template: u.tmpl"),
		`line 1: unknown key "maxx"`:        setting("maxx: 1, reason: r"),
		"add a reason":                      setting("max: 1"),
		"min is above max":                  setting("min: 2, max: 1, reason: r"),
		"the default is outside":            setting("default: 2, max: 1, reason: r"),
		"locked leaves no room":             setting("locked: 2, max: 3, reason: r"),
		"selects the guarantee":             {"policy.yaml", "answers: [{key: semantics, default: at-most-once, reason: r}]"},
		"did you mean zstd?":                {"policy.yaml", "answers: [{key: compression, locked: zsdt, reason: r}]"},
		"the folder has two policies: keep": {"policy.yaml", "version: 1", "policy.yml", "version: 1"},
	} {
		if _, err := teamOf(files...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
