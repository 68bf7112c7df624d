package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
)

// Checkpoint is the content of one commit.
type Checkpoint struct {
	Group   string
	Commits map[TopicPartition]Commit
	Outputs []Output
}

// Commit is one partition's part of a Checkpoint.
type Commit struct {
	kgo.EpochOffset
	TopicID  [16]byte
	Metadata string
}

// ErrFatal marks an error of a commit as one that stops the consumer.
var ErrFatal = errors.New("cannot go on")

// commitTimeout bounds a plain commit, which a rebalance may be waiting for. It
// is shorter than the client's own, after which it would send a second copy.
const commitTimeout = 8 * time.Second

func (s *Session) commitRegularly(ctx context.Context) {
	regular := time.NewTicker(s.cfg.CommitInterval)
	defer regular.Stop()
	// Kafka forgets an offset that no member holds and nobody renews.
	renewal := time.NewTicker(time.Minute)
	defer renewal.Stop()
	checks := time.NewTicker(checkInterval)
	defer checks.Stop()
	for failed := false; ; {
		all := false
		select {
		case <-ctx.Done():
			return
		case <-regular.C:
		case <-s.commitNow:
			if !failed && !s.commitAgain.Swap(false) && !s.commitNeeded() {
				continue // the commit that was under way has seen to it
			}
		case <-renewal.C:
			all = true
		case <-checks.C:
			s.checkKeeper()
			continue
		}
		s.committing.Lock()
		failed = s.commit(all) != nil
		s.committing.Unlock()
		if failed && client.Sleep(ctx, 500*time.Millisecond) {
			signal(s.commitNow)
		}
	}
}

func (s *Session) commitNeeded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(s.tracker.windows)), s.tracker.needsCommit)
}

// commit stores what the rule allows; with all, even where nothing has moved.
// The caller holds s.committing.
func (s *Session) commit(all bool) error {
	return errors.Join(s.commitProgress(all), s.commitCrashSearches())
}

func (s *Session) commitProgress(all bool) error {
	if s.cfg.Positions.Recovery == NeverRepeat {
		// The Keeper is told that a position is no longer exact only once the
		// group has one. Or a new group that crashed would look like a forgotten one.
		s.mu.Lock()
		first := s.tracker.firstMarks()
		s.mu.Unlock()
		if err := s.commitMarks(first); err != nil {
			return err
		}
	}
	s.mu.Lock()
	marks := slices.DeleteFunc(s.tracker.marks(all), func(m mark) bool { return m.window.awaitsRetry(time.Now()) })
	s.mu.Unlock()
	return s.commitMarks(marks)
}

// commitCrashSearches stores what the inquests have still to say. It moves no offset, so it
// needs neither the Keeper nor any output. The caller holds s.committing.
func (s *Session) commitCrashSearches() error {
	s.mu.Lock()
	marks := s.tracker.crashSearchMarks()
	s.mu.Unlock()
	if len(marks) == 0 || s.unsure {
		return nil
	}
	err := s.send(marks)
	if err != nil {
		s.endIfUnsure(fmt.Errorf("committing: %w", err))
		s.log.Warn("commit failed", "error", err)
	}
	return err
}

func (s *Session) commitMarks(marks []mark) error {
	var refusals []*OutputError
	for len(marks) > 0 && !s.unsure {
		err := s.store(marks)
		if err == nil {
			break
		}
		refused, ok := errors.AsType[*OutputError](err)
		if ended := s.endIfUnsure(fmt.Errorf("committing: %w", err)); ended || !ok {
			s.log.Warn("commit failed", "error", err)
			return err
		}
		// Only what comes after that record in its partition has to wait.
		marks = stopBefore(marks, refused.Output)
		refusals = append(slices.DeleteFunc(refusals, func(e *OutputError) bool { return e.TopicPartition() == refused.TopicPartition() }), refused)
	}
	for _, refused := range refusals {
		s.dealWith(refused)
	}
	return nil
}

// endIfUnsure ends the session if err leaves it without a position to go on
// from, and reports whether it did. The caller holds s.committing.
func (s *Session) endIfUnsure(err error) bool {
	if !errors.Is(err, ErrRejoin) && !errors.Is(err, ErrFatal) {
		return false
	}
	s.unsure = true
	s.end(err)
	s.close(s.windowsOf(s.owned())) // their work can no longer be committed
	return true
}

func (s *Session) store(marks []mark) error {
	// First, so that a store is never behind a commit unless it has lost writes.
	if err := s.save(marks); err != nil {
		return err
	}
	return s.send(marks)
}

func (s *Session) send(marks []mark) error {
	point := Checkpoint{Group: s.cfg.Group, Commits: make(map[TopicPartition]Commit, len(marks))}
	var outputs [][]Output
	versions := make([]int, len(marks))
	s.mu.Lock()
	for i, m := range marks {
		w := m.window
		point.Commits[w.TopicPartition] = Commit{m.at.EpochOffset, w.topicID, w.crashSearch.report(m.at.Offset).addTo(w.metadata)}
		outputs, versions[i] = append(outputs, m.outputs), w.crashSearch.version
	}
	s.mu.Unlock()
	point.Outputs = slices.Concat(outputs...)
	if err := s.member.Commit(s.alive, point); err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for i, m := range marks {
		m.window.crashSearch.stored = versions[i]
		s.tracker.confirm(m)
		s.changed(m.window)
	}
	s.wakeWorker()
	return nil
}
