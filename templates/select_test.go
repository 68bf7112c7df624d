package templates_test

import (
	"bytes"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

const module = "example.com/orders"

func TestServiceLinksOnlyTheStoresThatItChose(t *testing.T) {
	optional := []string{"database/sql", "go-redis", "go-sql-driver", "jackc/pgx", "kafkatest", "kfake", "modernc.org", "/outbox", "/pgxtx", "/redisspool", "/redisstore", "/retry", "/sqlstore"}
	for _, tc := range []struct {
		answers questions.Answers
		want    []string
	}{
		{questions.Answers{"semantics": "at-most-once"}, nil},
		{questions.Answers{"semantics": "at-least-once", "spool": "disk"}, nil},
		{questions.Answers{"profile": "exactly-once-kafka"}, nil},
		{questions.Answers{"semantics": "at-least-once", "retry": "durable"}, []string{"/retry"}},
		{questions.Answers{"semantics": "exactly-once", "dedupe": "postgres"}, []string{"database/sql", "jackc/pgx", "/sqlstore"}},
		{questions.Answers{"semantics": "exactly-once", "dedupe": "postgres", "sql-api": "pgx"}, []string{"database/sql", "jackc/pgx", "/pgxtx", "/sqlstore"}},
		{questions.Answers{"semantics": "exactly-once", "dedupe": "sqlite", "role": "processor"}, []string{"database/sql", "modernc.org", "/outbox", "/sqlstore"}},
		{questions.Answers{"profile": "deduplicated", "dedupe": "redis"}, []string{"go-redis", "/redisstore"}},
		{questions.Answers{"profile": "versioned", "dedupe": "mysql"}, []string{"database/sql", "go-sql-driver", "/sqlstore"}},
		{questions.Answers{"profile": "outbox", "outbox": "postgres", "role": "producer"}, []string{"database/sql", "jackc/pgx", "/outbox"}},
		{questions.Answers{"semantics": "at-least-once", "role": "producer", "spool": "redis"}, []string{"go-redis", "/redisspool"}},
	} {
		imported := strings.Join(importsFrom(t, render(t, tc.answers), "cmd/orders"), "\n")
		got := slices.DeleteFunc(slices.Clone(optional), func(name string) bool { return !strings.Contains(imported, name) })
		if !slices.Equal(got, tc.want) {
			t.Errorf("%v: the service links %v, want %v", tc.answers, got, tc.want)
		}
	}
}

// importsFrom returns all that a package of the project imports, directly or through
// the project's other packages.
func importsFrom(t *testing.T, files generator.Files, dir string) (all []string) {
	for dirs := []string{dir}; len(dirs) > 0; dirs = dirs[1:] {
		for _, f := range files {
			if !isSource(f) || path.Dir(f.Path) != dirs[0] {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), f.Path, f.Content, parser.ImportsOnly)
			if err != nil {
				t.Fatal(err)
			}
			for _, spec := range file.Imports {
				imported := strings.Trim(spec.Path.Value, `"`)
				if slices.Contains(all, imported) {
					continue
				}
				all = append(all, imported)
				if own, found := strings.CutPrefix(imported, module+"/"); found {
					dirs = append(dirs, own)
				}
			}
		}
	}
	return all
}

func isSource(f generator.File) bool {
	return path.Ext(f.Path) == ".go" && !strings.HasSuffix(f.Path, "_test.go")
}

func TestProjectIsShortOutsideTheEngine(t *testing.T) {
	for _, answers := range []questions.Answers{
		{"semantics": "at-least-once"},
		{"semantics": "exactly-once", "dedupe": "postgres", "role": "processor"},
	} {
		files, lines := 0, 0
		for _, f := range render(t, answers) {
			if isSource(f) && !strings.HasPrefix(f.Path, specs.EngineDir+"/") {
				files, lines = files+1, lines+bytes.Count(f.Content, []byte("\n"))
			}
		}
		if files == 0 || files > 15 || lines > 700 {
			t.Errorf("%v: %d Go files and %d lines, want at most 15 and 700", answers, files, lines)
		}
	}
}

func TestGoTemplatesHaveFewBranches(t *testing.T) {
	branch, branches := regexp.MustCompile(`\{\{-?\s*(if|else if|with|range)\b`), 0
	err := fs.WalkDir(templates.Embedded(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go.tmpl") {
			return err
		}
		text, err := fs.ReadFile(templates.Embedded(), name)
		branches += len(branch.FindAll(text, -1))
		return err
	})
	if err != nil || branches == 0 || branches > 120 {
		t.Errorf("the Go templates have %d branches, want at most 120: give the engine an option instead (%v)", branches, err)
	}
}

func TestOnlyDurableRetriesCopyTheirPackage(t *testing.T) {
	for retry, want := range map[string]bool{"memory": false, "durable": true} {
		files := render(t, questions.Answers{"semantics": "at-least-once", "retry": retry})
		if got := slices.ContainsFunc(files, func(f generator.File) bool { return path.Dir(f.Path) == specs.EngineDir+"/retry" }); got != want {
			t.Errorf("--retry %s: the project has the package: %t, want %t", retry, got, want)
		}
	}
}

func TestReasonStaysAComment(t *testing.T) {
	spec, err := profiles.Resolve(questions.Answers{"module": module, "semantics": "at-least-once"})
	if err != nil {
		t.Fatal(err)
	}
	for i := range spec.Applied {
		spec.Applied[i].Reason = "Ours.\nName: 1,\r\x00\ufeff */ {{.Name}}"
	}
	files, err := generator.Render(spec)
	if err != nil {
		t.Fatal(err)
	}
	if settings := files.Find("internal/kafka/settings.go").Content; !bytes.Contains(settings, []byte("// Ours. Name: 1, */ {{.Name}}\n")) {
		t.Errorf("the reason is not one line of comment:\n%s", settings)
	}
}

func render(t *testing.T, answers questions.Answers) generator.Files {
	t.Helper()
	spec, err := profiles.Resolve(answers.With(questions.Answers{"module": module}))
	if err != nil {
		t.Fatal(err)
	}
	files, err := generator.Render(spec)
	if err != nil {
		t.Fatal(err)
	}
	return files
}
