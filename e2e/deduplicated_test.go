package e2e

import (
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

func TestClaimOfAKilledInstanceIsNotDone(t *testing.T) {
	t.Parallel()
	forEach(t, stores, func(t *testing.T, store string) {
		r := lab.New(t, deduplicatedIn(store), rig.InputTopic(2))
		claimed, done := rig.Nth(0), rig.Nth(1)
		a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Hold, ID: claimed.ID}))
		r.Send(keyless(claimed, 0), done.Record(0))
		a.AwaitLog(1, probe.LogHeld)

		// Without a key, only the claim keeps a resend from running.
		// The commit of the resend before it shows that done has its mark.
		a.AwaitLog(1, rig.LogHandled, rig.About(done))
		r.Send(done.Record(1), keyless(claimed, 1))
		r.AwaitCommit(1, 1)
		time.Sleep(lease + manyCommits)
		if held := a.Log().Find(probe.LogHeld); len(held) > 1 {
			t.Errorf("the resend ran while the first attempt was under way: %s", held[1].Line)
		}
		if committed := r.Committed(); committed[0] != 0 || committed[1] != 1 {
			t.Errorf("committed %v, past a record that is only claimed", committed)
		}
		a.Kill()

		r.Start("a")
		r.Verify(history.CommitsNeverRewind)
		requireEffectsOnce(t, r, claimed, done)
		requireDeadLetters(t, r)
	})
}

func TestClaimOfAFailedHandlerIsNotDone(t *testing.T) {
	t.Parallel()
	forEach(t, stores, func(t *testing.T, store string) {
		r := lab.New(t, deduplicatedIn(store), rig.InputTopic(1))
		retried, rejected, panicked := rig.Nth(0), rig.Nth(1), rig.Nth(2)
		fault := r.NewCue()
		r.Send(rig.Deposits(0, 0, 3)...)
		a := r.Start("a", rig.Rules(
			probe.Rule{Do: probe.Fail, ID: retried.ID, While: fault.File},
			probe.Rule{Do: probe.Reject, ID: rejected.ID},
			probe.Rule{Do: probe.Panic, ID: panicked.ID}))
		a.AwaitLog(3, probe.LogFailed, rig.About(retried))
		fault.Off()
		r.Drain()
		a.Stop()
		requireEffectsOnce(t, r, retried)
		requireDeadLetters(t, r, rejected.ID, panicked.ID)

		replayDeadLetters(t, r)
		requireEffectsOnce(t, r, retried, rejected, panicked)
		r.Send(rig.Deposits(0, 0, 3)...)
		r.Start("a")
		r.Verify(history.CommitsNeverRewind)
		requireEffectsOnce(t, r, retried, rejected, panicked)
	})
}

func TestNothingIsClaimedOrCommittedWhileTheStoreIsDown(t *testing.T) {
	t.Parallel()
	forEach(t, stores, func(t *testing.T, store string) {
		r := lab.New(t, deduplicatedIn(store), rig.InputTopic(2), rig.OwnServer)
		claimed, unclaimed := rig.Nth(0), rig.Nth(1)
		hold := r.NewCue()
		a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Hold, ID: claimed.ID, While: hold.File}))
		r.Send(claimed.Record(0))
		a.AwaitLog(1, probe.LogHeld)

		restore := r.StopStore()
		hold.Off()
		r.Send(unclaimed.Record(1))
		a.AwaitLog(1, "", rig.Complaint, rig.On(0), rig.Mentions("mark"))
		a.AwaitLog(1, rig.LogRetried, rig.On(1))
		time.Sleep(manyCommits)
		requireEffectsOnce(t, r, claimed)
		if committed := r.Committed(); committed[0] != 0 || committed[1] != 0 {
			t.Errorf("committed %v, with nothing marked done", committed)
		}
		restore()

		r.Send(claimed.Record(0), unclaimed.Record(1))
		r.Verify(history.CommitsNeverRewind)
		requireEffectsOnce(t, r, claimed, unclaimed)
		requireDeadLetters(t, r)
	})
}
