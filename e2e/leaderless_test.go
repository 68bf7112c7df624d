package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/engine/partition"
	"github.com/kgen/kgen/internal/verify/history"
)

// These tests kill one broker, which takes down one partition of three.
const (
	killedBroker  = 3
	downPartition = 2
)

// A layout is a topic's replicas, and what an error says once the broker is dead.
type layout struct {
	replicas [][]int32
	minISR   string
	cause    string
}

var (
	noLeader       = layout{[][]int32{{1}, {2}, {3}}, "1", "has no leader"}
	tooFewReplicas = layout{[][]int32{{1, 2}, {2, 1}, {1, 3}}, "2", "min.insync.replicas is 2"}
)

// A brokerDeath is one test's view of the broker's death, which all of them share.
// Each call returns once every test has got as far, and the broker is dead or back.
type brokerDeath struct {
	lab        rig.Lab
	begin, end func()
}

func testPartitionDown(t *testing.T, lab rig.Lab) {
	tests := map[string]func(*testing.T, brokerDeath){
		"consumer":                   testConsumerReadsTheOthers,
		"producer":                   func(t *testing.T, o brokerDeath) { testProducerSendsToTheOthers(t, o, noLeader) },
		"producer, too few replicas": func(t *testing.T, o brokerDeath) { testProducerSendsToTheOthers(t, o, tooFewReplicas) },
		"disk spool": func(t *testing.T, o brokerDeath) {
			testSpoolSendsTheOthers(t, o, noLeader, diskProducer, partition.CRC32())
		},
		"disk spool, too few replicas": func(t *testing.T, o brokerDeath) {
			testSpoolSendsTheOthers(t, o, tooFewReplicas, diskProducer, partition.CRC32())
		},
		"redis spool": func(t *testing.T, o brokerDeath) {
			testSpoolSendsTheOthers(t, o, noLeader, redisProducer, partition.FNV1a())
		},
		"processor":                   func(t *testing.T, o brokerDeath) { testProcessorCommitsTheOthers(t, o, noLeader) },
		"processor, too few replicas": func(t *testing.T, o brokerDeath) { testProcessorCommitsTheOthers(t, o, tooFewReplicas) },
	}
	var prepared, observed, ended sync.WaitGroup
	dead, back := make(chan struct{}), make(chan struct{})
	prepared.Add(len(tests))
	observed.Add(len(tests))
	for name, test := range tests {
		ended.Go(func() { // t.Parallel would let only a few run at once
			isPrepared, hasObserved := sync.OnceFunc(prepared.Done), sync.OnceFunc(observed.Done)
			defer hasObserved()
			defer isPrepared()
			t.Run(name, func(t *testing.T) {
				test(t, brokerDeath{lab, func() { isPrepared(); <-dead }, func() { hasObserved(); <-back }})
			})
		})
	}
	defer ended.Wait()
	defer close(back)
	prepared.Wait()
	lab.Servers.Kafka.KillBrokers(killedBroker)
	close(dead)
	observed.Wait()
	restoreBrokers(t, lab.Servers.Kafka)
}

// takeDown kills the broker, and waits until the brokers have noticed it.
func (o brokerDeath) takeDown(r *rig.Rig, topic string, l layout) {
	r.SetConfig(topic, "min.insync.replicas", l.minISR)
	o.begin()
	r.Await("the broker to leave its partition", func(ctx context.Context) error {
		topics, err := r.Admin.ListTopics(ctx, topic)
		if p := topics[topic].Partitions[downPartition]; err == nil && p.Leader >= 0 && slices.Contains(p.ISR, killedBroker) {
			return errors.New("it is still in sync")
		}
		return err
	})
}

func goesDown(partitioner kgo.Partitioner, key string) bool {
	return partitioner.ForTopic("").Partition(&kgo.Record{Key: []byte(key)}, 3) == downPartition
}

func testConsumerReadsTheOthers(t *testing.T, o brokerDeath) {
	const backlog = 30
	r := o.lab.New(t, atLeastOnce, rig.InputReplicas(noLeader.replicas...))
	for p := range int32(3) {
		r.Send(rig.Deposits(p, int(p)*backlog, int(p+1)*backlog)...)
	}
	o.takeDown(r, r.Topic, noLeader)
	r.Start("a")
	r.AwaitCommit(0, backlog)
	r.AwaitCommit(1, backlog)
	o.end()
	r.Verify(history.NothingLost, history.NothingInvented, history.NothingRepeated)
}

func testProducerSendsToTheOthers(t *testing.T, o brokerDeath, l layout) {
	r := o.lab.New(t, defaultProducer, rig.InputReplicas(l.replicas...))
	o.takeDown(r, r.Topic, l)
	p := r.StartProducer(nil)
	p.Send(depositRange(0, 3000)...)
	p.Finish()
	for _, s := range p.Sends() {
		if down := goesDown(partition.Murmur2(), s.Key); down == (s.Outcome == history.Acknowledged) {
			t.Fatalf("%s ended as %s (%s), and its partition is down: %t", s.ID, s.Outcome, s.Error, down)
		}
	}
	if !slices.ContainsFunc(p.Sends(), func(s history.Send) bool { return strings.Contains(s.Error, l.cause) }) {
		t.Error("no send's error names the cause")
	}
	o.end()
	p.Verify(producerPromises...)
}

func testSpoolSendsTheOthers(t *testing.T, o brokerDeath, l layout, spooler project.Project, partitioner kgo.Partitioner) {
	const wave = 3000
	r := o.lab.New(t, spooler, rig.Spool, rig.InputReplicas(l.replicas...))
	cutOff := r.StartProducer(nil, noBrokers)
	cutOff.Send(depositRange(0, wave)...)
	requireAllSafe(t, cutOff, cutOff.Finish())
	o.takeDown(r, r.Topic, l)

	p, sent := r.StartProducer(nil), wave
	sendAndCheck := func(n int) error {
		p.Send(depositRange(sent, sent+n)...)
		sent += n
		r.Await("the outcomes", func(context.Context) error {
			if left := rig.Tally(p.Sends())[history.Unreported]; left > 0 {
				return fmt.Errorf("%d sends have none", left)
			}
			return nil
		})
		for _, s := range p.Sends()[p.Lines()-n:] {
			if down := goesDown(partitioner, s.Key); down && s.Outcome != history.Spooled || !down && s.Outcome != history.Acknowledged {
				return fmt.Errorf("%s ended as %s, and its partition is down: %t", s.ID, s.Outcome, down)
			}
		}
		return nil
	}
	r.Await("the other partitions to leave the spool", func(context.Context) error { return sendAndCheck(20) })
	if err := sendAndCheck(wave); err != nil {
		t.Fatal(err)
	}
	want := slices.DeleteFunc(depositRange(0, sent), func(d rig.Deposit) bool { return !goesDown(partitioner, d.Account) })
	if got := r.Spooled()[rig.Waiting]; len(want) == 0 || !sameIDs(got, depositIDs(want)) {
		t.Errorf("the spool holds %d events, want the %d of the partition that is down", len(got), len(want))
	}

	o.end()
	p.Send(depositRange(sent, sent+wave)...) // these race with the drain
	r.Await("every partition to leave the spool", func(context.Context) error {
		if count := rig.Tally(p.Sends()); count[history.Unreported] > 0 || len(r.Spooled()[rig.Waiting]) > 0 {
			return fmt.Errorf("the outcomes are %v", count)
		}
		return nil
	})
	requireAllSafe(t, p, p.Finish())
	h := p.History()
	h.Sends = slices.Concat(cutOff.Sends(), h.Sends)
	r.Judge(h, producerPromises...)
}

func testProcessorCommitsTheOthers(t *testing.T, o brokerDeath, l layout) {
	r := o.lab.New(t, processor, rig.InputTopic(2), rig.OutputReplicas(l.replicas...))
	// Input partition 0 never needs the output partition that goes down. Partition 1
	// first needs it at the offset blockedAt.
	var records []*kgo.Record
	var count [2]int64
	blockedAt := int64(-1)
	for n, d := range depositRange(0, 600) {
		p, down := int32(n%2), goesDown(partition.Murmur2(), d.Account)
		if down && (p == 0 || n < 100) {
			continue
		}
		if down && blockedAt < 0 {
			blockedAt = count[1]
		}
		records = append(records, d.Record(p))
		count[p]++
	}
	r.Send(records...)
	o.takeDown(r, r.Output, l)

	a := r.Start("a")
	r.AwaitCommit(0, count[0])
	r.AwaitCommit(1, blockedAt)
	a.AwaitLog(3, "record is stuck")
	if at := r.Committed()[1]; at != blockedAt {
		t.Errorf("input partition 1 is committed at %d, want %d", at, blockedAt)
	}
	o.end()
	r.Verify(processorPromises...)
	if written := len(r.ReadUncommitted(r.Output)); written >= 2*len(records) {
		t.Errorf("%d outputs were written, aborted ones included, for %d records", written, len(records))
	}
}
