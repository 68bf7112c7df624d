package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

const durably = " --retry durable --set retry.backoff_max=2s --set consumer.retry_backoff_max=2s"

var durableProjects = []project.Project{
	probed("durable", "--semantics at-least-once"+durably),
	probed("durable-postgres", "--semantics exactly-once --dedupe postgres"+durably),
}

// One account in ten fails. Half of those return plain errors, and half ask to be left alone for an hour.
var (
	ailingKeys   = []string{"a0", "a20", "a40", "a60", "a80"}
	deferredKeys = []string{"a10", "a30", "a50", "a70", "a90"}
	failingKeys  = slices.Concat(ailingKeys, deferredKeys)
)

func TestFailingKeysWaitWhileOthersFinish(t *testing.T) {
	t.Parallel()
	forEachProject(t, durableProjects, func(t *testing.T, p project.Project) { testFailingKeys(t, p, 0) })
}

// testFailingKeys goes on killing and rebalancing for at least a given time.
func testFailingKeys(t *testing.T, p project.Project, failFor time.Duration) {
	r := lab.New(t, p)
	failing := r.NewCue()
	rules := rig.Rules(
		probe.Rule{Do: probe.Fail, Keys: ailingKeys, While: failing.File},
		probe.Rule{Do: probe.Defer, Keys: deferredKeys, While: failing.File, Time: time.Hour})
	a, b := r.Start("a", rules), r.Start("b", rules)
	r.AwaitStableGroup(2)
	load := r.StartLoad()
	before := r.AwaitWaiting(failingKeys...)
	r.Drain() // so a commit has followed what the list showed
	listed := time.Now()

	// Each round leaves no process that the last one had.
	for first := true; first || time.Since(listed) < failFor; first = false {
		a.Kill()
		a = r.Start("a", rules)
		r.AwaitSharedWork()
		elder := b
		b = r.Start("b", rules)
		r.AwaitSharedWork()
		elder.Stop()
		r.AwaitSharedWork()
	}
	load.Stop()
	r.Drain()
	requireOnlyFailingKeysWait(t, r)
	requireWaitsSurvived(t, r, before, listed)

	failing.Off()
	r.AwaitWaiting(deferredKeys...)
	r.Run("retries", "now", "--key", deferredKeys[0])
	r.AwaitWaiting(deferredKeys[1:]...)
	r.Run("retries", "now", "--all")
	r.AwaitWaiting()

	h := r.Verify(history.NothingLost, history.NothingInvented, history.InOrder(history.ByKey), history.CommitsNeverRewind)
	h.Input = slices.DeleteFunc(h.Input, func(in history.Record) bool { return slices.Contains(failingKeys, in.Key) })
	r.Judge(h, history.CommitsFollowWork)
	requireDeadLetters(t, r)
	requireNoMention(t, r.Log(), rig.LogDataLoss, rig.LogStoreBehind)
}

// requireOnlyFailingKeysWait is for a group that has committed the whole topic.
func requireOnlyFailingKeysWait(t *testing.T, r *rig.Rig) {
	t.Helper()
	handled, waiting := map[string]bool{}, r.AwaitWaiting(failingKeys...)
	for _, id := range handledIDs(r.Log()) {
		handled[id] = true
	}
	records := map[string]int{}
	for _, record := range r.Read(r.Topic) {
		id, key := string(rig.Header(record, "id")), string(record.Key)
		k, waits := waiting[key]
		if handled[id] == waits {
			t.Fatalf("%s of %s was handled: %t, and its key waits: %t", id, key, handled[id], waits)
		}
		if records[key]++; waits && records[key] == 1 && (k.Topic != r.Topic || k.Partition != record.Partition || k.Offset != record.Offset) {
			t.Errorf("the first record of %s is at %d:%d, and it is listed as %+v", key, record.Partition, record.Offset, k)
		}
	}
	for key, k := range waiting {
		// After a crash, a record may be in the queue twice.
		if k.Records < records[key] || !strings.Contains(k.Error, "failed on cue") {
			t.Errorf("%s has %d records, and is listed as %+v", key, records[key], k)
		}
	}
}

// requireWaitsSurvived compares the present with a list that was committed at a time.
func requireWaitsSurvived(t *testing.T, r *rig.Rig, before map[string]rig.WaitingKey, at time.Time) {
	t.Helper()
	for key, now := range r.AwaitWaiting(failingKeys...) {
		was := before[key]
		head := func(e rig.Entry) bool { return e.Partition == was.Partition && e.Offset == was.Offset }
		tries := func() rig.Log { return r.Log().Find(probe.LogFailed, rig.Since(at), head) }
		if slices.Contains(deferredKeys, key) {
			if len(tries()) > 0 || now.Attempts != was.Attempts || !now.Due.Equal(was.Due) || !now.Since.Equal(was.Since) {
				t.Errorf("%+v has become %+v, after %d more tries", was, now, len(tries()))
			}
			continue
		}
		r.AwaitRunningLog(probe.LogFailed, head)
		for _, try := range tries() {
			if try.Attempt <= was.Attempts {
				t.Errorf("%s had had %d attempts, and then logged %s", key, was.Attempts, try.Line)
			}
		}
	}
}
