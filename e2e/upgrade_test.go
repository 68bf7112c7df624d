package e2e

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

// These consume too, so that one pair of builds serves a profile and a spool.
var (
	releasedDiskSpool  = probed("at-least-once-disk-spool", "--semantics at-least-once --spool disk --set spool.after=2s").Released()
	releasedRedisSpool = probed("delayed-redis-spool", "--profile delayed --delay 100ms --spool redis --set spool.after=2s").Released()
)

// releasedConsumers have every profile that reads, and every store.
var releasedConsumers = []project.Project{
	releasedDiskSpool, releasedRedisSpool, atMostOnce.Released(), strictOrder.Released(), processor.Released(),
	deduplicatedIn("mysql").Released(), deduplicatedIn("redis").Released(),
	exactlyOnceIn("sqlite").Released(), exactlyOnceIn("redis").Released(), processorIn("postgres").Released(),
	cloudEventsIn("mysql").Released(), cloudEventsIn("redis").Released(),
	versionedIn("postgres").Released(), versionedIn("redis").Released(),
}

func TestRollingUpgradeLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	forEachProject(t, releasedConsumers, func(t *testing.T, p project.Project) {
		u := newRollout(t, p)
		r := u.rig
		replayed, pending := loner("replayed", 1000, 1), loner("pending", 1001, 1)
		gap, parked := loner("gapped", 1002, 1), loner("gapped", 1003, 2)
		var letters []string

		// The release leaves ids, a parked version, dead letters and the position of their replay.
		old := u.join(r.StartReleased, "old", rig.Rules(
			probe.Rule{Do: probe.Reject, ID: replayed.ID}, probe.Rule{Do: probe.Reject, ID: pending.ID}))
		u.wave()
		u.send(parked)
		if u.deadLetters() {
			letters = []string{replayed.ID, pending.ID}
			u.send(replayed)
			replayDeadLetters(t, r)
			u.send(pending)
		}

		r.Upgrade()
		upgraded := u.join(r.Start, "new")
		u.wave()
		old.Stop()
		u.wave()

		// The rollout is undone for a while, so the release commits what the new build has no note of.
		old = u.join(r.StartReleased, "old")
		u.wave()
		upgraded.Stop()
		u.wave()
		u.join(r.Start, "new")
		old.Stop()
		u.wave()

		u.send(gap)
		if u.deadLetters() {
			requireHandledInOrder(t, replayDeadLetters(t, r), pending.ID)
			requireDeadLetters(t, r, letters...)
		}
		u.verify()
	})
}

// loner returns deposit n for an account that the ledger does not have.
func loner(account string, n int, version int64) rig.Deposit {
	d := rig.Nth(n)
	d.Account, d.Version = account, version
	return d
}

// A rollout feeds a group whose members come and go, and knows what it has sent.
type rollout struct {
	t          *testing.T
	rig        *rig.Rig
	project    project.Project
	partitions int32
	entries    int // of the ledger
	sent       []rig.Deposit
}

func newRollout(t *testing.T, p project.Project) *rollout {
	t.Helper()
	u := &rollout{t: t, project: p, partitions: ledgerPartitions}
	if p.Flag("profile") == "strict-order" {
		u.partitions = 1
	}
	// Nothing is killed here, and a session that ran out on a busy machine would excuse a repeat.
	u.rig = lab.New(t, p, rig.Spool, rig.InputTopic(u.partitions), rig.Env("KAFKA_SESSION_TIMEOUT=45s"))
	return u
}

func (u *rollout) deadLetters() bool {
	return u.project.Flag("semantics") != "at-most-once" && u.project.Flag("profile") != "strict-order"
}

var partitionList = regexp.MustCompile(`"partitions":\[\d`)

// ownsAPartition chooses the assignments that are not empty.
func ownsAPartition(e rig.Entry) bool { return partitionList.MatchString(e.Line) }

// join starts an instance, and waits until it has its share of the partitions.
func (u *rollout) join(start func(name string, env ...string) *rig.Instance, name string, env ...string) *rig.Instance {
	u.t.Helper()
	in := start(name, append(env, "SPOOL_DIR="+u.t.TempDir())...)
	if u.partitions > 1 {
		in.AwaitLog(1, rig.LogAssigned, ownsAPartition)
	}
	u.rig.AwaitStableGroup(len(u.rig.Running()))
	return in
}

// wave sends more of the ledger, and waits for its commit. To a service with a
// store, it also sends every earlier entry again, and half of the new ones, on
// the other partition: so each build meets events that the other has applied,
// or is applying.
func (u *rollout) wave() {
	u.t.Helper()
	first, since := u.entries, rig.Since(time.Now())
	u.entries += 2 * ledgerAccounts
	var records []*kgo.Record
	for n := range u.entries {
		if n >= first {
			records = append(records, u.record(entry(n), n))
		}
		if u.project.Store() != "" && (n < first || n%ledgerAccounts < ledgerAccounts/2) {
			records = append(records, u.record(entry(n), n+1))
		}
	}
	u.sent = append(u.sent, ledger(first, u.entries)...)
	u.rig.Send(records...)
	u.rig.Drain()
	if u.partitions > 1 {
		for _, in := range u.rig.Running() {
			in.AwaitLog(1, rig.LogHandled, since)
		}
	}
}

// send sends one deposit, and waits for its commit.
func (u *rollout) send(d rig.Deposit) {
	u.t.Helper()
	u.sent = append(u.sent, d)
	u.rig.Send(u.record(d, 0))
	u.rig.Drain()
}

func (u *rollout) record(d rig.Deposit, turn int) *kgo.Record {
	return cloudEvent(d, int32(turn)%u.partitions, "/ledger", d.ID)
}

func (u *rollout) verify() {
	u.t.Helper()
	p, r := u.project, u.rig
	switch {
	case p.IsProcessor() && p.KeepsBalances():
		r.AwaitCount("kgen_outbox", 0)
		r.Verify(history.OutputsAtLeastOnce, history.StableOutputIDs, history.CommitsNeverRewind)
	case p.IsProcessor():
		r.Verify(history.OutputsOnce, history.StableOutputIDs, history.CommitsNeverRewind)
	default:
		r.Verify(history.CommitsNeverRewind)
		requireAppliedOnce(u.t, r, p, u.sent...)
	}
	requireNoMention(u.t, r.Log(), rig.LogStoreBehind, rig.LogDataLoss, rig.LogForgotten)
}

func TestUpgradedRelaySendsWhatTheReleaseLeftInTheOutbox(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"postgres", "mysql", "sqlite"}, func(t *testing.T, store string) {
		r := lab.New(t, outboxIn(store).Released(), rig.InputTopic(2))
		r.CreateWriterTables()
		writing := r.NewCue()
		writers := rig.Writers(probe.Writer{While: writing.File, RollBack: 0.2})
		cutOff := r.StartReleased("old", writers, "KAFKA_BROKERS="+silentBroker(t))
		cutOff.AwaitLog(20, probe.LogCommitted)
		cutOff.Kill()
		if unsent := r.Count("kgen_outbox"); unsent < 20 {
			t.Fatalf("the release left %d rows in the outbox", unsent)
		}

		// Each build relays in its turn, while both write.
		r.Upgrade()
		upgraded := r.Start("new", writers)
		upgraded.AwaitLog(1, rig.LogRelaying)
		old := r.StartReleased("old", writers)
		r.AwaitPublished(old.AwaitLog(10, probe.LogCommitted)[9].ID, 1)
		upgraded.Stop()
		old.AwaitLog(1, rig.LogRelaying)
		r.AwaitPublished(r.Start("new", writers).AwaitLog(10, probe.LogCommitted)[9].ID, 1)
		writing.Off()
		r.VerifyOutbox()
	})
}

// Otherwise a key's events could change places while the instances are being replaced.
func TestUpgradedWriterWaitsForAKeyThatTheReleaseHolds(t *testing.T) {
	t.Parallel()
	forEach(t, sqlServers, func(t *testing.T, store string) {
		r := lab.New(t, outboxIn(store).Released())
		r.CreateWriterTables()
		r.Upgrade()
		open := r.NewCue()
		r.StartReleased("old", rig.Writers(probe.Writer{Account: "a0", Hold: open.File})).AwaitLog(1, probe.LogEnqueued)
		r.Start("new", rig.Writers(probe.Writer{Account: "a0"}))
		r.AwaitLockWaiter()
		open.Off()
		if h := r.VerifyOutbox(); len(h.Writes) != 2 {
			t.Errorf("committed %v, want an event of each build", h.Writes)
		}
	})
}

func TestUpgradedServiceSendsWhatTheReleaseLeftInTheSpool(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{releasedDiskSpool, releasedRedisSpool}, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.Spool, rig.InputTopic(1))
		left, later := ledger(0, 20), ledger(20, 40)
		old := r.StartProducer(nil, "KAFKA_BROKERS="+silentBroker(t))
		old.Send(left...)
		requireAllSafe(t, old, old.Finish())

		r.Upgrade()
		requireSpooled(t, r, rig.Waiting, left...)
		upgraded := r.StartProducer(nil)
		upgraded.Send(later...)
		requireAllSafe(t, upgraded, upgraded.Finish())
		r.Start("new")
		r.AwaitDrainedSpool()
		h := r.Finish()
		h.Sends = slices.Concat(old.Sends(), upgraded.Sends())
		for _, v := range h.Check(history.SendOrderWithoutHoles) {
			t.Errorf("%s: %s", v.Kind, v.Detail)
		}
		requireEffectsOnce(t, r, ledger(0, 40)...)
	})
}

// The release notes in its commits which partitions the group began with.
func TestUpgradedServiceKnowsWhereTheReleaseBegan(t *testing.T) {
	t.Parallel()
	r := lab.New(t, releasedDiskSpool, rig.Spool, rig.InputTopic(1), rig.Env("KAFKA_START=latest"))
	r.Send(rig.Deposits(0, 0, 10)...)
	old := r.Start("old")
	r.AwaitCommit(0, 10)
	old.Stop()
	r.GrowTopic(2)
	r.Send(append(rig.Deposits(0, 10, 15), rig.Deposits(1, 15, 20)...)...)

	r.Upgrade()
	r.Start("new")
	r.Finish()
	requireEffectsOnce(t, r, depositRange(10, 20)...)
}
