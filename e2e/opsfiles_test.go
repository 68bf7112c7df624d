package e2e

import (
	"path/filepath"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
)

func TestAlertRulesPassPromtool(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{
		"--semantics at-most-once --name no --topic on --group 010",
		"--semantics at-least-once --spool disk",
		"--profile outbox --outbox postgres --role producer",
		"--profile delayed --delay 90m --role consumer",
		"--profile exactly-once-kafka",
	} {
		deploy := filepath.Join(sourceOf(t, project.Project{Flags: flags}), "deploy")
		for _, args := range [][]string{
			{"check", "rules", "--lint-fatal", filepath.Join(deploy, "alerts.yaml")},
			{"test", "rules", filepath.Join(deploy, "alerts_test.yaml")},
		} {
			if ran := execute(t, nil, "", tool(t, "promtool"), args...); ran.status != 0 {
				t.Errorf("%s: promtool %s: %v", flags, args[0], ran)
			}
		}
	}
}
