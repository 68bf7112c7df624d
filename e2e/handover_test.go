package e2e

import (
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

// heldOwner starts an instance that owns partitions 0 and 1, and is held after
// the effect of offset 5 on each. Deposits 0 to 19 are then in the topic.
func heldOwner(r *rig.Rig, more ...probe.Rule) (*rig.Instance, rig.Cue) {
	hold := r.NewCue()
	in := r.Start("old", rig.Rules(append(more,
		probe.Rule{Do: probe.Hold, ID: rig.Nth(5).ID, While: hold.File, After: true},
		probe.Rule{Do: probe.Hold, ID: rig.Nth(15).ID, While: hold.File, After: true})...))
	r.Send(append(rig.Deposits(0, 0, 5), rig.Deposits(1, 10, 15)...)...)
	r.Drain()
	// Sent alone, a held record has a store transaction to itself, which stays open.
	r.Send(rig.Nth(5).Record(0))
	in.AwaitLog(1, probe.LogHeld)
	r.Send(rig.Nth(15).Record(1))
	in.AwaitLog(2, probe.LogHeld)
	r.Send(append(rig.Deposits(0, 6, 10), rig.Deposits(1, 16, 20)...)...)
	return in, hold
}

// The broker accepts a commit from a partition's former owner, so only the
// service can keep it from moving the group back.
func TestAbandonedHandlerCommitsNothing(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"cooperative-sticky", "range", "server"}, func(t *testing.T, balancer string) {
		r := lab.New(t, balancedBy(balancer), rig.InputTopic(2), shortShutdown)
		old, hold := heldOwner(r)
		successor := overtake(r)
		old.AwaitLog(1, rig.LogRevoked)
		hold.Off()
		requireRejoin(r, old, successor)
		r.Verify(atLeastOncePromises...)
	})
}

func TestHandlerThatOutlastsTheRebalanceTimeoutCommitsNothing(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"cooperative-sticky", "range", "server"}, func(t *testing.T, balancer string) {
		r := lab.New(t, balancedBy(balancer), rig.InputTopic(2), rig.Env("SHUTDOWN_TIMEOUT=3m", "KAFKA_REBALANCE_TIMEOUT=3s"))
		old, hold := heldOwner(r)
		if balancer == "cooperative-sticky" {
			// This balancer revokes between rebalances, so it takes a second one to time out.
			visitor := r.Start("visitor")
			r.AwaitStableGroup(2)
			visitor.Stop()
		}
		successor := overtake(r)
		if revoked := old.Log().Find(rig.LogRevoked); len(revoked) > 0 {
			t.Fatalf("the old owner was not evicted, but let go: %s", revoked[0].Line)
		}
		hold.Off()
		requireRejoin(r, old, successor)
		r.Verify(atLeastOncePromises...)
	})
}

// overtake starts a successor to the held owner, and has it commit past any
// offset that the held owner could commit for the same partition.
func overtake(r *rig.Rig) *rig.Instance {
	successor := r.Start("new")
	moved := successor.AwaitLog(1, rig.LogHandled)[0].Partition
	r.Send(rig.Deposits(moved, 20, 30)...)
	r.AwaitCommit(moved, 20)
	return successor
}

// kgen verify does this under the classic protocol, and in each store.
func TestInstancePausedPastItsSessionChangesNothing(t *testing.T) {
	t.Parallel()
	tests := []struct {
		project  project.Project
		promises []history.Promise
	}{
		{balancedBy("server"), atLeastOncePromises},
		{serverProcessor, processorPromises},
	}
	for _, test := range tests {
		t.Run(test.project.Name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, test.project, rig.InputTopic(2))
			// On waking it must not catch up with its successor, or a stale commit would look right.
			behind := r.NewCue()
			old, hold := heldOwner(r,
				probe.Rule{Do: probe.Hold, ID: rig.Nth(20).ID, While: behind.File},
				probe.Rule{Do: probe.Hold, ID: rig.Nth(30).ID, While: behind.File})
			old.Pause()
			hold.Off()

			successor := r.Start("new")
			r.Send(append(rig.Deposits(0, 20, 30), rig.Deposits(1, 30, 40)...)...)
			r.Drain()
			old.Resume()
			lost := old.AwaitLog(1, rig.LogLost)[0]
			// The brokers refuse its commits only until it is a member again.
			old.AwaitLog(1, rig.LogAssigned, rig.Since(lost.Time))
			time.Sleep(manyCommits)
			behind.Off()
			requireRejoin(r, old, successor)
			r.Verify(test.promises...)
		})
	}
}

// requireRejoin gives old the time to make a stale commit. Then it shows that
// old is a working member again, by leaving it alone to handle more records.
func requireRejoin(r *rig.Rig, old, successor *rig.Instance) {
	time.Sleep(manyCommits)
	r.Drain()
	successor.Stop()
	r.Send(rig.Nth(50).Record(0), rig.Nth(51).Record(1))
	old.AwaitLog(1, rig.LogHandled, rig.About(rig.Nth(50)))
	old.AwaitLog(1, rig.LogHandled, rig.About(rig.Nth(51)))
}

// The client keeps a partition paused through rebalances, whoever owns it.
func TestPausedPartitionDrainsAfterMovingAwayAndBack(t *testing.T) {
	t.Parallel()
	const backlog = 3 * windowRecords
	r := lab.New(t, atLeastOnce, rig.InputTopic(2), shortShutdown)
	outage := r.NewCue()
	stuckHeads := rig.Rules(
		probe.Rule{Do: probe.Wait, ID: rig.Nth(0).ID, While: outage.File},
		probe.Rule{Do: probe.Wait, ID: rig.Nth(backlog).ID, While: outage.File})
	r.Send(append(rig.Deposits(0, 0, backlog), rig.Deposits(1, backlog, 2*backlog)...)...)

	a := r.Start("a", stuckHeads)
	a.AwaitLog(2, probe.LogHeld)
	for partition := range int32(2) {
		a.AwaitLog(windowRecords/4, rig.LogHandled, rig.On(partition))
	}
	b := r.Start("b", stuckHeads)
	moved := b.AwaitLog(1, probe.LogHeld)[0].Partition
	if n := len(a.Log().Find(rig.LogHandled, rig.On(moved))); n > windowRecords {
		t.Fatalf("%d records were handled behind a stuck one, so the partition never paused", n)
	}
	b.Stop()
	outage.Off()
	r.Verify(atLeastOncePromises...)
}
