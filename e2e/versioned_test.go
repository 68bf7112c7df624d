package e2e

import (
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// version returns version n of one account. Its amount is a bit of its own, so
// a balance says which versions were applied.
func version(n int) rig.Deposit {
	d := rig.Nth(n)
	d.Account, d.Amount, d.Version = "guarded", 1<<n, int64(n)
	return d
}

// requireVersions fails unless the account has had the versions up to last, and no other.
func requireVersions(t *testing.T, r *rig.Rig, last int) {
	t.Helper()
	var want int64
	for n := 1; n <= last; n++ {
		want += version(n).Amount
	}
	if got := r.Balances()[version(1).Account]; got != want {
		t.Fatalf("the balance is %b in binary, want %b: versions 1 to %d", got, want, last)
	}
}

func TestEarlyVersionWaitsForItsTurnThroughAKill(t *testing.T) {
	t.Parallel()
	forEach(t, stores, func(t *testing.T, store string) {
		r := lab.New(t, versionedIn(store), rig.InputTopic(1))
		a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Hold, ID: version(3).ID, After: true}))
		r.Send(version(1).Record(0), version(3).Record(0), version(3).Record(0))
		r.Drain()
		requireVersions(t, r, 1)

		// The commit has passed version 3, so the store has its only copy.
		r.Send(version(2).Record(0))
		a.AwaitLog(1, probe.LogHeld)
		time.Sleep(manyCommits)
		a.Kill()
		requireHandledInOrder(t, a, "d1", "d2", "d3")
		requireVersions(t, r, 2)

		restarted := r.Start("a")
		r.Drain()
		requireVersions(t, r, 3)
		r.Send(version(2).Record(0), version(3).Record(0), version(4).Record(0))
		r.Verify(storePromises...)
		requireHandledInOrder(t, restarted, "d3", "d4")
		requireDeadLetters(t, r)
	})
}

func TestReplayOfADeadVersionReleasesThoseBehindIt(t *testing.T) {
	t.Parallel()
	forEach(t, stores, func(t *testing.T, store string) {
		r := lab.New(t, versionedIn(store), rig.InputTopic(1))
		other := rig.Nth(10)
		other.Version = 1
		r.Send(version(1).Record(0), version(2).Record(0), version(4).Record(0), version(3).Record(0), other.Record(0))
		a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Reject, ID: version(2).ID, After: true}))
		r.Drain()
		a.Kill()
		requireVersions(t, r, 1)
		if got := r.Balances()[other.Account]; got != other.Amount {
			t.Errorf("another account has %d, want %d", got, other.Amount)
		}
		requireDeadLetters(t, r, version(2).ID)

		requireHandledInOrder(t, replayDeadLetters(t, r), "d2", "d3", "d4")
		requireVersions(t, r, 4)
		r.Verify(storePromises...)
	})
}
