package consumer

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// A quick try costs little more than a turn at the consumer's lock does.
	quick = 50 * time.Microsecond
	// Every quickPerTask quick tries add a task to a hand, up to maxHand.
	quickPerTask, maxHand = 32, 64
	// handPatience is how long a slow try can hold up the rest of its hand.
	handPatience = 2 * time.Millisecond
)

// A streak counts the latest quick tries. A slow one halves it.
type streak int

func (s *streak) note(took time.Duration) {
	if took < quick {
		*s = min(*s+1, (maxHand-1)*quickPerTask)
	} else {
		*s /= 2
	}
}

// A hand is the tasks that a worker has taken at once, each of another lane.
// It is a single task unless the handler has been quick.
type hand struct {
	tries []try
	// at is the index of the running try, or recalled. The worker owns that try.
	// The others belong to whoever holds the consumer's lock.
	at atomic.Int32
	// unsettled are the tries that the board has not heard back about. The
	// consumer's lock guards it.
	unsettled []try
	dealt     instant // zero while the worker is idle; the same lock guards it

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
	h := &hand{spare: new(Attempt)}
	c.mu.Lock()
	c.hands = append(c.hands, h)
	for !c.stopped {
		n := c.deal(h)
		if c.board.alone != nil {
			signal(c.aloneNow)
		}
		if n == 0 {
			c.work.Wait()
			continue
		}
		c.wakeWorker() // each worker wakes the next
		c.mu.Unlock()
		c.play(h, n)
		c.lockAwake()
		c.settle(h.unsettled)
	}
	h.unsettled = nil
	c.mu.Unlock()
}

// lockAwake locks mu. A turn at it is shorter than a sleep on it, and workers
// that sleep there are woken one by one while cores stand idle. So a worker first
// lets others run, and tries again; but not on many cores, which that could all
// keep busy.
func (c *Consumer) lockAwake() {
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
func (c *Consumer) deal(h *hand) int {
	h.tries = h.tries[:0]
	var dealt instant
	for range 1 + min(int(c.streak)/quickPerTask, c.board.sched.pending()/c.cores) {
		t := c.board.next()
		if t == nil {
			break
		}
		if dealt == 0 {
			dealt = now()
		}
		if t.trouble == nil {
			t.started = dealt
		}
		h.tries = append(h.tries, try{task: t})
	}
	h.unsettled, h.dealt = h.tries, dealt
	h.at.Store(0)
	return len(h.tries)
}

// play runs the n tries of h, or as many as it can before a recall.
func (c *Consumer) play(h *hand, n int) {
	if n > 1 {
		defer time.AfterFunc(handPatience, func() { c.recall(h) }).Stop()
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

// settle tells the board of tries that are over. The caller holds mu.
func (c *Consumer) settle(tries []try) {
	for _, try := range tries {
		c.streak.note(try.took)
		c.tally.tried(try.took)
		if !try.failed {
			c.tally.finished(try.outcome, try.behind)
			c.board.succeed(try.task)
			c.changed(try.task.window)
		}
	}
	clear(tries)
}

// recall leaves a worker only the try that it is running, so that a slow record
// holds up neither the other keys of its hand nor their commit. A late timer may
// recall the next hand instead, which is as safe: its first try always runs.
func (c *Consumer) recall(h *hand) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := int(h.at.Swap(recalled))
	if at == recalled || at >= len(h.unsettled) {
		return // it is recalled already, or played out
	}
	c.settle(h.unsettled[:at])
	c.streak.note(handPatience)
	for _, try := range h.unsettled[at+1:] {
		c.board.putBack(try.task)
		c.changed(try.task.window)
	}
	clear(h.unsettled[at+1:])
	h.unsettled = h.unsettled[at : at+1]
	c.wakeWorker()
}
