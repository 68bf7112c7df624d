package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
)

// An opening is where a newly assigned partition begins, and the metadata that its
// commits will carry.
type opening struct {
	resumption
	at       kgo.EpochOffset
	metadata string

	inherited extent
	queueEnd  int64 // for Queue.Take
}

// assign opens windows for new partitions, given the group's commits, and
// returns where to fetch from.
func (s *Session) assign(ctx context.Context, cl *kgo.Client, commits map[int32]groupCommit) (map[int32]kgo.Offset, error) {
	partitions := slices.Sorted(maps.Keys(commits))
	if len(partitions) > 0 {
		if err := s.checkPartitions(int(partitions[len(partitions)-1]) + 1); err != nil {
			s.end(err)
			return nil, err
		}
	}
	admin := kadm.NewClient(cl)
	openings, err := s.take(ctx, admin, commits, false)
	for tries := 1; err != nil; tries++ {
		if errors.Is(err, ErrFatal) || errors.Is(err, ErrDenied) || errors.Is(err, ErrRejoin) {
			s.end(err)
			return nil, err
		}
		s.log.Warn("cannot find where to start", "error", err)
		if !client.Sleep(ctx, time.Second) {
			return nil, ctx.Err()
		}
		// After three tries, a partition that does not answer no longer holds up the
		// others.
		openings, err = s.take(ctx, admin, commits, tries >= 3)
	}
	s.postpone(slices.DeleteFunc(slices.Clone(partitions), func(p int32) bool { _, opens := openings[p]; return opens }))
	partitions = slices.Sorted(maps.Keys(openings))
	s.report(partitions, openings)

	offsets := make(map[int32]kgo.Offset, len(openings))
	s.mu.Lock()
	for p, o := range openings {
		offsets[p] = kgo.NewOffset().At(o.at.Offset).WithEpoch(o.at.Epoch)
		// A window is already open if a rebalance interrupted the last call for this
		// partition. The client has fetched nothing for that window.
		partition := TopicPartition{s.cfg.Topic, p}
		if old := s.tracker.windows[partition]; old != nil {
			s.tracker.close(old)
			old.abandon()
		}
		w := s.tracker.open(partition, o.at, o.finding == committed && o.at == o.commit.EpochOffset)
		w.topicID, w.metadata = o.topicID, o.metadata
		w.ctx, w.abandon = context.WithCancel(s.alive)
		w.inherited, w.offeredExtent = o.inherited.finished, o.inherited
		if s.cfg.Retries.Queue != nil {
			w.queue = newRetryQueue(o.inherited, o.queueEnd)
			go s.serveQueue(w, o)
		}
		s.changed(w)
	}
	lines := s.openCrashSearches(openings)
	s.mu.Unlock()
	for _, say := range lines {
		say()
	}
	s.log.Info("partitions assigned", "partitions", partitions)
	return offsets, nil
}

// take decides where each partition begins, and makes this instance the one that saves
// its position in the Keeper. For lenient, see Config.survey.
func (s *Session) take(ctx context.Context, admin *kadm.Client, commits map[int32]groupCommit, lenient bool) (map[int32]opening, error) {
	found, err := s.cfg.survey(ctx, admin, commits, lenient)
	if err != nil {
		return nil, err
	}
	if err := s.checkTopicID(found.topicID); err != nil {
		return nil, err
	}
	if refusal := s.cfg.refusal(found); refusal != nil {
		if err := s.cfg.checkUnchanged(ctx, admin, found); err != nil {
			return nil, err
		}
		if errors.Is(refusal, ErrBehind) {
			s.reportLoss("the store is behind, and reading again cannot heal it", "error", refusal)
		}
		return nil, fmt.Errorf("%w: %w", ErrFatal, refusal)
	}
	if err := s.cfg.checkNoneWait(found); err != nil {
		return nil, err
	}
	openings, err := s.plan(ctx, admin, found)
	if err != nil || s.cfg.Positions.Keeper == nil {
		return openings, err
	}
	for p, o := range openings {
		at := Saved{TopicID: o.topicID, Offset: o.at.Offset, Metadata: o.metadata, Owner: o.saved.Owner, Serial: o.saved.Serial}
		if o.finding == committed {
			at.Offset = max(at.Offset, o.saved.Offset) // the Keeper is written first, so it may be ahead
		}
		if err := s.cfg.Positions.Keeper.Take(ctx, s.cfg.Topic, p, at); err != nil {
			return nil, err
		}
		if o.queueEnd, err = s.takeQueueRow(ctx, p, o); err != nil {
			return nil, err
		}
		openings[p] = o
	}
	return openings, nil
}

// checkUnchanged returns ErrRejoin if another instance has committed since the survey's commits were read, as
// during a long pause of this process. Its saved positions would look like signs of a loss.
func (cfg Config) checkUnchanged(ctx context.Context, admin *kadm.Client, found survey) error {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	now, err := cfg.commits(ctx, admin, 0)
	for p, commit := range now {
		if before, surveyed := found.partitions[p]; surveyed && commit.Offset > before.commit.Offset {
			return fmt.Errorf("partition %d has been committed since it was assigned: %w", p, ErrRejoin)
		}
	}
	return err
}

// postpone leaves partitions unread until they have a leader.
func (s *Session) postpone(partitions []int32) {
	if len(partitions) == 0 {
		return
	}
	s.log.Warn("partitions have no leader, and will be read once they do", "topic", s.cfg.Topic, "partitions", partitions)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.postponed = append(s.postponed, flatten(map[string][]int32{s.cfg.Topic: partitions})...)
}

// plan chooses a starting offset, which the log still has, for each partition of a
// survey. It leaves out a partition that has no leader if only the leader could give
// that offset.
func (s *Session) plan(ctx context.Context, admin *kadm.Client, found survey) (map[int32]opening, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	start := s.start
	if start == Latest && found.since != 0 {
		start = Start(time.UnixMilli(found.since).Format(time.RFC3339Nano)) // or it would skip what was written once there was a leader
	}
	var chosen kadm.ListedOffsets
	var listErr error
	openings := make(map[int32]opening, len(found.partitions))
	for p, r := range found.partitions {
		at := kgo.EpochOffset{Epoch: -1, Offset: max(r.offset, r.logStart)}
		switch {
		case r.commit.exists() && at.Offset == r.commit.Offset:
			at = r.commit.EpochOffset
		case r.finding == neverRead && start != Earliest && p < found.original:
			if chosen == nil {
				chosen, listErr = start.list(ctx, admin, s.cfg.Topic)
			}
			at.Offset = -1
			if listed, found := chosen.Lookup(s.cfg.Topic, p); found && listed.Err == nil {
				at.Offset = listed.Offset
			}
		}
		// Reading again for a store that is behind is safe only if the log is known to
		// still have those records.
		if at.Offset < 0 || r.offset < r.commit.Offset && r.logStart < 0 {
			if found.leaderless[p] {
				continue
			}
			return nil, errors.Join(fmt.Errorf("no offset was listed for partition %d", p), listErr)
		}
		if r.finding == neverRead {
			r.origin = at.Offset
		}
		said := metadata{partitions: found.original, since: found.since, store: s.cfg.Positions.Store, topicID: shortID(found.topicID), origin: r.origin, moves: r.moves}
		openings[p] = opening{r, at, said.String(), s.inherit(p, r), WholeLog}
	}
	return openings, nil
}

// report logs anything unusual about where the partitions begin.
func (s *Session) report(partitions []int32, openings map[int32]opening) {
	behind := false
	for _, p := range partitions {
		o := openings[p]
		switch o.finding {
		case forgotten:
			if o.offset != o.origin { // if they are equal, the first commit was simply never made
				s.log.Warn("Kafka has forgotten the group's position; resuming from the saved one", "topic", s.cfg.Topic, "partition", p, "offset", o.offset)
			}
		case recreated:
			s.reportLoss("the topic was deleted and created again; whatever was unread is gone", "partition", p)
		case storeBehind:
			behind = true
			s.reportBehind("partition", p, "committed", o.commit.Offset, "resuming_at", o.offset)
		}
		if o.offset >= 0 && o.at.Offset > o.offset {
			s.reportDeleted(p, o.offset, o.at.Offset)
		}
		if s.cfg.StartIsSet && o.finding != neverRead {
			s.ignoredStart.Do(func() {
				s.log.Warn(s.cfg.Client.Var("KAFKA_START")+" is ignored, because the group has a position: to move it, use `"+s.cfg.RewindCommand+"`", "start", s.cfg.Start)
			})
		}
	}
	if behind {
		s.rollbacks.Add(1)
	}
}
