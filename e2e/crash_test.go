package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/history"
	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// someWork keeps handlers busy for long enough that faults meet them.
var someWork = probe.Rule{Do: probe.Work, Time: 2 * time.Millisecond}

func TestKillUnderLoad(t *testing.T) {
	t.Parallel()
	tests := []struct {
		project   project.Project
		instances []string
		promises  []history.Promise
	}{
		{atMostOnce, []string{"a", "b"}, atMostOncePromises},
		{atLeastOnce, []string{"a", "b"}, atLeastOncePromises},
		{processor, []string{"a", "b"}, processorPromises},
	}
	for _, test := range tests {
		t.Run(test.project.Name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, test.project)
			killUnderLoad(r, test.instances...)
			r.Verify(test.promises...)
		})
	}
}

func TestKillUnderLoadCatchesAServiceThatCommitsFirst(t *testing.T) {
	t.Parallel()
	r := lab.New(t, commitsFirst)
	killUnderLoad(r, "a", "b")

	found := r.Finish().Check(atLeastOncePromises...)
	for _, kind := range []history.Kind{history.Lost, history.CommitAhead} {
		if !slices.ContainsFunc(found, func(v history.Violation) bool { return v.Kind == kind }) {
			t.Errorf("none of the %d violations is %q", len(found), kind)
		}
	}
}

func killUnderLoad(r *rig.Rig, names ...string) {
	load := r.StartLoad()
	killInTurn(r, names...)
	load.Stop()
}

// killInTurn kills and restarts the named instances in turn. A kill at a
// random moment rarely catches a commit that runs ahead, so most land on a
// handler that is known to be in flight: just before its effect, where a wrong
// engine loses the record, or just after, where one repeats it.
func killInTurn(r *rig.Rig, names ...string) {
	type moment int
	const (
		beforeEffect moment = iota
		afterEffect
		anyMoment
	)
	type victim struct {
		*rig.Instance
		holds [2]rig.Cue // by moment
	}
	start := func(name string) victim {
		v := victim{holds: [2]rig.Cue{r.NewCue(), r.NewCue()}}
		v.holds[beforeEffect].Off()
		v.holds[afterEffect].Off()
		v.Instance = r.Start(name, rig.Rules(someWork,
			probe.Rule{Do: probe.Hold, While: v.holds[beforeEffect].File},
			probe.Rule{Do: probe.Hold, While: v.holds[afterEffect].File, After: true}))
		return v
	}

	var victims []victim
	for _, name := range names {
		victims = append(victims, start(name))
	}
	for round, when := range []moment{beforeEffect, afterEffect, anyMoment, beforeEffect, afterEffect} {
		r.AwaitSharedWork()
		i := round % len(victims)
		v := victims[i]
		v.AwaitLog(50, rig.LogHandled, rig.Since(time.Now()))
		if when != anyMoment {
			v.holds[when].On()
			v.AwaitLog(1, probe.LogHeld)
			time.Sleep(manyCommits)
		}
		v.Kill()
		victims[i] = start(names[i])
	}
	r.AwaitSharedWork()
}

// The other tests wrap the handler and shorten the timeouts. This one runs what a team gets.
func TestUntouchedServiceSurvivesAKill(t *testing.T) {
	t.Parallel()
	r := lab.New(t, untouched)
	load := r.StartLoad()
	a := r.Start("a")
	r.Start("b")
	r.AwaitSharedWork()
	a.Kill()
	r.AwaitSharedWork()
	load.Stop()
	r.Verify(atLeastOncePromises...)
}

func TestCommitStopsAtABlockedRecord(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name             string
		records, blocked int
		overtakers       []int // must finish while the blocked record waits
	}{
		{"in a long backlog", 1000, 500, []int{501}},
		{"with every later record finished", 11, 5, []int{6, 7, 8, 9, 10}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, atLeastOnce, rig.InputTopic(1))
			r.Send(rig.Deposits(0, 0, test.records)...)
			a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Hold, ID: rig.Nth(test.blocked).ID}))
			a.AwaitLog(1, probe.LogHeld)
			for _, n := range test.overtakers {
				a.AwaitLog(1, rig.LogHandled, rig.About(rig.Nth(n)))
			}
			r.AwaitCommit(0, int64(test.blocked))
			time.Sleep(manyCommits)
			a.Kill()
			if got := r.Committed()[0]; got != int64(test.blocked) {
				t.Errorf("committed %d with offset %d unfinished", got, test.blocked)
			}

			r.Start("a")
			r.Verify(atLeastOncePromises...)
		})
	}
}
