package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/e2e/bench/report"
	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/servers"
)

const deadBroker = 3

// produceWithoutABroker kills a broker, and sends to a topic whose partitions have
// one replica, on the contestant's brokers. It is valid if every record for a
// partition that has a leader is there.
func produceWithoutABroker(ctx context.Context, t *trial) (_ report.Sample, err error) {
	if os.Getenv(servers.BrokersVar) != "" {
		return report.Sample{}, errors.New("this row kills a broker, so it must start its own: unset " + servers.BrokersVar)
	}
	t.job.Topic += "-placed"
	leaders := t.contestant.leaders
	if err := t.place(ctx, leaders); err != nil {
		return report.Sample{}, err
	}
	t.kafka.KillBrokers(deadBroker)
	defer func() { err = errors.Join(err, t.kafka.Restore(ctx)) }()
	err = await.Until(ctx, settleLimit, func(ctx context.Context) error {
		brokers, err := t.admin.ListBrokers(ctx)
		if err == nil && len(brokers) == replicas {
			return errors.New("the cluster still lists the dead broker")
		}
		return err
	})
	if err != nil {
		return report.Sample{}, err
	}

	want, hash := make([]int64, len(leaders)), kgo.StickyKeyPartitioner(nil).ForTopic("")
	for n := range int64(t.job.Records) {
		want[hash.Partition(&kgo.Record{Key: []byte(t.job.Deposit(n + 1).Account)}, len(leaders))]++
	}
	return t.race(ctx, func(ctx context.Context) error {
		ends, _ := t.admin.ListEndOffsets(ctx, t.job.Topic) // it fails for those without a leader
		for p, leader := range leaders {
			if end, _ := ends.Lookup(t.job.Topic, int32(p)); leader != deadBroker && end.Offset != want[p] {
				return fmt.Errorf("partition %d holds %d records, not %d", p, end.Offset, want[p])
			}
		}
		return nil
	})
}

func (t *trial) place(ctx context.Context, leaders []int32) error {
	topic := kmsg.CreateTopicsRequestTopic{Topic: t.job.Topic, NumPartitions: -1, ReplicationFactor: -1}
	for p, leader := range leaders {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(p), Replicas: []int32{leader}})
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(t.job.Brokers...))
	if err != nil {
		return err
	}
	defer client.Close()
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(ctx, client)
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("create %s: %w", topic.Topic, err)
	}
	return await.Until(ctx, settleLimit, func(ctx context.Context) error { return t.holds(ctx, 0, topic.Topic) })
}
