//go:build synctests

package simulation

import (
	"testing"
	"time"

	"github.com/kgen/kgen/specs"
)

// The client sends a commit again if its connection breaks, and the first copy arrives
// after later commits. At most once, the partition's next owner would repeat records.
func TestCommitThatArrivesAfterItsRetryUndoesNothing(t *testing.T) {
	s := Draw(1)
	for s.Service.Spec.Semantics != specs.AtMostOnce || !s.Service.Spec.Consumes() {
		s = Draw(s.Seed + 1)
	}
	s.Faults = []Fault{
		{Kind: LateRequest, At: 2 * time.Second, Point: atCommit, Length: 7 * time.Second},
		{Kind: Cut, At: 4 * time.Second, Length: 100 * time.Millisecond, victim: 0},
		{Kind: Cut, At: 4 * time.Second, Length: 100 * time.Millisecond, victim: 1},
	}
	result := Run(t, s)
	if result.Fired[LateRequest] != 1 {
		t.Errorf("no commit was held back:\n%s", result.Log)
	}
	for _, f := range result.Findings {
		t.Error(f)
	}
}

// The store goes back to before any record was set aside, while no commit has passed that backup.
// What was set aside since must not overtake the records that are read again.
func TestRestoreToBeforeTheFirstRetryKeepsOrder(t *testing.T) {
	s := Draw(6144)
	if spec := s.Service.Spec; !spec.Atomic() || !spec.RetriesDurably() || s.Faults[0].Kind != StoreRollback {
		t.Fatalf("the seed no longer gives that situation: %s", s)
	}
	for range 30 { // only some interleavings show it
		if result := Run(t, s); len(result.Findings) > 0 {
			t.Fatal(Describe(s, result))
		}
	}
}
