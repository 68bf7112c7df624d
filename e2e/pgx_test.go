package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/e2e/servers"
	"github.com/kgen/kgen/internal/verify/history"
)

// TestConformanceOnRealStores runs the same tests without a pooler.
func TestPgxConformsBehindPgBouncer(t *testing.T) {
	t.Parallel()
	// The test of a failover sets a session variable outside a transaction, which a pooler would pass on.
	cmd := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-v", "-run=^TestPgx", "-skip=Failover|Dialect", "./internal/conformance")
	cmd.Dir = ".."
	cmd.Env = append(cmd.Environ(), "KGEN_REAL_STORES=1", servers.PostgresURLVar+"="+pgBouncerFor(t, lab.Servers.Postgres.URL))
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestPgxRunsSqlcsCode") {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

func TestPgxProcessorWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	p := project.Project{Name: "pgx-processor", Flags: "--semantics exactly-once --dedupe postgres --role processor --sql-api pgx" + brisk}
	r := lab.New(t, p, rig.InputTopic(2), rig.Unmigrated)
	rig.Env("DATABASE_URL=" + pgBouncerFor(t, r.StoreURL))(r)
	r.Run("migrate")

	r.Start("a")
	deposits := slices.Concat(rig.Deposits(0, 0, 300), rig.Deposits(1, 300, 600))
	r.Send(deposits...)
	r.Send(rig.Deposits(0, 0, 50)...)
	r.Drain()
	r.AwaitCount("kgen_outbox", 0)
	if h := r.Verify(history.CommitsNeverRewind); len(h.Outputs) != len(deposits) {
		t.Errorf("%d deposits gave %d outputs", len(deposits), len(h.Outputs))
	}
	if troubles := r.Log().Find("", rig.Mentions("SQLSTATE")); len(troubles) > 0 {
		t.Errorf("the service logged %d errors of the database, such as %s", len(troubles), troubles[0].Line)
	}
}

// The demo calls OpenDB, and commits and rolls back events in transactions of Service.DB.
func TestPgxOutboxPublishesWhatItsPoolCommitted(t *testing.T) {
	t.Parallel()
	demo := exec.CommandContext(t.Context(), "go", "run", project.QuickCompile, "./cmd/demo")
	demo.Dir = sourceOf(t, project.Project{Flags: "--semantics at-least-once --role producer --outbox postgres --sql-api pgx"})
	demo.Env = append(demo.Environ(), "DATABASE_URL="+lab.Servers.Postgres.URL)
	if out, err := demo.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", demo, err, out)
	}
}
