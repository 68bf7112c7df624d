package consumer

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
)

// A retryQueue is what a window knows of its partition's part of the Queue. It does no I/O
// and no locking.
type retryQueue struct {
	log     QueueLog // nil until it is loaded; the window admits nothing before
	keys    map[uint64]*waitingKey
	awake   map[uint64]*waitingKey // those that are due
	changed map[uint64]*waitingKey // since their last update was stored
	nextDue time.Time              // no key falls due before it

	records int64 // that wait; until it is loaded, as the last commit said
	unsaved Limit // entries that are not in the log yet, and count towards the window
	loaded  Limit // entries that are tasks
	cached  int   // bytes of the keys' heads

	failed    bool // a key's attempts have changed since the last commit began
	commitDue bool
	end       int64    // the End of the log; until it is loaded, as the last commit said
	savedEnd  int64    // the End of the log, as the Keeper has it; only commits use it
	trouble   *refusal // why the log cannot be loaded or written

	census census
	stir   chan struct{} // wakes the goroutine that serves it
}

// A waitingKey is a key with entries in the queue. It is kept after its last one has
// finished, until an update says so.
type waitingKey struct {
	KeyState
	version int  // counts the changes to KeyState
	untried bool // it was loaded from the log, and no try of it has ended since

	unsaved []Entry // the last before Next
	head    *Entry  // entry First, if there is room to keep it while the key is not due

	tasks    []*task // the entries from First on that have been loaded
	readFrom int64   // as From, for the next entry to load
	streak   int     // entries that have finished since it fell due
}

func newRetryQueue(inherited extent, savedEnd int64) *retryQueue {
	return &retryQueue{
		keys: make(map[uint64]*waitingKey), awake: make(map[uint64]*waitingKey), changed: make(map[uint64]*waitingKey),
		records: inherited.waiting, end: inherited.queueEnd, savedEnd: savedEnd, stir: make(chan struct{}, 1),
	}
}

// load returns how many of the keys are Unproven.
func (q *retryQueue) load(taken Taken) (unproven int) {
	q.log, q.records, q.end = taken.Log, 0, taken.Log.End()
	for _, state := range taken.Keys {
		q.keys[state.ID] = &waitingKey{KeyState: state, untried: true}
		q.records += int64(state.Next - state.First)
		if state.Unproven {
			unproven++
		}
	}
	return unproven
}

// hasUntried reports whether a key is due that may be what killed the last owner.
func (q *retryQueue) hasUntried() bool {
	if q == nil || q.log == nil {
		return q != nil && q.records > 0
	}
	at := time.Now()
	for _, k := range q.keys {
		if k.untried && !k.Due.After(at) {
			return true
		}
	}
	return false
}

// toLoad is the number of the first entry that is not a task.
func (k *waitingKey) toLoad() uint64 { return k.First + uint64(len(k.tasks)) }

// firstUnsaved is the number of the first entry that is not in the log.
func (k *waitingKey) firstUnsaved() uint64 { return k.Next - uint64(len(k.unsaved)) }

// holdsBack reports whether a new record of a lane must go into the queue. Once all of a
// key's entries are tasks, the record can follow them in their lane instead. That is how a
// busy key gets out of the queue.
func (q *retryQueue) holdsBack(l lane) bool {
	k := q.keys[uint64(l)]
	return l != noLane && k != nil && k.toLoad() < k.Next
}

func (q *retryQueue) touch(k *waitingKey) {
	k.version++
	q.changed[k.ID] = k
}

// add makes a task's record the last entry of its key.
func (q *retryQueue) add(t *task, at time.Time) *waitingKey {
	id := t.queueID()
	k := q.keys[id]
	if k == nil {
		k = &waitingKey{KeyState: KeyState{ID: id}}
		q.keys[id] = k
	}
	if k.First == k.Next {
		k.Offset, k.Since = t.record.Offset, at
	}
	// The copy lets the rest of the record's batch be freed.
	k.unsaved = append(k.unsaved, Entry{Record: cloneRecords([]*kgo.Record{t.record})[0], TopicID: t.topicID, Since: at})
	k.Next++
	q.records++
	q.unsaved.add(1, t.size)
	q.touch(k)
	return k
}

// dropUnsaved forgets the key's unsaved entries below a number.
func (q *retryQueue) dropUnsaved(k *waitingKey, below uint64) {
	for len(k.unsaved) > 0 && k.firstUnsaved() < below {
		q.unsaved.add(-1, -event.Size(shift(&k.unsaved).Record))
	}
	if len(k.unsaved) == 0 {
		k.unsaved = nil
	}
}

// finish takes the key's finished tasks out of the queue, as far as they are its first.
func (q *retryQueue) finish(k *waitingKey) {
	for len(k.tasks) > 0 && k.tasks[0].state == finished {
		t := shift(&k.tasks)
		q.loaded.add(-1, -t.size)
		k.From = max(k.From, t.waited.At)
		k.streak++
		q.advance(k, k.First+1)
	}
	if k.toLoad() < k.Next && len(k.tasks) <= k.streak/2 || len(q.awake) > 1 {
		signal(q.stir)
	}
}

// advance makes a later entry the key's first.
func (q *retryQueue) advance(k *waitingKey, first uint64) {
	q.records -= int64(first - k.First)
	k.First, k.Attempts, k.Refused, k.Error, k.untried = first, 0, false, "", false
	q.dropUnsaved(k, first)
	switch {
	case len(k.tasks) > 0:
		k.Offset, k.Since = k.tasks[0].record.Offset, k.tasks[0].waited.Since
	case k.First == k.Next:
		delete(q.awake, k.ID)
		k.tasks = nil
	}
	q.touch(k)
}

// makeDue ends a key's wait.
func (q *retryQueue) makeDue(id uint64, at time.Time) {
	if k := q.keys[id]; k != nil && k.Due.After(at) {
		k.Due, q.nextDue = at, at
		q.touch(k)
	}
}

// A flush is an Update on its way to the log.
type flush struct {
	Update
	versions []int
}

// flush returns what the log lacks, or nil.
func (q *retryQueue) flush() *flush {
	if q == nil || len(q.changed) == 0 {
		return nil
	}
	f := &flush{Update: Update{Oldest: ThisUpdate}}
	for _, id := range slices.Sorted(maps.Keys(q.changed)) {
		k := q.changed[id]
		update := KeyUpdate{k.KeyState, slices.Clone(k.unsaved)}
		if k.firstUnsaved() == k.First {
			update.From = ThisUpdate
		}
		f.Keys, f.versions = append(f.Keys, update), append(f.versions, k.version)
	}
	for _, k := range q.keys {
		if k.First < k.firstUnsaved() && (f.Oldest == ThisUpdate || k.From < f.Oldest) {
			f.Oldest = k.From
		}
	}
	return f
}

// flushed notes that the log has stored f at a position.
func (q *retryQueue) flushed(f *flush, at int64) {
	q.end = q.log.End()
	for i, update := range f.Keys {
		k := q.keys[update.ID]
		if update.From == ThisUpdate {
			k.From = at
		}
		if k.toLoad() >= update.Next-uint64(len(update.Added)) {
			k.readFrom = at
		}
		q.dropUnsaved(k, update.Next)
		if k.version != f.versions[i] {
			continue
		}
		delete(q.changed, k.ID)
		if k.First == k.Next {
			delete(q.keys, k.ID)
		}
	}
}

// Waiting is what waits in a partition's retry queue.
type Waiting struct {
	Records int64   `json:"records"`
	Keys    int     `json:"keys"`
	Age     float64 `json:"oldest_seconds"` // since the oldest record was set aside
}

func (q *retryQueue) status() *Waiting {
	if q == nil {
		return nil
	}
	status, at := &Waiting{Records: q.records}, time.Now()
	for _, k := range q.keys {
		if k.First < k.Next {
			status.Keys, status.Age = status.Keys+1, max(status.Age, at.Sub(k.Since).Seconds())
		}
	}
	return status
}
