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
	queued taskState = iota
	running
	backingOff
	finished
	withdrawn // left for the partition's next owner
)

// A task is a record that has been read.
type task struct {
	record  *kgo.Record
	topicID [16]byte
	size    int
	lane    lane

	window        *window
	seq           uint64 // its place in the order of admission
	state         taskState
	ahead, behind *task // in its lane

	started    instant     // of its first try
	retryState *retryState // once a try has failed
	outputs    []byte      // of the try that finished it

	workingOn atomic.Pointer[kgo.Record] // set by Attempt.GoOnTo
}

// culprit returns the record that keeps t from finishing.
func (t *task) culprit() *kgo.Record { return cmp.Or(t.workingOn.Load(), t.record) }

// trouble is what a task's failed tries have left.
type retryState struct {
	attempt  *Attempt
	failures int
	lastErr  string
}

// newTasks does all the work on records that needs no lock.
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

// after is what to commit once t and all before it are finished.
func (t *task) after() position {
	return position{t.seq, kgo.EpochOffset{Epoch: t.record.LeaderEpoch, Offset: t.record.Offset + 1}}
}

// attempt returns the Attempt of t's last try, or else makes one in spare.
func (t *task) attempt(spare *Attempt) *Attempt {
	if t.retryState != nil {
		return t.retryState.attempt
	}
	r := t.record
	*spare = Attempt{Record: r, TopicID: t.topicID, Read: Position{r.Topic, r.Partition, r.Offset}, Lane: uint64(t.lane), Number: 1, Isolation: t.window.isolation, task: t}
	return spare
}

// failures returns how many tries have failed, and the last one's error.
func (t *task) failures() (int, string) {
	if t.retryState == nil {
		return 0, ""
	}
	return t.retryState.failures, t.retryState.lastErr
}

func isWithdrawn(t *task) bool { return t.state == withdrawn }
