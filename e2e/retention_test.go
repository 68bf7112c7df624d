package e2e

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

func TestOldIDsAreKeptUntilACommitCoversThem(t *testing.T) {
	t.Parallel()
	tests := []struct {
		project  project.Project
		ids      string // the table
		promises []history.Promise
	}{
		{forgetful("exactly-once", "postgres"), "kgen_handled", storePromises},
		{forgetful("exactly-once", "mysql"), "kgen_handled", storePromises},
		{forgetful("at-least-once", "sqlite"), "kgen_leases WHERE lease_owner IS NULL", []history.Promise{history.NothingLost, history.NothingRepeated}},
	}
	for _, test := range tests {
		t.Run(test.project.Name, func(t *testing.T) {
			t.Parallel()
			const uncommitted = 9
			r := lab.New(t, test.project, rig.InputTopic(2))
			// The first record keeps failing, so those behind it are applied and never committed.
			outage := r.NewCue()
			stuckHead := rig.Rules(probe.Rule{Do: probe.Fail, ID: rig.Nth(0).ID, While: outage.File})
			r.Send(rig.Deposits(0, 0, 1+uncommitted)...)
			a := r.Start("a", stuckHead)
			r.AwaitCount(test.ids, uncommitted)
			a.Kill()
			time.Sleep(2 * retention)

			// A younger id that is committed goes, which shows that a sweep has passed the old ones.
			a = r.Start("a", stuckHead)
			r.Send(rig.Nth(20).Record(1))
			r.AwaitCommit(1, 1)
			r.AwaitCount(test.ids, uncommitted)
			a.Stop()

			outage.Off()
			r.Start("a")
			r.Drain()
			r.AwaitCount(test.ids, 0)
			r.Verify(test.promises...)
		})
	}
}

// Redis removes ids by age alone, as its guarantee says.
func TestResendAfterTheRetentionTakesEffectAgainInRedis(t *testing.T) {
	t.Parallel()
	r := lab.New(t, forgetful("exactly-once", "redis"), rig.InputTopic(1))
	d := rig.Nth(0)
	a := r.Start("a")
	r.Await("a resend to take effect", func(context.Context) error {
		r.Send(d.Record(0))
		if r.Balances()[d.Account] < 2*d.Amount {
			return errors.New("the id is still known")
		}
		return nil
	})
	handled := a.Log().Find(rig.LogHandled)
	if kept := handled[1].Time.Sub(handled[0].Time); kept < retention-time.Millisecond {
		t.Errorf("the id was kept for %s, not %s", kept, retention)
	}
}
