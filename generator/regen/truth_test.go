package regen

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
)

var plain = questions.Answers{"module": "example.com/orders", "semantics": "at-least-once"}

func readFile(t *testing.T, dir, name string) string {
	t.Helper()
	text, err := generator.ReadFile(dir, name)
	check(t, err)
	return string(text)
}

func editFile(t *testing.T, dir, name, from, to string) {
	t.Helper()
	text := readFile(t, dir, name)
	if !strings.Contains(text, from) {
		t.Fatalf("%s does not hold %q", name, from)
	}
	writeFile(t, dir, name, strings.ReplaceAll(text, from, to))
}

func dryRun(t *testing.T, dir string) Result {
	return Run(t.Context(), dir, Options{Finder: generator.NewFinder(""), DryRun: true})
}

// misuses has a comment on each line that cannot compile.
const misuses = `package web_test

import (
	"context"
	"sync"

	k "example.com/orders/internal/kafka"
	"example.com/orders/internal/kgen/service"
	"example.com/orders/pkg/deps"
)

type own k.Config

type locked struct {
	sync.Mutex
	k.Config
}

type wrapped struct{ *k.Service }

func (wrapped) Ours() {}

func f(ctx context.Context, d deps.All, w wrapped, l *locked, all map[string][]service.Config) {
	cfg, _ := k.ConfigFromEnv()
	_ = cfg.Variable // gone
	_ = d.Settings.Field // gone
	_ = k.Config{Literal: 1} // gone
	_ = []*deps.Alias{{Elided: 1}} // gone
	_ = own{}.Defined // gone
	_ = all["a"][0].Indexed // gone
	w.DB() // gone
	go func() { context.AfterFunc(ctx, d.Service().Method) }() // gone
	_ = k.Name2 // gone
	k.CheckAccess(ctx) // gone
	_ = k.Event{Key: "text"} // gone
	cfg = k.ConfigFromEnv() // gone

	l.Lock()
	w.Ours()
	w.Send(ctx, k.Event{Key: nil, Value: []byte(k.Name)})
	_ = cfg.ClientOptions()[0].Anything
	for k := range all {
		_ = k
	}
}
`

func TestUsesOfWhatIsGoneAreNamedOnEveryRun(t *testing.T) {
	t.Parallel()
	dir := generate(t, t.TempDir(), plain)
	writeFile(t, dir, "pkg/deps/deps.go", "package deps\nimport \"example.com/orders/internal/kafka\"\ntype Alias = kafka.Config\ntype All struct{ Settings *Alias }\nfunc (All) Service() *kafka.Service\n")
	writeFile(t, dir, "pkg/deps/gen.go", "//go:build ignore\n\npackage main\nimport \"example.com/orders/internal/kafka\"\nvar _ = kafka.Old\n")
	var want []string
	lines := strings.Split(misuses, "\n")
	for i, line := range lines { // a file for each, as one lists only so many
		if strings.HasSuffix(line, "// gone") {
			only := ""
			for j, other := range lines {
				if j != i && strings.HasSuffix(other, "// gone") {
					other = ""
				}
				only += other + "\n"
			}
			name := fmt.Sprintf("web%d/web_test.go", i)
			writeFile(t, dir, name, only)
			want = append(want, fmt.Sprintf("%s line %d.", name, i+1))
		}
	}
	for _, r := range []Result{Run(t.Context(), dir, options(questions.Answers{"consumer.workers": "8"})), dryRun(t, dir)} {
		checkStatus(t, r, Attention)
		var got []string
		for _, p := range r.Problems {
			_, place, _ := strings.Cut(p.Message, " See")
			got = append(got, p.Path+place)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %q, want %q", r.Problems, want)
		}
	}
}

func TestFilesForOtherBuildsAreNotJudgedByEachOther(t *testing.T) {
	t.Parallel()
	const variant = `package hull
import "example.com/orders/internal/kafka"
type conn struct { *kafka.Service; FIELD int }
var setting TYPE
const limit = LIMIT
func label() TYPE { return setting }
func (shared) Label() TYPE { return setting }
func use(c conn, cfg kafka.Config) {
	_ = c.FIELD
	cfg.KEY, cfg.KEY, cfg.KEY = setting, label(), shared{}.Label()
	var local kafka.Config
	local.KEY, local.KEY, local.KEY = setting, label(), shared{}.Label()
	local.LIMITED = limit
}
`
	dir := generate(t, t.TempDir(), plain)
	writeFile(t, dir, "hull/all.go", "package hull\ntype shared struct{}\n")
	writeFile(t, dir, "hull/a_linux.go", strings.NewReplacer("FIELD", "Fd", "TYPE", "string", "KEY", "Group", "LIMITED", "Workers", "LIMIT", "1").Replace(variant))
	writeFile(t, dir, "hull/a_windows.go", strings.NewReplacer("FIELD", "Handle", "TYPE", "[]string", "KEY", "Brokers", "LIMITED", "Group", "LIMIT", `"a"`).Replace(variant))
	checkStatus(t, dryRun(t, dir), Current)
	editFile(t, dir, "hull/a_windows.go", "local.Group", "local.Gone")
	checkSaid(t, dryRun(t, dir), "a_windows.go: It uses Gone")
}

func TestAFieldThatASchemaLosesIsNamed(t *testing.T) {
	t.Parallel()
	dir := besideItsSchemas(t)
	writeFile(t, dir, "sum/sum.go", "package sum\nimport \"example.com/orders/internal/schemas\"\nfunc Of(i *schemas.Invoice) { var n int64 = i.Total.Cents; _ = n }\n")
	checkStatus(t, dryRun(t, dir), Current)
	writeFile(t, dir, "../money.proto", strings.Replace(moneySchema, "int64", "int32", 1))
	checkSaid(t, dryRun(t, dir), "sum/sum.go: It uses i.Total.Cents, of type int32, where int64 is now needed. See line 3.")
	writeFile(t, dir, "../money.proto", strings.Replace(moneySchema, "cents", "pence", 1))
	checkSaid(t, dryRun(t, dir), "It uses Cents, which schemas.Money no longer has")
}

func TestImportsOfPackagesThatAreGoneAreNamed(t *testing.T) {
	t.Parallel()
	dir := generate(t, t.TempDir(), onRedis.With(toPostgres))
	writeFile(t, dir, "tool/a.go", "package tool\nimport _ \"example.com/orders/migrations\"\n")
	checkSaid(t, Run(t.Context(), dir, options(questions.Answers{"dedupe": "redis"})), "tool/a.go: It imports example.com/orders/migrations, which kgen no longer")
	writeFile(t, dir, "main.go", "package main\nimport _ \"example.com/orders/tool\"\n")
	Run(t.Context(), dir, options(questions.Answers{"module": "example.com/sales"}))
	checkSaid(t, dryRun(t, dir), "main.go: It imports example.com/orders/tool, and the module's is example.com/sales/tool")
}

func TestDeletedFilesOfTheModuleStopTheRun(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	dir := generate(t, filepath.Join(top, "orders"), plain)
	stops := func(dir, want string) {
		t.Helper()
		r := Run(t.Context(), dir, options(questions.Answers{"consumer.workers": "8"}))
		checkStatus(t, r, Stopped)
		checkSaid(t, r, want)
	}
	mail := generate(t, filepath.Join(dir, "mail"), plain.With(asPackage))
	check(t, os.Remove(filepath.Join(dir, "go.sum")))
	stops(dir, "go.sum: It was deleted")
	check(t, os.Remove(filepath.Join(dir, "go.mod")))
	stops(mail, "go.mod: No folder above")
	stops(dir, "go.mod: It was deleted")
	writeFile(t, top, "go.mod", "module example.com/all\n")
	stops(dir, "this folder is example.com/all/orders")

	check(t, os.Remove(filepath.Join(mail, questions.AnswersFileName)))
	if dirs, err := Expand([]string{filepath.Join(top, everything)}); err != nil || len(dirs) != 2 {
		t.Errorf("the search finds %q (%v)", dirs, err)
	}
	checkSaid(t, dryRun(t, mail), "kgen.yaml does not exist, though")
}

func TestReplacementsAndStrandedFilesAreReported(t *testing.T) {
	t.Setenv("GOWORK", "")
	top := t.TempDir()
	dir := generate(t, filepath.Join(top, "orders"), plain)
	mod := readFile(t, dir, "go.mod")
	writeFile(t, top, "fork/go.mod", "module github.com/twmb/franz-go\n")
	writeFile(t, top, "lib/go.mod", "module example.com/lib\nreplace github.com/twmb/franz-go/pkg/kmsg => ../kmsg\n")
	const replace, work = "replace github.com/twmb/franz-go => ./fork", "go 1.26.0\nuse ./orders\n"
	for _, c := range []struct{ mod, work, want string }{
		{replace, "", "go.mod: Line"},
		{replace + " // kgen:accept until the fix is released", "", ""},
		{"replace github.com/twmb/franz-go v0.1.0 => ./fork\nreplace github.com/jackc/pgx/v5 => ./pgx", "", ""},
		{"", work, ""},
		{"", work + replace, "../go.work: Line 3 replaces github.com/twmb/franz-go with ./fork"},
		{"", "go 1.26.0\n" + replace, ""},
		{"", work + "use ./fork", "../go.work: Line 3 replaces"},
		{"", work + "use ./lib", "../lib/go.mod: Line 2 replaces"},
		{"", "go 1.24\nuse ./orders", "run go work use"},
	} {
		writeFile(t, dir, "go.mod", mod+c.mod+"\n")
		writeFile(t, top, "go.work", c.work+"\n")
		r := dryRun(t, dir)
		if checkSaid(t, r, c.want); (r.Status == Current) != (c.want == "") {
			t.Errorf("%+v: it is %s: %v", c, r.Status, r.Problems)
		}
	}
	writeFile(t, dir, "old/producer.go", "// Copyright Acme\n\n"+readFile(t, dir, "internal/kafka/producer.go"))
	checkSaid(t, dryRun(t, dir), "old/producer.go: It is no longer generated")
}

func TestLicenceHeadersAreKept(t *testing.T) {
	t.Parallel()
	const (
		lines = "// Copyright 2026 Acme\n//\n// Licensed under the Apache License, Version 2.0 (the \"License\");\n\n"
		block = "/*\nCopyright 2026 Acme\n\nLicensed under the Apache License, Version 2.0 (the \"License\");\n*/\n\n"
	)
	without := generate(t, t.TempDir(), onRedis)
	checkStatus(t, Run(t.Context(), without, options(toPostgres)), Updated)
	bare := treeOf(t, without)
	for _, header := range []string{lines, block} {
		headerOf := func(name string) string {
			switch {
			case strings.HasPrefix(name, generator.RecordsDir):
			case strings.HasSuffix(name, ".go"):
				return header
			case strings.HasSuffix(name, ".sql"):
				return strings.ReplaceAll(lines, "//", "--")
			case strings.HasSuffix(name, ".yaml"), strings.HasSuffix(name, ".yml"), name == "Dockerfile":
				return strings.ReplaceAll(lines, "//", "#")
			}
			return ""
		}
		dir := generate(t, t.TempDir(), onRedis)
		for name, text := range treeOf(t, dir) {
			writeFile(t, dir, name, headerOf(name)+text)
		}
		checkStatus(t, dryRun(t, dir), Current)
		checkStatus(t, Run(t.Context(), dir, options(toPostgres)), Updated)
		want := maps.Clone(bare)
		for name := range want {
			want[name] = headerOf(name) + want[name]
		}
		checkTree(t, treeOf(t, dir), want)
		checkStatus(t, dryRun(t, dir), Current)

		const name = "internal/kafka/kafka.go"
		for _, edited := range []string{want[name] + "var mine int\n", "//go:build linux\n\n" + want[name], "// Mine.\n\n" + strings.TrimPrefix(want[name], header)} {
			writeFile(t, dir, name, edited)
			checkSaid(t, dryRun(t, dir), name+": It is kgen's, and was edited")
		}
		writeFile(t, dir, name, want[name])
		generate(t, filepath.Join(dir, "mail"), plain.With(asPackage))
	}
}

func TestTheTeamsOwnNamesAreUsed(t *testing.T) {
	t.Parallel()
	dir := generate(t, t.TempDir(), plain)
	names := strings.NewReplacer("Deposit", "Refund", "deposit", "refund", "a.log.", "a.logger.", "{log:", "{logger:", "\tlog *", "\tlogger *")
	for name, text := range treeOf(t, filepath.Join(dir, appDir)) {
		writeFile(t, dir, appDir+"/"+name, names.Replace(text))
	}
	r := Run(t.Context(), dir, options(questions.Answers{"semantics": "exactly-once", "dedupe": "sqlite", "topic": "orders,shipments"}))
	checkSaid(t, r, "kafka.Message[Refund]")
	added := ""
	for _, step := range r.Steps {
		if strings.HasPrefix(step.Path, appDir) {
			added += string(step.After)
		}
	}
	for _, want := range []string{"func Migrate", "func TestHandleShipments", "a.logger."} {
		if !strings.Contains(added, want) {
			t.Errorf("the added files lack %s", want)
		}
	}
	if all := strings.ToLower(added + fmt.Sprint(r.Problems, r.Notes)); strings.Contains(all, "deposit") || strings.Contains(all, "balance") || strings.Contains(all, "account") {
		t.Errorf("the example is back:\n%s", all)
	}
}
