package regen

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

var asPackage = questions.Answers{"module": "", "layout": "package"}

func writeFile(t *testing.T, dir, name, text string) {
	t.Helper()
	name = filepath.Join(dir, filepath.FromSlash(name))
	check(t, os.MkdirAll(filepath.Dir(name), 0o777))
	check(t, os.WriteFile(name, []byte(text), 0o666))
}

// moduleOfTwo returns a module with two packages, and their folders.
func moduleOfTwo(t *testing.T) (root string, dirs []string) {
	root = t.TempDir()
	writeFile(t, root, generator.GoMod, "module example.com/shop\n\ngo 1.26.0\n")
	for _, name := range []string{"mail", "orders"} {
		dirs = append(dirs, generate(t, filepath.Join(root, "internal", name), onRedis.With(asPackage)))
	}
	return root, dirs
}

// released returns the options of a kgen that was installed at a module version.
func released(version string, changes questions.Answers) Options {
	opts := options(changes)
	opts.Build = generator.ThisBuild()
	opts.Build.Module = version
	return opts
}

func TestInterruptedModuleIsCompletedFromAnyProject(t *testing.T) {
	whole, dirs := moduleOfTwo(t)
	RunAll(t.Context(), dirs, options(toPostgres))

	root, dirs := moduleOfTwo(t)
	m := module{root: root, opts: options(toPostgres), tree: generator.ReadTree(root), cache: new(cache)}
	for _, dir := range dirs {
		m.add(dir, m.opts)
	}
	check(t, m.plan(t.Context()))
	check(t, os.Mkdir(filepath.Join(root, generator.RecordsDir), 0o777))
	check(t, commit(t.Context(), root, m.steps()))
	if _, err := generator.Generate(t.Context(), filepath.Join(root, "third"), onRedis.With(asPackage)); !strings.Contains(fmt.Sprint(err), "interrupted") {
		t.Errorf("a new package got %v", err)
	}
	checkStatus(t, Run(t.Context(), dirs[1], options(nil)), Updated)
	tree := treeOf(t, root)
	checkTree(t, tree, treeOf(t, whole))
	if tree[specs.EngineDir+"/sqlstore/ids.go"] == "" || tree[specs.EngineDir+"/redisstore/ids.go"] != "" {
		t.Error("the engine has not changed its store")
	}
}

func TestPackagesThatAreGeneratedAtOnceShareTheEngine(t *testing.T) {
	root, dirs := moduleOfTwo(t)
	var runs sync.WaitGroup
	for _, store := range []string{"postgres", "mysql", "sqlite"} {
		runs.Go(func() {
			if _, err := generator.Generate(t.Context(), filepath.Join(root, store), onRedis.With(asPackage).With(questions.Answers{"dedupe": store})); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	results := RunAll(t.Context(), dirs[:1], options(nil))
	if len(results) != 5 {
		t.Fatalf("the module has %d projects", len(results))
	}
	for _, r := range results {
		checkStatus(t, r, Current)
	}
}

func TestEngineSwitchesForTheWholeModule(t *testing.T) {
	root, dirs := moduleOfTwo(t)
	before := treeOf(t, root)
	r := Run(t.Context(), dirs[0], released("v0.2.0", questions.Answers{"engine": "module"}))
	if checkStatus(t, r, Updated); !strings.Contains(fmt.Sprint(r.Notes), "go mod tidy") {
		t.Errorf("the notes are %q", r.Notes)
	}
	tree := treeOf(t, root)
	for name := range tree {
		if generator.IsEngineFile(name) {
			t.Errorf("%s is still there", name)
		}
	}
	for name, want := range map[string]string{
		generator.GoMod:               "tool " + specs.KgenModule + "/cmd/kgen\n",
		"internal/orders/kgen.yaml":   "engine: module",
		"internal/orders/consumer.go": `"` + specs.EnginePath + `/consumer"`,
	} {
		if !strings.Contains(tree[name], want) {
			t.Errorf("%s lacks %q", name, want)
		}
	}
	if _, err := generator.Generate(t.Context(), filepath.Join(root, "third"), onRedis.With(asPackage)); !strings.Contains(fmt.Sprint(err), "add --engine module") {
		t.Errorf("a package with a copy got %v", err)
	}

	// A later kgen raises the requirement, and once the team has, nothing is left to do.
	later := released("v0.2.1", nil)
	later.DryRun = true
	checkStatus(t, Run(t.Context(), dirs[0], later), Outdated)
	writeFile(t, root, generator.GoMod, strings.Replace(tree[generator.GoMod], specs.KgenModule+" v0.2.0", specs.KgenModule+" v0.2.1", 1))
	checkStatus(t, Run(t.Context(), dirs[0], later), Current)

	back := questions.Answers{"engine": ""}
	if r := Run(t.Context(), dirs[1], released("v0.1.9", back)); !strings.Contains(fmt.Sprint(r.Err), "newer kgen") {
		t.Errorf("an earlier kgen got %s: %v", r.Status, r.Err)
	}
	checkStatus(t, Run(t.Context(), dirs[1], released("v0.2.1", back)), Updated)
	after := treeOf(t, root)
	if strings.Contains(after[generator.GoMod], "tool ") {
		t.Errorf("go.mod still pins kgen:\n%s", after[generator.GoMod])
	}
	// The locks name another build, and go mod tidy has yet to remove the requirement.
	for _, name := range []string{generator.GoMod, "internal/mail/" + generator.LockPath, "internal/orders/" + generator.LockPath} {
		after[name] = before[name]
	}
	checkTree(t, after, before)
}

func TestProjectsMustAgreeOnTheEngine(t *testing.T) {
	root, dirs := moduleOfTwo(t)
	writeFile(t, dirs[1], questions.AnswersFileName, treeOf(t, dirs[1])[questions.AnswersFileName]+"engine: module\n")
	before := treeOf(t, root)
	if r := Run(t.Context(), dirs[0], released("v0.2.0", nil)); !strings.Contains(fmt.Sprint(r.Err), "share one engine") {
		t.Errorf("it is %s: %v", r.Status, r.Err)
	}
	checkTree(t, treeOf(t, root), before)
}

// unshared returns a service as kgen 0.1.0 laid it out: the engine is inside
// internal/kafka and cmd/demo, and kgen owns main.go.
func unshared(t *testing.T) string {
	dir := generate(t, t.TempDir(), onRedis)
	check(t, os.RemoveAll(filepath.Join(dir, specs.EngineDir)))
	lock, err := generator.ReadLock(dir)
	check(t, err)
	check(t, os.Remove(filepath.Join(dir, lock.Files["cmd/orders/main.go"].Base)))
	lock.Kgen, lock.Build = "0.1.0", generator.Build{}
	delete(lock.Answers, specs.KeyEngine)
	for _, name := range []string{"cmd/orders/main.go", "cmd/orders/dlq.go", "cmd/demo/rig/rig.go", "internal/kafka/consumer/window.go"} {
		text := "// Code generated by kgen. DO NOT EDIT.\n\npackage old\n"
		writeFile(t, dir, name, text)
		lock.Files[name] = generator.LockedFile{Owner: templates.Kgen, Hash: generator.Hash([]byte(text))}
	}
	f, err := lock.File()
	check(t, err)
	writeFile(t, dir, f.Path, string(f.Content))
	return dir
}

func TestProjectWithItsOwnEngineMovesInOneRun(t *testing.T) {
	dir := unshared(t)
	checkStatus(t, Run(t.Context(), dir, options(nil)), Updated)
	checkTree(t, treeOf(t, dir), treeOf(t, generate(t, t.TempDir(), onRedis)))
}

func TestImportsOfAMovedEngineAreNamed(t *testing.T) {
	const module = "example.com/orders/"
	dir := unshared(t)
	writeFile(t, dir, "internal/kafka/consumer/extra.go", "package consumer\n")
	if r := Run(t.Context(), dir, options(nil)); len(r.Problems) != 1 || r.Problems[0].Path != "internal/kafka/consumer/extra.go" {
		t.Errorf("a file that was left behind gives %v", r.Problems)
	}
	check(t, os.RemoveAll(filepath.Join(dir, "internal/kafka/consumer")))
	writeFile(t, dir, "internal/kafka/own/own.go", "package own\n")
	imports := func(paths ...string) Result {
		writeFile(t, dir, "internal/app/ours.go", "package app\nimport _ \""+module+strings.Join(paths, "\"\nimport _ \""+module)+"\"\n")
		return Run(t.Context(), dir, options(nil))
	}
	r := imports("internal/kafka/sqlstore", "internal/kafka/gone", "internal/kafka/own")
	want := []Problem{
		{Misfit, "internal/app/ours.go", "It imports " + module + "internal/kafka/sqlstore, which has moved: change the import to " + module + "internal/kgen/sqlstore."},
		{Misfit, "internal/app/ours.go", "It imports " + module + "internal/kafka/gone, which kgen's engine does not have: use what " + module + "internal/kafka exports."},
	}
	if !slices.Equal(r.Problems, want) {
		t.Errorf("got %v, want %v", r.Problems, want)
	}
	checkStatus(t, imports("internal/kgen/sqlstore", "internal/kafka/own"), Current)
	if treeOf(t, dir)[specs.EngineDir+"/sqlstore/ids.go"] == "" {
		t.Error("the engine lacks the package that the team imports")
	}
}

func TestEditedMainIsKeptAndDecidesWhatTheAppNeeds(t *testing.T) {
	const main = "cmd/orders/main.go"
	dir := generate(t, t.TempDir(), onRedis)
	rename := func(name, from, to string) {
		writeFile(t, dir, name, strings.Replace(treeOf(t, dir)[name], from, to, 1))
	}
	rename("internal/app/app.go", "func Configure(", "func Setup(")
	checkStatus(t, Run(t.Context(), dir, options(nil)), Attention)
	rename(main, "app.Configure", "app.Setup")
	checkStatus(t, Run(t.Context(), dir, options(toPostgres)), Updated)
	if text := treeOf(t, dir)[main]; !strings.Contains(text, "app.Setup") || !strings.Contains(text, "app.Migrate") {
		t.Errorf("it holds:\n%s", text)
	}
	rename("internal/app/app.go", ") Close(", ") Stop(")
	if r := Run(t.Context(), dir, options(nil)); !strings.Contains(fmt.Sprint(r.Problems), "It needs func (*App) Close() error") {
		t.Errorf("got %v", r.Problems)
	}
}
