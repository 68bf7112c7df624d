package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/e2e/servers"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/specs"
)

const longOutage = 30 * time.Second

// These kill brokers, so they take turns on a cluster of their own.
func TestLossOfBrokers(t *testing.T) {
	t.Parallel()
	own := labWithOwnKafka(t)
	kafka := own.Servers.Kafka

	t.Run("verify", func(t *testing.T) {
		verifyThroughBrokerKills(t, kafka, func(specs.Spec) verify.Options { return verify.Options{Seed: 1, Rate: testRate} })
	})
	t.Run("outages under load", func(t *testing.T) { testOutagesUnderLoad(t, own) })
	restoreBrokers(t, kafka)
	t.Run("a partition is down", func(t *testing.T) { testPartitionDown(t, own) })
	restoreBrokers(t, kafka)
	t.Run("a leader dies ahead of its followers", func(t *testing.T) { testUnreplicatedWrites(t, own) })
}

func restoreBrokers(t *testing.T, kafka *servers.Kafka) {
	t.Helper()
	if err := kafka.Restore(t.Context()); err != nil {
		t.Fatal(err)
	}
}

// A loaded is a producer with a topic and a load of its own.
type loaded struct {
	rig *rig.Rig
	*rig.Stream
}

func testOutagesUnderLoad(t *testing.T, lab rig.Lab) {
	kafka := lab.Servers.Kafka
	var all []*loaded
	for _, p := range slices.Concat([]project.Project{plainProducer}, spoolProducers, spoolProducers) {
		everyBrokerLeads := rig.InputReplicas([]int32{1, 2, 3}, []int32{2, 3, 1}, []int32{3, 1, 2})
		all = append(all, &loaded{rig: lab.New(t, p, rig.Spool, everyBrokerLeads)})
	}
	plain, spooling, doomed := all[0], all[1:3], all[3:]
	for _, l := range all {
		l.Stream = l.rig.StartStream()
	}
	awaitDelivery(all)

	kafka.KillBrokers(1)
	awaitDelivery(all)
	restoreBrokers(t, kafka)

	// Broker 3 goes on leading, so it stores writes that it can never acknowledge.
	kafka.KillBrokers(1, 2)
	over := time.After(longOutage)
	plainBefore, spoolingBefore := plain.Lines(), []int{spooling[0].Lines(), spooling[1].Lines()}
	for _, l := range doomed {
		l.Swell()
	}
	var heirs []*rig.Instance
	for _, l := range doomed {
		awaitFullSpool(l)
		l.Kill()
		if len(l.rig.Spooled()[rig.Waiting]) == 0 {
			t.Fatal("the killed producer left nothing in its spool")
		}
		heirs = append(heirs, l.rig.Start("heir"))
	}
	for i, l := range spooling {
		l.AwaitOutcome(history.Spooled, 100, spoolingBefore[i])
	}
	plain.AwaitOutcome(history.Unknown, 1, plainBefore)
	plain.AwaitOutcome(history.Failed, 1, plainBefore)
	<-over
	restoreBrokers(t, kafka)
	awaitDelivery(all[:3])

	if status, count := plain.Finish(), rig.Tally(plain.Sends()); status != 1 || count[history.Unreported] > 0 {
		t.Errorf("without a spool, produce exited with status %d after the outcomes %v", status, count)
	}
	for _, l := range spooling {
		requireAllSafe(t, l.Producer, l.Finish())
	}
	for i, l := range doomed {
		l.rig.AwaitDrainedSpool()
		heirs[i].Stop()
	}
	for _, l := range all {
		l.Verify(producerPromises...)
	}
}

// awaitDelivery waits until each producer has had events that it is given from
// now on acknowledged by every partition. One with a spool has emptied it by then.
func awaitDelivery(producers []*loaded) {
	before := make([]int, len(producers))
	for i, l := range producers {
		before[i] = l.Lines()
	}
	for i, l := range producers {
		l.rig.Await("acknowledgements from every partition", func(context.Context) error {
			partitions := map[int32]bool{}
			for _, s := range l.Sends()[before[i]:] {
				if s.Outcome == history.Acknowledged {
					partitions[s.Partition] = true
				}
			}
			if len(partitions) < 3 {
				return fmt.Errorf("%d have answered, and the outcomes are %v", len(partitions), rig.Tally(l.Sends()[before[i]:]))
			}
			return nil
		})
	}
}

func awaitFullSpool(l *loaded) {
	l.rig.Await("the spool to fill", func(context.Context) error {
		if !slices.ContainsFunc(l.Sends(), func(s history.Send) bool { return strings.Contains(s.Error, "spool.max_bytes") }) {
			return errors.New("no send has been turned away")
		}
		return nil
	})
}

// testUnreplicatedWrites is also the control: it shows that a loss of
// acknowledged records can be caused, and is seen.
func testUnreplicatedWrites(t *testing.T, lab rig.Lab) {
	const leader, wave = 1, 20
	kafka, followers := lab.Servers.Kafka, []int32{2, 3}
	replicas := rig.InputReplicas(append([]int32{leader}, followers...))
	hastyRig, safeRig := lab.New(t, acksOneProducer, replicas), lab.New(t, defaultProducer, replicas)
	hasty, safe := hastyRig.StartProducer(nil), safeRig.StartProducer(nil)
	sendWave := func(p *rig.Producer) {
		sent := p.Lines()
		p.Send(depositRange(sent, sent+wave)...)
		p.AwaitOutcome(history.Acknowledged, wave, sent)
	}
	sendWave(hasty)
	sendWave(safe)

	if err := kafka.PauseBrokers(followers...); err != nil {
		t.Fatal(err)
	}
	// A frozen follower may have one fetch left with the leader. These waves use it up.
	for range 3 {
		sendWave(hasty)
	}
	safe.Send(depositRange(wave, 5*wave)...)
	safeRig.AwaitAppended(leader, wave)
	sendWave(hasty)
	kafka.KillBrokers(leader)
	if err := kafka.ResumeBrokers(followers...); err != nil {
		t.Fatal(err)
	}

	// The old leader stays away until a follower has taken its place.
	requireAllSafe(t, safe, safe.Finish())
	requireAllSafe(t, hasty, hasty.Finish())
	hastyRig.AwaitNewLeader(leader)
	restoreBrokers(t, kafka)

	safe.Verify(producerPromises...)
	lost := hasty.History().Check(history.SafeSendsArrive)
	t.Logf("acks=1 lost %d acknowledged events", len(lost))
	if len(lost) == 0 {
		t.Error("acks=1 lost nothing, so this fault says nothing about the default settings")
	}
}
