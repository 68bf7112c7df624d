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
	for _, m := range marks {
		positions.add(m.window, m.at.Offset, m.at.seq == m.window.began.seq)
	}
	if err := positions.save(s.alive, s.cfg.Positions.Keeper); err != nil {
		return s.recoverFrom(fmt.Errorf("saving the position: %w", err))
	}
	return nil
}

// savedByTopic collects positions for a Keeper, which takes one topic at a time.
type savedByTopic map[string]map[int32]Saved

func (all savedByTopic) add(w *window, offset int64, exact bool) {
	if all[w.Topic] == nil {
		all[w.Topic] = make(map[int32]Saved)
	}
	all[w.Topic][w.Partition] = Saved{TopicID: w.topicID, Offset: offset, Metadata: w.metadata, Exact: exact}
}

func (all savedByTopic) save(ctx context.Context, keeper Keeper) error {
	for topic, positions := range all {
		if err := keeper.Save(ctx, topic, positions); err != nil {
			return err
		}
	}
	return nil
}

// saveLast tells the Keeper where windows have ended, once that is committed. A
// store has been told before the commit. The caller holds s.committing.
func (s *Session) saveLast(windows []*window) {
	if s.cfg.Positions.Keeper == nil || s.cfg.Positions.Store != "" {
		return
	}
	positions := make(savedByTopic)
	s.mu.Lock()
	for _, w := range windows {
		if s.tracker.windows[w.TopicPartition] == w && w.committed.seq > 0 {
			positions.add(w, w.committed.Offset, true)
		}
	}
	s.mu.Unlock()
	if err := positions.save(s.alive, s.cfg.Positions.Keeper); err != nil {
		s.log.Warn("cannot save the last position", "error", err)
	}
}

// checkKeeper finds a store that is behind while there is nothing to commit, as
// when it makes every record wait.
func (s *Session) checkKeeper() {
	if s.cfg.Positions.Keeper == nil {
		return
	}
	s.committing.Lock()
	defer s.committing.Unlock()
	if s.unsure {
		return
	}
	// An outage is not worth a line: records and commits report it.
	if err := s.cfg.Positions.Keeper.Check(s.alive, s.cfg.Topic, byTopic(s.owned())[s.cfg.Topic]); err != nil {
		s.endIfUnsure(s.recoverFrom(err))
	}
}

// recoverFrom acts on a Keeper's ErrBehind, and returns the error to go on with.
// The caller holds s.committing.
func (s *Session) recoverFrom(err error) error {
	if !errors.Is(err, ErrBehind) {
		return err
	}
	s.rollbacks.Add(1)
	s.reportBehind("error", err)
	if s.cfg.Positions.Recovery == ReadAgain {
		return fmt.Errorf("%w; %w", err, ErrRejoin)
	}
	// To rejoin would repeat finished work, now that the store has forgotten it.
	saved, retakeErr := s.cfg.Positions.Keeper.Load(s.alive, s.cfg.Topic)
	for _, w := range s.windowsOf(s.owned()) {
		s.mu.Lock()
		at := Saved{TopicID: w.topicID, Offset: w.finished.Offset, Metadata: w.metadata, Owner: saved[w.Partition].Owner, Serial: saved[w.Partition].Serial}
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
