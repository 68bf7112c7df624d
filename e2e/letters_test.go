package e2e

import (
	"slices"
	"testing"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// failDeposits makes dead letters of the first n deposits, in order. The odd ones have the key "odd".
func failDeposits(r *rig.Rig, n int) {
	for i, record := range rig.Deposits(0, 0, n) {
		record.Key = []byte([]string{"even", "odd"}[i%2])
		r.Send(record)
	}
	a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Reject}))
	r.Drain()
	a.Stop()
}

func TestSelectedReplaySurvivesAKill(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{postgres, processor}, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		failDeposits(r, 6)
		r.Run("dlq", "discard", "--id", "d2")
		requirePending(t, r, depositRange(0, 6)...)
		r.Run("dlq", "discard", "--id", "d2", "--yes")

		odd := []string{"dlq", "replay", "--key", "odd"}
		killed := r.StartCommand("killed", odd, rig.Rules(probe.Rule{Do: probe.Hold, ID: "d3", After: true}))
		killed.AwaitLog(1, probe.LogHeld)
		killed.Kill()
		r.Run(odd...)
		requirePending(t, r, rig.Nth(0), rig.Nth(4))
		r.Run("dlq", "replay")
		requirePending(t, r)

		applied := slices.Delete(depositRange(0, 6), 2, 3)
		if !p.IsProcessor() {
			r.RequireBalances(applied...)
		} else if n := len(r.Read(r.Output)); n != len(applied) {
			t.Errorf("%d outputs, want %d", n, len(applied))
		}
	})
}

func TestTwoReplaysAtOnceRunEachLetterOnce(t *testing.T) {
	t.Parallel()
	r := lab.New(t, atLeastOnce, rig.InputTopic(1))
	failDeposits(r, 6)
	slow := r.NewCue()
	first := r.StartCommand("first", []string{"dlq", "replay", "--key", "odd"}, rig.Rules(probe.Rule{Do: probe.Wait, ID: "d3", While: slow.File}))
	first.AwaitLog(1, probe.LogHeld)
	second := r.StartCommand("second", []string{"dlq", "replay"})
	r.AwaitStableGroupOf(r.Group+".replay", 2)
	slow.Off()
	if a, b := first.AwaitExit(), second.AwaitExit(); a != 0 || b != 0 {
		t.Errorf("the replays exited with %d and %d", a, b)
	}
	requireEffectsOnce(t, r, depositRange(0, 6)...)
}

func TestEventHeldForItsIDIsAppliedOnPurpose(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{exactlyOnceIn("postgres"), exactlyOnceIn("redis")}, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		first, other := entry(0), entry(0)
		other.Amount = 10
		r.Send(first.Record(0), other.Record(0), other.Record(0))
		r.Start("a")
		r.Finish()
		requirePending(t, r, other, other)
		r.Run("dlq", "replay", "--as-new", "--id", other.ID)
		requirePending(t, r)
		r.RequireBalances(first, other) // its resend is still a repeat
	})
}

func TestRestoreMakesASelectedLetterPendingAgain(t *testing.T) {
	t.Parallel()
	r := lab.New(t, exactlyOnceIn("sqlite"), rig.InputTopic(1))
	failDeposits(r, 4)
	r.Run("dlq", "replay", "--id", "d1")
	restore := r.BackUpStore()
	r.Run("dlq", "replay", "--id", "d3")
	r.Run("dlq", "discard", "--id", "d2", "--yes")
	restore()
	requirePending(t, r, rig.Nth(0), rig.Nth(3))
	r.Run("dlq", "replay")
	r.RequireBalances(rig.Nth(0), rig.Nth(1), rig.Nth(3))
}
