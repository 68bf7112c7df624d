package e2e

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

func requireCommitted(t *testing.T, r *rig.Rig, want map[int32]int64) {
	t.Helper()
	if got := r.Committed(); !maps.Equal(got, want) {
		t.Fatalf("the group is at %v, want %v", got, want)
	}
}

func rewind(r *rig.Rig, args ...string) *rig.Instance {
	return r.StartCommand("rewind", append([]string{"rewind"}, args...))
}

func TestRewindMovesTheGroupOnlyWhenTold(t *testing.T) {
	t.Parallel()
	r := lab.New(t, atLeastOnce, rig.InputTopic(2))
	began := time.Now().Add(-time.Hour).Truncate(time.Second)
	records := append(rig.Deposits(0, 0, 10), rig.Deposits(1, 10, 30)...)
	for n, record := range records {
		record.Timestamp = began.Add(time.Duration(n) * time.Minute)
	}
	r.Send(records...)
	r.Start("a")
	r.Drain()
	atEnd := map[int32]int64{0: 10, 1: 20}

	requireFailure(t, rewind(r, "--to", "earliest", "--yes"), "member")
	requireCommitted(t, r, atEnd)
	r.Finish()

	requireMentions(t, "the plan", string(r.Run("rewind", "--to", "1:13")), "20", "13", "--yes")
	for _, to := range []string{"", "yesterday", "0:-1", "0:11", "2:0", "1:3,0:11"} {
		if rewind(r, "--to", to, "--yes").AwaitExit() == 0 {
			t.Errorf("rewind took --to %q", to)
		}
	}
	requireCommitted(t, r, atEnd)

	for _, move := range []struct {
		to   string
		want map[int32]int64
	}{
		{"earliest", map[int32]int64{0: 0, 1: 0}},
		{"latest", atEnd},
		// Partition 0 has no record as late as this.
		{began.Add(15 * time.Minute).Format(time.RFC3339), map[int32]int64{0: 10, 1: 5}},
		{"0:8", map[int32]int64{0: 8, 1: 5}},
		{"0:7,1:18", map[int32]int64{0: 7, 1: 18}},
	} {
		r.Run("rewind", "--to", move.to, "--yes")
		requireCommitted(t, r, move.want)
	}

	// The move is noted where positions outlive the group, too.
	r.DeleteGroup(r.Group)
	again := r.Start("a")
	r.Finish()
	if got, want := handledIDs(again.Log()), []string{"d7", "d8", "d9", "d28", "d29"}; !sameIDs(got, want) {
		t.Errorf("after the rewind the service handled %q, want %q", got, want)
	}
}

func TestRewindIsNoRestoreToAServiceWithAStore(t *testing.T) {
	t.Parallel()
	forEachProject(t, append(inEveryStore(exactlyOnceIn), deduplicatedIn("postgres")), func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		r.Send(rig.Deposits(0, 0, 10)...)
		r.Start("a")
		r.Finish()

		// Records that are skipped on purpose stay skipped.
		r.Send(rig.Deposits(0, 10, 20)...)
		r.Run("rewind", "--to", "latest", "--yes")
		r.Send(rig.Deposits(0, 20, 30)...)
		r.Start("a")
		r.Finish()
		requireAppliedOnce(t, r, p, slices.Concat(depositRange(0, 10), depositRange(20, 30))...)

		// Going back applies them, and nothing twice.
		r.Run("rewind", "--to", "earliest", "--yes")
		r.Start("a")
		r.Finish()
		requireAppliedOnce(t, r, p, depositRange(0, 30)...)
		requireNoMention(t, r.Log(), rig.LogStoreBehind, rig.LogDataLoss)
		requireDeadLetters(t, r)
	})
}

func TestRewindOfDeadLettersMovesTheReplayAlone(t *testing.T) {
	t.Parallel()
	r := lab.New(t, atLeastOnce, rig.InputTopic(1))
	r.Send(rig.Deposits(0, 0, 3)...)
	r.Start("a", rig.Rules(probe.Rule{Do: probe.Reject}))
	r.Drain()

	// The service's own group has a member, which is no obstacle.
	r.Run("rewind", "--dead-letters", "--to", "latest", "--yes")
	requirePending(t, r)
	r.Run("rewind", "--dead-letters", "--to", "earliest", "--yes")
	requirePending(t, r, depositRange(0, 3)...)
	requireCommitted(t, r, map[int32]int64{0: 3})
	replayDeadLetters(t, r)
	requireEffectsOnce(t, r, depositRange(0, 3)...)
}
