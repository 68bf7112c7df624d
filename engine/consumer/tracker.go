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
}

func newTracker(cfg Config) tracker {
	b := tracker{
		rule: cfg.Rule, limit: cfg.Window, wait: cfg.Wait, batching: cfg.Batching,
		windows: make(map[TopicPartition]*window),
		sched:   scheduler{last: make(map[lane]*task)},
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
	w := &window{TopicPartition: partition, began: start, next: at.Offset, admitted: start, finished: start}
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
	for len(w.arrived) > 0 && len(w.tasks) < b.share.Records && !w.draining {
		if w.early = b.dueIn(w) > 0; w.early {
			return
		}
		b.seq++
		switch t := w.admit(b.seq); {
		case t.record.Attrs.IsControl():
			w.finish(t) // a transaction's marker: only there to be committed past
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
	if w := t.window; !w.closed {
		w.finish(t)
		b.admit(w)
		b.resumeAwaitingRoom(w)
	}
}

// fail ends a try that failed, and reports whether to call retry after a backoff. The
// task blocks its lane meanwhile.
func (b *tracker) fail(t *task) bool {
	t.state = backingOff
	if w := t.window; w.draining {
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
	if i := slices.IndexFunc(w.tasks, func(t *task) bool { return t.state == backingOff }); i >= 0 {
		cutoff = min(cutoff, w.tasks[i].seq-1) // nothing past it could be committed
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
	for _, t := range slices.Backward(w.tasks) {
		if t.seq > cutoff && (t.state == queued || t.state == backingOff) {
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

// A mark is one window's part of a commit: the position to commit, and the outputs of
// the records before it.
type mark struct {
	window  *window
	at      position
	outputs []Output // shares memory with window.outputs
}

// marks returns what may be committed now, for the partitions still owned.
// With all, that includes the ones that have not moved.
func (b *tracker) marks(all bool) []mark {
	var marks []mark
	for _, w := range b.windows {
		if at := b.rule.commitPoint(w); at.seq > w.committed.seq || all && at.seq > 0 {
			marks = append(marks, mark{w, at, slices.Clip(w.outputs)})
		}
	}
	return marks
}

// firstMarks returns where each window began, for those that have no commit yet.
func (b *tracker) firstMarks() []mark {
	var marks []mark
	for _, w := range b.windows {
		if w.committed.seq == 0 {
			marks = append(marks, mark{window: w, at: w.began})
		}
	}
	return marks
}

// crashSearchMarks returns a mark at the last committed position, for each window
// whose crash search has changed since that commit.
func (b *tracker) crashSearchMarks() []mark {
	var marks []mark
	for _, w := range b.windows {
		if w.crashSearch.unsaved() && w.committed.seq > 0 {
			at := w.committed
			if w.offered.seq > at.seq {
				at = w.offered // or this commit could move the offset back
			}
			marks = append(marks, mark{window: w, at: at})
		}
	}
	return marks
}

// confirm notes that the broker has stored m.
func (b *tracker) confirm(m mark) {
	w := m.window
	w.confirm(m.at, len(m.outputs))
	for len(w.held) > 0 && b.rule.mayStart(w.held[0]) {
		b.sched.add(shift(&w.held))
	}
	b.resumeAwaitingRoom(w)
}

// needsCommit reports whether w should not wait for the next regular commit.
func (b *tracker) needsCommit(w *window) bool {
	if w.crashSearch.unsaved() || w.crashSearch.commitOften && w.finished.seq > w.committed.seq && w.refusal == nil {
		return true
	}
	return w.committed.seq == 0 || len(w.held) > 0 || len(w.outputs) > 0 && w.exceeds(b.share.over(2))
}
