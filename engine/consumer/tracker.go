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
	// repeats reports whether a record runs again after it has killed the process.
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
	share   Limit // each window's part of it
	wait    func(*kgo.Record) time.Duration
	windows map[TopicPartition]*window
	sched   scheduler
	seq     uint64

	// alone is a task that must run with no other. None starts until it is nil again.
	alone *task
}

func newTracker(cfg Config) tracker {
	return tracker{
		rule: cfg.Rule, limit: cfg.Window, wait: cfg.Wait,
		windows: make(map[TopicPartition]*window),
		sched:   scheduler{last: make(map[lane]*task)},
	}
}

// open starts a window at an offset, which the group may have stored already.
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

// admit takes in arrived tasks while they are due and there is room.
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
		// With no room for more outputs, only the task that the next commit is
		// waiting for may run.
		if w.outputBytes >= b.share.Bytes && (t != w.tasks[0] || len(w.outputs) > 0) {
			w.parked = append(w.parked, t)
			continue
		}
		if w.isolation != nil && w.crashSearch.isolates(t.record.Offset, t == w.tasks[0] && w.stalled()) {
			b.alone = t
			return nil
		}
		b.start(t)
		return t
	}
	return nil
}

func (b *tracker) start(t *task) {
	t.state, t.window.started = running, max(t.window.started, t.seq)
}

// unpark lets next look at the parked tasks again, once a commit has made room
// or there is nothing left for one to take.
func (b *tracker) unpark(w *window) {
	for len(w.parked) > 0 && (w.outputBytes < b.share.Bytes || len(w.outputs) == 0) {
		b.sched.enable(shift(&w.parked))
	}
}

// succeed ends a try that finished its record.
func (b *tracker) succeed(t *task) {
	b.sched.release(t)
	if w := t.window; !w.closed {
		w.finish(t)
		b.admit(w)
		b.unpark(w)
	}
}

// fail ends a try that did not, and reports whether to call retry later. The
// task keeps its lane meanwhile.
func (b *tracker) fail(t *task) bool {
	t.state = backingOff
	if w := t.window; w.draining {
		b.cut(w, min(w.cutoff, t.seq-1))
	}
	return t.state == backingOff
}

// putBack queues again a task that next gave out, and that has not run. A drain
// still counts it as started.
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

// drain lets w finish what is worth finishing; it is done when w.open is 0.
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

// close stops w.finished for good.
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

// cut withdraws the tasks after a seq that are not running. It takes a whole
// suffix, so it never frees a lane for a later record of the same partition.
func (b *tracker) cut(w *window, cutoff uint64) {
	w.cutoff = cutoff
	for _, t := range slices.Backward(w.tasks) {
		if t.seq > cutoff && (t.state == queued || t.state == backingOff) {
			b.sched.release(t)
			t.state = withdrawn
			w.open--
		}
	}
	w.held = slices.DeleteFunc(w.held, isWithdrawn)
	w.parked = slices.DeleteFunc(w.parked, isWithdrawn)
	b.sched.sweep()
}

// blocker returns the task that w's finished prefix waits for, if it has started.
// That may be an abandoned try that has not returned, or of another partition.
func (b *tracker) blocker(w *window) *task {
	if len(w.tasks) == 0 {
		return nil
	}
	if t := b.sched.firstInLane(w.tasks[0]); t.started != 0 {
		return t
	}
	return nil
}

// A mark is one window's part of a commit.
type mark struct {
	window  *window
	at      position
	outputs []Output // the window's own, which only confirming this mark changes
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

// crashSearchMarks returns the last commit again, for each window whose inquest has changed since.
func (b *tracker) crashSearchMarks() []mark {
	var marks []mark
	for _, w := range b.windows {
		if w.crashSearch.unsaved() && w.committed.seq > 0 {
			marks = append(marks, mark{window: w, at: w.committed})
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
	b.unpark(w)
}

// needsCommit reports whether w should not wait for the next regular commit.
func (b *tracker) needsCommit(w *window) bool {
	if w.crashSearch.unsaved() || w.crashSearch.commitOften && w.finished.seq > w.committed.seq && w.refusal == nil {
		return true
	}
	return w.committed.seq == 0 || len(w.held) > 0 || len(w.outputs) > 0 && w.exceeds(b.share.over(2))
}
