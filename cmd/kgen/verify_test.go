//go:build unix

package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/questions"
)

func newProject(t *testing.T) (dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "orders")
	if _, err := generator.Generate(t.Context(), dir, questions.Answers{"module": "example.com/orders", "semantics": "at-least-once"}); err != nil {
		t.Fatal(err)
	}
	return dir
}

// runVerifyCommand returns the standard output and error of a run that must end
// with status, and leave the project as it was.
func runVerifyCommand(t *testing.T, status int, dir string, args ...string) (stdout, stderr string) {
	t.Helper()
	before := snapshot(dir)
	var out, progress strings.Builder
	cmd := exec.CommandContext(t.Context(), "kgen", append([]string{"verify", dir}, args...)...)
	cmd.Stdout, cmd.Stderr = &out, &progress
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("got %v, want exit status %d:\n%s%s", err, status, &progress, &out)
	}
	if snapshot(dir) != before {
		t.Error("the project has changed")
	}
	return out.String(), progress.String()
}

func requireMentions(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%.5000s", want, text)
		}
	}
}

func TestVerifyPassesANewProject(t *testing.T) {
	t.Parallel()
	stdout, stderr := runVerifyCommand(t, 0, newProject(t), "--json", "--seed", "1")
	var got report.Verification
	if err := json.Unmarshal([]byte(stdout), &got); err != nil {
		t.Fatal(err)
	}
	if got.Version != 1 || got.Verdict != verify.Held || got.Totals.Kills < 4 || got.Totals.Repeats == 0 || got.Totals.Letters == 0 {
		t.Errorf("want a guarantee that held through kills, repeats and dead letters:\n%s", stdout)
	}
	requireMentions(t, stdout, "Your own handler was not tested", "The embedded broker has no replicas")
	requireMentions(t, stderr, "the seed is 1", "kill -9 before an effect")
}

func TestVerifyTellsTheStoryOfALostRecord(t *testing.T) {
	t.Parallel()
	dir, page := newProject(t), filepath.Join(t.TempDir(), "verify.html")
	editFile(t, filepath.Join(dir, "internal/kgen/consumer/commitafter.go"), "return w.finished", "return w.admitted")
	stdout, _ := runVerifyCommand(t, exitFinding, dir, "--seed", "2", "--report", page)
	requireMentions(t, stdout, "\nLOST", "\nCOMMIT AHEAD OF THE WORK", ", past it", "The guarantee was violated.", "--seed 2\n")

	html := textOf(t, page)
	requireMentions(t, html, "The guarantee was violated.", `class="killed"`, `class="commit p0"`, `class="finding"`)
	for _, outside := range []string{"src=", "href=", "url(", "ZgotmplZ"} {
		if strings.Contains(html, outside) {
			t.Errorf("the page holds %s", outside)
		}
	}
}

func TestVerifyShowsWhyAProjectDoesNotBuild(t *testing.T) {
	t.Parallel()
	dir := newProject(t)
	editFile(t, filepath.Join(dir, "internal/kafka/kafka.go"), "import (", "import (\n\t_ \"example.com/orders/absent\"")
	_, stderr := runVerifyCommand(t, exitBadInput, dir)
	requireMentions(t, stderr, "does not build", "example.com/orders/absent")
}
