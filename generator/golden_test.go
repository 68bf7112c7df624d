package generator

import (
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas/load"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

var update = flag.Bool("update", false, "rewrite the goldens")

const (
	goldenDir = "../golden"
	// goldenSuffix hides a file from Go's tools, and keeps a go.mod or a
	// .gitignore from taking effect.
	goldenSuffix = ".golden"
)

func TestGolden(t *testing.T) {
	want := map[string]string{}
	for name, answers := range goldenCases() {
		maps.Copy(want, goldenFiles(t, name, answers))
	}
	if *update {
		if err := os.RemoveAll(goldenDir); err != nil {
			t.Fatal(err)
		}
		writeTree(t, goldenDir, want)
	}
	have := readTree(t, goldenDir)
	for _, path := range slices.Sorted(maps.Keys(want)) {
		if diff := udiff.Unified("golden/"+path, "rendered", have[path], want[path]); diff != "" {
			t.Errorf("if this change is meant, run make golden:\n%s", diff)
		}
	}
	for path := range have {
		if _, ok := want[path]; !ok {
			t.Errorf("golden/%s is no longer rendered: run make golden", path)
		}
	}
}

// goldenStores are the databases that a profile which needs one is rendered
// with. Its first requirement is the answer that names the database.
var goldenStores = map[string][]string{
	"deduplicated":       {"redis"},
	"exactly-once-store": {"postgres", "mysql", "sqlite", "redis"},
	"outbox":             {"postgres"},
	"versioned":          {"postgres"},
	"webhook":            {"sqlite"},
}

// goldenCases has each profile, once for each of its goldenStores, and the
// producers, layout, topics, handlers, schemas and manifests that no profile's example renders.
func goldenCases() map[string]questions.Answers {
	cases := map[string]questions.Answers{
		"at-least-once-spool":         {"profile": "at-least-once", "role": "producer", "spool": "disk"},
		"outbox-package":              {"profile": "outbox", "outbox": "postgres", "layout": "package", "env-prefix": "ORDERS"},
		"exactly-once-kafka-producer": {"profile": "exactly-once-kafka", "role": "producer"},
		"several-topics-pgx": {
			"profile": "exactly-once-store", "dedupe": "postgres", "role": "processor", "sql-api": "pgx",
			"topic": "orders,refunds", "output-topic": "ledger,audit",
			"orders:events": "OrderPlaced,OrderCancelled", "orders:ignore": "OrderViewed", "refunds:id-from": "func", "refunds:ordering": "none",
		},
		"kubernetes":   {"profile": "exactly-once-kafka", "deploy": "kubernetes"},
		"batch-sqlite": {"profile": "exactly-once-store", "dedupe": "sqlite", "role": "consumer", "handler": "batch"},
		"schemas": {
			"profile": "at-least-once", "role": "processor", "codec": "avro", "envelope": "cloudevents",
			"orders:events": "OrderPlaced,OrderCancelled", "output-topic": "ledger", "ledger:codec": "json-schema",
		},
	}
	for _, p := range profiles.Builtin().Profiles() {
		if goldenStores[p.Name] == nil {
			cases[p.Name] = p.Example()
		}
		for _, store := range goldenStores[p.Name] {
			cases[p.Name+"-"+store] = p.Example().With(questions.Answers{p.Requires[0]: store})
		}
	}
	return cases
}

// goldenFiles leaves out the copied files and the merge bases, which the
// lock's hashes pin.
func goldenFiles(t *testing.T, name string, answers questions.Answers) map[string]string {
	spec := specOf(t, answers)
	sources, err := templates.Select(spec)
	if err != nil {
		t.Fatal(err)
	}
	paths := []string{questions.AnswersFileName, GuaranteesPath, LockPath}
	for _, source := range sources {
		if source.Kind == templates.Template {
			paths = append(paths, source.Path)
		}
	}
	fromSchemas, err := schemaFiles(spec)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range fromSchemas {
		paths = append(paths, f.Path)
	}
	files, tree := filesOf(t, answers), map[string]string{}
	for _, path := range paths {
		tree[name+"/"+path+goldenSuffix] = string(files.Find(path).Content)
	}
	return tree
}

func specOf(t *testing.T, answers questions.Answers) specs.Spec {
	t.Helper()
	spec, err := profiles.Resolve(questions.Answers{"module": "example.com/orders", "profile": "at-least-once"}.With(answers))
	if err == nil {
		spec, err = load.Schemas(spec, profiles.Resolve, load.Source{Fresh: true})
	}
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func filesOf(t *testing.T, answers questions.Answers) Files {
	t.Helper()
	files, err := Render(specOf(t, answers))
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func writeTree(t *testing.T, dir string, tree map[string]string) {
	t.Helper()
	for path, text := range tree {
		path = filepath.Join(dir, filepath.FromSlash(path))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func readTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	tree, fsys := map[string]string{}, os.DirFS(dir)
	err := fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := fs.ReadFile(fsys, path)
		tree[path] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func treeOf(files Files, prefix string) map[string]string {
	tree := map[string]string{}
	for _, f := range files {
		tree[strings.TrimPrefix(prefix+"/"+f.Path, "/")] = string(f.Content)
	}
	return tree
}
