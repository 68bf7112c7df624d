package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// checkInterval is how soon an idle consumer notices that its store is behind.
const checkInterval = time.Second

// save gives the Keeper the positions that are about to be committed. The caller
// holds s.committing.
func (s *Session) save(marks []mark) error {
	if s.cfg.Positions.Keeper == nil {
		return nil
	}
	positions := make(savedByTopic)
	ends := make(map[*retryQueue]int64)
	s.mu.Lock()
	for _, m := range marks {
		w := m.window
		positions.add(w, m.at, m.at.seq == w.began.seq)
		if q := w.queue; s.cfg.savesQueues() && q.log != nil && q.end != q.savedEnd {
			ends[q] = q.end
			positions[w.Topic][queueRow(w.Partition)] = Saved{TopicID: w.topicID, Offset: q.end, Metadata: w.metadata}
		}
	}
	s.mu.Unlock()
	if err := positions.save(s.alive, s.cfg.Positions.Keeper); err != nil {
		return s.recoverFrom(fmt.Errorf("saving the position: %w", err))
	}
	for q, end := range ends {
		q.savedEnd = end
	}
	return nil
}

// savedByTopic collects positions for a Keeper, which takes one topic at a time.
type savedByTopic map[string]map[int32]Saved

func (all savedByTopic) add(w *window, at position, exact bool) {
	if all[w.Topic] == nil {
		all[w.Topic] = make(map[int32]Saved)
	}
	all[w.Topic][w.Partition] = Saved{TopicID: w.topicID, Offset: w.storable(at.EpochOffset).Offset, Metadata: w.metadata, Exact: exact}
}

func (all savedByTopic) save(ctx context.Context, keeper Keeper) error {
	for topic, positions := range all {
		if err := keeper.Save(ctx, topic, positions); err != nil {
			return err
		}
	}
	return nil
}

// saveLast saves the windows' final commits in the Keeper, as exact positions. A store
// needs no such call, since it saves every position before its commit. The caller
// holds s.committing.
func (s *Session) saveLast(windows []*window) {
	if s.cfg.Positions.Keeper == nil || s.cfg.Positions.Store != "" {
		return
	}
	positions := make(savedByTopic)
	s.mu.Lock()
	for _, w := range windows {
		if s.tracker.windows[w.TopicPartition] == w && w.committed.seq > 0 {
			positions.add(w, w.committed, true)
		}
	}
	s.mu.Unlock()
	if err := positions.save(s.alive, s.cfg.Positions.Keeper); err != nil {
		s.log.Warn("cannot save the last position", "error", err)
	}
}

// checkKeeper notices a store that is behind even while there is nothing to commit, as
// when that store makes every record wait.
func (s *Session) checkKeeper() {
	if s.cfg.Positions.Keeper == nil {
		return
	}
	s.committing.Lock()
	defer s.committing.Unlock()
	if s.unsure {
		return
	}
	// An outage is not logged here, since failing records and commits report it.
	if err := s.cfg.Positions.Keeper.Check(s.alive, s.cfg.Topic, byTopic(s.owned())[s.cfg.Topic]); err != nil {
		s.endIfUnsure(s.recoverFrom(err))
	}
}

// recoverFrom reacts to a Keeper's ErrBehind as the Recovery says, and returns the
// error for the caller to act on. Other errors pass unchanged. The caller holds
// s.committing.
func (s *Session) recoverFrom(err error) error {
	if !errors.Is(err, ErrBehind) {
		return err
	}
	s.rollbacks.Add(1)
	s.reportBehind("error", err)
	if s.cfg.Positions.Recovery == ReadAgain {
		return fmt.Errorf("%w; %w", err, ErrRejoin)
	}
	// Rejoining would repeat finished work that the store has forgotten. So take the
	// partitions again where they are.
	saved, retakeErr := s.cfg.Positions.Keeper.Load(s.alive, s.cfg.Topic)
	for _, w := range s.windowsOf(s.owned()) {
		s.mu.Lock()
		at := Saved{TopicID: w.topicID, Offset: w.storable(w.finished.EpochOffset).Offset, Metadata: w.metadata, Owner: saved[w.Partition].Owner, Serial: saved[w.Partition].Serial}
		s.mu.Unlock()
		if retakeErr == nil {
			retakeErr = s.cfg.Positions.Keeper.Take(s.alive, w.Topic, w.Partition, at)
		}
	}
	return errors.Join(err, retakeErr)
}

func (s *Session) reportBehind(attrs ...any) {
	if s.cfg.Positions.Recovery == ReadAgain {
		s.log.Error("the store is behind; reading again what it has lost", append(attrs, "topic", s.cfg.Topic)...)
	} else {
		s.reportLoss("the store is behind; it has forgotten some finished ids, so a resend of those events will run again", attrs...)
	}
}
