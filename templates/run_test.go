//go:build projects

package templates_test

import (
	"path/filepath"
	"strings"
	"testing"
)

// Config.Partition is the one required setting that no variable gives.
func TestRunWithACustomPartitionerLacksOnlyItsVariables(t *testing.T) {
	t.Parallel()
	dir, spec := generate(t, projects["batches"])
	run(t, dir, "make", "build")
	cmd := command(t, dir, filepath.Join(dir, "bin", spec.Name), "run")
	cmd.Env = []string{}
	out, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(out), "KAFKA_BROKERS: required") || strings.Count(string(out), "\n") != 1 {
		t.Errorf("run gave %v, want it to ask for the brokers and nothing else:\n%s", err, out)
	}
}
