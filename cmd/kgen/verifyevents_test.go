//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
)

func TestVerifyEventsSaysWhyItCannotRun(t *testing.T) {
	t.Parallel()
	service, producer, file := newProject(t), filepath.Join(t.TempDir(), "sender"), filepath.Join(t.TempDir(), "events.jsonl")
	must(t, os.WriteFile(file, []byte("{}\n{\n"), 0o600))
	_, err := generator.Generate(t.Context(), producer, questions.Answers{"module": "example.com/sender", "semantics": "at-least-once", "role": "producer"})
	must(t, err)
	for want, args := range map[string][]string{
		"a producer has none":                  {producer, "--events", file},
		"events.jsonl: line 2: it is not JSON": {service, "--events", file},
		"leave --brokers out":                  {service, "--events", file, "--brokers", "localhost:9092"},
		"give values or records":               {service, "--events", file, "--events-format", "csv"},
		"give --events FILE too":               {service, "--ignore", "orders"},
	} {
		_, stderr := runVerifyCommand(t, 2, args[0], args[1:]...)
		requireMentions(t, stderr, want)
	}
}
