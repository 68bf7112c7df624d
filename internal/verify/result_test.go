package verify

import (
	"slices"
	"testing"

	"github.com/kgen/kgen/internal/verify/cluster"
	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
)

func TestFaultThatNeverFiredIsNotAPass(t *testing.T) {
	spec, err := profiles.Resolve(questions.Answers{"module": "example.com/orders", "semantics": "at-least-once", "role": "producer"})
	if err != nil {
		t.Fatal(err)
	}
	r := run{spec: spec, topics: scratch.Name(spec, "run"), stage: &fault.Stage{}, cluster: &cluster.Cluster{}, missed: map[string]string{"SIGTERM": "the reason"}}
	for _, f := range fault.For(spec) {
		if f.Name != "SIGTERM" {
			r.history.Faults = append(r.history.Faults, history.Fault{Name: f.Name})
		}
	}
	result := r.judge()
	if last := result.Promises[len(result.Promises)-1]; result.Verdict != Incomplete || last.Verdict != Incomplete {
		t.Errorf("the run is %s, and %q is %s", result.Verdict, last.Promise, last.Verdict)
	}
	if !slices.Contains(result.Faults, FaultResult{Name: "SIGTERM", Missed: "the reason"}) {
		t.Errorf("the faults are %v", result.Faults)
	}

	r.history.Faults = append(r.history.Faults, history.Fault{Name: "SIGTERM"})
	if verdict := r.judge().Verdict; verdict != Held {
		t.Errorf("with every fault fired, the run is %s", verdict)
	}
}
