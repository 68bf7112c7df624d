package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/templates/engine/client"
)

// Start is where a new group begins: "earliest", "latest" or an RFC 3339 time.
type Start string

// The Start values that are not times.
const (
	Earliest Start = "earliest"
	Latest   Start = "latest"
)

// ParseStart checks the text of a Start.
func ParseStart(s string) (Start, error) {
	if start := Start(s); start == Earliest || start == Latest {
		return start, nil
	}
	if at, err := time.Parse(time.RFC3339, s); err != nil || at.UnixMilli() < 0 {
		return "", errors.New("want earliest, latest or a time such as 2030-01-31T09:00:00Z")
	}
	return Start(s), nil
}

func (s Start) list(ctx context.Context, admin *kadm.Client, topic string) (kadm.ListedOffsets, error) {
	if s == Latest {
		return admin.ListCommittedOffsets(ctx, topic) // before any write that is still undecided
	}
	at, err := time.Parse(time.RFC3339, string(s))
	if err != nil {
		return nil, err
	}
	return admin.ListOffsetsAfterMilli(ctx, at.UnixMilli(), topic)
}

// Each commit says how many partitions the topic had when the group began.
// That tells a partition that has had no owner yet, which begins at Start, from
// one that was added later, none of whose records may be skipped.
const originFormat = "kgen/1 partitions=%d"

func formatOrigin(partitions int32) string { return fmt.Sprintf(originFormat, partitions) }

// assign opens windows for new partitions, given the group's commits (a
// negative offset where there is none), and returns where to fetch from.
func (s *Session) assign(ctx context.Context, cl *kgo.Client, commits map[int32]kgo.EpochOffset) (map[int32]kgo.Offset, error) {
	admin := kadm.NewClient(cl)
	starts, err := s.locate(ctx, admin, commits, true)
	for tries := 1; err != nil; tries++ {
		s.log.Warn("cannot find where to start", "error", err)
		if !client.Sleep(ctx, time.Second) {
			return nil, ctx.Err()
		}
		// In the end, a partition without a leader must not keep the others waiting.
		starts, err = s.locate(ctx, admin, commits, tries < 3)
	}

	partitions := slices.Sorted(maps.Keys(starts))
	if len(partitions) > 0 {
		if err := s.checkPartitions(int(partitions[len(partitions)-1]) + 1); err != nil {
			s.end(err)
			return nil, err
		}
	}
	offsets := make(map[int32]kgo.Offset, len(starts))
	s.mu.Lock()
	for p, at := range starts {
		offsets[p] = kgo.NewOffset().At(at.Offset).WithEpoch(at.Epoch)
		// The client asks again if a rebalance interrupted it, before any fetch.
		if old := s.board.windows[p]; old != nil {
			s.board.close(old)
			old.abandon()
		}
		w := s.board.open(p, at, at == commits[p])
		w.ctx, w.abandon = context.WithCancel(s.alive)
		s.changed(w)
	}
	s.mu.Unlock()
	s.log.Info("partitions assigned", "partitions", partitions)
	return offsets, nil
}

// locate returns the position of each partition: its commit, or the start. If
// strict, it fails unless it could check every commit against the log.
func (s *Session) locate(ctx context.Context, admin *kadm.Client, commits map[int32]kgo.EpochOffset, strict bool) (map[int32]kgo.EpochOffset, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	original, err := s.findOriginal(ctx, admin)
	if err != nil {
		return nil, err
	}
	logStarts, listErr := admin.ListStartOffsets(ctx, s.cfg.Topic)
	if err := errors.Join(listErr, logStarts.Error()); err != nil && strict {
		return nil, err
	}
	var chosen kadm.ListedOffsets

	starts := maps.Clone(commits)
	for p, commit := range commits {
		if commit.Offset >= 0 {
			continue
		}
		list := logStarts
		if s.start != Earliest && p < original {
			if chosen == nil {
				chosen, listErr = s.start.list(ctx, admin, s.cfg.Topic)
			}
			list = chosen
		}
		start, found := list.Lookup(s.cfg.Topic, p)
		if !found || start.Err != nil || start.Offset < 0 {
			return nil, errors.Join(fmt.Errorf("no offset was listed for partition %d", p), start.Err, listErr)
		}
		starts[p] = kgo.EpochOffset{Epoch: -1, Offset: start.Offset}
	}
	for p, commit := range commits {
		if start, found := logStarts.Lookup(s.cfg.Topic, p); found && start.Err == nil && commit.Offset >= 0 && start.Offset > commit.Offset {
			s.reportDeleted(p, commit.Offset, start.Offset)
			starts[p] = kgo.EpochOffset{Epoch: -1, Offset: start.Offset}
		}
	}
	return starts, nil
}

// findOriginal returns how many partitions the topic had when the group began.
// It is 0 where that doesn't matter, or if another program made the commits.
func (s *Session) findOriginal(ctx context.Context, admin *kadm.Client) (int32, error) {
	original := s.original.Load()
	if original > 0 || s.start == Earliest {
		return original, nil
	}

	commits, err := admin.FetchOffsets(ctx, s.cfg.Group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return 0, err
	}
	isNew := true
	for _, commit := range commits[s.cfg.Topic] {
		if commit.Err != nil {
			return 0, commit.Err
		}
		isNew = isNew && commit.At < 0
		var n int32
		if _, err := fmt.Sscanf(commit.Metadata, originFormat, &n); err == nil {
			original = max(original, n)
		}
	}
	if isNew {
		topics, err := admin.ListTopics(ctx, s.cfg.Topic)
		if err = errors.Join(err, topics.Error()); err != nil {
			return 0, err
		}
		original = int32(len(topics[s.cfg.Topic].Partitions))
	}
	s.original.Store(original)
	return original, nil
}
