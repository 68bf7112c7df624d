package rig

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// InputReplicas creates the input topic with a partition on each list of
// brokers. The first of a list leads.
func InputReplicas(partitions ...[]int32) Option {
	return func(r *Rig) { r.createOnReplicas(r.Topic, partitions) }
}

// OutputReplicas is InputReplicas for a processor's output topic.
func OutputReplicas(partitions ...[]int32) Option {
	return func(r *Rig) { r.createOnReplicas(r.Output, partitions) }
}

func (r *Rig) createOnReplicas(name string, partitions [][]int32) {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	for partition, replicas := range partitions {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment,
			kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: replicas})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(r.t.Context(), r.client)
	r.must(err, "create "+name)
	r.must(kerr.ErrorForCode(response.Topics[0].ErrorCode), "create "+name)
	r.awaitPartitions(name, len(partitions))
}

// AwaitAppended waits until one broker's copy of the input topic's partition 0
// holds more than n records, replicated or not. It asks no other broker.
func (r *Rig) AwaitAppended(broker int32, n int) {
	r.t.Helper()
	// The id that Kafka keeps for debugging is shown the log beyond its high watermark.
	const debuggingReplica, latest = -2, -1
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = latest
	request := kmsg.NewPtrListOffsetsRequest()
	request.ReplicaID = debuggingReplica
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: r.Topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}

	client := r.NewClient(kgo.SeedBrokers(r.lab.Servers.Kafka.Brokers[broker-1]))
	r.Await(fmt.Sprintf("broker %d to hold more than %d records", broker, n), func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
		if err != nil {
			return err
		}
		end := response.Topics[0].Partitions[0]
		if end.ErrorCode == 0 && end.Offset <= int64(n) {
			return fmt.Errorf("it holds %d", end.Offset)
		}
		return kerr.ErrorForCode(end.ErrorCode)
	})
}

// AwaitNewLeader waits until another broker than old leads the input topic's partition 0.
func (r *Rig) AwaitNewLeader(old int32) {
	r.t.Helper()
	r.Await("a new leader of "+r.Topic, func(ctx context.Context) error {
		topics, err := r.Admin.ListTopics(ctx, r.Topic)
		if err != nil {
			return err
		}
		if p, ok := topics[r.Topic].Partitions[0]; !ok || p.Leader < 0 || p.Leader == old {
			return fmt.Errorf("its partition is %+v", p)
		}
		return nil
	})
}
