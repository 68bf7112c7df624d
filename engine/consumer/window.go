package consumer

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A position is a place between two records of a partition. Positions are compared by
// seq, a counter of the tasks admitted, because offsets have gaps and after a
// truncation even go back.
type position struct {
	seq uint64
	kgo.EpochOffset
}

// A window holds the records of one assignment of a partition, from the oldest
// unfinished one to the newest that was polled. It does no I/O and no locking.
type window struct {
	TopicPartition
	topicID  [16]byte
	metadata string // of its commits

	arrived      []*task  // polled, but not admitted: not due yet, or without room
	tasks        []*task  // admitted, in order; the first is unfinished
	held         []*task  // tasks that may not start until a commit is confirmed
	awaitingRoom []*task  // ready tasks that wait for room for their outputs
	outputs      []Output // of the records from committed to finished
	bytes        int      // of all the above
	outputBytes  int      // the part of bytes that finished tasks left
	open         int      // tasks neither finished nor withdrawn, with those of the queue

	queue         *retryQueue // nil without durable retries
	listsFinished bool        // as in Config
	inherited     finishedSet // what an earlier owner finished, and has not been admitted yet
	// changes counts what a commit must store even if its offset stays the same.
	changes, committedChanges uint64
	offeredExtent             extent // of the commit at offered, or the one that it began at

	began     position // where it was opened
	next      int64    // the offset after the last record read
	end       int64    // of the log, as Status was last told
	admitted  position // after the last task
	finished  position // every record before it is finished
	committed position // confirmed by the broker
	offered   position // of the last commit without outputs, which may be stored even if it failed
	started   uint64   // the seq of the newest task to have run

	deferred *kgo.EpochOffset // the first record that was Deferred, if any

	paused   bool
	early    bool   // the oldest arrived record is not due yet
	timed    bool   // a timer is set for that record
	draining bool   // admits nothing more
	cutoff   uint64 // while draining, tasks after this seq do not start
	closed   bool   // nothing that finishes now counts

	refusal    *refusal // the output on which its last commit failed, if any
	unreadable *refusal // the batch at which the client has stopped reading it

	crashSearch crashSearch
	isolation   *Isolation // nil unless the crash search may isolate or refuse a record
	runsAlone   *task      // the task that is running alone, if any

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

// replace swaps the outputs of the task with that seq for data, and reports whether it
// found them.
func (w *window) replace(seq uint64, data []byte) bool {
	i := slices.IndexFunc(w.outputs, func(o Output) bool { return o.seq == seq })
	if i < 0 {
		return false
	}
	w.countOutput(len(data) - len(w.outputs[i].Data))
	w.outputs[i].Data, w.refusal = data, nil
	return true
}

// arrive adds polled tasks to w.arrived.
func (w *window) arrive(tasks []task) {
	for i := range tasks {
		t := &tasks[i]
		t.window = w
		push(&w.arrived, t)
		w.bytes += t.size
		w.next = t.record.Offset + 1
	}
}

// admit moves the oldest arrived task to w.tasks, and gives it its seq.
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
	if w.listsFinished {
		w.changes++
	}
	w.countOutput(len(t.outputs))
	for len(w.tasks) > 0 && w.tasks[0].state == finished {
		first := shift(&w.tasks)
		w.finished = first.after()
		w.bytes -= first.size
		if len(first.outputs) > 0 {
			push(&w.outputs, Output{first.outputs, Position{w.Topic, w.Partition, first.record.Offset}, first.seq})
		}
		first.record, first.outputs, first.retryState = nil, nil, nil // the tasks of a poll are one allocation, and are freed together
		if first.workingOn.Load() != nil {
			first.workingOn.Store(nil)
		}
	}
}

// storable returns the offset to store for a position.
func (w *window) storable(at kgo.EpochOffset) kgo.EpochOffset {
	if w.deferred != nil && w.deferred.Offset < at.Offset {
		return *w.deferred
	}
	return at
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
	return w.size().reaches(limit)
}

func (w *window) size() Limit {
	size := Limit{Records: len(w.arrived) + len(w.tasks) + len(w.outputs), Bytes: w.bytes}
	if w.queue != nil {
		size.add(w.queue.unsaved.Records, w.queue.unsaved.Bytes)
	}
	return size
}

// awaitsCommit reports whether most of the window is what the next commit will free.
func (w *window) awaitsCommit() bool {
	return len(w.outputs) > len(w.tasks) || w.queue != nil && w.queue.unsaved.Records > len(w.tasks)
}

// newestFirst yields the window's tasks and those of its queue, each lane's from its last.
func (w *window) newestFirst(yield func(*task) bool) {
	lists := [][]*task{w.tasks}
	if w.queue != nil {
		for _, k := range w.queue.awake {
			lists = append(lists, k.tasks)
		}
	}
	for _, tasks := range lists {
		for _, t := range slices.Backward(tasks) {
			if !yield(t) {
				return
			}
		}
	}
}

// stalled reports whether the oldest unfinished task has failed a try.
func (w *window) stalled() bool { return len(w.tasks) > 0 && w.tasks[0].retryState != nil }

// movesOn reports whether the window has nothing to run, or has made progress and
// is not stalled.
func (w *window) movesOn() bool {
	return (len(w.tasks) == 0 || w.committed.Offset > w.began.Offset && !w.stalled()) && !w.queue.hasUntried()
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

// push appends to a queue, doubling its capacity when it is full. Plain append grows a
// long slice by only a quarter, and would copy it far more often.
func push[T any](queue *[]T, last T) {
	if n := len(*queue); n == cap(*queue) {
		*queue = append(make([]T, 0, 2*n+64), *queue...)
	}
	*queue = append(*queue, last)
}

// shift removes and returns the first element, and clears its slot for the garbage
// collector.
func shift[T any](queue *[]T) T {
	first := (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	return first
}
