package e2e

import (
	"slices"
	"testing"

	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/e2e/servers"
)

func TestStoreWorksBehindPgBouncerInTransactionMode(t *testing.T) {
	t.Parallel()
	r := lab.New(t, postgres, rig.InputTopic(2), rig.Unmigrated)
	rig.Env("DATABASE_URL=" + pgBouncerFor(t, r.StoreURL))(r)
	r.Run("migrate")

	r.Start("a")
	deposits := slices.Concat(rig.Deposits(0, 0, 300), rig.Deposits(1, 300, 600))
	r.Send(deposits...)
	r.Send(rig.Deposits(0, 0, 50)...)
	r.Verify(storePromises...)
	if troubles := r.Log().Find("", rig.Mentions("SQLSTATE")); len(troubles) > 0 {
		t.Errorf("the service logged %d errors of the database, such as %s", len(troubles), troubles[0].Line)
	}
}

// pgBouncerFor returns the URL of a new pooler in front of a Postgres.
func pgBouncerFor(t *testing.T, location string) string {
	t.Helper()
	pooler, err := servers.StartPgBouncer(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pooler.Stop)
	return pooler.URL
}
