//go:build ecosystem

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/servers"
)

func TestEcosystemConformanceOnMySQLItself(t *testing.T) {
	dirs := strings.Fields(os.Getenv(servers.MySQLDirsVar))
	if len(dirs) == 0 {
		t.Fatalf("%s is not set: use make ecosystem", servers.MySQLDirsVar)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			server, err := servers.StartMySQLItself(t.Context(), dir)
			if err != nil {
				t.Fatal(err)
			}
			defer server.Stop()
			db, err := servers.OpenMySQL(server.URL)
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			var version string
			if err := db.QueryRowContext(t.Context(), "SELECT version()").Scan(&version); err != nil || strings.Contains(version, "MariaDB") {
				t.Fatalf("the server is %q, not MySQL: %v", version, err)
			}

			passed := 0
			for line := range bytes.Lines(runConformance(t, server.URL, "-v", "-skip", "/^(postgres|sqlite|redis)$")) {
				if bytes.Contains(line, []byte("--- PASS")) && bytes.Contains(line, []byte("/mysql ")) {
					passed++
				}
			}
			if t.Logf("%d tests passed on MySQL %s", passed, version); passed == 0 {
				t.Error("the suite ran nothing on MySQL")
			}
		})
	}
}
