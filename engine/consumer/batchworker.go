package consumer

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"
)

// outagesBeforeSplit is how often a batch is tried again whole after an Outage. One that
// lasts may concern only some of its records, such as a row that stays locked, or be due to
// the batch's own size.
const outagesBeforeSplit = 3

// batchWorker takes the place of worker under Config.Batching.
func (c *Consumer) batchWorker() {
	h := &claim{spare: new(Attempt)}
	c.mu.Lock()
	c.claims = append(c.claims, h)
	for !c.stopped {
		tasks := c.claimBatch(h)
		if tasks == nil {
			c.work.Wait()
			continue
		}
		c.wakeWorker()
		if len(tasks) > 1 {
			c.runBatch(tasks)
			continue
		}
		h.tries = append(h.tries[:0], try{task: tasks[0]})
		h.at.Store(0)
		c.mu.Unlock()
		c.runClaim(h, 1)
		c.mu.Lock()
		if !h.tries[0].failed {
			c.tracker.noteOutputs(len(tasks[0].outputs))
		}
		c.finishTries(h.tries)
	}
	c.mu.Unlock()
}

// claimBatch returns tasks to run, or nil. If it leaves some waiting for more, it sees to
// it that a worker comes back for them. The caller holds mu.
func (c *Consumer) claimBatch(h *claim) []*task {
	if h.claimed = 0; c.cfg.Process.paused.Load() || c.allowance(1) == 0 {
		return nil
	}
	at := now()
	tasks := c.tracker.nextBatch(at)
	for _, t := range tasks {
		if h.claimed = at; t.started == 0 {
			t.started = at
		}
	}
	c.spend(len(tasks))
	switch g := &c.tracker.gathering; {
	case c.tracker.alone != nil:
		signal(c.aloneNow)
	case len(g.tasks) > 0:
		c.wakeAfter(&c.batchDue, g.untilDue())
	}
	return tasks
}

// runBatch tries tasks together, and reports the result to the tracker. The caller holds
// mu, which is released meanwhile.
func (c *Consumer) runBatch(tasks []*task) {
	c.mu.Unlock()
	var windows []*window
	spare, _ := c.spareAttempts.Get().(*[]Attempt)
	if spare == nil || len(*spare) < len(tasks) {
		spare = new(make([]Attempt, len(tasks)))
	}
	attempts, pointers := (*spare)[:len(tasks)], make([]*Attempt, len(tasks))
	defer c.spareAttempts.Put(spare)
	defer clear(attempts) // for the next batch, and so that they keep no record in memory
	deadlines := make([]lazyDeadline, len(tasks))
	for i, t := range tasks {
		t.firstAttempt(&attempts[i])
		attempts[i].client, attempts[i].deadlines, pointers[i] = &c.cfg.Client, deadlines[i:i+1], &attempts[i]
		if !slices.Contains(windows, t.window) {
			windows = append(windows, t.window)
		}
	}
	batch, began := NewBatch(pointers...), now()
	abandoned, err := c.tryBatch(batch, windows)
	took, first := began.age(), tasks[0].record
	endings := make([]ending, len(tasks))

	c.lockYielding()
	c.counters.tried(took)
	lasting := slices.ContainsFunc(tasks, func(t *task) bool { failures, _ := t.failures(); return failures >= outagesBeforeSplit })
	for i, t := range tasks {
		switch a := &attempts[i]; {
		case a.standing == settled || a.standing == inBatch && err == nil && !abandoned:
			t.outputs = a.Outputs
			c.counters.finished(a.Outcome, nil)
			c.tracker.noteOutcome(t, a.Outcome, began)
		case abandoned && t.window.ctx.Err() != nil:
			endings[i] = endWaiting
		case abandoned || a.standing == behindAside:
			endings[i] = endRequeued
		case a.standing == setAside:
			endings[i], t.maxBatch = endRequeued, 1
		case IsOutage(err):
			if endings[i] = endWaiting; lasting || a == batch.culprit {
				t.maxBatch = batch.nextSize(a)
			}
		default:
			endings[i], t.maxBatch, t.splitAt = endRequeued, batch.nextSize(a), began+instant(took)
			if _, asked := AskedDelay(err); asked && a == batch.culprit && !IsPermanent(err) {
				failures, cause := t.failures()
				t.retryState = &retryState{attempt: t.attempt(new(Attempt)), failures: failures, lastErr: cause, verdict: err}
			}
		}
	}
	if waiting := c.tracker.endBatch(tasks, endings); len(waiting) > 0 {
		c.backOffTogether(waiting, cmp.Or(err, context.Canceled))
	}
	for _, w := range windows {
		c.changed(w)
	}
	if err == nil || abandoned || time.Since(c.batchLog) < time.Second {
		return
	}
	c.batchLog = time.Now()
	c.wakeWorker()
	c.mu.Unlock()
	defer c.mu.Lock()
	switch {
	case IsOutage(err):
		c.log.Warn("record will be retried", Describe(first), "batch_records", len(tasks), "error", err)
	case batch.culprit != nil:
		c.log.Warn("batch failed on this record, which will be tried alone", Describe(batch.culprit.Record), "batch_records", len(tasks), "error", err)
	default:
		c.log.Warn("batch failed, and will be split", Describe(first), "batch_records", len(tasks), "error", err)
	}
}

// tryBatch calls the BatchStep. If it reports that the batch was abandoned, the try counts
// for none of the records, not even those whose partitions stay: a handler whose context
// ended may have stopped early and still returned nil.
func (c *Consumer) tryBatch(batch *Batch, windows []*window) (abandoned bool, err error) {
	if slices.ContainsFunc(windows, func(w *window) bool { return w.ctx.Err() != nil }) {
		return true, nil
	}
	repeats := c.cfg.Rule.repeats()
	ctx, cancel := batchContext(windows, repeats)
	defer cancel()
	err = func() (err error) {
		defer catch(&err)
		return c.cfg.Batching.Step(ctx, batch)
	}()
	if repeats {
		return ctx.Err() != nil, err
	}
	if err != nil {
		batch.part = batch.attempts
		Skip(c.log, err, batch.Pending()...)
	}
	return false, nil
}

// batchContext returns a context that ends with that of any of the windows. If records are
// never repeated, it ends only with the last, so that one lost partition does not cost the
// others their only try.
func batchContext(windows []*window, repeats bool) (context.Context, context.CancelFunc) {
	if len(windows) == 1 {
		return context.WithCancel(windows[0].ctx)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(windows[0].ctx))
	var ended atomic.Int64
	stops := make([]func() bool, len(windows))
	for i, w := range windows {
		stops[i] = context.AfterFunc(w.ctx, func() {
			if repeats || ended.Add(1) == int64(len(windows)) {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

// nextSize returns the size of the largest batch that a record may be in, after this one
// has failed. Even with a culprit it halves from a record's second failure on, or a handler
// that blamed every record in turn would cause work that grows with the square of the size.
func (b *Batch) nextSize(a *Attempt) int32 {
	switch size := int32(len(b.attempts)); {
	case a == b.culprit:
		return 1
	case b.culprit != nil && a.task.maxBatch == 0:
		return size
	default:
		return (size + 1) / 2
	}
}
