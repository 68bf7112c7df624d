package generator

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// renderUnder renders a service named alerts under a policy with the var v and these files.
func renderUnder(t *testing.T, files, template string, answers questions.Answers) (Files, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"policy.yaml": "vars: [{key: v, summary: s, default: x}]\nfiles: [" + files + "]", "t": template} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	catalog, err := profiles.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	spec, err := catalog.Resolve(answers.With(questions.Answers{specs.KeyModule: "example.com/alerts", specs.KeySemantics: "at-least-once"}))
	if err != nil {
		t.Fatal(err)
	}
	return Render(spec)
}

func TestRenderedPathIsConfinedAndTakesNoOthersPlace(t *testing.T) {
	const byVar = `{path: "{{.Vars.v}}", template: t}`
	for _, c := range []struct{ files, value, want string }{
		{byVar, "../x", "not inside the project"},
		{byVar, "/etc/x", "not inside the project"},
		{byVar, "a\nb", "not inside the project"},
		{byVar, ".git/hooks/pre-commit", "git's own folder"},
		{byVar, ".kgen/lock.json", "kgen's own record"},
		{byVar, "internal/kgen/x.go", "carry the guarantee"},
		{byVar, "Makefile", "one of kgen's files"},
		{byVar, "makefile", "differ only in case"},
		{byVar, "deploy", "is a file, not a folder"},
		{byVar + ", {path: a, template: t}", "A", "both give a"},
		{`{path: "deploy/{{.Name}}.yaml", template: t}`, "x", "gives deploy/alerts.yaml, which is one of kgen's files"},
	} {
		if _, err := renderUnder(t, c.files, "text", questions.Answers{"vars.v": c.value}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %q: got %v, want %q", c.files, c.value, err, c.want)
		}
	}
	files, err := renderUnder(t, `{path: "cmd/{{.Name}}/main.go", template: t}`, "// Ours.\n\n{{original}}", nil)
	if err != nil || !strings.HasPrefix(string(files.Find("cmd/alerts/main.go").Content), "// Ours.") {
		t.Errorf("the service's main was not replaced: %v", err)
	}
}

func TestOnlyWhatNothingNeedsCanBeLeftOut(t *testing.T) {
	const accepted = ""
	for paths, want := range map[string]string{
		"go.mod":                                     "cannot be built without it",
		"cmd/{{.Name}}/main.go":                      "cannot be built without it",
		"internal/app/app.go":                        "only a shared file",
		"GUARANTEES.md":                              "only a shared file",
		"Dockerfil":                                  "did you mean Dockerfile?",
		"Makefile":                                   "ci.yml needs it",
		"deploy/alerts.yaml":                         "alerts_test.yaml needs it",
		"deploy/kubernetes/settings.env":             "kustomization.yaml needs it",
		"Makefile .github/workflows/ci.yml":          accepted,
		"README.md .gitignore .dockerignore":         accepted,
		"compose.yaml deploy/dashboard.json":         accepted,
		"deploy/alerts.yaml deploy/alerts_test.yaml": accepted,
	} {
		var entries string
		for path := range strings.FieldsSeq(paths) {
			entries += `{path: "` + path + `", omit: true},`
		}
		files, err := renderUnder(t, entries, "", questions.Answers{specs.KeyDeploy: "kubernetes"})
		if (err == nil) != (want == accepted) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", paths, err, want)
		}
		for path := range strings.FieldsSeq(paths) {
			if readme := files.Find("README.md"); files.Find(path) != nil || readme != nil && strings.Contains(string(readme.Content), path) {
				t.Errorf("the project has %s, or its README speaks of it", path)
			}
		}
	}
	if _, err := renderUnder(t, "{path: deploy/dashboard.json, omit: true}", "", nil); err != nil {
		t.Errorf("a file that only other projects have: %v", err)
	}
}

func TestQuotedVarStaysText(t *testing.T) {
	const value = "it's \"007\", $(id) `id` \\n #1 = <é>\u00a0\t*"
	render := func(template string) []byte {
		files, err := renderUnder(t, "{path: out, template: t}", template, questions.Answers{"vars.v": value})
		if err != nil {
			t.Fatal(err)
		}
		return files.Find("out").Content
	}
	got := map[string]string{}
	var text string
	quoted := render("{{quote .Vars.v}}")
	if got["Go"], _ = strconv.Unquote(string(quoted)); yaml.Unmarshal(quoted, &text) == nil {
		got["YAML"] = text
	}
	text = ""
	_ = json.Unmarshal(render("{{json .Vars.v}}"), &text)
	got["JSON"] = text
	for program, template := range map[string]string{"sh": "printf %s {{shell .Vars.v}}", "make": "all:\n\t@printf %s {{make .Vars.v}}\n"} {
		if _, err := exec.LookPath(program); err != nil {
			continue
		}
		cmd := exec.CommandContext(t.Context(), program, map[string][]string{"make": {"--no-print-directory", "-f", "-"}}[program]...)
		cmd.Stdin = strings.NewReader(string(render(template)))
		out, _ := cmd.Output()
		got[program] = string(out)
	}
	for _, language := range []string{"Go", "YAML", "JSON", "sh", "make"} {
		if text, ran := got[language]; text != value && (ran || language == "YAML") {
			t.Errorf("%s reads %q", language, text)
		}
	}
	if pg, my := sqlString(specs.Postgres, `a'\`), sqlString(specs.MySQL, `a'\`); pg != `'a''\'` || my != `'a''\\'` {
		t.Errorf("SQL has %s and %s", pg, my)
	}
	if _, err := recipeWord("a\nb"); err == nil {
		t.Error("a recipe took a line break")
	}
}
