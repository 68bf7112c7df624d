package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

// kgen verify does this on Postgres.
func TestOutboxPublishesWhatWasCommittedThroughAKillOfItsRelay(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"mysql", "sqlite"}, func(t *testing.T, store string) {
		r := lab.New(t, outboxIn(store))
		r.CreateWriterTables()
		writing := r.NewCue()
		writers := rig.Writers(slices.Repeat([]probe.Writer{{While: writing.File, RollBack: 0.2}}, 3)...)
		relay := r.Start("a", writers)
		relay.AwaitLog(1, rig.LogRelaying)
		var successor *rig.Instance
		if store != "sqlite" {
			successor = r.Start("b", writers)
		}
		for _, in := range r.Running() {
			in.AwaitLog(100, probe.LogCommitted)
			in.AwaitLog(10, probe.LogRolledBack)
		}

		unfinished, unjam := r.JamRelay()
		if started := r.Log().Find(rig.LogRelaying); len(started) > 1 {
			t.Errorf("a second relay started while the first lived: %s", started[1].Line)
		}
		relay.Kill()
		sent := r.Published(unfinished)
		unjam()
		if successor == nil {
			successor = r.Start("a", writers)
		}
		relaying := successor.AwaitLog(1, rig.LogRelaying)[0]
		r.AwaitPublished(unfinished, sent+1)
		successor.AwaitLog(100, probe.LogCommitted, rig.Since(relaying.Time))
		writing.Off()
		r.VerifyOutbox()
	})
}

// SQLite has one writer, so its rows commit in the order of their numbers.
func TestOutboxRowThatCommitsLateIsPublished(t *testing.T) {
	t.Parallel()
	forEach(t, sqlServers, func(t *testing.T, store string) {
		r := lab.New(t, outboxIn(store))
		r.CreateWriterTables()
		open := r.NewCue()
		slow := r.Start("slow", rig.Writers(
			probe.Writer{Account: "a0", Hold: open.File},
			probe.Writer{Account: "a1", Hold: open.File, RollBack: 1}))
		slow.AwaitLog(2, probe.LogEnqueued)

		// A row with a higher number is relayed first, unless it has the key of an open transaction.
		prompt := r.Start("prompt", rig.Writers(probe.Writer{Account: "a2"}, probe.Writer{Account: "a0"}))
		r.AwaitPublished(prompt.AwaitLog(1, probe.LogCommitted)[0].ID, 1)
		r.AwaitLockWaiter()
		if n := len(r.Read(r.Topic)); n != 1 {
			t.Errorf("%d events are published, with one committed", n)
		}
		open.Off()
		if h := r.VerifyOutbox(); len(h.Writes) != 3 || len(h.Input) != 3 {
			t.Errorf("committed %v and published %v, want three of each", h.Writes, h.Input)
		}
	})
}

func TestProcessorWithAStoreEmitsThroughAKill(t *testing.T) {
	t.Parallel()
	forEach(t, sqlServers, func(t *testing.T, store string) {
		r := lab.New(t, processorIn(store))
		load := r.StartLoad()
		afterEffect := r.NewCue()
		afterEffect.Off()
		a := r.Start("a", rig.Rules(someWork, probe.Rule{Do: probe.Hold, While: afterEffect.File, After: true}))
		a.AwaitLog(1, rig.LogRelaying)
		r.Start("b", rig.Rules(someWork))
		r.AwaitSharedWork()

		unfinished, unjam := r.JamRelay()
		afterEffect.On()
		a.AwaitLog(1, probe.LogHeld)
		time.Sleep(manyCommits)
		a.Kill()
		sent := r.Published(unfinished)
		unjam()
		r.Start("a")
		r.AwaitSharedWork()
		load.Stop()

		r.AwaitPublished(unfinished, sent+1)
		r.Drain()
		r.AwaitCount("kgen_outbox", 0)
		r.Verify(history.OutputsAtLeastOnce, history.StableOutputIDs, history.CommitsNeverRewind)
		requireDeadLetters(t, r)
	})
}
