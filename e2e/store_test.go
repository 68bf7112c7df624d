package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// pileUp keeps the first transactions open while the rest of a backlog queues behind them.
var pileUp = probe.Rule{Do: probe.Work, Time: 20 * time.Millisecond}

// startFaulty starts a service on a backlog, with a rule that follows the
// victim's effect until fault is off.
func startFaulty(r *rig.Rig, victim rig.Deposit, rule probe.Rule) (in *rig.Instance, fault rig.Cue) {
	fault = r.NewCue()
	rule.ID, rule.While, rule.After = victim.ID, fault.File, true
	r.Send(rig.Deposits(0, 0, 40)...)
	return r.Start("a", rig.Rules(pileUp, rule)), fault
}

func TestFailedTransactionLeavesNothingAndSparesTheOthers(t *testing.T) {
	t.Parallel()
	failing := rig.Nth(20)
	tests := []struct {
		name        string
		rule        probe.Rule
		deadLetters []string
	}{
		{"retried", probe.Rule{Do: probe.Fail}, nil},
		{"failed statement", probe.Rule{Do: probe.Query, SQL: "SELECT 1/0"}, nil},
		{"permanent", probe.Rule{Do: probe.Reject}, []string{failing.ID}},
		{"panic", probe.Rule{Do: probe.Panic}, []string{failing.ID}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, postgres, rig.InputTopic(1))
			a, fault := startFaulty(r, failing, test.rule)
			a.AwaitLog(1, "probe", rig.About(failing))

			r.Await("the other deposits", func(context.Context) error {
				if n := len(r.Balances()); n < 39 {
					return fmt.Errorf("%d of 39 are applied", n)
				}
				return nil
			})
			if test.deadLetters != nil {
				r.Drain()
			}
			if balance, ok := r.Balances()[failing.Account]; ok {
				t.Errorf("the failing deposit left a balance of %d", balance)
			}

			// If the failure left its id behind, neither a retry nor this resend applies it.
			fault.Off()
			r.Send(failing.Record(0))
			r.Verify(storePromises...)
			requireDeadLetters(t, r, test.deadLetters...)
		})
	}
}

// The rival holds lock 1, and asks for lock 2 whenever the handler has it. The
// handler asks for lock 1 once the rival waits, which closes the cycle. Only
// the handler's session looks for deadlocks, so Postgres aborts that one.
const (
	createDeadlock = `
		CREATE FUNCTION deadlock() RETURNS text SET deadlock_timeout = '10ms' LANGUAGE plpgsql AS $$ BEGIN
			PERFORM pg_advisory_xact_lock(2);
			WHILE NOT EXISTS (SELECT FROM advisory_locks WHERE objid = 2 AND NOT granted) LOOP
				PERFORM pg_sleep(0.005);
			END LOOP;
			RETURN pg_advisory_xact_lock(1);
		END $$;
		CREATE VIEW advisory_locks AS SELECT objid, granted FROM pg_locks
			WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`
	rival = `
		SET deadlock_timeout = '1h';
		SET statement_timeout = '5min';
		DO $$ BEGIN
			PERFORM pg_advisory_lock(1);
			LOOP
				IF EXISTS (SELECT FROM advisory_locks WHERE objid = 2) THEN
					PERFORM pg_advisory_lock(2);
					PERFORM pg_advisory_unlock(2);
				END IF;
				PERFORM pg_sleep(0.005);
			END LOOP;
		END $$`
)

func TestDeadlockIsRetried(t *testing.T) {
	t.Parallel()
	r := lab.New(t, postgres, rig.InputTopic(1))
	r.Exec(createDeadlock)
	go func() { _, _ = r.DB.ExecContext(t.Context(), rival) }() // It runs until the test ends.
	a, contention := startFaulty(r, rig.Nth(20), probe.Rule{Do: probe.Query, SQL: "SELECT deadlock()"})
	a.AwaitLog(2, probe.LogQueried, rig.Mentions("deadlock detected"))
	contention.Off()

	r.Verify(storePromises...)
	requireDeadLetters(t, r)
}

func TestNeighboursWithOneIDApplyOnce(t *testing.T) {
	t.Parallel()
	r := lab.New(t, postgres, rig.InputTopic(1))
	var records []*kgo.Record
	for n := range 60 {
		for range 3 {
			records = append(records, keyless(rig.Nth(n), 0))
		}
	}
	r.Send(records...)
	r.Start("a", rig.Rules(pileUp))
	r.Verify(storePromises...)
	requireDeadLetters(t, r)
}
