package consumer

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// A try is fast if it takes less than fastTry. Taking the consumer's lock for each
	// such try would cost nearly as much as the try itself.
	fastTry = 50 * time.Microsecond
	// A claim grows by one task for every fastPerTask fast tries, up to maxClaim tasks.
	fastPerTask, maxClaim = 32, 64
	// recallAfter is how long a slow try can delay the other tasks of its claim.
	recallAfter = 2 * time.Millisecond
	// While tries take less than briefTry, reading the clock is a large part of their cost.
	// They are then timed together, timedTogether at a time, and the last is charged for all.
	briefTry, timedTogether = 2 * time.Microsecond, 16
)

// A fastStreak counts recent fast tries. Each slow try halves it.
type fastStreak int

func (s *fastStreak) note(took time.Duration) {
	if took < fastTry {
		*s = min(*s+1, (maxClaim-1)*fastPerTask)
	} else {
		*s /= 2
	}
}

// A claim is the tasks that a worker takes at once, so that it needs the consumer's
// lock less often. No two are in the same lane. It is a single task unless recent
// tries have been fast.
type claim struct {
	tries []try
	// at is the index of the running try, or the constant recalled. The worker owns the
	// running try. The others belong to whoever holds the consumer's lock.
	at atomic.Int32
	// unreported are the tries whose results the tracker has not been given yet. The
	// consumer's lock guards it.
	unreported []try
	claimed    instant // when it was taken, or zero while idle; the same lock guards it

	// These are the worker's own.
	records []*kgo.Record // of the tries, until they are warmed
	spare   *Attempt      // reused, so that a record that succeeds at once allocates none
	timer   *time.Timer   // recalls it
	brief   bool          // the tries that were timed last took less than briefTry each
}

const recalled = -1

// A try is one run of the Step.
type try struct {
	task    *task
	began   instant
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

// lockYielding locks mu. The lock is held for less time than it takes to sleep and
// wake, and workers that sleep on it are woken one by one while cores stand idle. So a
// worker first spins for some microseconds, and then yields and tries again. To yield at once
// would leave its lanes taken while other workers run, whose claims would then be small. With
// many cores it does neither, because the retries could keep them all busy.
func (c *Consumer) lockYielding() {
	const spins, yields, fewCores = 20_000, 1000, 4
	for i := 0; i < spins+yields && c.cores <= fewCores; i++ {
		if c.mu.TryLock() {
			return
		}
		if i >= spins {
			runtime.Gosched()
		}
	}
	c.mu.Lock()
}

// claimTasks fills h with tasks that can run, leaving enough for the other cores, and
// returns how many it took. The caller holds mu.
func (c *Consumer) claimTasks(h *claim) int {
	h.tries = h.tries[:0]
	var claimed instant
	for range c.allowance(1 + min(int(c.fastStreak)/fastPerTask, c.tracker.sched.pending()/c.cores)) {
		if c.cfg.Process.paused.Load() {
			break
		}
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
		h.tries, h.records = append(h.tries, try{task: t}), append(h.records, t.record)
	}
	c.spend(len(h.tries))
	h.unreported, h.claimed = h.tries, claimed
	h.at.Store(0)
	return len(h.tries)
}

// runClaim runs the n tries of h in order, and stops early if h is recalled.
func (c *Consumer) runClaim(h *claim, n int) {
	var shared *claim
	if n > 1 {
		shared = h
		defer c.recallLater(h).Stop()
		warm(h.records)
	}
	clear(h.records)
	h.records = h.records[:0]
	deadlines := make([][2]lazyDeadline, n) // for each try's decoder and handler
	began, untimed := now(), 0
	for i := range int32(n) {
		try := &h.tries[i]
		t := try.task
		a := t.attempt(h.spare)
		a.client, a.began, a.claim, a.deadlines = &c.cfg.Client, began, shared, deadlines[i][:]
		err := t.window.ctx.Err() // its partition may have gone since the task was claimed
		if err == nil {
			err = t.verdict()
		}
		if err == nil {
			err = c.step(t.window.ctx, a)
		}
		try.began, try.failed = began, err != nil
		if untimed++; !h.brief || untimed == timedTogether || int(i) == n-1 || h.at.Load() == recalled {
			ended := now()
			try.took, began = time.Duration(ended-began), ended
			h.brief, untimed = try.took < time.Duration(untimed)*briefTry, 0
		}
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

// finishTries counts tries that have ended, and reports the successful ones to the
// tracker. The failed ones were reported by backOff. The caller holds mu.
func (c *Consumer) finishTries(tries []try) {
	for i := range tries {
		try := &tries[i]
		c.fastStreak.note(try.took)
		c.counters.tried(try.took)
		if !try.failed {
			c.counters.finished(try.outcome, try.behind)
			c.tracker.noteOutcome(try.task, try.outcome, try.began)
			c.tracker.succeed(try.task)
		}
		if w := try.task.window; i+1 == len(tries) || tries[i+1].task.window != w {
			c.changed(w)
		}
	}
	clear(tries)
}

// recallLater returns the timer that it has set to recall h.
func (c *Consumer) recallLater(h *claim) *time.Timer {
	if h.timer == nil {
		h.timer = time.AfterFunc(recallAfter, func() { c.recall(h) })
	} else {
		h.timer.Reset(recallAfter)
	}
	return h.timer
}

// recall takes back all of a claim but the running try: it reports the tries that have
// ended, and queues again those that have not begun. So a slow record delays neither
// the other keys of its claim nor their commit. A late timer may recall the worker's
// next claim instead, which is safe, since a claim's first try always runs.
func (c *Consumer) recall(h *claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := int(h.at.Swap(recalled))
	if at == recalled || at >= len(h.unreported) {
		return // it has been recalled already, or all its tries have ended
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
