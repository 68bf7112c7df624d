package main

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas/load"
	"github.com/kgen/kgen/specs"
)

var update = flag.Bool("update", false, "rewrite the reference")

const referencePath = "../../docs/reference.md"

func TestReference(t *testing.T) {
	var out strings.Builder
	out.WriteString("# Reference\n\n`make golden` writes this page from the code. [The command line](cli.md) has the rules that tie these together.\n\n## Commands\n\nEvery command takes `--json`.\n")
	describeCommands(&out, rootCommand())
	describeAnswers(&out)
	describeSettings(&out)
	describeServices(t, &out)
	if *update {
		must(t, os.WriteFile(referencePath, []byte(out.String()), 0o666))
	}
	if diff := udiff.Unified("docs/reference.md", "the code", textOf(t, referencePath), out.String()); diff != "" {
		t.Errorf("if this change is meant, run make golden:\n%s", diff)
	}
}

func row(out *strings.Builder, cells ...string) {
	for _, cell := range cells {
		out.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	out.WriteString("|\n")
}

func table(out *strings.Builder, heads ...string) {
	out.WriteString("\n")
	row(out, heads...)
	out.WriteString(strings.Repeat("|---", len(heads)) + "|\n")
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func describeCommands(out *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		fmt.Fprintf(out, "\n### `%s`\n\n%s\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmp.Or(cmd.Long, cmd.Short+"."))
		if cmd.Flags().Lookup(specs.KeySemantics) != nil {
			out.WriteString("\nIt takes the [answers](#answers) as flags.\n")
		}
		first := true
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if _, isAnswer := specs.Form().Question(f.Name); isAnswer || f.Hidden {
				return
			}
			if first {
				table(out, "Flag", "Does")
			}
			first = false
			value, usage := pflag.UnquoteUsage(f)
			row(out, code(strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(value))), usage)
		})
		describeCommands(out, cmd)
	}
}

func describeAnswers(out *strings.Builder) {
	out.WriteString("\n## Answers\n\nEach is a flag and a key of `kgen.yaml`, and the wizard asks for most.\n")
	describeQuestions(out, specs.Form().Questions())
	out.WriteString("\n### An input's own answers\n\nEach is given as `--input TOPIC:KEY=VALUE`, or in the topic's entry under `inputs`. Where the service has the same answer, that is the default.\n")
	describeQuestions(out, specs.Form().InputQuestions())
}

func describeQuestions(out *strings.Builder, all []questions.Question) {
	table(out, "Answer", "Is", "Values", "Default")
	for _, q := range all {
		var values []string
		for _, c := range q.Choices {
			values = append(values, code(c.Value)+": "+c.Summary)
		}
		row(out, code(q.Key), strings.ReplaceAll(q.Usage, "`", ""), strings.Join(values, "<br>"), code(q.Default))
	}
}

func describeSettings(out *strings.Builder) {
	out.WriteString("\n## Settings\n\nA profile or an answer may give another default; `kgen explain` shows a service's own.\n")
	table(out, "Setting", "Default", "Range", "Applies only to", "Why")
	for _, s := range profiles.SettingInfos() {
		limits := ""
		if s.Min != "" {
			limits = s.Min + " to " + s.Max
		}
		if s.AtLeast != "" {
			limits += ", and at least " + code(s.AtLeast)
		}
		if s.AtMostHalf != "" {
			limits += ", and at most half of " + code(s.AtMostHalf)
		}
		row(out, code(s.Key), code(s.Default), limits, s.Only, s.Reason)
	}
}

var (
	variableRead = regexp.MustCompile(`env\.(?:Var|Secret)\(.*?"([A-Z][A-Z_]+)"`)
	tableRow     = regexp.MustCompile("(?m)^\\| (`[A-Z][A-Z_]+`|`[a-z ]+`)[^|]*\\|.*\n")
)

// describeServices takes the rows of generated READMEs, and checks that those
// describe, between them, every variable that the engine reads.
func describeServices(t *testing.T, out *strings.Builder) {
	commands, variables := map[string]string{}, map[string]string{}
	readers, readmes := map[string]string{}, ""
	for _, answers := range []questions.Answers{
		{"profile": "webhook", "dedupe": "redis", "outbox": "postgres", "spool": "disk"},
		{"profile": "exactly-once-kafka", "balancer": "manual"},
		{"semantics": "at-least-once", "codec": "avro", "envelope": "cloudevents"},
	} {
		spec, err := profiles.Resolve(answers.With(questions.Answers{"module": "example.com/orders"}))
		must(t, err)
		spec, err = load.Schemas(spec, profiles.Resolve, load.Source{Fresh: true})
		must(t, err)
		files, err := generator.Render(spec)
		must(t, err)
		readme := string(files.Find("README.md").Content)
		readmes += readme
		for _, f := range files {
			for _, read := range variableRead.FindAllSubmatch(f.Content, -1) {
				readers[string(read[1])] = f.Path
			}
		}
		for _, match := range tableRow.FindAllStringSubmatch(readme, -1) {
			if match[1] == code(spec.Topic) { // a row of the table of schemas
				continue
			}
			rows := commands
			if match[1] == strings.ToUpper(match[1]) {
				rows = variables
			}
			name := strings.Trim(match[1], "`") // so that KAFKA_TLS sorts before the lines that it speaks of
			rows[name] = cmp.Or(rows[name], match[0])
		}
	}
	for name, path := range readers {
		if !strings.Contains(readmes, code(name)) {
			t.Errorf("%s reads %s, which no README describes", path, name)
		}
	}
	list := func(rows map[string]string, heads ...string) {
		table(out, heads...)
		for _, name := range slices.Sorted(maps.Keys(rows)) {
			out.WriteString(rows[name])
		}
	}
	out.WriteString("\n## A service's commands\n\nThis and the next table are for a service named `orders`. Each service has only what its answers need, and its README lists that.\n")
	list(commands, "Command", "Does")
	out.WriteString("\n## A service's variables\n")
	list(variables, "Variable", "Default", "Meaning")
	out.WriteString("\n¹ Or name a file that holds it, in the same variable with `_FILE` at the end.\n")
}
