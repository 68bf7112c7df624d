package consumer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// pollRecords is how far one poll can take a window past its limit.
	pollRecords = 500
	// patience is how long a full window may hold up polling. Pausing its
	// partition frees the others, but throws away what was already fetched.
	patience = 20 * time.Millisecond
	// commitPatience takes its place for a window that the next commit will free.
	commitPatience = 250 * time.Millisecond
)

func (s *Session) poll(ctx context.Context) {
	cl := s.member.Client()
	for ctx.Err() == nil {
		// Rebalances wait from here to AllowRebalance, so these records cannot
		// land in the window of a later assignment.
		fetches := cl.PollRecords(ctx, pollRecords)
		if ctx.Err() == nil {
			for _, fetch := range fetches {
				for _, topic := range fetch.Topics {
					for _, partition := range topic.Partitions {
						s.receive(topic, partition)
					}
				}
			}
		}
		cl.AllowRebalance()
		if s.holdBack(ctx) {
			s.syncPauses()
		}
	}
}

func (s *Session) receive(topic kgo.FetchTopic, fetch kgo.FetchPartition) {
	loss, truncated := errors.AsType[*kgo.ErrDataLoss](fetch.Err)
	if truncated {
		s.reportLoss("the log was truncated", "partition", loss.Partition, "records", max(0, loss.ConsumedTo-loss.ResetTo), "error", loss)
	} else if fetch.Err != nil {
		s.log.Warn("fetch failed", "partition", fetch.Partition, "error", fetch.Err)
	}

	tasks := newTasks(fetch.Records, topic.TopicID, s.cfg.Order)
	s.mu.Lock()
	w := s.board.windows[fetch.Partition]
	if w == nil || w.draining || topic.Topic != s.cfg.Topic {
		s.mu.Unlock()
		return
	}
	if truncated {
		w.next = loss.ResetTo
	}
	expected := w.next
	w.arrive(tasks)
	s.board.admit(w)
	s.changed(w)
	s.wakeWorker()
	s.mu.Unlock()

	// The client recovers from both of these without a word.
	if len(fetch.Records) == 0 {
		return
	}
	if first := fetch.Records[0].Offset; first < expected {
		s.reportLoss("the log ends before the group's position", "partition", fetch.Partition, "offset", expected, "resumed_at", first)
	} else if first > expected && fetch.LogStartOffset > expected {
		// A gap alone proves nothing: compaction and aborted writes leave gaps.
		s.reportDeleted(fetch.Partition, expected, first)
	}
}

func (s *Session) reportDeleted(partition int32, from, to int64) {
	s.reportLoss("records were deleted before they were read; raise the topic's retention or keep the lag lower",
		"partition", partition, "offset", from, "records", to-from)
}

// holdBack waits a little for full windows to make room, and reports whether
// it had to mark any as paused.
func (s *Session) holdBack(ctx context.Context) (paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	full := func(w *window) bool { return !w.paused && w.exceeds(s.board.share) }
	roomy := func() bool {
		for _, w := range s.board.windows {
			if full(w) && !w.early {
				return false
			}
		}
		return true
	}
	if !roomy() {
		limit := patience
		for _, w := range s.board.windows {
			if full(w) && len(w.outputs) > len(w.tasks) {
				limit = commitPatience
			}
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		s.await(ctx, roomy)
	}
	for _, w := range s.board.windows {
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
	var want []int32
	s.mu.Lock()
	for p, w := range s.board.windows {
		if w.paused {
			want = append(want, p)
		}
	}
	s.mu.Unlock()

	cl := s.member.Client()
	if pause := without(want, s.paused); len(pause) > 0 {
		cl.PauseFetchPartitions(map[string][]int32{s.cfg.Topic: pause})
	}
	if resume := without(s.paused, want); len(resume) > 0 {
		cl.ResumeFetchPartitions(map[string][]int32{s.cfg.Topic: resume})
	}
	s.paused = want
}

func without(all, some []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(all), func(p int32) bool { return slices.Contains(some, p) })
}

// pace admits records as they fall due and resumes partitions that have room,
// which the polling goroutine cannot do while it waits for a fetch.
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
		for _, w := range s.board.windows {
			s.board.admit(w)
			if w.timed = w.early; w.timed {
				next = min(next, s.board.dueIn(w))
			}
			s.changed(w)
		}
		s.wakeWorker()
		s.mu.Unlock()
		s.syncPauses()
		timer.Reset(next)
	}
}
