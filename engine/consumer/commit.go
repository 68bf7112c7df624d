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

// Checkpoint is what one commit stores: offsets, and any outputs of the records that
// those offsets cover.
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

// ErrFatal marks an error that stops the consumer, such as that of a commit which can
// never succeed.
var ErrFatal = errors.New("cannot go on")

// commitTimeout bounds a commit outside a transaction, which a rebalance may be
// waiting for. It is shorter than the client's own timeout, after which the client
// would send the commit a second time.
const commitTimeout = 8 * time.Second

func (s *Session) commitRegularly(ctx context.Context) {
	regular := time.NewTicker(s.cfg.CommitInterval)
	defer regular.Stop()
	// Kafka expires an offset that is not committed again, unless the group has
	// members.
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
				continue // the previous commit has covered this request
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

// commit stores the progress that the Rule allows. With all, it also commits the
// partitions that have not moved. The caller holds s.committing.
func (s *Session) commit(all bool) error {
	return errors.Join(s.commitProgress(all), s.commitCrashSearches())
}

func (s *Session) commitProgress(all bool) error {
	if s.cfg.Positions.Recovery == NeverRepeat {
		// Commit the starting offsets before the Keeper is told that its position is no
		// longer exact. Otherwise a new group that crashed in between would look like
		// one that Kafka has forgotten, and would refuse to start.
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
	marks, err := s.flushQueues(marks)
	return errors.Join(err, s.commitMarks(marks))
}

// commitCrashSearches commits the metadata of the crash searches that have changed. It
// moves no offset, so it involves neither the Keeper nor any output. The caller holds
// s.committing.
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

// endIfUnsure ends the session if err is ErrRejoin or ErrFatal, after which it must
// make no further commit, and reports whether it did. The caller holds s.committing.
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
	// The Keeper comes first, so that a store is behind the group's commit only if it
	// has lost writes.
	if err := s.save(marks); err != nil {
		return err
	}
	return s.send(marks)
}

func (s *Session) send(marks []mark) error {
	point := Checkpoint{Group: s.cfg.Group, Commits: make(map[TopicPartition]Commit, len(marks))}
	var outputs [][]Output
	versions, longest := make([]int, len(marks)), 0
	s.mu.Lock()
	for i, m := range marks {
		w := m.window
		w.crashSearch.untried = w.queue.hasUntried()
		said := w.crashSearch.report(m.at.Offset, m.extent.waiting > 0).addTo(w.metadata)
		said = m.extent.addTo(said, commitID{w.topicID, w.Partition, m.at.Offset}, s.metadataLimit)
		point.Commits[w.TopicPartition], longest = Commit{w.storable(m.at.EpochOffset), w.topicID, said}, max(longest, len(said))
		outputs, versions[i] = append(outputs, m.outputs), w.crashSearch.version
		if len(m.outputs) == 0 {
			w.offered, w.offeredExtent = m.at, m.extent
		}
	}
	s.mu.Unlock()
	point.Outputs = slices.Concat(outputs...)
	err := s.member.Commit(s.alive, point)
	if !errors.Is(err, ErrFatal) {
		s.endAfterStray()
	}
	if err != nil {
		s.shortenMetadata(err, longest)
		if _, isOutput := errors.AsType[*OutputError](err); isOutput {
			return err
		}
		return s.cfg.needingRead(err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for i, m := range marks {
		if q := m.window.queue; q != nil && !m.window.crashSearch.counted() {
			signal(q.stir)
		}
		m.window.crashSearch.stored = versions[i]
		s.tracker.confirm(m)
		s.changed(m.window)
	}
	s.wakeWorker()
	return nil
}
