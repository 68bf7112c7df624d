package e2e

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

func isError(e rig.Entry) bool { return e.Level == "ERROR" }

func awaitDataLoss(in *rig.Instance) rig.Entry {
	return in.AwaitLog(1, "", isError, rig.Mentions(rig.LogDataLoss))[0]
}

// The client resumes at the log's new start without a word.
func TestRecordsRemovedBeforeTheyWereReadAreReported(t *testing.T) {
	t.Parallel()
	for _, p := range []project.Project{untouched, atMostOnce, processor} {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, p, rig.InputTopic(1))
			r.Send(rig.Deposits(0, 0, 100)...)
			var commit kadm.Offsets
			commit.AddOffset(r.Topic, 0, 10, -1)
			if err := r.Admin.CommitAllOffsets(t.Context(), r.Group, commit); err != nil {
				t.Fatal(err)
			}
			r.Truncate(0, 50)

			a := r.Start("a")
			if report := awaitDataLoss(a); report.Records != 40 {
				t.Errorf("the gap is 40 records, but the report is %s", report.Line)
			}
			r.Finish()
			requireHandled(t, r, 50, 100)
		})
	}
}

func TestRecreatedTopicIsReportedAndThenRead(t *testing.T) {
	t.Parallel()
	r := lab.New(t, untouched, rig.InputTopic(1))
	a := r.Start("a")
	r.Send(rig.Deposits(0, 0, 10)...)
	r.Drain()

	r.DeleteTopic(r.Topic)
	r.CreateTopic(r.Topic, 1)
	// The new log is the longer, so the old position is valid in it, and wrong.
	r.Send(rig.Deposits(0, 10, 40)...)
	awaitDataLoss(a)
	r.Finish()
	requireHandled(t, r, 0, 40)
}

func TestStartLatestIsFixedOnFirstAssignment(t *testing.T) {
	t.Parallel()
	r := lab.New(t, startLatest, rig.InputTopic(2))
	r.Send(rig.Deposits(0, 0, 10)...)
	a := r.Start("a")
	r.AwaitCommit(0, 10)
	r.AwaitCommit(1, 0)
	a.Kill()

	// Sent with no instance up: choosing "latest" again would skip them.
	r.Send(append(rig.Deposits(0, 10, 15), rig.Deposits(1, 15, 20)...)...)
	r.Start("a")
	r.Finish()
	requireHandled(t, r, 10, 20)
}

func TestStartAtATime(t *testing.T) {
	t.Parallel()
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	r := lab.New(t, untouched, rig.InputTopic(2), rig.Env("KAFKA_START="+start.Format(time.RFC3339)))
	// Deposit 10 is the first at that time, and partition 1 ends before it.
	records := append(rig.Deposits(1, 0, 5), rig.Deposits(0, 5, 20)...)
	for n, record := range records {
		record.Timestamp = start.Add(time.Duration(n-10) * time.Minute)
	}
	r.Send(records...)
	r.Start("a")
	r.Finish()
	requireHandled(t, r, 10, 20)
}

func TestAddedPartitionIsReadFromItsBeginning(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"running", "stopped"}, func(t *testing.T, when string) {
		r := lab.New(t, startLatest, rig.InputTopic(1))
		r.Send(rig.Deposits(0, 0, 10)...)
		a := r.Start("a")
		r.AwaitCommit(0, 10)
		if when == "stopped" {
			a.Stop()
		}
		r.GrowTopic(2)
		r.Send(rig.Deposits(1, 10, 20)...)
		if when == "stopped" {
			r.Start("a")
		}
		r.Finish()
		requireHandled(t, r, 10, 20)
	})
}
