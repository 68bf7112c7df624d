package e2e

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

var placeholderIDs = []string{"00000000-0000-0000-0000-000000000000", "null", "undefined"}

func TestCloudEventIsNamedBySourceAndID(t *testing.T) {
	t.Parallel()
	eu, us := rig.Nth(0), rig.Nth(1)
	projects := []project.Project{
		cloudEventsIn("redis"),
		probed("cloudevents-deduplicated", "--semantics at-least-once --dedupe mysql --id-from header:ce_id"),
		probed("cloudevents-processor", "--semantics exactly-once --dedupe postgres --role processor --id-from header:ce_id"),
	}
	forEachProject(t, projects, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		for range 2 {
			r.Send(cloudEvent(eu, 0, "/eu", "1"), cloudEvent(us, 0, "/us", "1"))
		}
		a := r.Start("a")
		r.Drain()
		if p.Database() != "redis" { // where a handler runs before its guard, and so again after a race
			requireHandledInOrder(t, a, "1", "1")
		}
		requireDeadLetters(t, r)
		if p.KeepsBalances() {
			r.RequireBalances(eu, us)
		}
		if p.IsProcessor() {
			r.AwaitCount("kgen_outbox", 0)
			if ids := distinct(r.Read(r.Output), idOf); ids != 2 {
				t.Errorf("the outputs of two events have %d ids", ids)
			}
		}
	})
}

func TestPlaceholderIsNoID(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{exactlyOnceIn("mysql"), exactlyOnceIn("redis"), deduplicatedIn("sqlite")}, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		r.Send(withHeaders(rig.Nth(0).Record(0), "__TypeId__=Deposit"))
		for n, id := range placeholderIDs {
			r.Send(withHeaders(rig.Nth(1+n).Record(0), "id="+id, "__TypeId__=Deposit"))
		}
		r.Start("a")
		r.Drain()
		requireAppliedOnce(t, r, p)
		for _, letter := range requireDeadLetters(t, r, append([]string{""}, placeholderIDs...)...) {
			requireReason(t, letter, "has no id", "__TypeId__", "--id-from")
		}
	})
}

func TestOutputsOfRecordsWithoutIDsNeverShareOne(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{plainProcessor, processor}, func(t *testing.T, p project.Project) {
		t.Run("placeholders", func(t *testing.T) {
			r := lab.New(t, p, rig.InputTopic(1))
			for n := range 2 * len(placeholderIDs) {
				r.Send(withHeaders(rig.Nth(n).Record(0), "id="+placeholderIDs[n/2]))
			}
			r.Start("a")
			r.Finish()
			requireOutputIDs(t, r.Read(r.Output), 2*len(placeholderIDs))
		})
		t.Run("a re-created topic", func(t *testing.T) {
			r := lab.New(t, p, rig.InputTopic(1))
			readOne := func(d rig.Deposit) {
				r.Send(withHeaders(d.Record(0)))
				a := r.Start("a")
				r.Finish()
				topics, err := r.Admin.ListTopics(t.Context(), r.Topic)
				if err != nil {
					t.Fatal(err)
				}
				id := topics[r.Topic].ID
				requireHandledInOrder(t, a, fmt.Sprintf("%x/0/0", id[:]))
			}
			readOne(rig.Nth(0))
			r.DeleteTopic(r.Topic)
			r.AwaitNoCommits()
			r.CreateTopic(r.Topic, 1)
			readOne(rig.Nth(1))
			requireOutputIDs(t, r.Read(r.Output), 2)
		})
	})
}

func requireOutputIDs(t *testing.T, outputs []*kgo.Record, want int) {
	t.Helper()
	if ids := distinct(outputs, idOf); ids != want {
		t.Errorf("the outputs of %d records have %d ids", want, ids)
	}
}
