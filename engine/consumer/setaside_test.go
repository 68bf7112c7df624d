package consumer

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"
)

// queueModel plays one partition's brokers, workers and owners around a tracker that has a
// retry queue, and lists what finished in its commits.
type queueModel struct {
	tracker
	cfg Config
	w   *window
	now time.Time

	input    []*kgo.Record
	updates  []Update // the queue's log
	commit   int64
	metadata string
	limit    int // of the metadata

	running [][]*task
	resting []*task
	marked  *mark
	wants   []Want
	room    Limit

	successes []int            // by offset
	lastOfKey map[string]int64 // the offset that succeeded last
	unclean   bool             // an owner has died, or a commit has had no room for its list
}

// modelLog only shows that the queue is loaded.
type modelLog struct{ QueueLog }

func (modelLog) End() int64 { return 0 }

func TestTrackerWithARetryQueue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &queueModel{now: time.Unix(1, 0), lastOfKey: map[string]int64{}, limit: rapid.SampledFrom([]int{maxMetadata, maxMetadata, 48}).Draw(t, "limit")}
		m.unclean = m.limit < maxMetadata
		m.cfg = Config{
			Rule: CommitAfterHandling, ListsFinished: true, Order: rapid.SampledFrom([]Order{ByKey, ByKey, ByKey, Unordered}).Draw(t, "order"),
			Batching: rapid.SampledFrom([]Batching{{}, {Limit: Limit{Records: 5, Bytes: 1 << 20}}}).Draw(t, "batching"),
			Window:   Limit{Records: rapid.IntRange(1, 30).Draw(t, "window"), Bytes: rapid.SampledFrom([]int{8, 1 << 20}).Draw(t, "bytes")},
			Retries:  Retries{MaxAge: time.Hour, MaxKeys: rapid.SampledFrom([]int{2, 100}).Draw(t, "keys")},
		}
		m.takeOver()
		actions := map[string]func(*rapid.T){
			"produce": m.produce, "start": m.start, "start too": m.start, "succeed": m.succeedOne, "fail": m.failOne, "tick": m.tick,
			"read": m.read, "mark": m.markNow, "store": m.storeSome, "drain": m.drainRarely, "hand over": m.handOver, "": m.check,
		}
		if rapid.Bool().Draw(t, "crashes") {
			actions["crash"] = m.crash
		}
		t.Repeat(actions)
		m.heal(t)
	})
}

// takeOver begins a new owner, which knows only what is stored.
func (m *queueModel) takeOver() {
	m.tracker, m.running, m.resting, m.marked, m.wants = newTracker(m.cfg), nil, nil, nil, nil
	m.clock = func() time.Time { return m.now }
	m.w = m.open(TopicPartition{}, kgo.EpochOffset{Offset: m.commit}, true)
	said, list, _ := cutExtent(m.metadata)
	m.w.inherited, _ = decodeFinished(list, commitID{offset: m.commit})
	m.w.queue = newRetryQueue(said, WholeLog)
	m.w.queue.load(Taken{Log: modelLog{}, Keys: slices.Collect(maps.Values(m.stored()))})
}

func (m *queueModel) stored() map[uint64]KeyState {
	keys := make(map[uint64]KeyState)
	if len(m.updates) == 0 {
		return keys
	}
	oldest := m.updates[len(m.updates)-1].Oldest
	if oldest == ThisUpdate {
		oldest = int64(len(m.updates) - 1)
	}
	for at := oldest; at < int64(len(m.updates)); at++ {
		for _, k := range m.updates[at].Keys {
			if k.From == ThisUpdate {
				k.From = at
			}
			if delete(keys, k.ID); k.First < k.Next {
				keys[k.ID] = k.KeyState
			}
		}
	}
	return keys
}

func (m *queueModel) page(want Want) Page {
	page := Page{First: want.First, From: want.From}
	for at := want.From; at < int64(len(m.updates)); at++ {
		for _, k := range m.updates[at].Keys {
			for i, e := range k.Added {
				n := k.Next - uint64(len(k.Added)-i)
				if k.ID == want.ID && n == want.First+uint64(len(page.Entries)) && n < want.Next && len(page.Entries) < want.Limit.Records {
					e.At, page.From = at, at
					page.Entries = append(page.Entries, e)
				}
			}
		}
	}
	return page
}

func (m *queueModel) produce(t *rapid.T) {
	for range rapid.IntRange(1, 6).Draw(t, "records") {
		key := rapid.SampledFrom([][]byte{nil, []byte("a"), []byte("a"), []byte("b"), []byte("c")}).Draw(t, "key")
		m.input, m.successes = append(m.input, &kgo.Record{Offset: int64(len(m.input)), Key: key, Value: []byte("v")}), append(m.successes, 0)
	}
	m.tick(t)
}

func (m *queueModel) tick(*rapid.T) {
	m.now = m.now.Add(1)
	for !m.w.draining && m.w.next < int64(len(m.input)) && !m.w.exceeds(m.share) {
		arrive(m.w, m.cfg.Order, m.input[m.w.next])
	}
	m.admit(m.w)
	if len(m.resting) > 0 {
		m.retry(shift(&m.resting))
	}
	if m.wants == nil {
		m.wants, m.room = m.reload(m.w)
	}
}

func (m *queueModel) read(t *rapid.T) {
	var pages []Page
	for _, want := range m.wants {
		want.Limit.Records = min(want.Limit.Records, m.room.Records)
		page := m.page(want)
		if len(page.Entries) == 0 && m.room.Records > 0 && m.w.queue.awake[want.ID] != nil {
			t.Fatalf("the log does not have %+v", want)
		}
		pages, m.room.Records = append(pages, page), m.room.Records-len(page.Entries)
	}
	m.loadPages(m.w, m.wants, pages)
	m.wants = nil
}

func (m *queueModel) ordered(a, b *kgo.Record) bool {
	return m.cfg.Order == ByKey && a.Key != nil && string(a.Key) == string(b.Key)
}

func (m *queueModel) start(t *rapid.T) {
	var tasks []*task
	if m.batching.Limit.Records > 0 {
		tasks = m.nextBatch(1)
	} else if next := m.next(); next != nil {
		tasks = []*task{next}
	}
	for i, next := range tasks {
		r := next.record
		for _, other := range slices.Concat(m.running...) {
			if m.ordered(r, other.record) {
				t.Fatalf("%d started while %d runs", r.Offset, other.record.Offset)
			}
		}
		for _, earlier := range m.input[:r.Offset] {
			inBatch := slices.ContainsFunc(tasks[:i], func(other *task) bool { return other.record.Offset == earlier.Offset })
			if m.ordered(r, earlier) && m.successes[earlier.Offset] == 0 && !inBatch {
				t.Fatalf("%d overtook %d", r.Offset, earlier.Offset)
			}
		}
	}
	if len(tasks) > 0 {
		m.running = append(m.running, tasks)
	}
}

func (m *queueModel) succeedOne(t *rapid.T) {
	tasks := pick(t, &m.running)
	m.end(t, tasks, len(tasks))
}

// end finishes the first n tasks of a try, and gives the others back.
func (m *queueModel) end(t *rapid.T, tasks []*task, n int) {
	endings := slices.Repeat([]ending{endRequeued}, len(tasks))
	for i, done := range tasks {
		if done.maxBatch = 1; i >= n {
			continue
		}
		r := done.record
		if m.successes[r.Offset]++; m.successes[r.Offset] > 1 && !m.unclean {
			t.Fatalf("%d was repeated", r.Offset)
		}
		endings[i], m.lastOfKey[string(r.Key)] = endFinished, r.Offset
		m.noteOutcome(done, "", now())
	}
	m.endBatch(tasks, endings)
}

func (m *queueModel) failOne(t *rapid.T) {
	tasks := pick(t, &m.running)
	if len(tasks) > 1 {
		m.end(t, tasks, rapid.IntRange(0, len(tasks)-1).Draw(t, "finished"))
		return
	}
	failed := tasks[0]
	state := &retryState{attempt: failed.attempt(new(Attempt))}
	if kind := rapid.SampledFrom([]string{"outage", "error", "error", "retry after"}).Draw(t, "kind"); kind != "outage" {
		state.attempt.Number++
		state.faulty, state.asked, state.due = 1, kind == "retry after", m.now.Add(time.Duration(rapid.IntRange(0, 9).Draw(t, "delay")))
	}
	if failed.retryState = state; m.fail(failed) {
		m.resting = append(m.resting, failed)
	}
}

func (m *queueModel) markNow(*rapid.T) {
	if marks := m.marks(false); m.marked == nil && len(marks) > 0 {
		m.marked = &marks[0]
	}
}

// The steps of a commit, any of which may be its last.
const (
	nothingStored = iota
	updateStored
	updateConfirmed
	commitStored
	commitConfirmed
)

func (m *queueModel) storeSome(t *rapid.T) {
	m.store(min(rapid.IntRange(nothingStored, 2*commitConfirmed).Draw(t, "step"), commitConfirmed))
}

func (m *queueModel) store(step int) {
	mark := m.marked
	if m.marked = nil; mark == nil {
		return
	}
	if mark.flush != nil && step >= updateStored {
		m.updates = append(m.updates, mark.flush.Update)
	}
	if mark.flush != nil && step >= updateConfirmed {
		m.w.queue.flushed(mark.flush, int64(len(m.updates)-1))
	}
	if step >= commitStored {
		m.commit, m.metadata = mark.at.Offset, mark.extent.addTo("", commitID{offset: mark.at.Offset}, m.limit)
	}
	if step >= commitConfirmed {
		m.confirm(*mark)
	}
}

func (m *queueModel) commitAll(t *rapid.T) {
	m.store(commitConfirmed)
	m.markNow(t)
	m.store(commitConfirmed)
}

func (m *queueModel) drainRarely(t *rapid.T) {
	if rapid.IntRange(0, 2).Draw(t, "rarely") == 0 {
		m.drain(m.w)
	}
}

func (m *queueModel) handOver(t *rapid.T) {
	if m.w.draining && m.w.open == 0 {
		m.close(m.w)
		m.commitAll(t)
		m.takeOver()
	}
}

func (m *queueModel) crash(t *rapid.T) {
	if rapid.IntRange(0, 2).Draw(t, "rarely") == 0 {
		m.unclean = true
		m.takeOver()
	}
}

// check shows that a crash at this moment would lose nothing.
func (m *queueModel) check(t *rapid.T) {
	queued := make(map[int64]bool)
	for _, k := range m.stored() {
		for _, e := range m.page(Want{k.ID, k.First, k.Next, k.From, Limit{Records: 1 << 30}}).Entries {
			queued[e.Record.Offset] = true
		}
	}
	_, list, _ := cutExtent(m.metadata)
	listed, err := decodeFinished(list, commitID{offset: m.commit})
	if err != nil {
		t.Fatal(err)
	}
	for offset, n := range m.successes {
		if at := int64(offset); (at < m.commit || listed.take(at, 0)) && n == 0 && !queued[at] {
			t.Fatalf("the commit at %d covers %d, which has not succeeded and is not in the queue", m.commit, at)
		}
	}
	if q := m.w.queue; len(q.keys) > m.retries.MaxKeys && !m.unclean || q.loaded.Records > 2*m.share.Records {
		t.Fatalf("%d keys wait, and %d of their records are loaded", len(q.keys), q.loaded.Records)
	}
}

// heal stops the faults. Everything must then run, and leave nothing behind.
func (m *queueModel) heal(t *rapid.T) {
	for range 3*len(m.input) + 200 {
		m.handOver(t)
		m.tick(t)
		m.read(t)
		m.start(t)
		for len(m.running) > 0 {
			m.succeedOne(t)
		}
		m.commitAll(t)
		if m.commit == int64(len(m.input)) && len(m.stored()) == 0 && !m.w.draining {
			break
		}
	}
	q := m.w.queue
	if i := slices.Index(m.successes, 0); i >= 0 {
		t.Fatalf("%d never succeeded", i)
	}
	if len(q.keys)+len(q.awake)+len(q.changed)+m.sched.last.lanes+m.w.open+q.cached > 0 || q.records != 0 || q.loaded != (Limit{}) || m.w.size() != (Limit{}) || m.metadata != "" {
		t.Fatalf("something is left: %+v, %q", q, m.metadata)
	}
	for _, r := range m.input {
		if m.ordered(r, r) && r.Offset > m.lastOfKey[string(r.Key)] {
			t.Fatalf("key %s ended on %d, and not on its last record", r.Key, m.lastOfKey[string(r.Key)])
		}
	}
}

func TestQueueAndWindowTakeTurnsAndProbesLeaveWorkersFree(t *testing.T) {
	b := newTracker(Config{Rule: CommitAfterHandling, Workers: 4, Window: Limit{Records: 100, Bytes: 1000}})
	w := b.open(TopicPartition{}, kgo.EpochOffset{}, true)
	w.queue = newRetryQueue(extent{}, WholeLog)
	w.queue.load(Taken{Log: modelLog{}})
	for offset := range int64(50) {
		arrive(w, Unordered, &kgo.Record{Offset: offset, Value: []byte("w")})
	}
	b.admit(w)
	for id, kind := range "pppprrrr" {
		b.loadEntry(w, &waitingKey{KeyState: KeyState{ID: uint64(id + 1), Attempts: int('r' - kind)}}, Entry{Record: &kgo.Record{Value: []byte{byte(kind)}}})
	}
	var started []byte
	for range 12 {
		started = append(started, b.next().record.Value...)
	}
	if want := "rpwrpwrwrwww"; string(started) != want {
		t.Errorf("they started as %s, want %s", started, want)
	}
}

func TestKeyLaneIsAStoredFormat(t *testing.T) {
	if got := keyLane([]byte("foobar")); got != 0x85944171f73967e8&^(1<<63) { // FNV's own test vector
		t.Errorf("the lane is %x", got)
	}
}
