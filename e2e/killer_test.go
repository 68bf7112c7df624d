package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

const (
	logDiedAlone  = "the process died while this record ran alone"
	logOneAtATime = "the process keeps dying without progress"
	logControl    = "running no record for a while"
	killsProcess  = "kills the process"

	// maxDeaths is what the slowest conviction takes, with a few to spare.
	maxDeaths = 16
	// static spares each restart the wait for its dead predecessor's session.
	static = "KAFKA_INSTANCE_ID=a"
)

func exitOn(d rig.Deposit) string { return rig.Rules(probe.Rule{Do: probe.Exit, ID: d.ID}) }

// restartUntil starts a command again each time that the probe ends it, as a
// supervisor would, and returns the instance under which done first holds.
func restartUntil(t *testing.T, r *rig.Rig, command, env []string, done func(*rig.Instance) bool) *rig.Instance {
	t.Helper()
	for deaths := range maxDeaths {
		in := r.StartCommand("a", command, env...)
		in.ExpectExit()
		died := false
		r.Await(in.Name+" to die or get on", func(context.Context) error {
			if died = in.Exited() && in.AwaitExit() == probe.ExitStatus; died || done(in) {
				return nil
			}
			return errors.New("it has done neither")
		})
		if !died {
			t.Logf("%v died %d times", command, deaths)
			return in
		}
	}
	t.Fatalf("the process has died %d times, and is no further", maxDeaths)
	return nil
}

// runUntilCommitted restarts the service until each partition's commit is at its end, and stops it.
func runUntilCommitted(t *testing.T, r *rig.Rig, ends map[int32]int64, env ...string) {
	t.Helper()
	restartUntil(t, r, []string{"run"}, append(env, static), func(in *rig.Instance) bool {
		committed := r.Committed()
		for partition, end := range ends {
			if committed[partition] < end {
				return false
			}
		}
		return len(in.Log().Find(rig.LogAssigned)) > 0
	}).Stop()
}

func TestRecordThatKillsTheProcessIsDeadLettered(t *testing.T) {
	t.Parallel()
	for _, p := range []project.Project{atLeastOnce, balancedBy("manual"), exactlyOnceIn("postgres"), exactlyOnceIn("redis"), deduplicatedIn("sqlite"), processor} {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, p, rig.InputTopic(2), rig.Env("KAFKA_PARTITIONS=0,1"))
			killer := rig.Nth(20)
			r.Send(slices.Concat(rig.Deposits(0, 0, 40), rig.Deposits(1, 40, 80))...)
			runUntilCommitted(t, r, map[int32]int64{0: 40, 1: 40}, exitOn(killer))

			requireReason(t, requireDeadLetters(t, r, killer.ID)[0], killsProcess)
			named := r.Log().Find(logDiedAlone)
			if len(named) == 0 || slices.ContainsFunc(named, func(e rig.Entry) bool { return e.Partition != 0 || e.Offset != 20 }) {
				t.Errorf("the log should name 0:20 and no other record:\n%s", named)
			}
			healthy := slices.Delete(depositRange(0, 80), 20, 21)
			if p.KeepsBalances() || p.IsProcessor() {
				requireAppliedOnce(t, r, p, healthy...)
			} else if got := slices.Compact(slices.Sorted(slices.Values(handledIDs(r.Log())))); !sameIDs(got, depositIDs(healthy)) {
				t.Errorf("handled %q, want all but %s", got, killer.ID)
			}
		})
	}
}

func TestRecordThatKillsTheProcessAfterAWhileIsDeadLettered(t *testing.T) {
	t.Parallel()
	r := lab.New(t, balancedBy("manual"), rig.InputTopic(1), rig.Env("KAFKA_PARTITIONS=0"))
	killer := rig.Nth(1)
	r.Send(rig.Deposits(0, 0, 3)...)
	runUntilCommitted(t, r, map[int32]int64{0: 3},
		rig.Rules(probe.Rule{Do: probe.Work, ID: killer.ID, Time: 200 * time.Millisecond}, probe.Rule{Do: probe.Exit, ID: killer.ID}))
	requireReason(t, requireDeadLetters(t, r, killer.ID)[0], killsProcess)
}

func TestParkedRecordThatKillsTheProcessIsTheOneBlamed(t *testing.T) {
	t.Parallel()
	r := lab.New(t, versionedIn("sqlite"), rig.InputTopic(1))
	r.Send(version(2).Record(0))
	r.Start("a")
	r.Finish() // from here on, only the store has that record
	r.Send(version(1).Record(0))
	runUntilCommitted(t, r, map[int32]int64{0: 2}, exitOn(version(2)))
	requireReason(t, requireDeadLetters(t, r, version(2).ID)[0], killsProcess)
	requireVersions(t, r, 1)
}

func TestAtMostOncePassesARecordThatKillsTheProcess(t *testing.T) {
	t.Parallel()
	r := lab.New(t, atMostOnce, rig.InputTopic(1), rig.Env(static, exitOn(rig.Nth(0))))
	r.Send(rig.Nth(0).Record(0))
	if status := r.Start("a").AwaitExit(); status != probe.ExitStatus {
		t.Fatalf("the exit status is %d, want the probe's", status)
	}
	r.Send(rig.Nth(1).Record(0))
	r.Start("a").AwaitLog(1, rig.LogHandled, rig.About(rig.Nth(1)))
}

func TestReplayPassesALetterThatKillsTheProcess(t *testing.T) {
	t.Parallel()
	r := lab.New(t, balancedBy("manual"), rig.InputTopic(1), rig.Env("KAFKA_PARTITIONS=0"))
	r.Send(rig.Deposits(0, 0, 3)...)
	r.Start("a", rig.Rules(probe.Rule{Do: probe.Reject}))
	r.Finish()

	killer := rig.Nth(1)
	restartUntil(t, r, []string{"dlq", "replay"}, []string{exitOn(killer)}, (*rig.Instance).Exited)
	letters := requireDeadLetters(t, r, rig.Nth(0).ID, killer.ID, rig.Nth(2).ID, killer.ID)
	requireReason(t, letters[3], killsProcess)
	for _, d := range []rig.Deposit{rig.Nth(0), rig.Nth(2)} {
		if len(r.Log().Find(rig.LogHandled, rig.About(d))) == 0 {
			t.Errorf("%s was not replayed", d.ID)
		}
	}
}

func TestBlockedKillerWaitsWithoutRunning(t *testing.T) {
	t.Parallel()
	killer := rig.Nth(1)
	for name, release := range map[string]func(*testing.T, *rig.Rig){
		"skipped": func(t *testing.T, r *rig.Rig) {
			r.Start("a", exitOn(killer), "KAFKA_SKIP=0:1")
			r.Finish()
			requireDeadLetters(t, r, killer.ID)
		},
		"tried again": func(t *testing.T, r *rig.Rig) {
			r.Run("rewind", "--to", "0:1", "--yes")
			r.Start("a")
			r.Finish()
			requireDeadLetters(t, r)
			requireHandled(t, r, 0, 3)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, strictOrder)
			r.Send(rig.Deposits(0, 0, 3)...)
			restartUntil(t, r, []string{"run"}, []string{exitOn(killer), static}, func(in *rig.Instance) bool {
				return len(in.Log().Find(rig.LogStuck, rig.Mentions(killsProcess))) > 0
			}).Stop()

			// The verdict outlasts the instance that reached it.
			next := r.Start("a", exitOn(killer))
			requireMentions(t, "the log", next.AwaitLog(1, rig.LogStuck)[0].Line, "KAFKA_SKIP=0:1", "rewind --to 0:1")
			next.Stop()
			requireHandled(t, r, 0, 1)
			release(t, r)
		})
	}
}

func TestRepeatedKillsBlameNoRecord(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kills int
		when  []string // the first of these lines brings the kill
	}{
		// Like a crash loop in the team's own goroutine, which needs no record.
		"whatever it is doing":    {maxDeaths, []string{probe.LogHeld, logControl}},
		"only in the slow record": {7, []string{probe.LogHeld}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, atLeastOnce, rig.InputTopic(1), rig.Env(static))
			r.Send(rig.Deposits(0, 0, 5)...)
			outage := r.NewCue()
			hang := rig.Rules(probe.Rule{Do: probe.Wait, While: outage.File})
			for range c.kills {
				in := r.Start("a", hang)
				r.Await(fmt.Sprintf("%s to log one of %q", in.Name, c.when), func(context.Context) error {
					if !slices.ContainsFunc(c.when, func(line string) bool { return len(in.Log().Find(line)) > 0 }) {
						return errors.New("it has not")
					}
					return nil
				})
				r.AwaitCommitWithout(0, "activity=trying")
				if len(in.Log().Find(probe.LogHeld)) == 0 {
					r.AwaitCommitWithout(0, "activity=working")
				}
				in.Kill()
			}
			outage.Off()
			r.Start("a")
			r.Finish()
			requireDeadLetters(t, r)
			requireHandled(t, r, 0, 5)
			if len(r.Log().Find(logOneAtATime)) == 0 || len(r.Log().Find(logDiedAlone)) == 0 {
				t.Error("the kills never put a record under suspicion")
			}
		})
	}
}
