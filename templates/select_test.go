package templates_test

import (
	"go/parser"
	"go/token"
	"regexp"
	"strings"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
)

func TestProjectHoldsOnlyWhatItsAnswersNeed(t *testing.T) {
	parts := map[string]*regexp.Regexp{
		"consumer":     regexp.MustCompile(`package consumer|kgo\.ConsumerGroup`),
		"producer":     regexp.MustCompile(`package producer|SendAsync`),
		"dead letters": regexp.MustCompile(`(?i)dead.?letter|kafka_dlt`),
		"transactions": regexp.MustCompile(`TransactionalID|BeginTransaction`),
		"dedupe":       regexp.MustCompile(`package dedupe`),
		"leases":       regexp.MustCompile(`kgen_leases|dedupe\.Claim`),
		"versions":     regexp.MustCompile(`NextParked`),
		"outbox":       regexp.MustCompile(`package outbox`),
		"mysql":        regexp.MustCompile(`go-sql-driver`),
		"redis":        regexp.MustCompile(`go-redis`),
		"postgres":     regexp.MustCompile(`jackc/pgx`),
		"sqlite":       regexp.MustCompile(`modernc\.org`),
		"spool":        regexp.MustCompile(`package spool`),
		"commit first": regexp.MustCompile(`CommitBeforeHandling`),
	}
	for _, tc := range []struct {
		answers questions.Answers
		want    string
	}{
		{questions.Answers{"semantics": "at-most-once"}, "consumer, producer, commit first"},
		{questions.Answers{"semantics": "at-least-once", "role": "producer"}, "producer"},
		{questions.Answers{"semantics": "at-least-once", "role": "consumer"}, "consumer, dead letters"},
		{questions.Answers{"profile": "exactly-once-kafka"}, "consumer, dead letters, transactions"},
		{questions.Answers{"semantics": "exactly-once", "dedupe": "postgres"}, "consumer, producer, dead letters, dedupe, postgres"},
		{questions.Answers{"semantics": "exactly-once", "dedupe": "sqlite", "role": "consumer"}, "consumer, dead letters, dedupe, sqlite"},
		{questions.Answers{"profile": "deduplicated", "dedupe": "redis", "role": "consumer"}, "consumer, dead letters, dedupe, leases, redis"},
		{questions.Answers{"profile": "versioned", "dedupe": "mysql", "role": "consumer"}, "consumer, dead letters, dedupe, versions, mysql"},
		{questions.Answers{"profile": "outbox", "outbox": "postgres", "role": "producer"}, "producer, outbox, postgres"},
		{questions.Answers{"semantics": "at-least-once", "role": "producer", "spool": "redis"}, "producer, spool, redis"},
		{questions.Answers{"semantics": "exactly-once", "role": "producer"}, "producer, transactions"},
	} {
		files := render(t, tc.answers)
		for part, pattern := range parts {
			var found []string
			for _, f := range files {
				if (strings.HasSuffix(f.Path, ".go") || f.Path == "go.mod") && pattern.Match(f.Content) {
					found = append(found, f.Path)
				}
			}
			if want := strings.Contains(tc.want, part); want != (len(found) > 0) {
				t.Errorf("%v: %s wanted: %t; found in %v", tc.answers, part, want, found)
			}
		}
	}
}

func TestProjectImportsOnlyItsOwnEngine(t *testing.T) {
	for _, f := range render(t, questions.Answers{"profile": "exactly-once-kafka"}) {
		if !strings.HasSuffix(f.Path, ".go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), f.Path, f.Content, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, imported := range file.Imports {
			if strings.Contains(imported.Path.Value, "/kgen/") {
				t.Errorf("%s imports %s", f.Path, imported.Path.Value)
			}
		}
	}
}

func render(t *testing.T, answers questions.Answers) generator.Files {
	t.Helper()
	spec, err := profiles.Resolve(answers.With(questions.Answers{"module": "example.com/orders"}))
	if err != nil {
		t.Fatal(err)
	}
	files, err := generator.Render(spec)
	if err != nil {
		t.Fatal(err)
	}
	return files
}
