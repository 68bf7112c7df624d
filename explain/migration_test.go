package explain_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/explain"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// resolve returns the spec for answers that are written as "key=value key=value".
func resolve(t *testing.T, text string) specs.Spec {
	t.Helper()
	answers := questions.Answers{specs.KeyModule: "example.com/orders"}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		answers[key] = value
	}
	spec, err := profiles.Resolve(answers)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestMigrations(t *testing.T) {
	const store = "profile=exactly-once-store dedupe=postgres"
	for _, c := range []struct{ from, change, want string }{
		{"", "consumer.workers=8 compression=zstd ordering=none name=other topic=orders group=orders", ""},
		{"", store, ""},
		{"", "spool=disk", ""},
		{"", "topic=other", "The topic changes"},
		{"", "group=other", "The group changes"},
		{"", "role=producer", "stops reading"},
		{"", "key-hash=crc32", "can overtake"},
		{"", "partitioner=custom", "can overtake"},
		{"", "id-from=key", "source of ids"},
		{"role=processor", "output-topic=other", "Readers of the old one"},
		{"spool=disk", "spool=redis", "The spool changes"},
		{"outbox=mysql", "outbox=none", "The outbox changes"},
		{store, "dedupe=redis", "Finished ids will be forgotten"},
		{store, "dedupe.retention=1h", "falls from 336h to 1h"},
		{store, "dedupe.retention=400h", ""},
		{"", "profile=at-most-once", "dead-letter topic"},
		{"", "profile=versioned dedupe=mysql", "SeedVersion"},
		{store, "profile=deduplicated", "repeats are detected changes"},
		{store, "profile=versioned", "repeats are detected changes"},
	} {
		from := "profile=at-least-once " + c.from
		got := explain.Migrations(resolve(t, from+" "+c.change), resolve(t, from).Resolved, map[string]string{"dedupe.retention": "336h"})
		if len(got) != min(1, len(c.want)) || slices.ContainsFunc(got, func(note string) bool { return !strings.Contains(note, c.want) }) {
			t.Errorf("%s, then %s: got %q, want %q", c.from, c.change, got, c.want)
		}
	}
}
