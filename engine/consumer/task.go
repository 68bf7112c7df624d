package consumer

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
)

type taskState uint8

const (
	queued   taskState = iota
	gathered           // in the batch that is being filled
	running
	backingOff
	finished
	withdrawn // left for the partition's next owner
	resting   // made of an entry of the retry queue, and dropped until its key is due again
)

// A task is a record that has been polled, with the state of its handling.
type task struct {
	record  *kgo.Record
	topicID [16]byte
	size    int
	lane    lane

	window        *window
	seq           uint64 // its place in the order of admission
	state         taskState
	ignored       bool  // it finished without reaching the handler
	maxBatch      int32 // once a batch with it has failed, the size of the largest that it may join
	ahead, behind *task // in its lane

	started    instant     // of its first try
	splitAt    instant     // when a batch with it last failed
	retryState *retryState // once a try has failed
	outputs    []byte      // of the try that finished it
	waited     *waited     // if it comes from the retry queue

	workingOn atomic.Pointer[kgo.Record] // set by Attempt.GoOnTo
}

// current returns the record that keeps t from finishing: its own, or the one that its
// Step has gone on to.
func (t *task) current() *kgo.Record { return cmp.Or(t.workingOn.Load(), t.record) }

// newTasks makes a task of each record. It runs before the consumer's lock is taken.
func newTasks(records []*kgo.Record, topicID [16]byte, order Order) []task {
	tasks := make([]task, len(records))
	for i, r := range records {
		t := &tasks[i]
		t.record, t.topicID, t.size, t.lane = r, topicID, event.Size(r), order.lane(r)
	}
	return tasks
}

// cloneRecords returns copies that share no memory with the records' batch.
func cloneRecords(records []*kgo.Record) []*kgo.Record {
	size := 0
	for _, r := range records {
		size += event.Size(r)
	}
	buf, copies, pointers := make([]byte, 0, size), make([]kgo.Record, len(records)), make([]*kgo.Record, len(records))
	keep := func(b []byte) []byte {
		if b == nil {
			return nil
		}
		buf = append(buf, b...)
		return buf[len(buf)-len(b) : len(buf) : len(buf)]
	}
	for i, r := range records {
		c := &copies[i]
		*c, pointers[i] = *r, c
		c.Key, c.Value, c.Headers = keep(r.Key), keep(r.Value), slices.Clone(r.Headers)
		for j, h := range c.Headers {
			c.Headers[j].Value = keep(h.Value)
		}
	}
	return pointers
}

// after returns the position to commit once t and every task before it have finished.
func (t *task) after() position {
	return position{t.seq, kgo.EpochOffset{Epoch: t.record.LeaderEpoch, Offset: t.record.Offset + 1}}
}

// attempt returns the Attempt of t's last try or, for a first try, fills in spare.
func (t *task) attempt(spare *Attempt) *Attempt {
	if t.retryState != nil {
		return t.retryState.attempt
	}
	*spare = Attempt{}
	t.firstAttempt(spare)
	return spare
}

// firstAttempt fills in a zero Attempt.
func (t *task) firstAttempt(a *Attempt) {
	r := t.record
	a.Record, a.TopicID, a.Read, a.Lane = r, t.topicID, Position{r.Topic, r.Partition, r.Offset}, uint64(t.lane)
	a.Number, a.Isolation, a.task = 1, t.window.isolation, t
	if t.waited != nil {
		a.Number, a.Refused, a.waited = t.waited.attempts+1, t.waited.refused, t.waited
	}
}

// queueID returns the ID of t's key in the retry queue.
func (t *task) queueID() uint64 {
	if t.lane != noLane {
		return uint64(t.lane)
	}
	return uint64(t.record.Offset) | 1<<63
}

// verdict returns the error, if any, that stands in for t's next try.
func (t *task) verdict() error {
	if t.retryState == nil {
		return nil
	}
	return t.retryState.verdict // backOff replaces the retryState
}

// mustIsolate reports whether the crash search needs t to run with no other task.
func (t *task) mustIsolate() bool {
	w := t.window
	return w.isolation != nil && w.crashSearch.isolates(t.record.Offset, w.stalled() && t == w.tasks[0])
}

// failures returns how many tries have failed, and the last one's error.
func (t *task) failures() (int, string) {
	if t.retryState == nil {
		return 0, ""
	}
	return t.retryState.failures, t.retryState.lastErr
}

func isWithdrawn(t *task) bool { return t.state == withdrawn }
