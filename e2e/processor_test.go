package e2e

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

// Left to itself, the client commits a transaction's offsets even if an output was refused.
func TestRecordWhoseOutputIsRefusedFailsAlone(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{processor, plainProcessor}, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		r.SetConfig(r.Output, "max.message.bytes", "4000")
		const refused, all = 30, 50
		records, large := rig.Deposits(0, 0, all), rig.Nth(refused)
		large.Account = noise(20_000)
		records[refused] = large.Record(0)
		r.Send(records...)
		r.Start("a")
		r.Drain()

		var outputs []string
		for _, out := range r.Outputs() {
			outputs = append(outputs, out.Of)
		}
		if want := depositIDs(slices.Delete(depositRange(0, all), refused, refused+1)); !sameIDs(outputs, want) {
			t.Errorf("the outputs are of %v, want %v", outputs, want)
		}
		letters := r.Read(r.DeadLetters)
		if len(letters) != 1 || !bytes.Equal(letters[0].Value, records[refused].Value) ||
			!bytes.Contains(rig.Header(letters[0], "kafka_dlt-exception-message"), []byte("MESSAGE_TOO_LARGE")) {
			t.Errorf("there are %d dead letters, want the refused record's, whole and with its cause", len(letters))
		}
	})
}

func TestRepeatedOutputKeepsItsID(t *testing.T) {
	t.Parallel()
	r := lab.New(t, plainProcessor, rig.InputTopic(1))
	r.Send(rig.Deposits(0, 0, 10)...)
	// With the first record held, the others are emitted and never committed.
	a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Hold, ID: rig.Nth(0).ID}))
	awaitRecords(r, r.Output, 9)
	a.Kill()
	forgetFinished(r)

	r.Start("a")
	h := r.Verify(history.NothingLost, history.StableOutputIDs, history.CommitsFollowWork)
	if len(h.Outputs) != 9+10 {
		t.Errorf("%d outputs, want 9 from before the crash and 10 from after", len(h.Outputs))
	}
}

func TestFailedAttemptEmitsNothing(t *testing.T) {
	t.Parallel()
	for _, p := range []project.Project{processor, plainProcessor} {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, p, rig.InputTopic(1))
			retried, rejected := rig.Nth(3), rig.Nth(6)
			outage := r.NewCue()
			r.Send(rig.Deposits(0, 0, 10)...)
			a := r.Start("a", rig.Rules(
				probe.Rule{Do: probe.Fail, ID: retried.ID, While: outage.File, After: true},
				probe.Rule{Do: probe.Reject, ID: rejected.ID, After: true}))
			a.AwaitLog(3, probe.LogFailed, rig.About(retried))
			outage.Off()

			h := r.Finish()
			h.Input = slices.DeleteFunc(h.Input, func(in history.Record) bool { return in.ID == rejected.ID })
			for _, v := range h.Check(history.OutputsOnce) {
				t.Errorf("%s: %s", v.Kind, v.Detail)
			}
			requireDeadLetters(t, r, rejected.ID)
		})
	}
}

// The client counts its delivery timeout from a record's timestamp.
func TestOldRecordIsEmittedAndDeadLettered(t *testing.T) {
	t.Parallel()
	for _, p := range []project.Project{processor, plainProcessor} {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, p, rig.InputTopic(1))
			records := rig.Deposits(0, 0, 2)
			for _, record := range records {
				record.Timestamp = time.Now().Add(-time.Hour)
			}
			r.Send(records...)
			r.Start("a", rig.Rules(probe.Rule{Do: probe.Reject, ID: rig.Nth(1).ID}))
			if h := r.Finish(); len(h.Outputs) != 1 {
				t.Errorf("outputs: %v, want one", h.Outputs)
			}
			requireDeadLetters(t, r, rig.Nth(1).ID)
		})
	}
}

func awaitRecords(r *rig.Rig, topic string, n int) {
	r.Await("records in "+topic, func(context.Context) error {
		if got := len(r.Read(topic)); got < n {
			return fmt.Errorf("%d of %d", got, n)
		}
		return nil
	})
}
