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

func TestRedisKeepsOldIDsUntilACommitCoversThem(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"exactly-once", "at-least-once"}, func(t *testing.T, semantics string) {
		r := lab.New(t, forgetful(semantics, "redis"), rig.InputTopic(2))
		// The first record keeps failing, so those behind it are applied and never committed.
		r.Send(rig.Deposits(0, 0, 10)...)
		a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Fail, ID: rig.Nth(0).ID}))
		a.AwaitLog(9, rig.LogHandled)

		// A younger id that is committed goes, which shows that a sweep has passed the old ones.
		younger := rig.Nth(20)
		var handled rig.Log
		r.Await("a resend to take effect", func(context.Context) error {
			r.Send(younger.Record(1))
			r.AwaitCommit(1, r.Ends(r.Topic)[1])
			if handled = a.Log().Find(rig.LogHandled, rig.About(younger)); len(handled) < 2 {
				return errors.New("the id is still known")
			}
			return nil
		})
		if kept := handled[1].Time.Sub(handled[0].Time); kept < retention-time.Millisecond {
			t.Errorf("the id was kept for %s, not %s", kept, retention)
		}
		a.Kill()

		restarted := r.Start("a")
		r.Finish()
		requireHandledInOrder(t, restarted, rig.Nth(0).ID)
	})
}
