package brokertest

import (
	"net"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// TakeDown makes a partition refuse writes until restore is called. With the cause
// kerr.LeaderNotAvailable, the cluster's metadata gives it no leader. With
// kerr.NotEnoughReplicas, it has one of its three replicas in sync. The metadata
// covers only the topics named, so list any others that clients use meanwhile.
func (b *Broker) TakeDown(topic string, partition int32, cause *kerr.Error, others ...string) (restore func()) {
	var brokers []kmsg.MetadataResponseBroker
	for node, addr := range b.ListenAddrs() {
		host, port, _ := net.SplitHostPort(addr)
		number, _ := strconv.Atoi(port)
		brokers = append(brokers, kmsg.MetadataResponseBroker{NodeID: int32(node), Host: host, Port: int32(number)})
	}
	var topics []kmsg.MetadataResponseTopic
	for _, name := range append(others, topic) {
		t := kmsg.MetadataResponseTopic{Topic: &name, TopicID: b.TopicInfo(name).TopicID}
		for _, info := range b.PartitionInfos(name) {
			p := kmsg.MetadataResponseTopicPartition{Partition: info.Partition, Leader: info.Leader, LeaderEpoch: info.Epoch}
			p.Replicas, p.ISR = []int32{0, 1, 2}, []int32{0, 1, 2}
			if name == topic && p.Partition == partition {
				if p.ISR = []int32{p.Leader}; cause == kerr.LeaderNotAvailable {
					p.Leader, p.ErrorCode = -1, cause.Code
				}
			}
			t.Partitions = append(t.Partitions, p)
		}
		topics = append(topics, t)
	}

	var restored atomic.Bool
	b.ControlKey(kmsg.Metadata.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if restored.Load() {
			b.DropControl()
			return nil, nil, false
		}
		b.KeepControl()
		asked, answer := r.(*kmsg.MetadataRequest).Topics, r.ResponseKind().(*kmsg.MetadataResponse)
		answer.Brokers = brokers
		for _, t := range topics {
			if asked == nil || slices.ContainsFunc(asked, func(a kmsg.MetadataRequestTopic) bool {
				return a.TopicID == t.TopicID || a.Topic != nil && *a.Topic == *t.Topic
			}) {
				answer.Topics = append(answer.Topics, t)
			}
		}
		return answer, nil, true
	})
	refusal := cause
	if cause == kerr.LeaderNotAvailable {
		refusal = kerr.NotLeaderForPartition
	}
	fault := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Partitions: []int32{partition}, Err: refusal, Count: -1})
	return func() {
		fault.Remove()
		restored.Store(true)
	}
}
