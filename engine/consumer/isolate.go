package consumer

import (
	"context"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/client"
)

// openCrashSearches begins a crash search for each window that has just been opened.
// The caller holds mu, and calls the returned functions, which log, after releasing
// it.
func (s *Session) openCrashSearches(openings map[int32]opening) (lines []func()) {
	if !s.cfg.Rule.repeats() {
		return nil
	}
	explained := false
	for p, o := range openings {
		var last crashes
		if o.finding != neverRead && o.finding != recreated {
			last, _ = cutCrashes(o.commit.metadata)
		}
		w := s.tracker.windows[TopicPartition{s.cfg.Topic, p}]
		var blamed *suspect
		w.crashSearch, blamed = openCrashSearch(last, s.name, o.at.Offset, o.inherited.waiting > 0, time.Now())
		if w.crashSearch.isolating || len(w.crashSearch.suspects) > 0 {
			w.isolation = &Isolation{s, w}
		}
		if blamed != nil {
			explained = explained || !blamed.isOpen()
			lines = append(lines, func() {
				s.log.Error("the process died while this record ran alone", "topic", s.cfg.Topic,
					"partition", blamed.record.partition, "offset", blamed.record.offset, "culprit", !blamed.isOpen())
			})
		}
	}
	var isolating []int32
	for _, w := range s.tracker.windows {
		if explained {
			w.crashSearch.explain()
		}
		if _, opened := openings[w.Partition]; opened && w.crashSearch.isolating {
			isolating = append(isolating, w.Partition)
		}
	}
	if slices.Sort(isolating); len(isolating) > 0 {
		lines = append(lines, func() {
			s.log.Warn("the process keeps dying without progress, so records run one at a time", "topic", s.cfg.Topic, "partitions", isolating)
		})
	}
	signal(s.commitNow)
	return lines
}

// isolate runs the tasks that must run alone, and ends a partition's isolation when it
// is time.
func (s *Session) isolate(ctx context.Context) {
	reviews := time.NewTicker(time.Second)
	defer reviews.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-reviews.C:
			s.reviewCrashSearches()
		case <-s.aloneNow:
		}
		s.mu.Lock()
		t := s.tracker.alone
		s.mu.Unlock()
		if t == nil {
			continue
		}
		paused := false
		if s.awaitTurn(ctx, t, func() bool { paused = s.cfg.Process.pause(); return paused }) {
			s.runAlone(ctx, t)
		}
		// While a commit says that a record runs alone, no other may.
		for s.saveCrashSearches() != nil && client.Sleep(ctx, 500*time.Millisecond) {
			continue
		}
		s.mu.Lock()
		s.tracker.alone = nil
		s.wakeWorker()
		s.mu.Unlock()
		if paused {
			s.cfg.Process.resume()
		}
	}
}

func (s *Session) reviewCrashSearches() {
	var resumed []int32
	s.mu.Lock()
	for _, w := range s.tracker.windows {
		was := w.crashSearch.isolating
		if w.crashSearch.review(time.Now(), w.movesOn()); was && !w.crashSearch.isolating {
			resumed = append(resumed, w.Partition)
		}
		if w.crashSearch.unsaved() {
			signal(s.commitNow)
		}
	}
	s.mu.Unlock()
	if slices.Sort(resumed); len(resumed) > 0 {
		s.log.Info("records no longer run one at a time", "topic", s.cfg.Topic, "partitions", resumed)
	}
}

func (s *Session) saveCrashSearches() error {
	s.committing.Lock()
	defer s.committing.Unlock()
	return s.commitCrashSearches()
}

// runAlone gives t one try once the workers are idle. A stuck handler must not stop
// the instance, so it waits at most StuckAfter for any other try, and for t's own.
func (s *Session) runAlone(ctx context.Context, t *task) {
	w := t.window
	if !s.awaitTurn(ctx, t, s.cfg.Process.idle) || !s.control(ctx, t) {
		return
	}

	s.mu.Lock()
	if isWithdrawn(t) {
		s.mu.Unlock()
		return
	}
	if s.tracker.start(t); t.retryState == nil {
		t.started = now()
	}
	s.spend(1)
	// If its partition is taken away, other tasks go on. The claim makes the next task
	// that must run alone wait for this one.
	h := &claim{tries: []try{{task: t}}, spare: new(Attempt), claimed: now()}
	w.runsAlone, s.claims = t, append(s.claims, h)
	s.mu.Unlock()

	done := make(chan struct{})
	go func() {
		defer close(done)
		s.runClaim(h, 1)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.finishTries(h.tries)
		s.claims = slices.DeleteFunc(s.claims, func(other *claim) bool { return other == h })
		s.wakeWorker()
	}()
	select {
	case <-done:
	case <-ctx.Done():
	case <-w.ctx.Done():
	case <-time.After(s.cfg.StuckAfter):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w.runsAlone = nil
	w.crashSearch.endTry(false) // if someone kills a stuck process, the record is not blamed
}

// control waits out the control period, if t's partition has one due. No record runs
// meanwhile, so a death in it has another cause. It reports whether t is still to run.
func (s *Session) control(ctx context.Context, t *task) bool {
	q := &t.window.crashSearch
	s.mu.Lock()
	period := q.controlDue
	if period > 0 {
		q.do(idling)
	}
	s.mu.Unlock()
	if period == 0 {
		return true
	}

	s.log.Warn("running no record for a while, to see whether the process dies without one", "for", period.String())
	signal(s.commitNow)
	var since instant
	survived := s.awaitTurn(ctx, t, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if since == 0 && !q.unsaved() {
			since = now()
		}
		return since != 0 && since.age() >= period
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if survived {
		q.endControl(time.Now())
	} else {
		q.do(working)
	}
	return survived
}

// awaitTurn polls ready, and reports false if t is withdrawn first.
func (s *Session) awaitTurn(ctx context.Context, t *task, ready func() bool) bool {
	for {
		s.mu.Lock()
		gone := isWithdrawn(t)
		s.mu.Unlock()
		if gone || ready() {
			return !gone
		}
		if !client.Sleep(ctx, 2*time.Millisecond) {
			return false
		}
	}
}
