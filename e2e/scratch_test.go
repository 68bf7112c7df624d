package e2e

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/kgen/kgen/e2e/servers"
)

// The test is in the root module, where it has no servers.
func TestScratchDatabasesOnRealServers(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-count=1", "-v", "-run=TestDatabases", "./engine/kafkatest/scratch")
	cmd.Dir = ".."
	cmd.Env = append(cmd.Environ(), servers.PostgresURLVar+"="+lab.Servers.Postgres.URL, servers.MySQLURLVar+"="+lab.Servers.MySQL.URL)
	if out, err := cmd.CombinedOutput(); err != nil || bytes.Count(out, []byte("/two_at_once (")) != 2 || bytes.Contains(out, []byte("SKIP")) {
		t.Errorf("%s: %v\n%s", cmd, err, out)
	}
}
