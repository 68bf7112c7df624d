package e2e

import (
	"bytes"
	"net/http"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

var reusedID = []string{"another event has already used", "dedupe.mismatch"}

func TestAnotherEventUnderAUsedIDIsADeadLetter(t *testing.T) {
	t.Parallel()
	projects := append(inEveryStore(exactlyOnceIn),
		deduplicatedIn("postgres"), deduplicatedIn("redis"), versionedIn("mysql"), versionedIn("redis"), processorIn("postgres"))
	forEachProject(t, projects, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		first, other := entry(0), entry(0)
		other.Amount = 10
		// A resend has its own time and trace, and is the same event still.
		resend := withHeaders(first.Record(0), "id="+first.ID, "traceparent="+traceParent)
		r.Send(first.Record(0), resend, other.Record(0), first.Record(0))
		a := r.Start("a", anyPort)
		r.Drain()

		letter := requireDeadLetters(t, r, other.ID)[0]
		if !bytes.Equal(letter.Value, other.Record(0).Value) {
			t.Errorf("the dead letter is %s", letter.Value)
		}
		requireReason(t, letter, reusedID...)
		requireAppliedOnce(t, r, p, first)
		pagesOf(t, r, a).await("/metrics", http.StatusOK, sample("records_total", `outcome="duplicate"`, "2"))
	})
}

func TestSameIDInAnotherTopicIsNoDuplicate(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{exactlyOnceIn("postgres"), deduplicatedIn("redis")}, func(t *testing.T, p project.Project) {
		orders := lab.New(t, p, rig.InputTopic(1))
		refunds := lab.New(t, p, rig.Beside(orders), rig.InputTopic(1))
		for _, r := range []*rig.Rig{orders, refunds} {
			r.Send(entry(0).Record(0))
			r.Start("a")
			r.Finish()
		}
		requireDeadLetters(t, orders)
		requireReason(t, requireDeadLetters(t, refunds, entry(0).ID)[0], reusedID...)
	})
}

func TestLaterEventsOfAKeyAreSkippedWhenTheKeyIsTheID(t *testing.T) {
	t.Parallel()
	r := lab.New(t, probed("first-of-each-key", "--semantics exactly-once --dedupe sqlite --id-from key"), rig.InputTopic(ledgerPartitions))
	sendLedger(r, 0, 3*ledgerAccounts)
	r.Start("a")
	r.Finish()
	r.RequireBalances(ledger(0, ledgerAccounts)...)
	requireDeadLetters(t, r)
}

func TestNextServiceTellsARepeatedOutputFromAnotherEvent(t *testing.T) {
	t.Parallel()
	first := lab.New(t, plainProcessor, rig.InputTopic(1))
	first.Send(rig.Deposits(0, 0, 10)...)
	// With the first record held, the others are emitted and never committed.
	stamp := probe.Rule{Do: probe.Stamp, After: true}
	a := first.Start("a", rig.Rules(stamp, probe.Rule{Do: probe.Hold, ID: rig.Nth(0).ID}))
	awaitRecords(first, first.Output, 9)
	a.Kill()
	forgetFinished(first)
	// The processor has no store, so it passes a reused id on.
	other := rig.Nth(5)
	other.Amount = 1000
	first.Send(other.Record(0))
	first.Start("a", rig.Rules(stamp))
	first.Finish()
	outputs := first.Read(first.Output)
	if values := distinct(outputs, func(out *kgo.Record) []byte { return out.Value }); values != 9+10+1 {
		t.Fatalf("%d outputs differ, want 9 from before the crash and 11 from after", values)
	}

	next := lab.New(t, exactlyOnceIn("postgres"), rig.Downstream(first))
	next.Start("a")
	next.Finish()
	next.RequireBalances(depositRange(0, 10)...)
	reused := outputs[slices.IndexFunc(outputs, func(out *kgo.Record) bool { return bytes.Contains(out.Value, []byte(`"amount":1000`)) })]
	letter := requireDeadLetters(t, next, string(idOf(reused)))[0]
	if !bytes.Equal(letter.Value, reused.Value) {
		t.Errorf("the dead letter is %s, want %s", letter.Value, reused.Value)
	}
}

func idOf(record *kgo.Record) []byte { return rig.Header(record, "id") }

// distinct counts the different values that records have for one part.
func distinct(records []*kgo.Record, part func(*kgo.Record) []byte) int {
	seen := map[string]bool{}
	for _, record := range records {
		seen[string(part(record))] = true
	}
	return len(seen)
}
