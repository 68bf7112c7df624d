package templates_test

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/questions"
)

// checkStep writes the script by which a project runs kgen to dir, and returns its workflow's call of it.
func checkStep(t *testing.T, dir string) string {
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct{ Name, Run string }
		}
	}
	files := render(t, questions.Answers{"semantics": "exactly-once", "dedupe": "postgres"})
	script := fstest.MapFS{"scripts/kgen.sh": {Data: files.Find("scripts/kgen.sh").Content}, ".kgen/lock.json": {Data: files.Find(".kgen/lock.json").Content}}
	if err := errors.Join(yaml.Unmarshal(files.Find(".github/workflows/ci.yml").Content, &workflow), os.CopyFS(dir, script)); err != nil {
		t.Fatal(err)
	}
	steps := workflow.Jobs["regen"].Steps
	if len(steps) < 2 || steps[len(steps)-1].Run != "sh scripts/kgen.sh regen --check" {
		t.Fatalf("the workflow does not end by checking for drift: %+v", steps)
	}
	return steps[len(steps)-1].Run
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

	goCache, _ := bash(".", "go env GOCACHE")
	project := t.TempDir()
	script := checkStep(t, project)
	for _, tc := range []struct {
		source, want string
		fails        bool
	}{
		{"file://" + sources + "/kgen.tar.gz", "archive\n", false},
		{"file://" + sources + "/repo", "v2\n", false},
		{"file://" + sources + "/repo#v1", "v1\n", false},
		{"file://" + sources + "/missing.tar.gz", "missing.tar.gz", true},
		{"file://" + sources + "/repo#v3", "does not have v3", true},
	} {
		out, err := bash(project, script, "KGEN_SOURCE="+tc.source, "XDG_CACHE_HOME="+t.TempDir(), "GOCACHE="+strings.TrimSpace(goCache))
		if (err != nil) != tc.fails || !strings.Contains(out, tc.want) {
			t.Errorf("from %q: %v\n%s", tc.source, err, out)
		}
	}
}
