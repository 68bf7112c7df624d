package consumer

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/client"
)

// Group gets partitions from a consumer group.
type Group struct {
	// Balancing are the client options that choose the balancer.
	Balancing []kgo.Opt
	// InstanceID, if set, makes the membership static: a restart within the
	// session timeout gets the same partitions back, with no rebalance.
	InstanceID       string
	SessionTimeout   time.Duration
	RebalanceTimeout time.Duration
}

// Join is a Config.Join.
func (g Group) Join(_ context.Context, s *Session) (Member, error) {
	topic := s.cfg.Topic
	var assignee atomic.Pointer[kgo.Client]   // callbacks can start before newClient returns
	var said atomic.Pointer[map[int32]string] // the metadata of the offsets last fetched
	opts := append([]kgo.Opt{
		kgo.ConsumerGroup(s.cfg.Group),
		kgo.ConsumeTopics(topic),
		kgo.SessionTimeout(g.SessionTimeout),
		kgo.HeartbeatInterval(min(g.SessionTimeout/4, time.Second)),
		kgo.RebalanceTimeout(g.RebalanceTimeout),
		kgo.DisableAutoCommit(), // it commits what was polled, finished or not
		kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsAssigned(func(_ context.Context, cl *kgo.Client, _ map[string][]int32) {
			assignee.Store(cl)
		}),
		kgo.OnOffsetsFetched(func(_ context.Context, _ *kgo.Client, resp *kmsg.OffsetFetchResponse) error {
			metadata, err := readMetadata(resp)
			said.Store(&metadata)
			return err
		}),
		kgo.AdjustFetchOffsetsFn(func(ctx context.Context, fetched map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			commits := make(map[int32]groupCommit)
			for p, offset := range fetched[topic] {
				commits[p] = groupCommit{offset.EpochOffset(), (*said.Load())[p]}
			}
			offsets, err := s.assign(ctx, assignee.Load(), commits)
			return map[string]map[int32]kgo.Offset{topic: offsets}, err
		}),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, revoked map[string][]int32) {
			s.handOver(flatten(revoked))
		}),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) {
			s.lose(s.owned())
		}),
		kgo.WithHooks(groupErrors{s}, &s.strays),
	}, g.Balancing...)
	if g.InstanceID != "" {
		opts = append(opts, kgo.InstanceID(g.InstanceID))
	}
	cl, err := s.newClient(opts...)
	if err != nil {
		return nil, err
	}
	return groupMember{cl}, nil
}

// readMetadata fails if any partition did: the client would leave that one
// unread until the next rebalance.
func readMetadata(resp *kmsg.OffsetFetchResponse) (map[int32]string, error) {
	metadata := make(map[int32]string)
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("fetching the offset of partition %d: %w", p.Partition, err)
			}
			if p.Metadata != nil {
				metadata[p.Partition] = *p.Metadata
			}
		}
	}
	return metadata, nil
}

// groupErrors ends a session on the errors that joining again cannot cure.
type groupErrors struct{ s *Session }

// OnGroupManageError implements kgo.HookGroupManageError.
func (h groupErrors) OnGroupManageError(err error) {
	var cure string
	switch {
	case errors.Is(err, kerr.FencedInstanceID):
		cure = "give each instance its own " + h.s.cfg.Client.Var("KAFKA_INSTANCE_ID")
	case errors.Is(err, kerr.InvalidSessionTimeout):
		cure = "set " + h.s.cfg.Client.Var("KAFKA_SESSION_TIMEOUT") + " within the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms"
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		cure = "its members use another balancer: stop them all before starting this one"
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		cure = "grant Read on " + acl.Group(h.s.cfg.Group).String()
	default:
		return
	}
	h.s.end(fmt.Errorf("joining group %s: %s (%w)", h.s.cfg.Group, cure, err))
}

// needingRead adds the permission to the error of a fetch or a commit that was denied.
func (cfg Config) needingRead(err error) error {
	switch {
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return client.Needing(acl.Read, acl.Group(cfg.Group), err)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return client.Needing(acl.Read, acl.Topic(cfg.Topic), err)
	}
	return err
}

type groupMember struct{ client *kgo.Client }

func (m groupMember) Client() *kgo.Client { return m.client }

func (m groupMember) Commit(ctx context.Context, point Checkpoint) (err error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	sent := false
	ctx = kgo.PreCommitFnContext(ctx, func(req *kmsg.OffsetCommitRequest) error {
		sent = true
		for _, t := range req.Topics {
			for i := range t.Partitions {
				t.Partitions[i].Metadata = new(point.Commits[TopicPartition{t.Topic, t.Partitions[i].Partition}].Metadata)
			}
		}
		return nil
	})
	offsets := make(map[string]map[int32]kgo.EpochOffset)
	for tp, commit := range point.Commits {
		if offsets[tp.Topic] == nil {
			offsets[tp.Topic] = make(map[int32]kgo.EpochOffset)
		}
		offsets[tp.Topic][tp.Partition] = commit.EpochOffset
	}
	m.client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, reqErr error) {
		if err = reqErr; err != nil {
			if sent {
				// The commit could still arrive, and undo a later one. After a rejoin this
				// is a new member, so the broker would refuse it.
				err = fmt.Errorf("the commit got no answer: %w; %w", err, ErrRejoin)
			}
			return
		}
		// The request's error is nil even if every partition was refused.
		stored := 0
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if err = kerr.ErrorForCode(p.ErrorCode); err != nil {
					return
				}
				stored++
			}
		}
		if stored < len(point.Commits) {
			err = fmt.Errorf("the broker answered for %d of %d partitions", stored, len(point.Commits))
		}
	})
	return err
}

func (m groupMember) Leave(ctx context.Context) {
	_ = m.client.LeaveGroupContext(ctx) // if it fails, the session timeout does the same
	m.client.Close()
}
