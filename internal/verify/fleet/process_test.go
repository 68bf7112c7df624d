//go:build unix

package fleet

import (
	"os/exec"
	"testing"
)

func TestASubprocessDoesNotHoldUpTheExit(t *testing.T) {
	t.Parallel()
	// cat has the standard error, and lives until the standard input is closed.
	p, err := start(exec.Command("sh", "-c", "exec 3<&0; cat <&3 >/dev/null & exit 3"), "a", "a1")
	if err != nil {
		t.Fatal(err)
	}
	if status := p.ExitCode(); status != 3 {
		t.Errorf("got the status %d, want 3", status)
	}
}
