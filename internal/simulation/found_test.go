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
