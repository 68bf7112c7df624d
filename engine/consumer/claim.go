package consumer

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// A quick try costs little more than a turn at the consumer's lock does.
	fastTry = 50 * time.Microsecond
	// Every fastPerTask quick tries add a task to a claim, up to maxClaim.
	fastPerTask, maxClaim = 32, 64
	// recallAfter is how long a slow try can hold up the rest of its claim.
	recallAfter = 2 * time.Millisecond
)

// A streak counts the latest quick tries. A slow one halves it.
type fastStreak int

func (s *fastStreak) note(took time.Duration) {
	if took < fastTry {
		*s = min(*s+1, (maxClaim-1)*fastPerTask)
	} else {
		*s /= 2
	}
}

// A claim is the tasks that a worker has taken at once, each of another lane.
// It is a single task unless the handler has been quick.
type claim struct {
	tries []try
	// at is the index of the running try, or recalled. The worker owns that try.
	// The others belong to whoever holds the consumer's lock.
	at atomic.Int32
	// unsettled are the tries that the tracker has not heard back about. The
	// consumer's lock guards it.
	unreported []try
	claimed    instant // zero while the worker is idle; the same lock guards it

	spare *Attempt // most records need only one try, and so none of their own
}

const recalled = -1

// A try is one run of the Step.
type try struct {
	task    *task
	took    time.Duration
	failed  bool
	outcome Outcome
	behind  []Outcome
}

func (c *Consumer) worker() {
	h := &claim{spare: new(Attempt)}
	c.mu.Lock()
	c.claims = append(c.claims, h)
	for !c.stopped {
		n := c.claimTasks(h)
		if c.tracker.alone != nil {
			signal(c.aloneNow)
		}
		if n == 0 {
			c.work.Wait()
			continue
		}
		c.wakeWorker() // each worker wakes the next
		c.mu.Unlock()
		c.runClaim(h, n)
		c.lockYielding()
		c.finishTries(h.unreported)
	}
	h.unreported = nil
	c.mu.Unlock()
}

// lockYielding locks mu. A turn at it is shorter than a sleep on it, and workers
// that sleep there are woken one by one while cores stand idle. So a worker first
// lets others run, and tries again; but not on many cores, which that could all
// keep busy.
func (c *Consumer) lockYielding() {
	const tries, fewCores = 1000, 4
	for i := 0; i < tries && c.cores <= fewCores; i++ {
		if c.mu.TryLock() {
			return
		}
		runtime.Gosched()
	}
	c.mu.Lock()
}

// deal fills h, leaving work for the other cores, and returns its size. The
// caller holds mu.
func (c *Consumer) claimTasks(h *claim) int {
	h.tries = h.tries[:0]
	var claimed instant
	for range 1 + min(int(c.fastStreak)/fastPerTask, c.tracker.sched.pending()/c.cores) {
		t := c.tracker.next()
		if t == nil {
			break
		}
		if claimed == 0 {
			claimed = now()
		}
		if t.retryState == nil {
			t.started = claimed
		}
		h.tries = append(h.tries, try{task: t})
	}
	h.unreported, h.claimed = h.tries, claimed
	h.at.Store(0)
	return len(h.tries)
}

// play runs the n tries of h, or as many as it can before a recall.
func (c *Consumer) runClaim(h *claim, n int) {
	if n > 1 {
		defer time.AfterFunc(recallAfter, func() { c.recall(h) }).Stop()
	}
	began := now()
	for i := range int32(n) {
		try := &h.tries[i]
		t := try.task
		a := t.attempt(h.spare)
		a.envPrefix = c.cfg.Client.EnvPrefix
		err := t.window.ctx.Err() // its partition may have gone since the deal
		if err == nil {
			err = c.step(t.window.ctx, a)
		}
		ended := now()
		try.took, try.failed, began = time.Duration(ended-began), err != nil, ended
		if try.failed {
			c.backOff(t, a, err)
			h.spare = new(Attempt)
		} else {
			try.outcome, try.behind, t.outputs = a.Outcome, a.OutcomesBehind, a.Outputs
		}
		if !h.at.CompareAndSwap(i, i+1) {
			break
		}
	}
	*h.spare = Attempt{} // or it would keep its record's batch in memory
}

// settle tells the tracker of tries that are over. The caller holds mu.
func (c *Consumer) finishTries(tries []try) {
	for _, try := range tries {
		c.fastStreak.note(try.took)
		c.counters.tried(try.took)
		if !try.failed {
			c.counters.finished(try.outcome, try.behind)
			c.tracker.succeed(try.task)
			c.changed(try.task.window)
		}
	}
	clear(tries)
}

// recall leaves a worker only the try that it is running, so that a slow record
// holds up neither the other keys of its claim nor their commit. A late timer may
// recall the next claim instead, which is as safe: its first try always runs.
func (c *Consumer) recall(h *claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := int(h.at.Swap(recalled))
	if at == recalled || at >= len(h.unreported) {
		return // it is recalled already, or played out
	}
	c.finishTries(h.unreported[:at])
	c.fastStreak.note(recallAfter)
	for _, try := range h.unreported[at+1:] {
		c.tracker.putBack(try.task)
		c.changed(try.task.window)
	}
	clear(h.unreported[at+1:])
	h.unreported = h.unreported[at : at+1]
	c.wakeWorker()
}
