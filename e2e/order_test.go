package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/rig"
)

func TestStrictOrderRefusesTwoPartitions(t *testing.T) {
	t.Parallel()
	r := lab.New(t, strictOrder)
	r.GrowTopic(2)
	r.Send(rig.Nth(0).Record(0))
	a := r.Start("a")
	if status := a.AwaitExit(); status == 0 {
		t.Error("it exited with status 0")
	}
	if len(a.Log().Find("", rig.Mentions(r.Topic), rig.Mentions("more than one partition"))) == 0 {
		t.Error("it did not say that the topic has more than one partition")
	}
	requireHandled(t, r, 0, 0)
}

func TestStrictOrderStopsAtABadRecordUntilItIsSkipped(t *testing.T) {
	t.Parallel()
	const bad = 20
	r := lab.New(t, strictOrder)
	rules := rig.Rules(someWork, probe.Rule{Do: probe.Reject, ID: rig.Nth(bad).ID})
	r.Send(rig.Deposits(0, 0, 40)...)
	a := r.Start("a", rules)
	a.AwaitLog(1, rig.LogStuck, func(e rig.Entry) bool { return e.Offset == bad })
	r.AwaitCommit(0, bad)
	time.Sleep(manyCommits)
	a.Stop()
	requireHandled(t, r, 0, bad)
	requireDeadLetters(t, r)

	r.Start("a", rules, fmt.Sprint("KAFKA_SKIP=0:", bad))
	var got, want []int64
	for _, run := range r.Finish().Runs {
		got = append(got, run.Offset)
	}
	for offset := range int64(40) {
		if offset != bad {
			want = append(want, offset)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("handled the offsets %v, want %v", got, want)
	}
	requireDeadLetters(t, r, rig.Nth(bad).ID)
}
