package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/project"
)

// outcome is how a command ended.
type outcome struct {
	status         int
	stdout, stderr string
}

func (o outcome) String() string {
	return fmt.Sprintf("exit status %d\n%s%s", o.status, o.stdout, o.stderr)
}

// execute runs a program to its end, with only the given variables.
func execute(t *testing.T, env []string, stdin, program string, args ...string) outcome {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append([]string{}, env...), strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, &stdout, &stderr)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func binaryOf(t *testing.T, p project.Project) string {
	t.Helper()
	binary, err := lab.Builder.Binary(p)
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// sourceOf returns a folder that holds the project as kgen wrote it.
func sourceOf(t *testing.T, p project.Project) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "project")
	if err := lab.Builder.Generate(t.Context(), p, dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func runDoctor(t *testing.T, env []string, args ...string) outcome {
	t.Helper()
	return execute(t, env, "", lab.Builder.Kgen(), append([]string{"doctor"}, args...)...)
}

type auditFinding struct{ Check, Topic, Status, Found, Risk, Fix string }

func (o outcome) findings(t *testing.T) []auditFinding {
	t.Helper()
	var report struct{ Findings []auditFinding }
	if err := json.Unmarshal([]byte(o.stdout), &report); err != nil {
		t.Fatalf("%v: %v", err, o)
	}
	return report.Findings
}

// awaitDiagnosis waits until doctor's findings that are not ok include those
// wanted, each as "STATUS CHECK TOPIC", and with exactly, no others. Brokers
// learn of a change in their own time.
func awaitDiagnosis(t *testing.T, env, args []string, status int, exactly bool, want ...string) (findings []auditFinding) {
	t.Helper()
	err := await.Until(t.Context(), 90*time.Second, func(context.Context) error {
		ran := runDoctor(t, env, append([]string{"--json"}, args...)...)
		var got []string
		findings = ran.findings(t)
		for _, f := range findings {
			if f.Status != "ok" {
				got = append(got, strings.TrimSpace(f.Status+" "+f.Check+" "+f.Topic))
			}
		}
		missing := slices.ContainsFunc(want, func(w string) bool { return !slices.Contains(got, w) })
		if ran.status != status || missing || exactly && len(got) != len(want) {
			return fmt.Errorf("want exit status %d with %q, and got %q: %v", status, want, got, ran)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return findings
}
