package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service/database"
	"github.com/kgen/kgen/engine/sqldb/sqlite"
)

// brokers is the fewest that a leader can move between.
const brokers = 2

// offsets are by topic and partition.
type offsets map[string]map[int32]int64

func (o offsets) set(topic string, partition int32, offset int64) {
	if o[topic] == nil {
		o[topic] = map[int32]int64{}
	}
	o[topic][partition] = offset
}

// A cluster is the brokers, with clients of the simulation's own that no fault disturbs.
type cluster struct {
	*kfake.Cluster
	network kfake.VirtualNetwork
	group   string
	topics  []string

	client, aborter *kgo.Client
	written         offsets // the ends of the workload's records
}

func startCluster(s Service) (_ *cluster, err error) {
	c := &cluster{group: s.Spec.Group, written: offsets{}}
	opts := []kfake.Opt{
		kfake.Ports(9092, 9093), kfake.ListenFn(c.network.Listen), kfake.GroupMinSessionTimeout(time.Second),
		kfake.BrokerConfigs(map[string]string{
			"group.consumer.heartbeat.interval.ms": strconv.FormatInt(sessionTimeout.Milliseconds()/4, 10),
			"group.consumer.session.timeout.ms":    strconv.FormatInt(sessionTimeout.Milliseconds(), 10),
		}),
	}
	if s.oldBrokers {
		opts = append(opts, kfake.MaxVersions(kversion.V3_9_0()))
	}
	if c.Cluster, err = kfake.NewCluster(opts...); err != nil {
		return nil, err
	}

	d := s.definition()
	cfg := d.DefaultConfig()
	cfg.Brokers, cfg.Log = c.ListenAddrs(), slog.New(slog.DiscardHandler)
	cfg.ClientOptions = func() []kgo.Opt { return []kgo.Opt{kgo.Dialer(c.network.DialContext), kgo.DisableClientMetrics()} }
	d.Dedupe.Store = guardOf(s.Spec, &database.Database{Dialect: sqlite.Dialect}) // which stays closed
	err = d.ApplyTopics(context.Background(), cfg, brokers, func(topic string, _ bool) { c.topics = append(c.topics, topic) })
	if err == nil {
		c.client, err = c.newClient()
	}
	if err == nil {
		c.aborter, err = c.newClient(kgo.TransactionalID("aborter"))
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) newClient(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(opts,
		kgo.SeedBrokers(c.ListenAddrs()...), kgo.Dialer(c.network.DialContext), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DisableClientMetrics(),
	)...)
}

func (c *cluster) close() {
	for _, cl := range []*kgo.Client{c.client, c.aborter} {
		if cl != nil {
			cl.Close()
		}
	}
	c.Close()
}

func (e *scripted) record() *kgo.Record {
	return &kgo.Record{
		Topic: e.topic, Partition: e.partition, Key: []byte(e.key), Value: []byte(e.name),
		Headers: []kgo.RecordHeader{{Key: event.IDHeader, Value: []byte(e.id)}},
	}
}

// write adds a burst to the inputs.
func (c *cluster) write(burst []*scripted) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var kept, doomed []*kgo.Record
	for _, e := range burst {
		if e.temper == aborted {
			doomed = append(doomed, e.record())
		} else {
			kept = append(kept, e.record())
		}
	}
	if len(doomed) > 0 {
		if err := errors.Join(c.aborter.BeginTransaction(), c.aborter.ProduceSync(ctx, doomed...).FirstErr()); err != nil {
			return fmt.Errorf("writing a transaction: %w", err)
		}
	}
	if err := c.client.ProduceSync(ctx, kept...).FirstErr(); err != nil {
		return fmt.Errorf("writing the workload: %w", err)
	}
	for _, r := range kept {
		c.written.set(r.Topic, r.Partition, r.Offset+1)
	}
	if len(doomed) == 0 {
		return nil
	}
	return c.aborter.EndTransaction(ctx, kgo.TryAbort)
}

// read returns a topic as a read-committed reader sees it.
func (c *cluster) read(topic string) (records []*kgo.Record, _ error) {
	for _, p := range c.PartitionInfos(topic) {
		if p.LastStableOffset == 0 {
			continue
		}
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition, partition.PartitionMaxBytes = p.Partition, 1<<20
		req := kmsg.NewPtrFetchRequest()
		req.IsolationLevel = 1
		req.Topics = []kmsg.FetchRequestTopic{{Topic: topic, TopicID: c.TopicInfo(topic).TopicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
		resp, err := req.RequestWith(context.Background(), c.client.Broker(int(p.Leader)))
		if err == nil {
			err = kerr.ErrorForCode(resp.ErrorCode)
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", topic, err)
		}
		opts := kgo.ProcessFetchPartitionOpts{IsolationLevel: kgo.ReadCommitted(), Topic: topic, Partition: p.Partition}
		fetched, next := kgo.ProcessFetchPartition(opts, &resp.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
		if fetched.Err != nil || next < p.LastStableOffset {
			return nil, errors.Join(fmt.Errorf("reading %s stopped at %d:%d", topic, p.Partition, next), fetched.Err)
		}
		records = append(records, fetched.Records...)
	}
	return records, nil
}

// committed returns the offsets that the brokers hold for the service's group.
func (c *cluster) committed() offsets {
	all := offsets{}
	if group := c.GroupInfo(c.group); group != nil {
		for topic, partitions := range group.Commits {
			for partition, commit := range partitions {
				all.set(topic, partition, commit.Offset)
			}
		}
	}
	return all
}

// hasPassedAll reports whether offsets are beyond the whole workload.
func (c *cluster) hasPassedAll(reached offsets) bool {
	for topic, partitions := range c.written {
		for partition, end := range partitions {
			if reached[topic][partition] < end {
				return false
			}
		}
	}
	return true
}

// inTransaction reports whether an open transaction hides part of a topic.
func (c *cluster) inTransaction() bool {
	return slices.ContainsFunc(c.topics, func(topic string) bool {
		return slices.ContainsFunc(c.PartitionInfos(topic), func(p *kfake.PartitionInfo) bool { return p.LastStableOffset < p.HighWatermark })
	})
}

// moveLeaders gives every partition to the next broker, and reports whether they moved.
func (c *cluster) moveLeaders() (moved bool) {
	for _, topic := range c.topics {
		for _, p := range c.PartitionInfos(topic) {
			if c.MoveTopicPartition(topic, p.Partition, (p.Leader+1)%brokers) == nil && c.LeaderFor(topic, p.Partition) != p.Leader {
				moved = true
			}
		}
	}
	return moved
}

// moveCoordinators places groups and transactions anew, and reports whether the service's
// group has moved.
func (c *cluster) moveCoordinators() bool {
	before := c.CoordinatorFor(c.group)
	for range 8 {
		if c.RehashCoordinators(); c.CoordinatorFor(c.group) != before {
			return true
		}
	}
	return false
}
