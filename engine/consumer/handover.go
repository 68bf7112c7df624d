package consumer

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/client"
)

// handOver gives partitions up in good order: it lets their work finish until
// a deadline, abandons the rest, and commits.
func (s *Session) handOver(partitions []TopicPartition) {
	windows := s.windowsOf(partitions)
	if len(windows) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(s.alive, s.cfg.ShutdownTimeout/2)
	defer cancel()

	s.mu.Lock()
	for _, w := range windows {
		s.tracker.drain(w)
	}
	s.wakeWorker()
	s.await(ctx, func() bool {
		return !slices.ContainsFunc(windows, func(w *window) bool { return w.open > 0 && !w.closed })
	})
	s.mu.Unlock()
	s.close(windows)

	s.committing.Lock()
	defer s.committing.Unlock()
	s.mu.Lock()
	for _, w := range windows {
		w.crashSearch.handOver()
	}
	s.mu.Unlock()
	// If this keeps failing, the next owner starts from the commit before.
	err := s.commit(true)
	for giveUp := time.Now().Add(2 * time.Second); err != nil && time.Now().Before(giveUp) && client.Sleep(s.alive, 200*time.Millisecond); {
		err = s.commit(true)
	}
	if err == nil && !s.unsure {
		s.saveLast(windows)
	}
	s.remove("partitions revoked", windows)
}

// lose gives up partitions that may have another owner already, and commits
// nothing for them.
func (s *Session) lose(partitions []TopicPartition) {
	windows := s.windowsOf(partitions)
	s.close(windows)
	s.remove("partitions lost", windows)

	// A commit under way must end before the client joins again: with the new
	// membership, a broker would accept it.
	s.committing.Lock()
	defer s.committing.Unlock()
}

// close abandons the windows' unfinished work. Their handlers are cancelled
// only afterwards, so one that takes cancellation for success counts for nothing.
func (s *Session) close(windows []*window) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range windows {
		if !w.closed {
			s.tracker.close(w)
			w.abandon()
			s.changed(w)
		}
	}
	s.wakeWorker()
}

func (s *Session) remove(why string, windows []*window) {
	var partitions []int32
	unfinished := 0
	s.mu.Lock()
	for _, w := range windows {
		if s.tracker.remove(w) {
			partitions = append(partitions, w.Partition)
			unfinished += w.abandoned()
		}
	}
	s.mu.Unlock()
	signal(s.paceNow) // a pause would outlive the assignment
	if slices.Sort(partitions); len(partitions) > 0 {
		s.log.Info(why, "partitions", partitions, "abandoned", unfinished)
	}
}

func (s *Session) owned() []TopicPartition {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Keys(s.tracker.windows), TopicPartition.compare)
}

func (s *Session) windowsOf(partitions []TopicPartition) []*window {
	s.mu.Lock()
	defer s.mu.Unlock()
	var windows []*window
	for _, p := range partitions {
		if w := s.tracker.windows[p]; w != nil {
			windows = append(windows, w)
		}
	}
	return windows
}
