package e2e

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

func TestDemoLeavesNothingOnARealServer(t *testing.T) {
	t.Parallel()
	forEach(t, sqlServers, func(t *testing.T, store string) {
		r := lab.New(t, exactlyOnceIn(store), rig.OwnServer, rig.Unmigrated)
		objects := func() [][2]string {
			query := `SELECT schema_name, '' FROM information_schema.schemata
				UNION SELECT table_schema, table_name FROM information_schema.tables`
			if store == "postgres" {
				query += ` UNION SELECT datname, '' FROM pg_database`
			}
			return r.Pairs(query)
		}
		before, scratch := objects(), t.TempDir()

		demo := exec.CommandContext(t.Context(), "make", "demo")
		demo.Dir = sourceOf(t, project.Project{Flags: "--semantics exactly-once --dedupe " + store})
		demo.Env = append(demo.Environ(), "DATABASE_URL="+r.StoreURL, "TMPDIR="+scratch)
		if out, err := demo.CombinedOutput(); err != nil {
			t.Fatalf("make demo: %v\n%s", err, out)
		}

		after := objects()
		if left := slices.DeleteFunc(slices.Clone(after), func(o [2]string) bool { return slices.Contains(before, o) }); len(left) > 0 || len(after) != len(before) {
			t.Errorf("the server went from %d objects to %d, and the demo left %v", len(before), len(after), left)
		}
		if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
			t.Errorf("the demo left the temporary files %v (%v)", left, err)
		}
	})
}
