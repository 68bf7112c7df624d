package consumer

import (
	"flag"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.steps": "150", "rapid.checks": "150"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

const modelPartitions = 3

// model plays the broker, the workers and the session around a tracker, and
// checks the tracker against a plain account of what has happened.
type model struct {
	tracker
	order Order
	first bool // commit before handling

	logs    [modelPartitions][]*kgo.Record
	commits [modelPartitions]int64
	now     time.Time

	running  []*task
	batches  [][]*task // running too
	resting  []*task
	inFlight []mark

	runs      map[*kgo.Record]int
	succeeded map[*kgo.Record]bool // while its window was open
	published map[Position]int     // outputs, by their input
}

func TestTracker(t *testing.T) {
	for name, rule := range map[string]Rule{"commit after": CommitAfterHandling, "commit first": CommitBeforeHandling} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			m := &model{
				order: rapid.SampledFrom([]Order{ByKey, ByPartition, Unordered}).Draw(t, "order"),
				first: rule == CommitBeforeHandling,
				runs:  map[*kgo.Record]int{}, succeeded: map[*kgo.Record]bool{}, published: map[Position]int{},
			}
			m.tracker = newTracker(Config{
				Batching: rapid.SampledFrom([]Batching{{}, {}, {Limit: Limit{Records: 4, Bytes: 1 << 20}}, {Limit: Limit{Records: 12, Bytes: 16}, Wait: 2}}).Draw(t, "batching"),
				Rule:     rule,
				Window:   Limit{Records: rapid.IntRange(1, 30).Draw(t, "window"), Bytes: rapid.SampledFrom([]int{6, 20, 1 << 20}).Draw(t, "bytes")},
				Wait:     func(r *kgo.Record) time.Duration { return r.Timestamp.Sub(m.now) },
			})
			t.Repeat(map[string]func(*rapid.T){
				"produce": m.produce, "assign": m.assign, "fetch": m.fetch, "tick": m.tick,
				"start": m.start, "start too": m.start, "finish": m.finish, "fail": m.failOne, "retry": m.retryOne, "put back": m.putBackOne,
				"end batch": m.endOneBatch, "end batch too": m.endOneBatch,
				"send commit": m.sendCommit, "answer commit": m.answerCommit,
				"drain": m.drainOne, "close": m.closeOne, "hand over": m.handOver,
				"": m.check,
			})
			m.heal(t)
		}))
	}
}

func (m *model) produce(t *rapid.T) {
	p := rapid.Int32Range(0, modelPartitions-1).Draw(t, "partition")
	for range rapid.IntRange(1, 6).Draw(t, "records") {
		offset := int64(rapid.SampledFrom([]int{0, 0, 0, 1, 7}).Draw(t, "gap"))
		if n := len(m.logs[p]); n > 0 {
			offset += m.logs[p][n-1].Offset + 1
		}
		m.logs[p] = append(m.logs[p], &kgo.Record{
			Partition: p, Offset: offset, Value: []byte("v"),
			Key:       rapid.SampledFrom([][]byte{nil, {}, []byte("a"), []byte("b"), []byte("c")}).Draw(t, "key"),
			Timestamp: m.now.Add(rapid.SampledFrom([]time.Duration{0, 0, 0, 1}).Draw(t, "delay")),
		})
	}
}

func (m *model) assign(*rapid.T) {
	for p := range int32(modelPartitions) {
		if m.windows[TopicPartition{Partition: p}] == nil {
			m.open(TopicPartition{Partition: p}, kgo.EpochOffset{Offset: m.commits[p]}, true)
		}
	}
}

func (m *model) owned() []*window {
	var windows []*window
	for _, p := range slices.SortedFunc(maps.Keys(m.windows), TopicPartition.compare) {
		windows = append(windows, m.windows[p])
	}
	return windows
}

func (m *model) fetch(*rapid.T) {
	for _, w := range m.owned() {
		for _, r := range m.logs[w.Partition] {
			if r.Offset >= w.next && !w.draining && !w.exceeds(m.share) {
				arrive(w, m.order, r)
			}
		}
		m.admit(w)
	}
}

func (m *model) tick(t *rapid.T) {
	m.now = m.now.Add(1)
	m.fetch(t)
}

func (m *model) start(t *rapid.T) {
	var tasks []*task
	if m.batching.Limit.Records > 0 {
		tasks = m.nextBatch(instant(m.now.Sub(time.Time{})))
	} else if next := m.next(); next != nil {
		tasks = []*task{next}
	}
	size := 0
	for i, next := range tasks {
		m.checkStart(t, next, tasks[:i])
		if size += next.size; next.maxBatch > 0 && len(tasks) > int(next.maxBatch) {
			t.Fatalf("a task that may be in a batch of %d is in one of %d", next.maxBatch, len(tasks))
		}
	}
	switch limit := m.batching.Limit; {
	case len(tasks) == 0:
		m.checkNothingIsLeftIdle(t)
	case len(tasks) == 1:
		m.running = append(m.running, tasks[0])
	case len(tasks) > limit.Records || size > limit.Bytes:
		t.Fatalf("a batch has %d records and %d bytes, over the limit of %v", len(tasks), size, limit)
	default:
		m.batches = append(m.batches, tasks)
	}
}

// busy returns the tasks that hold their lanes.
func (m *model) busy() []*task {
	return slices.Concat(m.running, m.resting, slices.Concat(m.batches...), m.gathering.tasks)
}

// checkStart checks that next may start, after the tasks that come before it in its batch.
func (m *model) checkStart(t *rapid.T, next *task, before []*task) {
	r := next.record
	// A task may have been gathered while there was still room.
	if w := next.window; w.outputBytes >= m.share.Bytes && next != w.tasks[0] && m.batching.Wait == 0 {
		t.Fatalf("%d:%d started with no room for its outputs", r.Partition, r.Offset)
	}
	if r.Timestamp.After(m.now) {
		t.Fatalf("%d:%d started early", r.Partition, r.Offset)
	}
	if next.window.closed {
		t.Fatalf("%d:%d started after its partition was given up", r.Partition, r.Offset)
	}
	for _, other := range m.busy() {
		if other.state != withdrawn && m.sameLane(r, other.record) {
			t.Fatalf("%d:%d started while %d:%d holds its lane", r.Partition, r.Offset, other.record.Partition, other.record.Offset)
		}
	}
	if m.runs[r]++; m.first && (m.runs[r] > 1 || m.commits[r.Partition] <= r.Offset) {
		t.Fatalf("%d:%d started twice, or before its commit", r.Partition, r.Offset)
	}
	for _, earlier := range m.logs[r.Partition] {
		inBatch := slices.ContainsFunc(before, func(other *task) bool { return other.record == earlier })
		if !m.first && earlier.Offset < r.Offset && m.sameLane(r, earlier) && !m.succeeded[earlier] && !inBatch {
			t.Fatalf("%d:%d overtook %d", r.Partition, r.Offset, earlier.Offset)
		}
	}
}

// endOneBatch finishes the start of a batch, and gives the rest back or lets it wait.
func (m *model) endOneBatch(t *rapid.T) {
	tasks := pick(t, &m.batches)
	endings := make([]ending, len(tasks))
	rest := rapid.SampledFrom([]ending{endRequeued, endWaiting}).Draw(t, "ending")
	for i := rapid.IntRange(0, len(tasks)).Draw(t, "finished"); i < len(tasks); i++ {
		if m.runs[tasks[i].record]--; !m.first {
			endings[i] = rest
		} else {
			endings[i] = endRequeued
		}
		tasks[i].maxBatch = rapid.Int32Range(0, 3).Draw(t, "max batch")
	}
	m.endTasks(tasks, endings)
}

func (m *model) endTasks(tasks []*task, endings []ending) {
	for i, done := range tasks {
		if endings[i] == endFinished {
			m.noteSuccess(done)
		}
	}
	m.resting = append(m.resting, m.endBatch(tasks, endings)...)
}

func (m *model) sameLane(a, b *kgo.Record) bool {
	if m.order == ByKey {
		return a.Key != nil && b.Key != nil && string(a.Key) == string(b.Key)
	}
	return m.order == ByPartition && a.Partition == b.Partition
}

// checkNothingIsLeftIdle holds when a worker finds no work: a task may wait only
// for a commit, or for a task of its own lane that is running or resting.
func (m *model) checkNothingIsLeftIdle(t *rapid.T) {
	if slices.ContainsFunc(m.owned(), func(w *window) bool { return len(w.awaitingRoom) > 0 }) {
		return // heal shows that these get their turn
	}
	for _, w := range m.owned() {
		for _, waiting := range w.tasks {
			if waiting.state != queued || m.first && waiting.record.Offset >= w.committed.Offset {
				continue
			}
			if !slices.ContainsFunc(m.busy(), func(busy *task) bool {
				return busy.state != withdrawn && m.sameLane(busy.record, waiting.record)
			}) {
				t.Fatalf("%d:%d waits although its lane is free", w.Partition, waiting.record.Offset)
			}
		}
	}
}

func pick[T any](t *rapid.T, tasks *[]T) T {
	if len(*tasks) == 0 {
		t.Skip("no such task")
	}
	i := rapid.IntRange(0, len(*tasks)-1).Draw(t, "task")
	picked := (*tasks)[i]
	*tasks = slices.Delete(*tasks, i, i+1)
	return picked
}

func (m *model) finish(t *rapid.T) {
	done := pick(t, &m.running)
	m.noteSuccess(done)
	m.succeed(done)
}

func (m *model) noteSuccess(done *task) {
	if !done.window.closed {
		m.succeeded[done.record] = true
	}
	if !m.first {
		done.outputs = []byte("v")
	}
}

func (m *model) failOne(t *rapid.T) {
	if m.first {
		t.Skip("while a window is open, Once turns every failure into success")
	}
	if failed := pick(t, &m.running); m.fail(failed) {
		m.resting = append(m.resting, failed)
	}
}

func (m *model) putBackOne(t *rapid.T) {
	unrun := pick(t, &m.running)
	m.runs[unrun.record]--
	m.putBack(unrun)
}

func (m *model) retryOne(t *rapid.T) { m.retry(pick(t, &m.resting)) }

func (m *model) sendCommit(*rapid.T) {
	if m.inFlight == nil {
		m.inFlight = m.marks(false)
	}
}

func (m *model) answerCommit(t *rapid.T) {
	if rapid.IntRange(0, 3).Draw(t, "refused") > 0 {
		m.store(t)
	}
	m.inFlight = nil
}

func (m *model) store(t *rapid.T) {
	for _, mark := range m.inFlight {
		p := mark.window.Partition
		if m.windows[TopicPartition{Partition: p}] != mark.window || mark.at.Offset < m.commits[p] {
			t.Fatalf("the commit of partition %d is stale, or moves back from %d to %d", p, m.commits[p], mark.at.Offset)
		}
		m.commits[p] = mark.at.Offset
		for _, output := range mark.outputs {
			m.published[Position{Partition: output.Partition, Offset: output.Offset}]++
		}
		m.confirm(mark)
	}
	m.inFlight = nil
}

func (m *model) pickWindow(t *rapid.T) *window {
	if len(m.windows) == 0 || rapid.IntRange(0, 2).Draw(t, "rarely") > 0 {
		t.Skip("not now")
	}
	return m.owned()[rapid.IntRange(0, len(m.windows)-1).Draw(t, "window")]
}

func (m *model) drainOne(t *rapid.T) { m.drain(m.pickWindow(t)) }

func (m *model) closeOne(t *rapid.T) { m.close(m.pickWindow(t)) }

// handOver ends an assignment: at a deadline, or by loss if nothing is committed.
func (m *model) handOver(t *rapid.T) {
	w := m.pickWindow(t)
	m.close(w)
	m.answerCommit(t) // the session waits for the commit under way
	if rapid.Bool().Draw(t, "revoked") {
		m.sendCommit(t)
		m.store(t)
	}
	m.remove(w)
}

func (m *model) check(t *rapid.T) {
	for p, log := range m.logs {
		for _, r := range log {
			covered := r.Offset < m.commits[p]
			if !m.first && covered && !m.succeeded[r] {
				t.Fatalf("the commit %d:%d passed %d, which has not finished", p, m.commits[p], r.Offset)
			}
			if n := m.published[Position{Partition: r.Partition, Offset: r.Offset}]; !m.first && (covered && n != 1 || !covered && n != 0) {
				t.Fatalf("the output of %d:%d was published %d times with the commit at %d", p, r.Offset, n, m.commits[p])
			}
		}
	}
	for _, w := range m.owned() {
		if len(w.tasks) > m.limit.Records {
			t.Fatalf("partition %d holds %d tasks, over the limit of %d", w.Partition, len(w.tasks), m.limit.Records)
		}
	}
}

// heal stops the faults. Everything must then drain, and leave nothing behind.
func (m *model) heal(t *rapid.T) {
	for range 10_000 {
		m.store(t)
		for _, w := range m.owned() {
			if w.closed || w.draining && w.open == 0 {
				m.close(w)
				m.sendCommit(t)
				m.store(t)
				m.remove(w)
			}
		}
		m.assign(t)
		m.tick(t)
		for len(m.resting) > 0 {
			m.retryOne(t)
		}
		m.start(t)
		for len(m.batches) > 0 {
			tasks := pick(t, &m.batches)
			m.endTasks(tasks, make([]ending, len(tasks)))
		}
		for len(m.running) > 0 {
			m.finish(t)
		}
		m.sendCommit(t)
		m.check(t)
		if m.caughtUp() {
			return
		}
	}
	t.Fatalf("it never caught up: commits %v, %d lanes", m.commits, m.sched.last.lanes)
}

func (m *model) caughtUp() bool {
	for p, log := range m.logs {
		w := m.windows[TopicPartition{Partition: int32(p)}]
		if len(log) > 0 && m.commits[p] <= log[len(log)-1].Offset || w.draining || w.bytes != 0 || w.open != 0 {
			return false
		}
	}
	return m.sched.last.lanes == 0 && m.sched.pending() == 0
}

func arrive(w *window, order Order, records ...*kgo.Record) {
	w.arrive(newTasks(records, [16]byte{}, order))
}

func TestDrainClosesTheGapsAndStartsNothingNew(t *testing.T) {
	b := newTracker(Config{Rule: CommitAfterHandling, Window: Limit{Records: 10, Bytes: 1000}})
	w := b.open(TopicPartition{}, kgo.EpochOffset{}, true)
	for offset, key := range []string{"a", "a", "b", "c"} {
		arrive(w, ByKey, &kgo.Record{Offset: int64(offset), Key: []byte(key)})
	}
	b.admit(w)
	first, third := b.next(), b.next()
	b.succeed(third)
	b.drain(w)
	for next := first; next != nil; next = b.next() {
		b.succeed(next)
	}
	if w.open != 0 || w.finished.Offset != 3 {
		t.Errorf("%d tasks are open and the prefix ends at %d; want none, and 3", w.open, w.finished.Offset)
	}
}

func TestDrainDoesNotWaitForABackoff(t *testing.T) {
	b := newTracker(Config{Rule: CommitAfterHandling, Window: Limit{Records: 10, Bytes: 1000}})
	w := b.open(TopicPartition{}, kgo.EpochOffset{}, true)
	arrive(w, Unordered, &kgo.Record{})
	b.admit(w)
	b.fail(b.next())
	if b.drain(w); w.open != 0 {
		t.Error("the drain is waiting for a record that has just failed")
	}
}

func TestAbandonedTryBlocksItsPartitionOnceThatIsBack(t *testing.T) {
	b := newTracker(Config{Rule: CommitAfterHandling, Window: Limit{Records: 10, Bytes: 1000}})
	assign := func() *window {
		w := b.open(TopicPartition{}, kgo.EpochOffset{}, true)
		arrive(w, ByKey, &kgo.Record{Key: []byte("a")})
		b.admit(w)
		return w
	}
	before := assign()
	hung := b.next()
	hung.started = now()
	b.close(before)
	b.remove(before)
	if got := b.blocker(assign()); got != hung { // with no worker left to call next
		t.Errorf("the blocker is %+v, want the try that has not returned", got)
	}
}
