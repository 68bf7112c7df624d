package e2e

import (
	"os/exec"
	"testing"

	"github.com/kgen/kgen/e2e/servers"
)

// The suite is in the root module, where it runs on the embedded stores alone.
func TestConformanceOnRealStores(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-timeout=10m", "./internal/conformance")
	cmd.Dir = ".."
	cmd.Env = append(cmd.Environ(), "KGEN_REAL_STORES=1",
		servers.PostgresURLVar+"="+lab.Servers.Postgres.URL,
		servers.MySQLURLVar+"="+lab.Servers.MySQL.URL,
		servers.RedisURLVar+"="+lab.Servers.Redis.URL)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}
