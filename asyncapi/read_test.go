package asyncapi

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/tools/txtar"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/schemas/load"
	"github.com/kgen/kgen/specs"
)

func request(document string, given questions.Answers) Request {
	return requestFor(map[string]string{"doc.yaml": document}, given)
}

func requestFor(files map[string]string, given questions.Answers) Request {
	return Request{Path: "doc.yaml", Given: given, Params: map[string]string{}, ReadFile: func(path string) ([]byte, error) {
		if text, ok := files[filepath.ToSlash(path)]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}}
}

type testCase struct {
	name            string
	files, sections map[string]string
}

// withOwnSchemas adds the files that a flag may name.
func (c testCase) withOwnSchemas(imported map[string][]byte) map[string][]byte {
	all := maps.Clone(imported)
	for path, content := range c.sections {
		if strings.HasPrefix(path, "own/") {
			all[path] = []byte(content)
		}
	}
	return all
}

func readCases(t testing.TB) (cases []testCase) {
	all, err := os.ReadFile("testdata/documents.txt")
	if err != nil {
		t.Fatal(err)
	}
	var files map[string]string
	for _, text := range strings.Split(string(all), "\n=== ")[1:] {
		archive, sections := txtar.Parse([]byte(text)), map[string]string{}
		for _, f := range archive.Files {
			sections[f.Name] = string(f.Data)
		}
		if sections["doc.yaml"] != "" {
			files = sections
		}
		cases = append(cases, testCase{strings.TrimSpace(string(archive.Comment)), files, sections})
	}
	return cases
}

func pairs(text string) questions.Answers {
	answers := questions.Answers{}
	for _, pair := range strings.Fields(text) {
		key, value, _ := strings.Cut(pair, "=")
		answers[key] = value
	}
	return answers
}

func TestDocuments(t *testing.T) {
	for _, c := range readCases(t) {
		t.Run(c.name, func(t *testing.T) {
			req := requestFor(c.files, pairs("module=example.com/orders semantics=at-least-once"))
			for key, value := range pairs(c.sections["flags"]) {
				if name, ok := strings.CutPrefix(key, "--"); ok {
					req.Params[name] = value
				} else {
					req.Given[key] = value
				}
			}
			imported, err := Read(req)
			if err == nil {
				var spec specs.Spec
				spec, err = resolve(imported.Answers, load.Source{New: c.withOwnSchemas(imported.Files)})
				for _, in := range spec.Inputs {
					if events := questions.List(in.Events...); err == nil && events != imported.Answers[questions.InputKey(in.Topic, specs.KeyEvents)] {
						t.Errorf("the schemas gave %s the events %s", in.Topic, events)
					}
				}
				err = imported.Locate(err)
			}
			if want := strings.TrimSpace(c.sections["error"]); want != "" || err != nil {
				for line := range strings.SplitSeq(want, "\n") {
					if err == nil || line == "" || !strings.Contains(err.Error(), line) {
						t.Errorf("got %v, want an error with %q", err, line)
					}
				}
				return
			}
			if want := pairs(c.sections["want"]).With(req.Given); !maps.Equal(imported.Answers, want) {
				t.Errorf("got  %v\nwant %v", imported.Answers, want)
			}
			for line := range strings.Lines(c.sections["notes"]) {
				if notes := strings.Join(imported.Notes, "\n"); !strings.Contains(notes, strings.TrimSpace(line)) {
					t.Errorf("got the notes %q, want one with %q", notes, line)
				}
			}
			for path, parts := range c.sections {
				for _, part := range strings.Fields(parts) {
					if got := strings.Join(strings.Fields(string(imported.Files[path])), ""); strings.HasPrefix(path, "schemas/") && !strings.Contains(got, part) {
						t.Errorf("%s lacks %s:\n%s", path, part, got)
					}
				}
			}
		})
	}
}

func TestHowTheFileWasSavedDoesNotMatter(t *testing.T) {
	clean := "asyncapi: 2.6.0\nchannels:\n  a:\n    publish:\n      message:\n        payload:\n          description: |\n            é\n            b\n"
	want, err := Read(request(clean, nil))
	if err != nil || !strings.Contains(string(want.Files["schemas/a.json"]), `"é\nb\n"`) {
		t.Fatalf("got %s, %v", want.Files, err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, saved := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), wide, "---\n" + clean + "---\n"} {
		if got, err := Read(request(saved, nil)); err != nil || string(got.Files["schemas/a.json"]) != string(want.Files["schemas/a.json"]) {
			t.Errorf("%q: got %s, %v", saved, got.Files, err)
		}
	}
	for saved, cause := range map[string]string{
		strings.ReplaceAll(clean, "é", "\xe9"): "doc.yaml:8: this is not UTF-8",
		clean + strings.Repeat("#", MaxBytes):  "larger than the limit of 8 MiB",
		"":                                     "doc.yaml:1: the file is empty",
	} {
		if _, err := Read(request(saved, nil)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

func TestLimitsNameTheirCause(t *testing.T) {
	var channels strings.Builder
	for i := range 33 {
		fmt.Fprintf(&channels, "  t%d: {publish: {}}\n", i)
	}
	for document, want := range map[string]string{
		channels.String(): "doc.yaml:35: the document gives 33 topics for --topic, and the limit is 32",
		"  a: {publish: {message: {payload: {description: " + strings.Repeat("x", schemas.MaxFileBytes) + "}}}}": "doc.yaml:3: with all that it refers to, the schema is larger",
	} {
		if _, err := Read(request("asyncapi: 2.6.0\nchannels:\n"+document, nil)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range readCases(f) {
		if document := c.sections["doc.yaml"]; document != "" && !strings.Contains(c.sections["error"], "passes the limit") {
			f.Add(document)
		}
	}
	f.Fuzz(func(t *testing.T, document string) {
		imported, err := Read(request(document, nil))
		if err != nil {
			return
		}
		if _, err := specs.Form().Canonical(imported.Answers); err != nil {
			t.Errorf("%v are not answers: %v", imported.Answers, err)
		}
		for path, content := range imported.Files {
			if !fs.ValidPath(path) || !strings.HasPrefix(path, "schemas/") {
				t.Errorf("a file is at %q", path)
			}
			if lines := strings.Count(string(content), "\n"); lines != len(imported.lines[path]) {
				t.Errorf("%s has %d lines, and %d are traced", path, lines, len(imported.lines[path]))
			}
		}
	})
}
