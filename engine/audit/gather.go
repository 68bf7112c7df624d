package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/client"
)

const (
	// reachTimeout is how long the cluster has to give its first answer.
	reachTimeout = 7 * time.Second
	// askTimeout is how long each further question may take.
	askTimeout = 8 * time.Second
	// silentAfter is how far a controller may be behind the leader and count as live.
	silentAfter = 30 * time.Second
)

// Run audits a cluster. It returns an error only if no broker answers, or ctx ends.
func Run(ctx context.Context, cfg client.Config, needs ...Need) (Report, error) {
	alive, kill := context.WithCancel(ctx)
	defer kill()
	// Short waits leave time to ask another broker.
	cl, err := cfg.New(kgo.WithContext(alive), kgo.DialTimeout(askTimeout/2), kgo.RequestTimeoutOverhead(askTimeout/2))
	if err != nil {
		return Report{}, err
	}
	defer cl.Close()
	reaching, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	if err := cfg.Reach(reaching, cl); err != nil {
		return Report{}, err
	}

	g := &gathering{ctx: ctx, client: cl, admin: kadm.NewClient(cl)}
	g.Bootstrap, g.Topics, g.Unread = cfg.Brokers[0], make(map[string]Topic), make(map[string]Unread)
	if err := g.ask(g.brokers); err != nil {
		return Report{}, fmt.Errorf("listing the brokers: %w", err)
	}
	for _, need := range needs {
		need.gather(g)
	}
	return Judge(g.Facts, needs...), ctx.Err()
}

// A gathering fills in Facts.
type gathering struct {
	Facts
	ctx    context.Context
	client *kgo.Client
	admin  *kadm.Client
}

// ask runs one request with its own timeout, so that a request that gets no answer
// leaves time for the others.
func (g *gathering) ask(question func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(g.ctx, askTimeout)
	defer cancel()
	return question(ctx)
}

func (g *gathering) brokers(ctx context.Context) error {
	meta, err := g.admin.BrokerMetadata(ctx)
	g.Brokers = meta.Brokers.NodeIDs()
	return err
}

func (g *gathering) quorum(ctx context.Context) error {
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	resp, err := request.RequestWith(ctx, g.client)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return client.Needing(acl.Describe, acl.Cluster(), err)
	}
	if len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
		return errors.New("the answer is empty")
	}
	log := resp.Topics[0].Partitions[0]
	var now int64 // by the leader's clock
	for _, voter := range log.CurrentVoters {
		now = max(now, voter.LastFetchTimestamp)
	}
	for _, voter := range log.CurrentVoters {
		if voter.ReplicaID != log.LeaderID && now-voter.LastFetchTimestamp > silentAfter.Milliseconds() {
			g.Quorum.Silent = append(g.Quorum.Silent, voter.ReplicaID)
		}
	}
	g.Quorum.Voters = len(log.CurrentVoters)
	return kerr.ErrorForCode(log.ErrorCode)
}

// topic describes a topic, once. Topics are asked for one by one, as the admin
// client fails a whole answer if one topic is forbidden.
func (g *gathering) topic(name string) Topic {
	t, known := g.Topics[name]
	if known {
		return t
	}
	t.Err = g.ask(func(ctx context.Context) error {
		topics, err := g.admin.ListTopicsWithInternal(ctx, name)
		for _, p := range topics[name].Partitions.Sorted() {
			t.Partitions = append(t.Partitions, Partition{Leader: p.Leader, Replicas: p.Replicas, InSync: p.ISR})
		}
		if err = errors.Join(err, topics.Error()); errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && len(t.Partitions) == 0 {
			return ErrMissing
		}
		return client.Needing(acl.Describe, acl.Topic(name), err)
	})
	if t.Configs.Err = t.Err; t.Err == nil {
		t.Configs = g.configsOf(acl.Topic(name), func(ctx context.Context) (kadm.ResourceConfigs, error) {
			return g.admin.DescribeTopicConfigs(ctx, name)
		})
	}
	g.Topics[name] = t
	return t
}

// configs returns a broker's.
func (g *gathering) configs(describe func(context.Context) (kadm.ResourceConfigs, error)) Configs {
	return g.configsOf(acl.Cluster(), describe)
}

func (g *gathering) configsOf(owner acl.Resource, describe func(context.Context) (kadm.ResourceConfigs, error)) Configs {
	values := make(map[string]string)
	return Configs{values, g.ask(func(ctx context.Context) error {
		resources, err := describe(ctx)
		for _, resource := range resources {
			err = errors.Join(err, resource.Err)
			for _, config := range resource.Configs {
				if config.Value != nil {
					values[config.Key] = *config.Value
				}
			}
		}
		return client.Needing(acl.DescribeConfigs, owner, err)
	})}
}
