package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Partitions reads a fixed set of partitions. The group only stores the
// offsets: nothing stops two instances from reading the same partition.
type Partitions []int32

// ParsePartitions reads numbers separated by commas.
func ParsePartitions(s string) (Partitions, error) {
	var partitions Partitions
	for item := range strings.SplitSeq(s, ",") {
		p, err := strconv.Atoi(strings.TrimSpace(item))
		if err != nil || p < 0 || p > math.MaxInt32 {
			return nil, errors.New("want partition numbers separated by commas, such as 0,1,2")
		}
		partitions = append(partitions, int32(p))
	}
	return partitions, nil
}

// Join is a Config.Join.
func (ps Partitions) Join(ctx context.Context, s *Session) (Member, error) {
	if len(ps) == 0 {
		return nil, errors.New(s.cfg.Client.Var("KAFKA_PARTITIONS") + " is not set: list the partitions that this instance reads, such as 0,1,2")
	}
	cl, err := s.newClient()
	if err != nil {
		return nil, err
	}
	m := manualMember{cl}
	commits, err := m.commits(ctx, s.cfg, ps)
	if err != nil {
		cl.Close()
		return nil, err
	}
	offsets, err := s.assign(ctx, cl, commits)
	if err != nil {
		cl.Close()
		return nil, err
	}
	cl.AddConsumePartitions(map[string]map[int32]kgo.Offset{s.cfg.Topic: offsets})
	return m, nil
}

type manualMember struct{ client *kgo.Client }

func (m manualMember) commits(ctx context.Context, cfg Config, partitions Partitions) (map[int32]groupCommit, error) {
	topic, group := cfg.Topic, cfg.Group
	topics, err := kadm.NewClient(m.client).ListTopics(ctx, topic)
	if err = errors.Join(err, topics.Error()); err != nil {
		return nil, fmt.Errorf("describing %s: %w; %w", topic, err, ErrRejoin)
	}
	if n := len(topics[topic].Partitions); int(slices.Max(partitions)) >= n {
		return nil, fmt.Errorf("%s names partition %d, but %s has only 0 to %d", cfg.Client.Var("KAFKA_PARTITIONS"), slices.Max(partitions), topic, n-1)
	}

	// Only these partitions: the others may always have a commit pending.
	req := kmsg.NewPtrOffsetFetchRequest()
	req.Group, req.RequireStable = group, true
	req.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: partitions}}
	resp, err := req.RequestWith(ctx, m.client)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("fetching offsets: %w; %w", err, ErrRejoin)
	}
	commits := make(map[int32]groupCommit)
	for _, p := range partitions {
		commits[p] = noCommit
	}
	if err != nil {
		return commits, nil // a new group
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("fetching the offset of partition %d: %w; %w", p.Partition, err, ErrRejoin)
			}
			commits[p.Partition] = groupCommit{kgo.EpochOffset{Epoch: p.LeaderEpoch, Offset: p.Offset}, *cmp.Or(p.Metadata, new(""))}
		}
	}
	return commits, nil
}

func (m manualMember) Client() *kgo.Client { return m.client }

func (m manualMember) Commit(ctx context.Context, point Checkpoint) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	var offsets kadm.Offsets
	for tp, at := range point.Commits {
		offsets.Add(kadm.Offset{Topic: tp.Topic, Partition: tp.Partition, At: at.Offset, LeaderEpoch: at.Epoch, Metadata: at.Metadata})
	}
	return kadm.NewClient(m.client).CommitAllOffsets(ctx, point.Group, offsets)
}

func (m manualMember) Leave(context.Context) { m.client.Close() }
