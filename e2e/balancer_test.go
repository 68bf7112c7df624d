package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

// kgen verify does this under the default balancer.
func TestMembersJoinLeaveAndDieUnderLoad(t *testing.T) {
	t.Parallel()
	tests := []struct {
		project  project.Project
		protocol string
		promises []history.Promise
	}{
		{balancedBy("sticky"), "sticky", atLeastOncePromises},
		{balancedBy("range"), "range", atLeastOncePromises},
		{balancedBy("round-robin"), "roundrobin", atLeastOncePromises},
		{balancedBy("server"), serverSide, atLeastOncePromises},
		{serverProcessor, serverSide, processorPromises},
	}
	for _, test := range tests {
		t.Run(test.project.Name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, test.project)
			join := func(name string) *rig.Instance {
				in := r.Start(name, slowWork)
				r.AwaitSharedWork()
				return in
			}
			load := r.StartLoad()
			a, b, c := join("a"), join("b"), join("c")
			if got := groupProtocol(t, r); got != test.protocol {
				t.Errorf("the group is balanced by %q, not %q", got, test.protocol)
			}
			a.Stop()
			r.AwaitSharedWork()
			join("a")
			b.Kill()
			r.AwaitSharedWork()
			// One member dies just as another joins.
			c.Kill()
			join("b")
			load.Stop()
			r.Verify(test.promises...)
		})
	}
}

// serverSide stands for the protocol of a group whose broker assigns the partitions.
const serverSide = "server-side"

func groupProtocol(t *testing.T, r *rig.Rig) string {
	t.Helper()
	serverGroups, err := r.Admin.ListGroupsByType(t.Context(), []string{"consumer"})
	if err != nil {
		t.Fatal(err)
	}
	if _, ok := serverGroups[r.Group]; ok {
		return serverSide
	}
	return r.AwaitStableGroup(3).Protocol
}

func TestConstantCommitsCoverOnlyFinishedWorkThroughRebalances(t *testing.T) {
	t.Parallel()
	r := lab.New(t, eagerCommitter)
	load := r.StartLoad()
	elder := r.Start("a", slowWork)
	for range 5 {
		newcomer := r.Start("b", slowWork)
		r.AwaitSharedWork()
		elder.Stop()
		elder = newcomer
	}
	load.Stop()
	r.Verify(atLeastOncePromises...)
}

func TestManualInstanceResumesItsOwnPartitions(t *testing.T) {
	t.Parallel()
	r := lab.New(t, balancedBy("manual"))
	load := r.StartLoad()
	first := r.Start("a", slowWork, "KAFKA_PARTITIONS=0,1")
	other := r.Start("b", slowWork, "KAFKA_PARTITIONS=2,3")
	r.AwaitCommit(0, 20)
	r.AwaitCommit(1, 20)
	first.Kill()
	committed := r.Committed()
	other.AwaitLog(50, rig.LogHandled, rig.Since(time.Now()))
	second := r.Start("a", slowWork, "KAFKA_PARTITIONS=0,1")
	r.AwaitSharedWork()
	load.Stop()
	r.Verify(atLeastOncePromises...)

	for in, own := range map[*rig.Instance][]int32{first: {0, 1}, second: {0, 1}, other: {2, 3}} {
		foreign := func(e rig.Entry) bool { return !slices.Contains(own, e.Partition) }
		if found := in.Log().Find(rig.LogHandled, foreign); len(found) > 0 {
			t.Errorf("%s, which owns %v, logged %s", in.Name, own, found[0].Line)
		}
	}
	alreadyCommitted := func(e rig.Entry) bool { return e.Offset < committed[e.Partition] }
	if found := second.Log().Find(rig.LogHandled, alreadyCommitted); len(found) > 0 {
		t.Errorf("the restart did not resume at %v: it logged %s", committed, found[0].Line)
	}
}

func TestStaticMemberRestartsWithoutARebalance(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"cooperative-sticky", "range", "server"}, func(t *testing.T, balancer string) {
		r := lab.New(t, balancedBy(balancer), rig.InputTopic(2))
		start := func(name string) *rig.Instance {
			in := r.Start(name, "KAFKA_INSTANCE_ID="+name)
			r.AwaitSharedWork()
			return in
		}
		load := r.StartLoad()
		a, b := start("a"), start("b")

		restarted := rig.Since(time.Now())
		b.Stop()
		// A member that had left would lose its partition in this time.
		time.Sleep(2 * time.Second)
		start("b")
		for _, message := range []string{rig.LogAssigned, rig.LogRevoked, rig.LogLost} {
			if found := a.Log().Find(message, restarted); len(found) > 0 {
				t.Errorf("the member that stayed logged %s", found[0].Line)
			}
		}
		load.Stop()
		r.Verify(atLeastOncePromises...)
	})
}
