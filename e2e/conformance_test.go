package e2e

import (
	"os/exec"
	"testing"

	"github.com/kgen/kgen/e2e/servers"
)

// The suite is in the root module, where it runs on the embedded stores alone.
func TestConformanceOnRealStores(t *testing.T) {
	t.Parallel()
	runConformance(t, lab.Servers.MySQL.URL)
}

// runConformance takes more flags for go test, and returns its output.
func runConformance(t *testing.T, mysqlURL string, flags ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-timeout=10m", "./internal/conformance")
	cmd.Args, cmd.Dir = append(cmd.Args, flags...), ".."
	cmd.Env = append(cmd.Environ(), "KGEN_REAL_STORES=1",
		servers.PostgresURLVar+"="+lab.Servers.Postgres.URL,
		servers.MySQLURLVar+"="+mysqlURL,
		servers.RedisURLVar+"="+lab.Servers.Redis.URL)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return out
}
