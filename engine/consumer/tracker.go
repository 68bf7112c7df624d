package consumer

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Rule says when a record may run and when it may be committed.
type Rule interface {
	// commitPoint is the position that may be committed now.
	commitPoint(w *window) position
	// mayStart reports whether t may run now.
	mayStart(t *task) bool
	// drainPoint is the seq of the last task worth running before w closes.
	drainPoint(w *window) uint64
	// reset is where to resume when a broker has lost the current position.
	reset() kgo.Offset
	// repeats reports whether a record would be delivered again after it killed the
	// process.
	repeats() bool
}

// Limit is a number of records and their size.
type Limit struct {
	Records int
	Bytes   int
}

func (l Limit) over(n int) Limit {
	return Limit{Records: max(1, l.Records/n), Bytes: max(1, l.Bytes/n)}
}

func (l *Limit) add(records, bytes int) { l.Records, l.Bytes = l.Records+records, l.Bytes+bytes }

func (l Limit) reaches(limit Limit) bool { return l.Records >= limit.Records || l.Bytes >= limit.Bytes }

// The tracker is all that an instance knows of its records: a window for each
// partition that it owns, and the scheduler. It does no I/O and no locking.
type tracker struct {
	rule    Rule
	limit   Limit
	share   Limit // each window's equal part of limit
	wait    func(*kgo.Record) time.Duration
	windows map[TopicPartition]*window
	sched   scheduler
	seq     uint64

	// alone is a task that must run with no other. None starts until it is nil again.
	alone *task

	batching   Batching
	gathering  gathering
	outputSize int // what the outputs of one record of a batch are expected to take

	listsFinished bool
	retries       Retries
	clock         func() time.Time
	succeeded     instant // when the last try began in which a handler succeeded
	unproven      int     // keys set aside since then on no evidence
	setAsides     int64
}

func newTracker(cfg Config) tracker {
	b := tracker{
		rule: cfg.Rule, limit: cfg.Window, wait: cfg.Wait, batching: cfg.Batching,
		listsFinished: cfg.ListsFinished, retries: cfg.Retries, clock: time.Now,
		windows: make(map[TopicPartition]*window),
		sched:   scheduler{maxProbes: max(1, cfg.Workers/2)},
	}
	if cfg.Batching.HoldsOutputs {
		b.outputSize = cfg.Batching.Limit.Bytes / firstBatchOfOutputs
	}
	return b
}

// open starts a window at an offset. stored says that the group has already committed
// that offset.
func (b *tracker) open(partition TopicPartition, at kgo.EpochOffset, stored bool) *window {
	b.seq++
	start := position{b.seq, at}
	w := &window{TopicPartition: partition, began: start, next: at.Offset, admitted: start, finished: start, listsFinished: b.listsFinished}
	if stored {
		w.committed = start
	}
	b.windows[partition] = w
	b.share = b.limit.over(len(b.windows))
	return w
}

// admit moves tasks from w.arrived to w.tasks while they are due and there is room,
// and gives the scheduler those that may start.
func (b *tracker) admit(w *window) {
	w.early = false
	if w.queue != nil {
		if w.queue.log == nil {
			return
		}
		b.unblock(w)
	}
	for len(w.arrived) > 0 && len(w.tasks) < b.share.Records && !w.draining {
		if w.early = b.dueIn(w) > 0; w.early {
			return
		}
		b.seq++
		switch t := w.admit(b.seq); {
		case t.record.Attrs.IsControl():
			w.finish(t) // a transaction's marker: only there to be committed past
		case len(w.inherited.spans) > 0 && w.inherited.take(t.record.Offset, t.record.LeaderEpoch):
			w.finish(t) // under an earlier owner
		case w.queue != nil && len(w.queue.keys) > 0 && w.queue.holdsBack(t.lane):
			b.divert(t, b.clock())
		case len(w.held) == 0 && w.crashSearch.counted() && b.rule.mayStart(t):
			b.sched.add(t)
		default:
			w.held = append(w.held, t)
		}
	}
}

// dueIn returns how long the oldest arrived record must still wait.
func (b *tracker) dueIn(w *window) time.Duration {
	if b.wait == nil || len(w.arrived) == 0 || w.arrived[0].record.Attrs.IsControl() {
		return 0
	}
	return b.wait(w.arrived[0].record)
}

// next returns a task to run, or nil. One that must run alone goes to b.alone instead.
func (b *tracker) next() *task {
	if b.alone != nil {
		return nil
	}
	for t := b.sched.next(); t != nil; t = b.sched.next() {
		w := t.window
		if b.lacksRoom(t) {
			w.awaitingRoom = append(w.awaitingRoom, t)
			continue
		}
		if w.isolation != nil && t.mustIsolate() {
			b.alone = t
			return nil
		}
		b.start(t)
		return t
	}
	return nil
}

// lacksRoom reports whether t must wait for room for its outputs. With no room, only the
// task that the next commit is waiting for may run.
func (b *tracker) lacksRoom(t *task) bool {
	w := t.window
	return w.outputBytes >= b.share.Bytes && (t != w.tasks[0] || len(w.outputs) > 0)
}

func (b *tracker) start(t *task) {
	t.state, t.window.started = running, max(t.window.started, t.seq)
}

// resumeAwaitingRoom gives the tasks of w.awaitingRoom back to the scheduler, once a commit has made room for
// their outputs or no outputs are waiting for a commit.
func (b *tracker) resumeAwaitingRoom(w *window) {
	for len(w.awaitingRoom) > 0 && (w.outputBytes < b.share.Bytes || len(w.outputs) == 0) {
		b.sched.enable(shift(&w.awaitingRoom))
	}
}

// succeed ends a try that finished its record.
func (b *tracker) succeed(t *task) {
	b.sched.release(t)
	switch w := t.window; {
	case w.closed:
	case t.waited != nil:
		t.state = finished
		w.open--
		w.changes++
		w.queue.finish(t.waited.key)
	default:
		w.finish(t)
		b.admit(w)
		b.resumeAwaitingRoom(w)
	}
}

// fail ends a try that failed, and reports whether to call retry after a backoff. The
// task blocks its lane meanwhile. With durable retries, it may be set aside instead.
func (b *tracker) fail(t *task) bool {
	t.state = backingOff
	if w := t.window; b.trySetAside(t) {
		b.admit(w)
	} else if w.draining {
		b.cut(w, min(w.cutoff, t.seq-1))
	}
	return t.state == backingOff
}

// putBack queues a task again that next returned, but that has not run. It still
// counts towards w.started, so a drain runs it.
func (b *tracker) putBack(t *task) {
	if t.retryState == nil {
		t.started = 0
	}
	b.sched.enable(t)
	if w := t.window; w.draining {
		b.cut(w, w.cutoff)
	}
}

// retry ends a backoff.
func (b *tracker) retry(t *task) {
	if t.state == backingOff {
		b.sched.enable(t)
	}
}

// drain stops w from admitting tasks, and withdraws those that need not run before a
// handover. The drain is complete when w.open is 0.
func (b *tracker) drain(w *window) {
	if w.draining {
		return
	}
	w.draining = true
	cutoff := b.rule.drainPoint(w)
	for t := range w.newestFirst {
		if t.state == backingOff {
			cutoff = min(cutoff, t.seq-1) // the offset could not pass it
		}
	}
	b.cut(w, cutoff)
}

// close ends work on w. From now on w.finished does not move, even if a running try
// succeeds.
func (b *tracker) close(w *window) {
	w.draining, w.closed = true, true
	b.cut(w, 0)
}

// remove forgets a closed window, so that nothing more is committed for it. It
// reports false if that was done before.
func (b *tracker) remove(w *window) bool {
	if b.windows[w.TopicPartition] != w {
		return false
	}
	delete(b.windows, w.TopicPartition)
	b.share = b.limit.over(max(1, len(b.windows)))
	return true
}

// cut withdraws the tasks after cutoff that are not running. Because it withdraws all
// of them, it never frees a lane for a later record of the same partition.
func (b *tracker) cut(w *window, cutoff uint64) {
	w.cutoff = cutoff
	b.disperse()
	for t := range w.newestFirst {
		// No record of the window can be behind a key that has more in the log.
		needless := t.waited != nil && w.queue.holdsBack(t.lane)
		if (t.seq > cutoff || needless) && (t.state == queued || t.state == backingOff) {
			b.sched.release(t)
			t.state = withdrawn
			w.open--
		}
	}
	w.held = slices.DeleteFunc(w.held, isWithdrawn)
	w.awaitingRoom = slices.DeleteFunc(w.awaitingRoom, isWithdrawn)
	b.sched.sweep()
}

// blocker returns the task that w's commit waits for, or nil if that has not started.
// It is the first in the lane of w's oldest task, so it may belong to another
// partition, or be an abandoned try that has not returned.
func (b *tracker) blocker(w *window) *task {
	if len(w.tasks) == 0 {
		return nil
	}
	if t := b.sched.firstInLane(w.tasks[0]); t.started != 0 {
		return t
	}
	return nil
}
