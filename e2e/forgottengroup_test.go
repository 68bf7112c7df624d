package e2e

import (
	"testing"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

// Reading from the start would repeat the first records, and reading from the end would skip the others.
func TestServiceResumesAfterKafkaHasForgottenItsGroup(t *testing.T) {
	t.Parallel()
	projects := append(inEveryStore(exactlyOnceIn), atLeastOnce, atMostOnce, processor, deduplicatedIn("sqlite"), versionedIn("postgres"))
	forEachProject(t, projects, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(ledgerPartitions))
		sendLedger(r, 0, 10)
		r.Start("a")
		r.Finish()

		for i, start := range []string{"earliest", "latest"} {
			r.DeleteGroup(r.Group)
			sendLedger(r, 10*(i+1), 10*(i+2))
			a := r.Start("a", "KAFKA_START="+start, "LOG_LEVEL=debug")
			r.Finish()
			requireAppliedOnce(t, r, p, ledger(0, 10*(i+2))...)
			requireNoMention(t, a.Log(), "duplicate skipped")
			requireMentions(t, "the log", a.Log().String(), rig.LogForgotten)
		}
		requireNoMention(t, r.Log(), rig.LogDataLoss, rig.LogStoreBehind)
	})
}

func TestServiceThatMayNotRepeatRefusesToGuessAfterAKill(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{atMostOnce, processor}, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		// An earlier clean stop says nothing about the run that was killed.
		r.Send(rig.Deposits(0, 0, 5)...)
		r.Start("a")
		r.Finish()
		r.Send(rig.Deposits(0, 5, 10)...)
		a := r.Start("a")
		r.Drain()
		a.AwaitLog(5, rig.LogHandled)
		a.Kill()
		r.DeleteGroup(r.Group)

		r.Send(rig.Deposits(0, 10, 15)...)
		for range 2 {
			requireFailure(t, r.Start("a"), "rewind")
		}
		r.Run("rewind", "--to", "0:10", "--yes")
		r.Start("a")
		r.Finish()
		requireAppliedOnce(t, r, p, depositRange(0, 15)...)
	})
}

func TestServiceThatMayRepeatLosesNothingAfterAKill(t *testing.T) {
	t.Parallel()
	r := lab.New(t, atLeastOnce, rig.InputTopic(1), rig.Env("KAFKA_START=latest"))
	r.Send(rig.Deposits(0, 0, 5)...)
	a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Hold, ID: rig.Nth(7).ID}))
	r.AwaitCommit(0, 5)
	r.Send(rig.Deposits(0, 5, 10)...)
	r.AwaitCommit(0, 7)
	a.Kill()
	r.DeleteGroup(r.Group)

	r.Send(rig.Deposits(0, 10, 15)...)
	r.Start("a")
	r.Verify(history.NothingInvented)
	requireHandled(t, r, 5, 15)
}

// A service that was upgraded without topics apply has no such topic.
func TestServiceCreatesAMissingTopicOfPositions(t *testing.T) {
	t.Parallel()
	r := lab.New(t, atLeastOnce, rig.InputTopic(1))
	r.DeleteTopic(r.Positions)
	r.Send(rig.Deposits(0, 0, 5)...)
	r.Start("a")
	r.Verify(atLeastOncePromises...)
	if policy := r.Config(r.Positions, "cleanup.policy"); policy != "compact" {
		t.Errorf("the cleanup.policy of %s is %s, so positions can expire", r.Positions, policy)
	}
}

func TestRecordsRemovedWhileTheGroupWasForgottenAreReported(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{atLeastOnce, exactlyOnceIn("sqlite")}, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		r.Send(rig.Deposits(0, 0, 10)...)
		r.Start("a")
		r.Finish()
		r.DeleteGroup(r.Group)
		r.Send(rig.Deposits(0, 10, 60)...)
		r.Truncate(0, 50)

		a := r.Start("a")
		a.ExpectExit()
		if report := awaitDataLoss(a); report.Records != 40 {
			t.Errorf("the gap is 40 records, but the report is %s", report.Line)
		}
	})
}

func TestReplayRunsNoOldLetterAfterKafkaHasForgottenItsGroup(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{atLeastOnce, processor, exactlyOnceIn("postgres")}, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		fail := func(d rig.Deposit) {
			r.Send(d.Record(0))
			r.Start("a", rig.Rules(probe.Rule{Do: probe.Reject}))
			r.Finish()
		}
		fail(rig.Nth(0))
		requireHandledInOrder(t, replayDeadLetters(t, r), rig.Nth(0).ID)
		r.DeleteGroup(r.Group + ".replay")
		fail(rig.Nth(1))

		// A store would hide the old letter from the handler, so the list and the count are asked too.
		requirePending(t, r, rig.Nth(1))
		replay := replayDeadLetters(t, r)
		requireHandledInOrder(t, replay, rig.Nth(1).ID)
		requireMentions(t, "the replay's summary", replay.Log().String(), `"handled":1,`)
	})
}

// requirePending fails unless the next replay would run exactly these deposits.
func requirePending(t *testing.T, r *rig.Rig, deposits ...rig.Deposit) {
	t.Helper()
	type letter struct {
		ID string `json:"id"`
	}
	var pending []string
	for _, l := range rig.JSONLines[letter](t, r.Run("dlq", "list", "--pending")) {
		pending = append(pending, l.ID)
	}
	if want := depositIDs(deposits); !sameIDs(pending, want) {
		t.Errorf("the pending dead letters are %q, want %q", pending, want)
	}
}
