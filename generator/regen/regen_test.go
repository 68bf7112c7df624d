package regen

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

var (
	onRedis    = questions.Answers{"module": "example.com/orders", "profile": "deduplicated", "dedupe": "redis"}
	toPostgres = questions.Answers{"dedupe": "postgres"}
)

func generate(t testing.TB, dir string, answers questions.Answers) string {
	t.Helper()
	if _, err := generator.Generate(t.Context(), dir, answers); err != nil {
		t.Fatal(err)
	}
	return dir
}

func options(changes questions.Answers) Options {
	return Options{Changes: changes, Finder: generator.NewFinder(""), AcceptMigration: true}
}

func treeOf(t *testing.T, dir string) map[string]string {
	t.Helper()
	tree, fsys := map[string]string{}, os.DirFS(dir)
	check(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(fsys, name)
		tree[name] = string(text)
		return err
	}))
	return tree
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkTree(t *testing.T, have, want map[string]string) {
	t.Helper()
	all := maps.Clone(have)
	maps.Copy(all, want)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if have[name] != want[name] {
			t.Errorf("%s holds %.300q, want %.300q", name, have[name], want[name])
		}
	}
}

func checkStatus(t *testing.T, r Result, want Status) {
	t.Helper()
	if r.Status != want {
		t.Fatalf("it is %s, not %s: %v, %v, %d steps", r.Status, want, r.Err, r.Problems, len(r.Steps))
	}
}

func randomAnswers(random *rand.Rand) questions.Answers {
	free := map[string][]string{
		"name": {"billing"}, "topic": {"on"}, "group": {"010"}, "delay": {"30m"}, "start": {"latest"},
		"id-from": {"header:ce_id", "field:account", "key", "offset"}, "consumer.workers": {"8"}, "topic.partitions": {"12"},
	}
	for {
		answers := questions.Answers{"module": "example.com/orders"}
		for _, key := range append(specs.Form().SettingKeys(), "name", "topic", "group", "delay", "start", "id-from") {
			if values := free[key]; len(values) > 0 && random.IntN(5) == 0 {
				answers[key] = values[random.IntN(len(values))]
			}
		}
		for _, q := range specs.Form().Questions() {
			always := q.Key == specs.KeySemantics || q.Key == specs.KeyDedupe || q.Key == specs.KeyRole
			if len(q.Choices) > 0 && q.Key != specs.KeyLayout && q.Key != specs.KeyEngine && (always || random.IntN(4) == 0) {
				answers[q.Key] = q.Values()[random.IntN(len(q.Choices))]
			}
		}
		if _, err := profiles.Resolve(answers); err == nil {
			return answers
		}
	}
}

func TestRegenGivesWhatNewGives(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		a, b := randomAnswers(random), randomAnswers(random)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			t.Logf("from %v to %v", specs.Form().Flags(a), specs.Form().Flags(b))
			dir, fresh := generate(t, t.TempDir(), a), generate(t, t.TempDir(), b)
			before, want := treeOf(t, dir), treeOf(t, fresh)
			for name, text := range want {
				if name == questions.AnswersFileName || path.Dir(name) == schemas.StarterDir {
					writeFile(t, dir, name, text)
				}
			}

			first := Run(t.Context(), dir, options(nil))
			if first.Err != nil || slices.ContainsFunc(first.Problems, func(p Problem) bool { return p.Kind != Misfit }) {
				t.Fatal(first.Err, first.Problems)
			}
			after := treeOf(t, dir)
			if second := Run(t.Context(), dir, options(nil)); second.Err != nil || len(second.Steps) > 0 {
				t.Errorf("a second regen: %v, %d steps", second.Err, len(second.Steps))
			}
			checkTree(t, treeOf(t, dir), after)

			for name, text := range before {
				if path.Dir(name) == appDir && after[name] != text {
					t.Errorf("the team's %s has changed", name)
				}
			}
			// The team's old code may still import what kgen's no longer does.
			stillImported := slices.ContainsFunc(first.Notes, func(note string) bool { return strings.Contains(note, "go mod tidy") })
			keptForTests := func(name string) bool {
				return strings.Contains(name, "memregistry") || name == specs.EngineDir+"/lock.json"
			}
			others := func(name, _ string) bool {
				return path.Dir(name) == appDir || path.Dir(name) == schemas.StarterDir || stillImported && (generator.IsModuleFile(name) || keptForTests(name))
			}
			maps.DeleteFunc(after, others)
			maps.DeleteFunc(want, others)
			checkTree(t, after, want)
			checkStatus(t, Run(t.Context(), fresh, options(nil)), Current)
		})
	}
}

// interrupt commits a regen, and carries out only its first n entries.
func interrupt(t *testing.T, dir string, n int) {
	t.Helper()
	opts := options(toPostgres)
	opts.DryRun = true
	check(t, commit(t.Context(), dir, Run(t.Context(), dir, opts).Steps))
	j, err := readJournal(dir)
	check(t, err)
	root, err := os.OpenRoot(dir)
	check(t, err)
	defer root.Close()
	for i, e := range j.Entries[:min(n, len(j.Entries))] {
		_, err := e.carryOut(root, path.Join(pendingDir, strconv.Itoa(i)))
		check(t, err)
	}
}

func editedProject(t *testing.T) string {
	dir := generate(t, t.TempDir(), onRedis)
	readme := filepath.Join(dir, "README.md")
	text, err := os.ReadFile(readme)
	check(t, err)
	check(t, os.WriteFile(readme, append([]byte("Ours.\n"), text...), 0o666))
	return dir
}

func TestInterruptedRegenIsCompleted(t *testing.T) {
	whole := editedProject(t)
	r := Run(t.Context(), whole, options(toPostgres))
	checkStatus(t, r, Updated)
	for _, n := range []int{0, 1, len(r.Steps) / 2, len(r.Steps) - 1, len(r.Steps)} {
		dir := editedProject(t)
		interrupt(t, dir, n)
		checkStatus(t, Run(t.Context(), dir, Options{Finder: generator.NewFinder(""), DryRun: true}), Stopped)
		// The next run needs neither the flags nor the consent again.
		checkStatus(t, Run(t.Context(), dir, Options{Finder: generator.NewFinder("")}), Updated)
		checkTree(t, treeOf(t, dir), treeOf(t, whole))
	}
}

func TestCheckoutAfterAnInterruptionIsCompletedToo(t *testing.T) {
	dir, whole := editedProject(t), editedProject(t)
	checkStatus(t, Run(t.Context(), whole, options(toPostgres)), Updated)
	before := treeOf(t, dir)
	interrupt(t, dir, 20)
	for name, text := range before {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	checkStatus(t, Run(t.Context(), dir, options(nil)), Updated)
	checkTree(t, treeOf(t, dir), treeOf(t, whole))
}

func TestConcurrentRunsBothTakeEffect(t *testing.T) {
	dir, other := generate(t, t.TempDir(), onRedis), questions.Answers{"consumer.workers": "8"}
	var runs sync.WaitGroup
	for _, changes := range []questions.Answers{toPostgres, other} {
		runs.Go(func() { Run(t.Context(), dir, options(changes)) })
	}
	runs.Wait()
	inTurn := generate(t, t.TempDir(), onRedis)
	checkStatus(t, Run(t.Context(), inTurn, options(toPostgres.With(other))), Updated)
	checkTree(t, treeOf(t, dir), treeOf(t, inTurn))
}

func TestEditAfterAnInterruptionIsKept(t *testing.T) {
	dir, edit := editedProject(t), []byte("Written meanwhile.\n")
	interrupt(t, dir, 0)
	check(t, os.WriteFile(filepath.Join(dir, "README.md"), edit, 0o666))
	r := Run(t.Context(), dir, options(nil))
	if kept := keptPath("README.md", edit); treeOf(t, dir)[kept] != string(edit) || !strings.Contains(fmt.Sprint(r.Notes), kept) {
		t.Errorf("the edit is not in %s, or that is not said: %v", kept, r.Notes)
	}
}

func TestRegenKilledBeforeItsCommitLeavesTheOldProject(t *testing.T) {
	dir := generate(t, t.TempDir(), onRedis)
	before := treeOf(t, dir)
	interrupt(t, dir, 0)
	check(t, os.Rename(filepath.Join(dir, pendingDir), filepath.Join(dir, generator.RecordsDir, stagingPrefix+"X")))
	checkStatus(t, Run(t.Context(), dir, options(nil)), Current)
	checkTree(t, treeOf(t, dir), before)
}

func TestCheckoutWithCRLF(t *testing.T) {
	dir, plain := editedProject(t), editedProject(t)
	for name, text := range treeOf(t, dir) {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "\n", "\r\n")), 0o666))
	}
	checkStatus(t, Run(t.Context(), dir, options(nil)), Current)
	checkStatus(t, Run(t.Context(), dir, options(toPostgres)), Updated)
	checkStatus(t, Run(t.Context(), plain, options(toPostgres)), Updated)
	want := treeOf(t, plain)
	for name, text := range want {
		want[name] = strings.ReplaceAll(text, "\n", "\r\n")
	}
	checkTree(t, treeOf(t, dir), want)
}

func TestFilesKeepTheirPermissions(t *testing.T) {
	dir := generate(t, t.TempDir(), onRedis)
	readme := filepath.Join(dir, "README.md")
	check(t, os.Chmod(readme, 0o750))
	r := Run(t.Context(), dir, options(toPostgres))
	if !slices.ContainsFunc(r.Steps, func(s Step) bool {
		return s.Owner == templates.Shared && s.Path == "README.md" && !bytes.Equal(s.Before, s.After)
	}) {
		t.Fatal("README.md did not change")
	}
	if info, err := os.Stat(readme); err != nil || info.Mode().Perm() != 0o750 {
		t.Errorf("got %v, %v", info.Mode(), err)
	}
}

// BenchmarkCheck200 is regen --check over 200 projects of every profile.
func BenchmarkCheck200(b *testing.B) {
	top, all := b.TempDir(), profiles.Builtin().Profiles()
	for i := range 200 {
		name := fmt.Sprint("service", i)
		generate(b, filepath.Join(top, name), all[i%len(all)].Example().With(questions.Answers{"module": "example.com/" + name}))
	}
	for b.Loop() {
		dirs, err := Expand([]string{filepath.Join(top, everything)})
		results := RunAll(b.Context(), dirs, Options{Finder: generator.NewFinder(""), DryRun: true})
		if err != nil || len(results) != 200 || slices.ContainsFunc(results, func(r Result) bool { return r.Status != Current }) {
			b.Fatal("not every project is current", err)
		}
	}
}
