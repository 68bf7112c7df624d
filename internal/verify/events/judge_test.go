package events

import (
	"strings"
	"testing"

	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/internal/verify/events/state"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/specs"
)

// runWith has one event, which gets a fault and leaves items such as "id/key/value" in a part.
func runWith(fault hook.Fault, p state.Part, items string) *run {
	now := state.State{p: nil}
	for text := range strings.FieldsSeq(items) {
		fields := strings.Split(text, "/")
		now[p] = append(now[p], state.Item{}.With(state.ID, fields[0]).With(state.Key, fields[1]).With("value", fields[2]))
	}
	r := &run{script: undisturbed(1), states: state.Steps{now, now}, calls: [][]hook.Call{{{Fault: fault}}, nil}}
	if r.name = string(fault); p.IsTopic() {
		r.states[1] = nil
	}
	return r
}

func TestAllowsWhatTheGuaranteeDoes(t *testing.T) {
	output, table := state.Part{Kind: state.Output, Name: "out"}, state.Part{Kind: state.Table, Name: "rows"}
	for _, c := range []struct {
		semantics specs.Semantics
		fault     hook.Fault
		part      state.Part
		got       string // where the first run has a/k/1 b/k/2
		want      history.Kind
	}{
		{specs.ExactlyOnce, hook.Kill, output, "b/k/2 a/k/1", ""},
		{specs.ExactlyOnce, hook.Kill, output, "a/k/1 b/k/2 a/k/1", history.RepeatedOutput},
		{specs.ExactlyOnce, hook.Kill, output, "a/k/1 b/k/4", DifferentOutput},
		{specs.ExactlyOnce, hook.Kill, table, "a/k/1 b/k/2 a/k/1", history.Repeated},
		{specs.ExactlyOnce, hook.Kill, table, "a/k/1 b/k/4", DifferentEffect},
		{specs.AtLeastOnce, hook.Kill, output, "a/k/1 b/k/2 a/k/1", ""},
		{specs.AtLeastOnce, hook.Kill, output, "a/k/1 b/k/4", ""},
		{specs.AtLeastOnce, hook.Kill, output, "a/k/1 b/k/2 c/k/1", history.UnstableID},
		{specs.AtLeastOnce, hook.Kill, output, "a/k/1 b/other/2", KeyChanged},
		{specs.AtLeastOnce, hook.Kill, output, "a/k/1", history.Lost},
		{specs.AtLeastOnce, hook.Kill, table, "a/k/1 b/k/4", ""},
		{specs.AtLeastOnce, hook.Kill, table, "a/k/1", history.Lost},
		{specs.AtLeastOnce, hook.Hold, table, "a/k/1 b/k/4", DifferentEffect},
		{specs.AtMostOnce, hook.Kill, output, "", ""},
		{specs.AtMostOnce, hook.Kill, output, "a/k/1 a/k/1", history.RepeatedOutput},
		{specs.AtMostOnce, "", output, "a/k/1", history.Lost},
	} {
		j := judge{spec: specs.Spec{Semantics: c.semantics}, mask: new(state.Mask), first: runWith("", c.part, "a/k/1 b/k/2")}
		var got history.Kind
		if d := j.rule(runWith(c.fault, c.part, c.got)).violation; d != nil {
			got = d.kind
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
