package templates_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/questions"
)

// installStep returns the script by which a project's workflow installs kgen.
func installStep(t *testing.T) string {
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct{ Name, Run string }
		}
	}
	file := render(t, questions.Answers{"semantics": "exactly-once", "dedupe": "postgres"}).Find(".github/workflows/ci.yml")
	if err := yaml.Unmarshal(file.Content, &workflow); err != nil {
		t.Fatal(err)
	}
	steps := workflow.Jobs["regen"].Steps
	if len(steps) < 2 || steps[len(steps)-1].Run != "kgen regen --check" {
		t.Fatalf("the workflow does not end by checking for drift: %+v", steps)
	}
	return steps[len(steps)-2].Run
}

func TestWorkflowInstallsKgenFromGitOrAnArchive(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the workflow runs on Linux")
	}
	t.Parallel()
	bash := func(dir, script string, env ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", script)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	// Stand-ins for kgen, which say where they came from.
	sources := t.TempDir()
	if out, err := bash(sources, `
		mkdir -p repo/cmd/kgen kgen_linux
		printf '#!/bin/sh\necho archive\n' >kgen_linux/kgen
		tar -czf kgen.tar.gz kgen_linux
		cd repo && git init --quiet && echo 'module stand.in/kgen' >go.mod
		for version in v1 v2; do
			echo "package main; func main() { println(\"$version\") }" >cmd/kgen/main.go
			git add . && git -c user.name=test -c user.email=test@example.com commit --quiet -m $version && git tag $version
		done`, "GIT_CONFIG_GLOBAL=/dev/null"); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	script := installStep(t) + `"$(cat "$GITHUB_PATH")/kgen"`
	for _, tc := range []struct {
		source, want string
		fails        bool
	}{
		{"file://" + sources + "/kgen.tar.gz", "archive\n", false},
		{"file://" + sources + "/repo", "v2\n", false},
		{"file://" + sources + "/repo#v1", "v1\n", false},
		{"file://" + sources + "/missing.tar.gz", "missing.tar.gz", true},
		{"", "Set the repository variable KGEN_SOURCE", true},
	} {
		temp := t.TempDir()
		out, err := bash(temp, script, "KGEN_SOURCE="+tc.source, "RUNNER_TEMP="+temp, "GITHUB_PATH="+filepath.Join(temp, "path"))
		if (err != nil) != tc.fails || !strings.Contains(out, tc.want) {
			t.Errorf("from %q: %v\n%s", tc.source, err, out)
		}
	}
}
