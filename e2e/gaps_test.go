package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

// awaitLag waits until the service's lag command reports this lag for a topic of one partition.
func awaitLag(r *rig.Rig, want int64) {
	r.Await(fmt.Sprint("a lag of ", want), func(context.Context) error {
		var report struct {
			Partitions []struct {
				Lag *int64 `json:"lag"`
			} `json:"partitions"`
		}
		text := r.Run("lag", "--json")
		if err := json.Unmarshal(text, &report); err != nil {
			return fmt.Errorf("%w in %s", err, text)
		}
		if p := report.Partitions; len(p) != 1 || p[0].Lag == nil || *p[0].Lag != want {
			return fmt.Errorf("the report is %s", text)
		}
		return nil
	})
}

func requireNoDataLossReport(t *testing.T, r *rig.Rig) {
	t.Helper()
	if found := r.Log().Find("", rig.Mentions(rig.LogDataLoss)); len(found) > 0 {
		t.Errorf("nothing was lost, yet an instance logged %s", found[0].Line)
	}
}

func TestAbortedInputAndMarkersLeaveNoLag(t *testing.T) {
	t.Parallel()
	tests := []struct {
		project  project.Project
		promises []history.Promise
	}{
		{untouched, atLeastOncePromises},
		{atMostOnce, append(atMostOncePromises, history.NothingLost)},
		{processor, processorPromises},
	}
	for _, test := range tests {
		t.Run(test.project.Name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, test.project, rig.InputTopic(1))
			r.Send(rig.Deposits(0, 0, 10)...)
			awaitLag(r, 10)
			r.SendTransaction(kgo.TryAbort, rig.Deposits(0, 10, 20)...)
			r.SendTransaction(kgo.TryCommit, rig.Deposits(0, 20, 30)...)
			r.Start("a")
			awaitLag(r, 0)
			// The log now ends in records that no handler will ever see.
			r.SendTransaction(kgo.TryAbort, rig.Deposits(0, 30, 40)...)
			awaitLag(r, 0)

			if h := r.Verify(test.promises...); len(h.Input) != 20 {
				t.Errorf("the topic has %d committed records, want 20", len(h.Input))
			}
			requireNoDataLossReport(t, r)
		})
	}
}

func TestCompactedTopicLeavesNoLag(t *testing.T) {
	t.Parallel()
	r := lab.New(t, untouched, rig.InputTopic(1, "cleanup.policy=compact", "segment.ms=100", "min.cleanable.dirty.ratio=0.01"))
	sent := 300
	r.Send(rig.Deposits(0, 0, sent)...)
	r.Await("compaction", func(context.Context) error {
		// Only a write closes a segment, and only a closed one is compacted.
		filler := rig.Nth(sent).Record(0)
		filler.Key = []byte(rig.Nth(sent).ID)
		r.Send(filler)
		sent++
		if left := len(r.Read(r.Topic)); left == sent {
			return fmt.Errorf("all %d records are there", left)
		}
		return nil
	})

	r.Start("a")
	awaitLag(r, 0)
	r.Verify(history.NothingLost, history.CommitsFollowWork, history.CommitsNeverRewind)
	requireNoDataLossReport(t, r)
}
