package templates

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kgen/kgen/specs"
)

const (
	composePath    = "compose.yaml"
	workflowPath   = ".github/workflows/ci.yml"
	alertTestsPath = "deploy/alerts_test.yaml"
)

// MainPath returns the path of the file that has a service's main.
func MainPath(spec specs.Spec) string { return "cmd/" + spec.Name + "/main.go" }

// IsKubernetesFile reports whether some project with --deploy kubernetes has a file at name.
func IsKubernetesFile(name string) bool {
	_, err := fs.Stat(files, "project/"+name+".tmpl")
	return err == nil && (strings.HasPrefix(name, kubernetesDir) || name == "deploy/dashboard.json")
}

// Needs reports whether the file at user, which holds text, fails without the file at name.
// It knows the kinds of file in which kgen's own templates use another.
func Needs(user, text, name string) bool {
	isKustomization := path.Base(user) == "kustomization.yaml"
	if !isKustomization && !slices.Contains([]string{"Makefile", composePath, workflowPath, alertTestsPath}, user) {
		return false
	}
	for line := range strings.Lines(text) {
		code, _, _ := strings.Cut(line, "#")
		words := strings.FieldsFunc(code, func(r rune) bool { return strings.ContainsRune(" \t\n[],\"'", r) })
		switch {
		case user == composePath && name == "Dockerfile" && slices.Equal(words, []string{"build:", "."}),
			user == workflowPath && name == "Makefile" && slices.Contains(words, "make"):
			return true
		case isKustomization || user == alertTestsPath:
			for i := range words {
				words[i] = path.Join(path.Dir(user), words[i])
			}
		}
		if slices.Contains(words, name) {
			return true
		}
	}
	return false
}

// withoutMake has what each target that a page mentions runs, given the service's name.
var withoutMake = map[string]string{
	"build": "go build -o bin/ ./cmd/NAME", "test": "go test ./...", "demo": "go run ./cmd/demo", "broker": "go run ./cmd/demo broker",
}

// Make returns the command for one of the Makefile's targets, which a project may lack.
func (d Data) Make(target string) string {
	if d.Keeps("Makefile") {
		return "make " + target
	}
	return strings.Replace(withoutMake[target], "NAME", d.Name, 1)
}

// SharedFiles lists in Markdown those of names that the project has.
func (d Data) SharedFiles(names ...string) string {
	return "`" + strings.Join(slices.DeleteFunc(names, func(name string) bool {
		return !d.Keeps(name) || name == ".github/" && !d.Keeps(workflowPath)
	}), "`, `") + "`"
}

// KeepsAll reports whether the team leaves out no file.
func (d Data) KeepsAll() bool {
	return !slices.ContainsFunc(d.Files, func(f specs.TeamFile) bool { return f.Omit })
}
