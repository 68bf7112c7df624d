package consumer

import (
	"errors"
	"fmt"
	"time"
)

// checkInterval is how soon an idle consumer notices that its store is behind.
const checkInterval = time.Second

// save gives the Keeper the positions that are about to be committed. The caller
// holds s.committing.
func (s *Session) save(marks []mark) error {
	keeper := s.cfg.Positions.Keeper
	if keeper == nil {
		return nil
	}
	positions := make(map[int32]Saved, len(marks))
	for _, m := range marks {
		w := m.window
		positions[w.partition] = Saved{TopicID: w.topicID, Offset: m.at.Offset, Metadata: w.metadata, Exact: m.at.seq == w.began.seq}
	}
	if err := keeper.Save(s.alive, s.cfg.Topic, positions); err != nil {
		return s.recoverFrom(fmt.Errorf("saving the position: %w", err))
	}
	return nil
}

// saveLast tells the Keeper where windows have ended, once that is committed. A
// store has been told before the commit. The caller holds s.committing.
func (s *Session) saveLast(windows []*window) {
	if s.cfg.Positions.Keeper == nil || s.cfg.Positions.Store != "" {
		return
	}
	positions := make(map[int32]Saved, len(windows))
	s.mu.Lock()
	for _, w := range windows {
		if s.board.windows[w.partition] == w && w.committed.seq > 0 {
			positions[w.partition] = Saved{TopicID: w.topicID, Offset: w.committed.Offset, Metadata: w.metadata, Exact: true}
		}
	}
	s.mu.Unlock()
	if err := s.cfg.Positions.Keeper.Save(s.alive, s.cfg.Topic, positions); err != nil {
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
	if err := s.cfg.Positions.Keeper.Check(s.alive, s.cfg.Topic, s.owned()); err != nil {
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
		at := Saved{TopicID: w.topicID, Offset: w.finished.Offset, Metadata: w.metadata, Owner: saved[w.partition].Owner, Serial: saved[w.partition].Serial}
		s.mu.Unlock()
		if retakeErr == nil {
			retakeErr = s.cfg.Positions.Keeper.Take(s.alive, s.cfg.Topic, w.partition, at)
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
