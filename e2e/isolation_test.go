package e2e

import (
	"testing"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

const backlog = 80

// workThroughBacklog runs each record of a backlog through statements, and
// returns their results. Every record must apply.
func workThroughBacklog(t *testing.T, p project.Project, statements ...string) rig.Log {
	t.Helper()
	r := lab.New(t, p, rig.InputTopic(1))
	for _, d := range depositRange(0, backlog) {
		d.Version = 1
		r.Send(d.Record(0))
	}
	rules := []probe.Rule{pileUp}
	for _, statement := range statements {
		rules = append(rules, probe.Rule{Do: probe.Query, SQL: statement})
	}
	// With so few connections, each serves many records.
	a := r.Start("a", rig.Rules(rules...), "DATABASE_CONNECTIONS=4")
	r.Verify(storePromises...)
	requireDeadLetters(t, r)
	results := a.Log().Find(probe.LogQueried)
	if len(results) < backlog*len(statements) {
		t.Fatalf("%d statements ran for %d records", len(results), backlog)
	}
	return results
}

func TestEachRecordHasATransactionOfItsOwn(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{exactlyOnceIn("postgres"), versionedIn("postgres"), processorIn("postgres")}, func(t *testing.T, p project.Project) {
		owners := map[string]string{}
		for _, e := range workThroughBacklog(t, p, "SELECT txid_current()::text") {
			if other, shared := owners[e.Result]; shared {
				t.Fatalf("%s and %s ran in transaction %s", other, e.ID, e.Result)
			}
			owners[e.Result] = e.ID
		}
	})
}

func TestSettingOfOneRecordDoesNotReachAnother(t *testing.T) {
	t.Parallel()
	const tenant = "SELECT current_setting('app.tenant', true) WHERE current_setting('app.tenant', true) <> ''"
	tests := []struct {
		name, store string
		read, set   string // read finds no row unless a tenant is set
	}{
		{"for the transaction", "postgres", tenant, "SET LOCAL app.tenant = '{id}'"},
		{"for the session", "postgres", tenant, "SET app.tenant = '{id}'"},
		{"in a variable", "mysql", "SELECT @tenant FROM dual WHERE @tenant IS NOT NULL", "SET @tenant = '{id}'"},
	}
	for _, test := range tests {
		t.Run(test.store+" "+test.name, func(t *testing.T) {
			t.Parallel()
			// A record reads, sets, and reads again.
			own := 0
			for _, e := range workThroughBacklog(t, exactlyOnceIn(test.store), test.read, test.set, test.read) {
				if e.Result == e.ID {
					own++
				} else if e.Result != "" {
					t.Fatalf("%s saw the tenant of %s", e.ID, e.Result)
				}
			}
			if own < backlog {
				t.Errorf("%d of %d records saw the tenant that they had set", own, backlog)
			}
		})
	}
}

// A table that outlived its record would fail the next one's only attempt.
func TestTemporaryTableOfOneRecordDoesNotReachAnother(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"postgres", "mysql", "sqlite"}, func(t *testing.T, store string) {
		workThroughBacklog(t, exactlyOnceIn(store), "CREATE TEMPORARY TABLE scratch (n integer)")
	})
}
