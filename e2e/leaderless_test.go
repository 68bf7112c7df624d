package e2e

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

// testLeaderlessPartition kills the only replica of one partition in three.
func testLeaderlessPartition(t *testing.T, lab rig.Lab) {
	const sick, backlog, sends = 2, 30, 3000
	oneReplicaEach := rig.InputReplicas([]int32{1}, []int32{2}, []int32{3})
	reading, writing := lab.New(t, atLeastOnce, oneReplicaEach), lab.New(t, defaultProducer, oneReplicaEach)
	for p := range int32(3) {
		reading.Send(rig.Deposits(p, int(p)*backlog, int(p+1)*backlog)...)
	}
	lab.Servers.Kafka.KillBrokers(sick + 1)
	writing.Await("the partition to lose its leader", func(ctx context.Context) error {
		topics, err := writing.Admin.ListTopics(ctx, writing.Topic)
		if err == nil && topics[writing.Topic].Partitions[sick].Leader >= 0 {
			return errors.New("it has one")
		}
		return err
	})

	reading.Start("a")
	p := writing.StartProducer(nil)
	p.Send(depositRange(0, sends)...)
	p.Finish()
	hash := kgo.StickyKeyPartitioner(nil).ForTopic("")
	for _, s := range p.Sends() {
		healthy := hash.Partition(&kgo.Record{Key: []byte(s.Key)}, 3) != sick
		if healthy != (s.Outcome == history.Acknowledged) {
			t.Fatalf("a send ended as %+v, and its partition has a leader: %t", s, healthy)
		}
	}
	if !slices.ContainsFunc(p.Sends(), func(s history.Send) bool { return strings.Contains(s.Error, "has no leader") }) {
		t.Error("no send's error names the cause")
	}
	reading.AwaitCommit(0, backlog)
	reading.AwaitCommit(1, backlog)

	restoreBrokers(t, lab.Servers.Kafka)
	reading.Verify(history.NothingLost, history.NothingInvented, history.NothingRepeated)
	p.Verify(producerPromises...)
}
