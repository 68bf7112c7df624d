package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/client"
)

const (
	// failureCommitGap is the least time between the commits that save failed attempts.
	failureCommitGap = 200 * time.Millisecond
	// queueTick is the least time for which a queue's goroutine sleeps, so that keys that fall
	// due close together are woken together.
	queueTick    = 10 * time.Millisecond
	trimInterval = time.Minute
)

// takeQueueRow takes the row in which the store saves the end of a partition's log, and
// returns that end. It is called after the partition's own row is taken. In between, the last
// owner may still save the end without the position, which only repeats records.
func (s *Session) takeQueueRow(ctx context.Context, partition int32, o opening) (int64, error) {
	if !s.cfg.savesQueues() {
		return WholeLog, nil
	}
	at := Saved{TopicID: o.topicID, Offset: WholeLog, Metadata: o.metadata, Owner: o.queueRow.Owner, Serial: o.queueRow.Serial}
	// If another tool has moved the offsets past the store's, nothing would be read again to
	// make up for the updates that were voided.
	if skips := o.finding == adopted && o.commit.Offset > o.saved.Offset; o.queueRow.Serial != 0 && !skips {
		at.Offset = o.queueRow.Offset
	}
	if at.Offset == WholeLog && o.finding == storeBehind {
		at.Offset = 0 // the store is from before any record was set aside
	}
	return at.Offset, s.cfg.Positions.Keeper.Take(ctx, s.cfg.Topic, queueRow(partition), at)
}

// serveQueue loads a window's queue, and feeds its due entries to the workers until the window
// closes. Only the commits write to the log.
func (s *Session) serveQueue(w *window, o opening) {
	if !s.loadQueue(w, o) {
		return
	}
	q, timer := w.queue, time.NewTimer(0)
	defer timer.Stop()
	var listened, committed time.Time
	for trimmed := time.Now(); w.ctx.Err() == nil; {
		s.mu.Lock()
		wants, room := s.tracker.reload(w)
		pause := min(time.Until(q.nextDue), time.Second)
		if left := failureCommitGap - time.Since(committed); q.failed && left > 0 {
			pause = min(pause, left)
		} else if q.failed {
			q.commitDue, committed = true, time.Now()
		}
		listens := len(q.keys) > 0 && time.Since(listened) >= time.Second
		s.changed(w)
		s.wakeWorker()
		s.mu.Unlock()

		var err error
		if len(wants) > 0 {
			err = s.readQueue(w, wants, room)
		}
		if listens {
			listened, err = time.Now(), errors.Join(err, s.listen(w))
		}
		if time.Since(trimmed) >= trimInterval {
			trimmed, err = time.Now(), errors.Join(err, q.log.Trim(w.ctx))
		}
		if err != nil && !s.outlast(w, "using the retry queue", err) {
			return
		}
		if len(wants) == 0 {
			timer.Reset(max(pause, queueTick))
			select {
			case <-w.ctx.Done():
			case <-q.stir:
				client.Sleep(w.ctx, time.Millisecond) // or each finished task would cause a look at every due key
			case <-timer.C:
			}
		}
	}
}

func (s *Session) loadQueue(w *window, o opening) bool {
	taken, err := s.cfg.Retries.Queue.Take(w.ctx, w.Partition, o.queueEnd)
	for ; err != nil; taken, err = s.cfg.Retries.Queue.Take(w.ctx, w.Partition, o.queueEnd) {
		s.noteTrouble(w, err)
		if !s.outlast(w, "loading the retry queue", err) {
			return false
		}
	}
	expected := o.queueEnd
	if expected == WholeLog {
		for err := s.saveFirstEnd(w, taken.Log.End()); err != nil; err = s.saveFirstEnd(w, taken.Log.End()) {
			s.noteTrouble(w, err)
			if !s.outlast(w, "saving the end of the retry queue", err) {
				return false
			}
		}
		expected = o.inherited.queueEnd
	}
	if taken.Incomplete || taken.Reached < expected && (o.inherited.waiting > 0 || o.finding != committed) {
		s.reportLoss("records that waited for a retry have been deleted from the retry topic", "partition", w.Partition, "waiting_at_last_commit", o.inherited.waiting)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tracker.unproven += w.queue.load(taken)
	w.queue.trouble = nil
	if w.queue.records != o.inherited.waiting || taken.Reached < expected {
		w.changes++
	}
	s.tracker.admit(w)
	return true
}

// saveFirstEnd replaces WholeLog in the store before any record runs. A backup that still had it
// would keep what was set aside later, and that would overtake the records which are read again.
func (s *Session) saveFirstEnd(w *window, end int64) error {
	if !s.cfg.savesQueues() {
		return nil
	}
	s.savingFirstEnd.Lock()
	defer s.savingFirstEnd.Unlock()
	s.committing.Lock()
	defer s.committing.Unlock()
	if err := w.ctx.Err(); err != nil { // the partition may have been taken again since
		return err
	}
	row := map[int32]Saved{queueRow(w.Partition): {TopicID: w.topicID, Offset: end, Metadata: w.metadata}}
	if err := s.cfg.Positions.Keeper.Save(s.alive, w.Topic, row); err != nil {
		err = s.recoverFrom(err)
		s.endIfUnsure(err)
		return err
	}
	w.queue.savedEnd = end
	return nil
}

// outlast logs an error of a window's queue and pauses. It reports whether to try again.
func (s *Session) outlast(w *window, doing string, err error) bool {
	switch {
	case w.ctx.Err() != nil:
		return false
	case errors.Is(err, ErrRejoin) || errors.Is(err, ErrFatal):
		s.end(fmt.Errorf("%s of partition %d: %w", doing, w.Partition, err))
		return false
	}
	s.log.Warn(doing+" failed", "topic", w.Topic, "partition", w.Partition, "error", err)
	return client.Sleep(w.ctx, time.Second)
}

// noteTrouble makes Status show why a partition does not move.
func (s *Session) noteTrouble(w *window, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := w.queue
	if q.trouble == nil {
		q.trouble = &refusal{offset: max(w.began.Offset, w.committed.Offset), since: time.Now()}
	}
	q.trouble.cause = "the retry queue is unavailable: " + err.Error()
	q.trouble.failures++
}

func (s *Session) readQueue(w *window, wants []Want, room Limit) error {
	pages, err := w.queue.log.Read(w.ctx, wants, room)
	if err != nil {
		return err
	}
	s.mu.Lock()
	lost := s.tracker.loadPages(w, wants, pages)
	s.wakeWorker()
	s.mu.Unlock()
	if lost > 0 {
		s.reportLoss("records that waited for a retry have been deleted from the retry topic", "partition", w.Partition, "records", lost)
	}
	return nil
}

func (s *Session) listen(w *window) error {
	ids, err := w.queue.log.Woken(w.ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		w.queue.makeDue(id, time.Now())
		w.changes++
		signal(w.queue.stir)
	}
	return err
}

// flushQueues stores the marks' updates, which must come before their commit. It returns the
// marks that may be committed: a log that cannot be written holds up only its partition. The
// caller holds s.committing.
func (s *Session) flushQueues(marks []mark) ([]mark, error) {
	if !slices.ContainsFunc(marks, func(m mark) bool { return m.flush != nil }) {
		return marks, nil
	}
	errs := make([]error, len(marks))
	var appends sync.WaitGroup
	for i, m := range marks {
		if m.flush != nil {
			appends.Go(func() { errs[i] = s.flushQueue(&marks[i]) })
		}
	}
	appends.Wait()
	var stored []mark
	for i, m := range marks {
		if errs[i] == nil {
			stored = append(stored, m)
		}
	}
	err := errors.Join(errs...)
	if err != nil {
		s.endIfUnsure(err)
		s.log.Warn("commit failed", "error", err)
	}
	return stored, err
}

func (s *Session) flushQueue(m *mark) error {
	w := m.window
	at, err := w.queue.log.Append(s.alive, m.flush.Update)
	if err != nil {
		s.noteTrouble(w, err)
		return fmt.Errorf("writing the retry queue of partition %d: %w", w.Partition, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w.queue.flushed(m.flush, at)
	w.queue.trouble, m.extent.queueEnd = nil, w.queue.end
	s.changed(w)
	return nil
}
