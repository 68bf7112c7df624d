package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
)

const (
	// pollRecords is how far one poll can take a window past its limit. Polls of
	// large records take fewer.
	pollRecords = 500
	// firstPoll replaces pollRecords while nothing is buffered, as the size of the next
	// records is then unknown.
	firstPoll = 8
	// pauseAfter is how long a full window may hold up polling before its partition is
	// paused. A pause lets the others go on, but discards what was already fetched.
	pauseAfter = 20 * time.Millisecond
	// pauseAfterCommitWait replaces pauseAfter for a window that is mostly outputs or
	// unsaved entries of its retry queue, which the next commit will free.
	pauseAfterCommitWait = 250 * time.Millisecond
	// readAhead is how many tasks may await a worker's first look before polling slows down.
	readAhead = 4000
	// minMemory is how many bytes the windows may hold together before polling waits,
	// however small their limit.
	minMemory = 16 << 20
)

func (s *Session) poll(ctx context.Context) {
	cl := s.member.Client()
	for next := firstPoll; ctx.Err() == nil; {
		// Rebalances wait from here to AllowRebalance, so these records cannot
		// land in the window of a later assignment.
		fetches, largest := cl.PollRecords(ctx, next), 0
		if ctx.Err() == nil {
			for _, fetch := range fetches {
				for _, topic := range fetch.Topics {
					for _, partition := range topic.Partitions {
						largest = max(largest, s.receive(topic, partition))
					}
				}
			}
		}
		cl.AllowRebalance()
		if s.pauseFullWindows(ctx) {
			s.syncPauses()
		}
		s.awaitWorkers(ctx)
		// Aim at a quarter of a window's share. The client knows only the average size
		// of the buffered records, so the largest of the last poll counts too.
		share, waiting := s.awaitMemory(ctx), cl.BufferedFetchRecords()
		if next = firstPoll; waiting > 0 {
			next = pollRecords
		}
		size := max(largest, int(cl.BufferedFetchBytes()/max(waiting, 1)), 1)
		next = min(max(share/4/size, 1), next)
	}
}

// awaitWorkers waits a little while the workers have plenty that they have not looked at yet.
// More would take the room that outputs need, and give the garbage collector more to read.
// Tasks behind a slow key do not count, as an idle worker has put them in their lane.
func (s *Session) awaitWorkers(ctx context.Context) {
	for range pauseAfter / time.Millisecond {
		s.mu.Lock()
		unseen := len(s.tracker.sched.fresh)
		s.mu.Unlock()
		if unseen < readAhead || !client.Sleep(ctx, time.Millisecond) {
			return
		}
	}
}

// awaitMemory waits while the windows together are well over their limit, as they can
// be if a single record is larger than a window's share. It returns that share, in
// bytes.
func (s *Session) awaitMemory(ctx context.Context) (share int) {
	for pause := time.Millisecond; ; pause = min(2*pause, pauseAfter) {
		s.mu.Lock()
		held, share := 0, s.tracker.share.Bytes
		for _, w := range s.tracker.windows {
			held += w.size().Bytes
		}
		s.mu.Unlock()
		if held < max(s.cfg.Window.Bytes*3/2, minMemory) || !client.Sleep(ctx, pause) {
			return share
		}
	}
}

// receive adds one partition's fetched records to its window, reports any data loss
// that they reveal, and returns the size of the largest.
func (s *Session) receive(topic kgo.FetchTopic, fetch kgo.FetchPartition) (largest int) {
	loss, truncated := errors.AsType[*kgo.ErrDataLoss](fetch.Err)
	if truncated {
		s.reportLoss("the log was truncated", "partition", loss.Partition, "records", max(0, loss.ConsumedTo-loss.ResetTo), "error", loss)
	} else if fetch.Err != nil && !errors.Is(fetch.Err, errNoRoom) && !errors.Is(fetch.Err, kgo.ErrMaxDecompress) {
		s.log.Warn("fetch failed", "partition", fetch.Partition, "error", s.cfg.needingRead(fetch.Err))
	}

	// A record keeps its whole batch in memory, and the window counts only the record.
	// So records are copied if a batch may be larger than a window's share.
	if s.unpacker.largest.Load() > s.shareBytes.Load() {
		fetch.Records = cloneRecords(fetch.Records)
	}
	tasks := newTasks(fetch.Records, topic.TopicID, s.cfg.Order)
	for i := range tasks {
		largest = max(largest, tasks[i].size, 1)
	}
	s.mu.Lock()
	w := s.tracker.windows[TopicPartition{topic.Topic, fetch.Partition}]
	if w == nil || w.draining {
		s.mu.Unlock()
		return largest
	}
	s.shareBytes.Store(int64(s.tracker.share.Bytes))
	if batch, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](fetch.Err); tooLarge {
		w.unreadable = &refusal{offset: batch.Offset, since: time.Now(), cause: fmt.Sprintf(
			"its batch unpacks to more than %d bytes: raise consumer.window_bytes and the memory limit, or pass over the batch with `%s --to %d:%d`",
			s.cfg.MaxBatchBytes, s.cfg.RewindCommand, batch.Partition, batch.NextOffset)}
	}
	if truncated {
		w.next = loss.ResetTo
	}
	expected := w.next
	w.arrive(tasks)
	s.tracker.admit(w)
	s.changed(w)
	s.wakeWorker()
	s.mu.Unlock()

	// The client resets its offset without an error if the log ends before it, or
	// begins after it. Both are data loss.
	if len(fetch.Records) == 0 {
		return largest
	}
	if first := fetch.Records[0].Offset; first < expected {
		s.reportLoss("the log ends before the group's position", "partition", fetch.Partition, "offset", expected, "resumed_at", first)
	} else if first > expected && fetch.LogStartOffset > expected {
		// A gap alone proves nothing: compaction and aborted writes leave gaps.
		s.reportDeleted(fetch.Partition, expected, first)
	}
	return largest
}

func (s *Session) reportDeleted(partition int32, from, to int64) {
	s.reportLoss("records were deleted before they were read; raise the topic's retention or keep the lag lower",
		"partition", partition, "offset", from, "records", to-from)
}

// pauseFullWindows waits a little for full windows to make room, and reports whether
// it had to mark any as paused.
func (s *Session) pauseFullWindows(ctx context.Context) (paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	full := func(w *window) bool { return !w.paused && w.exceeds(s.tracker.share) }
	roomy := func() bool {
		for _, w := range s.tracker.windows {
			if full(w) && !w.early {
				return false
			}
		}
		return true
	}
	if !roomy() {
		limit := pauseAfter
		for _, w := range s.tracker.windows {
			if full(w) && w.awaitsCommit() {
				limit = pauseAfterCommitWait
			}
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		s.await(ctx, roomy)
	}
	for _, w := range s.tracker.windows {
		if full(w) {
			w.paused, paused = true, true
		}
	}
	return paused
}

// syncPauses makes the client pause exactly the windows marked as paused.
func (s *Session) syncPauses() {
	s.pausing.Lock()
	defer s.pausing.Unlock()
	var want []TopicPartition
	s.mu.Lock()
	for p, w := range s.tracker.windows {
		if w.paused {
			want = append(want, p)
		}
	}
	s.mu.Unlock()

	cl := s.member.Client()
	if pause := without(want, s.paused); len(pause) > 0 {
		cl.PauseFetchPartitions(byTopic(pause))
	}
	if resume := without(s.paused, want); len(resume) > 0 {
		cl.ResumeFetchPartitions(byTopic(resume))
	}
	s.paused = want
}

func without(all, some []TopicPartition) []TopicPartition {
	return slices.DeleteFunc(slices.Clone(all), func(p TopicPartition) bool { return slices.Contains(some, p) })
}

// pace admits delayed records as they fall due, and resumes paused partitions that
// have room. The polling goroutine cannot do either while it waits for a fetch.
func (s *Session) pace(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-s.paceNow:
		}
		next := time.Second
		s.mu.Lock()
		for _, w := range s.tracker.windows {
			s.tracker.admit(w)
			if w.timed = w.early; w.timed {
				next = min(next, s.tracker.dueIn(w))
			}
			s.changed(w)
		}
		s.wakeWorker()
		s.mu.Unlock()
		s.syncPauses()
		timer.Reset(next)
	}
}
