package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// requireDeadLetters fails unless the dead-letter topic holds exactly these ids, in any order.
func requireDeadLetters(t *testing.T, r *rig.Rig, ids ...string) []*kgo.Record {
	t.Helper()
	letters := r.Read(r.DeadLetters)
	var got []string
	for _, letter := range letters {
		got = append(got, string(rig.Header(letter, "id")))
	}
	if !sameIDs(got, ids) {
		t.Fatalf("dead letters: %q, want %q", got, ids)
	}
	return letters
}

func sameIDs(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func handledIDs(log rig.Log) (ids []string) {
	for _, e := range log.Find(rig.LogHandled) {
		ids = append(ids, e.ID)
	}
	return ids
}

// requireHandled fails unless the instances handled exactly deposits from up to but not including to.
func requireHandled(t *testing.T, r *rig.Rig, from, to int) {
	t.Helper()
	got := handledIDs(r.Log())
	slices.Sort(got)
	got = slices.Compact(got)
	if want := depositIDs(depositRange(from, to)); !sameIDs(got, want) {
		t.Errorf("handled %q, want %q", got, want)
	}
}

func requireHandledInOrder(t *testing.T, in *rig.Instance, want ...string) {
	t.Helper()
	if got := handledIDs(in.Log()); !slices.Equal(got, want) {
		t.Errorf("%s handled %q, want %q", in.Name, got, want)
	}
}

// requireEffectsOnce fails unless exactly these deposits were handled, once each.
func requireEffectsOnce(t *testing.T, r *rig.Rig, deposits ...rig.Deposit) {
	t.Helper()
	if got, want := handledIDs(r.Log()), depositIDs(deposits); !sameIDs(got, want) {
		t.Fatalf("handled %q, want %q", got, want)
	}
}

// requireAllSafe requires what produce's exit status of 0 stands for.
func requireAllSafe(t *testing.T, p *rig.Producer, status int) {
	t.Helper()
	for _, s := range p.Sends() {
		if !s.Safe() {
			t.Errorf("the outcome of %s is %q: %s", s.ID, s.Outcome, s.Error)
			break
		}
	}
	if status != 0 {
		t.Errorf("produce exited with status %d", status)
	}
}

// requireFailure waits for an instance to exit with status 1, having mentioned each of the texts.
func requireFailure(t *testing.T, in *rig.Instance, texts ...string) {
	t.Helper()
	if status := in.AwaitExit(); status != 1 {
		t.Fatalf("%s exited with status %d, want 1", in.Name, status)
	}
	requireMentions(t, "the output of "+in.Name, in.Log().String(), texts...)
}

func requireMentions(t *testing.T, what, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s does not mention %q:\n%s", what, want, text)
		}
	}
}

// requireNoMention fails if any entry holds any of the texts.
func requireNoMention(t *testing.T, log rig.Log, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if found := log.Find("", rig.Mentions(text)); len(found) > 0 {
			t.Errorf("the service should not have logged %q: %s", text, found[0].Line)
		}
	}
}

// requireReason fails unless a dead letter's error mentions each of the texts.
func requireReason(t *testing.T, letter *kgo.Record, texts ...string) {
	t.Helper()
	requireMentions(t, "the dead letter's error", string(rig.Header(letter, "kafka_dlt-exception-message")), texts...)
}

// requireAppliedOnce fails unless exactly these deposits took effect, once each:
// in the balances if the project keeps any, else in its outputs, else in the handler.
func requireAppliedOnce(t *testing.T, r *rig.Rig, p project.Project, deposits ...rig.Deposit) {
	t.Helper()
	switch {
	case p.KeepsBalances():
		r.RequireBalances(deposits...)
	case p.IsProcessor():
		var got []string
		for _, out := range r.Outputs() {
			got = append(got, out.Of)
		}
		if want := depositIDs(deposits); !sameIDs(got, want) {
			t.Fatalf("the outputs are of %q, want %q", got, want)
		}
	default:
		requireEffectsOnce(t, r, deposits...)
	}
}
