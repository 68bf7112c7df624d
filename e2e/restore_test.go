package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

// healers have every store, each guard in SQL and in Redis, and the outbox.
var healers = append(inEveryStore(exactlyOnceIn), versionedIn("sqlite"), versionedIn("redis"), processorIn("postgres"))

// A restored is a service whose store goes back in time. Its handler also
// writes a journal where it has SQL, as balances would hide a wrong order, and
// puts the time into its outputs, so that no two runs give the same bytes.
type restored struct {
	*rig.Rig
	t       *testing.T
	project project.Project
	rules   []probe.Rule
}

func newRestored(t *testing.T, p project.Project) restored {
	t.Helper()
	r := restored{Rig: lab.New(t, p, rig.InputTopic(ledgerPartitions), rig.OwnServer), t: t, project: p}
	if r.DB != nil {
		serial := map[string]string{"postgres": "serial", "mysql": "serial", "sqlite": "integer PRIMARY KEY"}[p.Store()]
		r.Exec("CREATE TABLE journal (turn " + serial + ", id varchar(16) NOT NULL)")
		r.rules = append(r.rules, probe.Rule{Do: probe.Query, SQL: "INSERT INTO journal (id) VALUES ('" + probe.IDMark + "')"})
	}
	if p.IsProcessor() {
		r.rules = append(r.rules, probe.Rule{Do: probe.Stamp, After: true})
	}
	return r
}

func (r restored) start(name string, rules ...probe.Rule) *rig.Instance {
	r.t.Helper()
	return r.Start(name, anyPort, rig.Rules(slices.Concat(r.rules, rules)...))
}

// apply sends entries of the ledger, and waits for their commit and their outputs.
func (r restored) apply(from, to int) {
	r.t.Helper()
	sendLedger(r.Rig, from, to)
	r.settle()
}

func (r restored) settle() {
	r.t.Helper()
	r.Drain()
	if r.project.IsProcessor() {
		r.AwaitCount("kgen_outbox", 0)
	}
}

// verify requires that the store holds the first n entries once each, in each account's order.
func (r restored) verify(n int) {
	r.t.Helper()
	r.AwaitBalances(ledger(0, n)...)
	r.settle()
	if r.project.IsProcessor() {
		r.Verify(history.OutputsAtLeastOnce, history.StableOutputIDs)
	} else {
		r.Verify()
	}
	requireDeadLetters(r.t, r.Rig)
	requireNoMention(r.t, r.Log(), rig.LogDataLoss)
	if r.DB == nil {
		return
	}
	entries, last := map[string]rig.Deposit{}, map[string]int64{}
	for _, d := range ledger(0, n) {
		entries[d.ID] = d
	}
	journal := r.Pairs("SELECT turn, id FROM journal ORDER BY turn")
	for _, row := range journal {
		d := entries[row[1]]
		if d.Version != last[d.Account]+1 {
			r.t.Fatalf("in the store, entry %d of account %s follows entry %d", d.Version, d.Account, last[d.Account])
		}
		last[d.Account] = d.Version
	}
	if len(journal) != n {
		r.t.Errorf("the journal has %d of %d entries", len(journal), n)
	}
}

func TestStoreRestoredWhileTheServiceIsStoppedHeals(t *testing.T) {
	t.Parallel()
	forEachProject(t, healers, func(t *testing.T, p project.Project) {
		r := newRestored(t, p)
		a := r.start("a")
		r.apply(0, 20)
		a.Stop()
		restore := r.BackUpStore()
		a = r.start("a")
		r.apply(20, 50)
		a.Stop()
		requireNoMention(t, r.Log(), rig.LogStoreBehind)

		restore()
		r.RequireBalances(ledger(0, 20)...)
		sendLedger(r.Rig, 50, 60)
		a = r.start("a")
		r.AwaitBalances(ledger(0, 60)...)
		a.AwaitLog(1, "", isError, rig.Mentions(rig.LogStoreBehind))
		pagesOf(t, r.Rig, a).await("/metrics", http.StatusOK, sample("store_rollbacks_total", "", positive))
		r.verify(60)

		if p.IsProcessor() {
			// The outputs that were sent again have other bytes, and must not count twice.
			if outputs := len(r.Read(r.Output)); outputs < 60+30 {
				t.Fatalf("%d outputs, so the 30 that the store had lost were not all sent again", outputs)
			}
			next := lab.New(t, exactlyOnceIn("sqlite"), rig.Downstream(r.Rig))
			next.Start("a")
			next.Finish()
			next.RequireBalances(ledger(0, 60)...)
			requireDeadLetters(t, next)
		}
	})
}

func TestStoreRestoredUnderARunningServiceHeals(t *testing.T) {
	t.Parallel()
	forEachProject(t, healers, func(t *testing.T, p project.Project) {
		r := newRestored(t, p)
		work := probe.Rule{Do: probe.Work, Time: 10 * time.Millisecond}
		a := r.start("a", work)
		r.apply(0, 20)
		restore := r.BackUpStore()
		r.apply(20, 50)
		requireNoMention(t, r.Log(), rig.LogStoreBehind)

		// No record comes to make the service look.
		restore()
		r.AwaitBalances(ledger(0, 50)...)
		a.AwaitLog(1, "", isError, rig.Mentions(rig.LogStoreBehind))
		r.settle()

		// The same backup again, in the middle of a backlog that two instances share.
		if p.Store() != "sqlite" {
			r.start("b", work).AwaitLog(1, rig.LogAssigned, ownsAPartition)
		}
		sendLedger(r.Rig, 50, 250)
		r.Await("work on the backlog", func(context.Context) error {
			if len(r.Log().Find(rig.LogHandled, rig.About(entry(70)))) == 0 {
				return fmt.Errorf("%s is not handled yet", entry(70).ID)
			}
			return nil
		})
		restore()
		r.verify(250)
	})
}

// A replica that lags by a moment has the latest position that was stored, and not all the effects since.
func TestLossOfEffectsThatNoCommitCoversYetHeals(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"postgres", "sqlite", "redis"}, func(t *testing.T, store string) {
		r := newRestored(t, versionedIn(store))
		outage := r.NewCue()
		r.start("a", probe.Rule{Do: probe.Fail, ID: entry(16).ID, While: outage.File})
		r.apply(0, 16)
		restore := r.BackUpStore()

		// Entries 16, 18, 20 and 22 share a partition, whose position the first holds back.
		for n := 16; n < 24; n += ledgerPartitions {
			sendLedger(r.Rig, n, n+1)
		}
		r.AwaitBalances(append(ledger(0, 16), entry(18), entry(20), entry(22))...)
		restore()
		outage.Off()
		for n := 17; n < 24; n += ledgerPartitions {
			sendLedger(r.Rig, n, n+1)
		}
		r.verify(24)
	})
}

func TestEmptiedStoreIsFilledFromWhereTheServiceBegan(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"sqlite", "redis"}, func(t *testing.T, store string) {
		r := lab.New(t, exactlyOnceIn(store), rig.InputTopic(1), rig.Env("KAFKA_START=latest"))
		empty := func() { r.Redis("FLUSHALL") }
		if store != "redis" {
			empty = r.BackUpStore() // It is migrated, and nothing more.
		}
		r.Send(rig.Deposits(0, 0, 10)...)
		a := r.Start("a")
		r.AwaitCommit(0, 10)
		r.Send(rig.Deposits(0, 10, 20)...)
		r.Drain()
		a.Stop()

		empty()
		r.Start("a")
		r.AwaitBalances(depositRange(10, 20)...)
		r.Drain()

		empty()
		r.Send(rig.Deposits(0, 20, 30)...)
		r.AwaitBalances(depositRange(10, 30)...)
		r.Finish()
		r.RequireBalances(depositRange(10, 30)...)
	})
}

func TestVersionsDoNotParkForEverAfterRedisLosesItsData(t *testing.T) {
	t.Parallel()
	r := newRestored(t, versionedIn("redis"))
	r.start("a")
	r.apply(0, 20)
	r.Redis("FLUSHALL")
	sendLedger(r.Rig, 20, 40)
	r.verify(40)
}

func TestRestoreThatKafkaCannotHealStopsTheService(t *testing.T) {
	t.Parallel()
	tests := []struct {
		store   string
		running bool
	}{{"postgres", true}, {"mysql", false}, {"sqlite", false}, {"redis", true}}
	for _, test := range tests {
		t.Run(fmt.Sprintf("%s running=%t", test.store, test.running), func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, exactlyOnceIn(test.store), rig.InputTopic(1), rig.OwnServer)
			r.Send(rig.Deposits(0, 0, 10)...)
			r.Start("a")
			r.Finish()
			restore := r.BackUpStore()
			r.Send(rig.Deposits(0, 10, 30)...)
			a := r.Start("a")
			r.Drain()
			r.Truncate(0, 20)

			if test.running {
				a.ExpectExit()
				restore()
				requireFailure(t, a, rig.LogDataLoss, "rewind")
			} else {
				a.Stop()
				restore()
			}
			// No restart gets past it.
			r.Send(rig.Deposits(0, 30, 40)...)
			for range 2 {
				requireFailure(t, r.Start("a"), rig.LogDataLoss, "rewind")
			}
			r.RequireBalances(depositRange(0, 10)...)

			r.Run("rewind", "--to", "earliest", "--yes")
			r.Start("a")
			r.Finish()
			r.RequireBalances(slices.Concat(depositRange(0, 10), depositRange(20, 40))...)
		})
	}
}

// Its effects are outside the store, so reading again would repeat them.
func TestDeduplicatedServiceReportsARestoreAndGoesOn(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"sqlite", "redis"}, func(t *testing.T, store string) {
		r := lab.New(t, deduplicatedIn(store), rig.InputTopic(1))
		r.Send(rig.Deposits(0, 0, 10)...)
		r.Start("a")
		r.Finish()
		restore := r.BackUpStore()
		r.Send(rig.Deposits(0, 10, 20)...)
		r.Start("a")
		r.Finish()

		restore()
		a := r.Start("a")
		r.Send(rig.Deposits(0, 20, 30)...)
		r.Drain()
		requireMentions(t, "the log after a restore while stopped", a.Log().String(), rig.LogDataLoss)

		since := rig.Since(time.Now())
		restore()
		a.AwaitLog(1, "", since, rig.Mentions(rig.LogDataLoss))
		r.Send(rig.Deposits(0, 30, 40)...)
		r.Verify(history.CommitsNeverRewind)
		requireEffectsOnce(t, r, depositRange(0, 40)...)
	})
}

// The store's position is of the old topic, and says nothing about the new one.
func TestRecreatedTopicIsNoRestore(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"postgres", "redis"}, func(t *testing.T, store string) {
		r := lab.New(t, exactlyOnceIn(store), rig.InputTopic(1))
		r.Send(rig.Deposits(0, 0, 10)...)
		r.Start("a")
		r.Finish()
		r.DeleteTopic(r.Topic)
		r.AwaitNoCommits()
		r.CreateTopic(r.Topic, 1)
		r.Send(rig.Deposits(0, 10, 40)...)
		r.Start("a")
		r.Finish()
		r.RequireBalances(depositRange(0, 40)...)
		requireNoMention(t, r.Log(), rig.LogStoreBehind)
	})
}
