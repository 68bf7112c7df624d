package e2e

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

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
