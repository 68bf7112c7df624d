package e2e

import (
	"slices"
	"testing"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

const (
	traceParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	childSpan   = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"
)

func TestOutputsCarryTheTraceOn(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{plainProcessor, processor, processorIn("postgres"), processorIn("mysql")}, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		traced, ownSpan, untraced := rig.Nth(0), rig.Nth(1), rig.Nth(2)
		for _, d := range []rig.Deposit{traced, ownSpan} {
			r.Send(withHeaders(d.Record(0), "id="+d.ID, "traceparent="+traceParent, "tracestate=shop=7", "baggage=tenant=acme", "authorization=secret"))
		}
		r.Send(untraced.Record(0))
		r.Start("a", rig.Rules(probe.Rule{Do: probe.Label, ID: ownSpan.ID, Header: "traceparent=" + childSpan, After: true}))
		awaitRecords(r, r.Output, 3)

		want := map[string][]string{
			traced.Account:  {"baggage=tenant=acme", "traceparent=" + traceParent, "tracestate=shop=7"},
			ownSpan.Account: {"baggage=tenant=acme", "traceparent=" + childSpan},
		}
		for _, output := range r.Read(r.Output) {
			var got []string
			for _, h := range output.Headers {
				// Whether the state of a trace outlives a change of its parent is left open.
				open := h.Key == "tracestate" && string(output.Key) == ownSpan.Account
				if h.Key != "id" && h.Key != "kgen_origin" && !open {
					got = append(got, h.Key+"="+string(h.Value))
				}
			}
			if slices.Sort(got); !slices.Equal(got, want[string(output.Key)]) {
				t.Errorf("the output for %s has the headers %q, want %q", output.Key, got, want[string(output.Key)])
			}
		}
	})
}
