package consumer

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A position is a place between two records of a partition. Positions are
// compared by seq, the order of reading: offsets have gaps, and after a
// truncation they even go back.
type position struct {
	seq uint64
	kgo.EpochOffset
}

// A window tracks one assignment of a partition, from its oldest unfinished
// record to its newest. It does no I/O and no locking.
type window struct {
	TopicPartition
	topicID  [16]byte
	metadata string // of its commits

	arrived     []*task  // read, but not due or without room yet
	tasks       []*task  // admitted, in order; the first is unfinished
	held        []*task  // the tasks that the Rule does not let start yet
	parked      []*task  // ready tasks that wait for room for their outputs
	outputs     []Output // of the records from committed to finished
	bytes       int      // of all the above
	outputBytes int      // the part of bytes that finished tasks left
	open        int      // tasks neither finished nor withdrawn

	began     position // where it was opened
	next      int64    // the offset after the last record read
	end       int64    // of the log, as Status was last told
	admitted  position // after the last task
	finished  position // every record before it is finished
	committed position // confirmed by the broker
	started   uint64   // the seq of the newest task to have run

	paused   bool
	early    bool   // only time keeps the oldest arrived record out
	timed    bool   // a timer is set for that record
	draining bool   // admits nothing more
	cutoff   uint64 // while draining, tasks after this seq do not start
	closed   bool   // nothing that finishes now counts

	refusal    *refusal // why its last commit failed, if for one record
	unreadable *refusal // the batch at which the client has stopped reading it

	crashSearch crashSearch
	isolation   *Isolation // nil unless the inquest may isolate or refuse a record
	runsAlone   *task      // during its try

	ctx     context.Context // of its handlers
	abandon context.CancelFunc
}

// A refusal is a finished record whose output cannot be written, or a batch that
// cannot be read.
type refusal struct {
	offset   int64
	since    time.Time
	failures int
	cause    string
	retryAt  time.Time
}

// refuse notes that a commit has failed on the output of the record at offset.
func (w *window) refuse(offset int64, cause string, now time.Time, backoff, maxBackoff time.Duration) {
	if w.refusal == nil || w.refusal.offset != offset {
		w.refusal = &refusal{offset: offset, since: now}
	}
	w.refusal.cause, w.refusal.retryAt = cause, now.Add(doubled(backoff, w.refusal.failures, maxBackoff))
	w.refusal.failures++
}

// awaitsRetry reports whether it is too soon to offer a refused output again.
func (w *window) awaitsRetry(now time.Time) bool {
	return w.refusal != nil && now.Before(w.refusal.retryAt)
}

// replace gives the task with a seq other outputs, and reports whether it was there.
func (w *window) replace(seq uint64, data []byte) bool {
	i := slices.IndexFunc(w.outputs, func(o Output) bool { return o.seq == seq })
	if i < 0 {
		return false
	}
	w.countOutput(len(data) - len(w.outputs[i].Data))
	w.outputs[i].Data, w.refusal = data, nil
	return true
}

// doubled returns d, doubled n times, up to a limit.
func doubled(d time.Duration, n int, limit time.Duration) time.Duration {
	return time.Duration(min(float64(d)*float64(uint64(1)<<min(n, 40)), float64(limit)))
}

// arrive takes records that were read.
func (w *window) arrive(tasks []task) {
	for i := range tasks {
		t := &tasks[i]
		t.window = w
		push(&w.arrived, t)
		w.bytes += t.size
		w.next = t.record.Offset + 1
	}
}

// admit takes in the oldest arrived task.
func (w *window) admit(seq uint64) *task {
	t := shift(&w.arrived)
	t.seq = seq
	w.admitted = t.after()
	push(&w.tasks, t)
	w.open++
	return t
}

// finish marks t finished, and moves w.finished over the finished prefix.
func (w *window) finish(t *task) {
	t.state = finished
	w.open--
	w.countOutput(len(t.outputs))
	for len(w.tasks) > 0 && w.tasks[0].state == finished {
		first := shift(&w.tasks)
		w.finished = first.after()
		w.bytes -= first.size
		if len(first.outputs) > 0 {
			push(&w.outputs, Output{first.outputs, Position{w.Topic, w.Partition, first.record.Offset}, first.seq})
		}
		first.record, first.outputs, first.retryState = nil, nil, nil // its memory lasts as long as its neighbours'
		if first.workingOn.Load() != nil {
			first.workingOn.Store(nil)
		}
	}
}

// confirm notes that the broker has stored at, with the first n outputs.
func (w *window) confirm(at position, n int) {
	if at.seq != w.committed.seq {
		w.committed, w.refusal = at, nil
	}
	for range n {
		w.countOutput(-len(shift(&w.outputs).Data))
	}
}

func (w *window) countOutput(size int) {
	w.bytes += size
	w.outputBytes += size
}

// exceeds reports whether the window holds as much as limit, or more.
func (w *window) exceeds(limit Limit) bool {
	return len(w.arrived)+len(w.tasks)+len(w.outputs) >= limit.Records || w.bytes >= limit.Bytes
}

// stalled reports whether the oldest unfinished task has failed a try.
func (w *window) stalled() bool { return len(w.tasks) > 0 && w.tasks[0].retryState != nil }

// movesOn reports whether the window has nothing to run, or has made progress and
// is not stalled.
func (w *window) movesOn() bool {
	return len(w.tasks) == 0 || w.committed.Offset > w.began.Offset && !w.stalled()
}

// abandoned counts the tasks that have not finished.
func (w *window) abandoned() int {
	n := 0
	for _, t := range w.tasks {
		if t.state != finished {
			n++
		}
	}
	return n
}

// push appends to a queue. Append alone would copy a long one five times as often.
func push[T any](queue *[]T, last T) {
	if n := len(*queue); n == cap(*queue) {
		*queue = append(make([]T, 0, 2*n+64), *queue...)
	}
	*queue = append(*queue, last)
}

// shift removes the first element, leaving nothing behind that pins it.
func shift[T any](queue *[]T) T {
	first := (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	return first
}
