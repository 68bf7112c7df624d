//go:build projects

package templates_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kgen/kgen/internal/brokertest"
)

// The starter's own tests cover Decode. This covers the way in from a shell.
func TestProduceRefusesADepositThatWouldBeGuessedAt(t *testing.T) {
	t.Parallel()
	dir, spec := generate(t, projects["at-least-once"])
	run(t, dir, "make", "build")
	env := []string{"KAFKA_BROKERS=" + strings.Join(brokertest.Start(t).ListenAddrs(), ",")}
	service := func(args ...string) *exec.Cmd {
		cmd := command(t, dir, filepath.Join(dir, "bin", spec.Name), args...)
		cmd.Env = env
		return cmd
	}
	if out, err := service("topics", "apply").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for line, refusal := range map[string]string{
		`{"account":"Müller","amount":0,"added":1}`: "",
		`{"account":"a","amount_cents":5}`:          "missing or null",
		`{"account":"a","amount":null}`:             "missing or null",
		"{\"account\":\"M\xfcller\",\"amount\":5}":  "UTF-8",
		`{"account":"\ud800","amount":5}`:           "UTF-8",
	} {
		cmd := service("produce")
		cmd.Stdin = strings.NewReader(line + "\n")
		if out, err := cmd.CombinedOutput(); (err == nil) != (refusal == "") || !strings.Contains(string(out), refusal) {
			t.Errorf("%q: got %v with %s, want the refusal %q", line, err, out, refusal)
		}
	}
}
