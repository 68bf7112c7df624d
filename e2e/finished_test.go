package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// A jam is a partition whose first record keeps failing. Deposit 97 has the
// same key and so waits too, and all the others can finish above the commit.
type jam struct {
	*rig.Rig
	t *testing.T
}

const jamRecords = 150

var aboveTheStuckRecord = depositIDs(slices.Concat(depositRange(1, 97), depositRange(98, jamRecords)))

func newJam(t *testing.T, p project.Project) jam {
	t.Helper()
	// A session that ran out on a busy machine would excuse a repeat.
	r := lab.New(t, p, rig.Spool, rig.InputTopic(1), rig.Env("KAFKA_SESSION_TIMEOUT=45s"))
	r.Send(rig.Deposits(0, 0, jamRecords)...)
	return jam{r, t}
}

// runStuck runs an instance until it has handled all that it can, and stops it cleanly.
func (j jam) runStuck(start func(name string, env ...string) *rig.Instance) {
	j.t.Helper()
	in := start("a", rig.Rules(probe.Rule{Do: probe.Fail, ID: "d0"}))
	in.AwaitLog(len(aboveTheStuckRecord), rig.LogHandled)
	in.Stop()
	if got := handledIDs(in.Log()); !sameIDs(got, aboveTheStuckRecord) {
		j.t.Fatalf("%s handled %q, want %q", in.Name, got, aboveTheStuckRecord)
	}
	requireCommitted(j.t, j.Rig, map[int32]int64{0: 0})
}

// requireRestRuns starts an instance that fails nothing, which must handle exactly these.
func (j jam) requireRestRuns(want ...string) {
	j.t.Helper()
	in := j.Start("a")
	j.Verify(atLeastOncePromises...)
	if got := handledIDs(in.Log()); !sameIDs(got, want) {
		j.t.Errorf("%s handled %q, want %q", in.Name, got, want)
	}
}

func TestRestartBehindAStuckRecordRepeatsNothing(t *testing.T) {
	t.Parallel()
	j := newJam(t, atLeastOnce)
	j.runStuck(j.Start)

	// An owner that gets no further must hand the list on.
	stuck := j.Start("a", rig.Rules(probe.Rule{Do: probe.Fail, ID: "d0"}))
	stuck.AwaitLog(2, probe.LogFailed)
	stuck.Stop()
	requireHandledInOrder(t, stuck)
	j.requireRestRuns("d0", "d97")
}

// forgetFinished follows a kill behind the topic's first record. It has the next instance repeat
// the later ones, whether or not a commit had listed them.
func forgetFinished(r *rig.Rig) {
	r.Await("the group to be empty", func(ctx context.Context) error {
		groups, err := r.Admin.DescribeGroups(ctx, r.Group)
		if n := len(groups[r.Group].Members); err == nil && n > 0 {
			return fmt.Errorf("it has %d members", n)
		}
		return err
	})
	r.Run("rewind", "--to", "earliest", "--yes")
}

func TestRewindForgetsWhatFinishedAboveTheCommit(t *testing.T) {
	t.Parallel()
	j := newJam(t, atLeastOnce)
	j.runStuck(j.Start)
	j.Run("rewind", "--to", "earliest", "--yes") // where the commit already is
	j.requireRestRuns(depositIDs(depositRange(0, jamRecords))...)
}

// Neither build finds a list that it can read, so each repeats and neither skips.
func TestUpgradeAndRollbackBehindAStuckRecord(t *testing.T) {
	t.Parallel()
	j := newJam(t, releasedDiskSpool)
	j.runStuck(j.StartReleased)
	j.Upgrade()
	j.runStuck(j.Start)
	j.runStuck(j.StartReleased)
	j.requireRestRuns(depositIDs(depositRange(0, jamRecords))...)
}
