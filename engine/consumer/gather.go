package consumer

import (
	"slices"
	"time"
)

// firstBatchOfOutputs is how many records a batch may have while the size of their
// outputs is unknown.
const firstBatchOfOutputs = 16

// A gathering is the batch that is being filled. A tracker has one at most, so that idle
// workers do not share a few records out among many small batches.
//
// A task may join if it is first in its lane, or if the task ahead of it has joined. So
// a batch holds the start of each of its lanes, and a lane is in one batch at a time.
type gathering struct {
	tasks     []*task
	followers oldestFirst // queued tasks that are directly behind a gathered one
	room      Limit       // what may still join
	due       instant     // when it runs even if it is not full
}

// nextBatch returns tasks to run together, or nil. A single task is for the Step. If some
// are left waiting for more, it must be called again at b.gathering.due.
func (b *tracker) nextBatch(at instant) []*task {
	g := &b.gathering
	for b.alone == nil {
		t := b.candidate()
		switch {
		case t == nil && len(g.tasks) > 0 && (at >= g.due || b.holdsUpWindow()):
			return b.launch()
		case t == nil:
			return nil
		case t.ahead != nil && (b.lacksRoom(t) || t.mustIsolate() || t.needsStep()):
			// It stays in its lane, and is looked at again once it is the first.
		case b.lacksRoom(t):
			t.window.awaitingRoom = append(t.window.awaitingRoom, t)
		case t.mustIsolate():
			b.alone = t
		case t.needsStep():
			b.start(t)
			return []*task{t}
		case !b.gather(t, at):
			if t.ahead == nil {
				b.sched.enable(t)
			}
			return b.launch()
		case g.room.Records <= 0 || g.room.Bytes <= 0:
			return b.launch()
		}
	}
	return nil
}

// candidate removes and returns the oldest task that could join the gathering, or nil.
func (b *tracker) candidate() *task {
	followers, ready := &b.gathering.followers, b.sched.ready
	if len(*followers) > 0 && (len(ready) == 0 || (*followers)[0].seq < ready[0].seq) {
		return followers.pop()
	}
	return b.sched.next()
}

// needsStep reports whether t must be tried by itself. A record that has only met outages
// need not be.
func (t *task) needsStep() bool {
	if t.maxBatch == 1 || t.window.isolation != nil && t.window.crashSearch.suspectsTask(t.record.Offset) {
		return true
	}
	if t.retryState == nil {
		return t.waited != nil && t.waited.attempts > 0
	}
	a := t.retryState.attempt
	return a.Number > 1 || a.Failure != nil || a.Refused
}

// gather adds t to the gathering, unless it does not fit. The first task always does.
func (b *tracker) gather(t *task, at instant) bool {
	g, size := &b.gathering, max(t.size, b.outputSize)
	if len(g.tasks) == 0 {
		g.room, g.due = b.batching.Limit, at+instant(b.batching.Wait)
	} else if size > g.room.Bytes || t.maxBatch > 0 && int(t.maxBatch) <= len(g.tasks) {
		return false
	}
	if t.maxBatch > 0 {
		g.room.Records = min(g.room.Records, int(t.maxBatch)-len(g.tasks))
	}
	if t.maxBatch > 0 || t.started != 0 && t.retryState == nil || t.window.draining {
		g.due = at // it has waited once already, or a handover waits for it
	}
	t.state, g.tasks = gathered, append(g.tasks, t)
	g.room.Records--
	g.room.Bytes -= size
	if t.behind != nil {
		g.followers.push(t.behind)
	}
	return true
}

// holdsUpWindow reports whether a full window can make no room until the gathering has
// run. Waiting for more records would then only slow that partition down.
func (b *tracker) holdsUpWindow() bool {
	for _, w := range b.windows {
		if len(w.tasks) > 0 && w.tasks[0].state == gathered && !w.early && (w.paused || w.exceeds(b.share)) {
			return true
		}
	}
	return false
}

// launch starts the gathered tasks, and returns them.
func (b *tracker) launch() []*task {
	tasks := b.gathering.end()
	for _, t := range tasks {
		b.start(t)
	}
	return tasks
}

// end empties the gathering, and returns its tasks.
func (g *gathering) end() []*task {
	tasks := g.tasks
	clear(g.followers)
	*g = gathering{followers: g.followers[:0]}
	return tasks
}

// disperse gives the gathered tasks back to the scheduler.
func (b *tracker) disperse() {
	for _, t := range b.gathering.end() {
		b.requeue(t)
	}
}

// requeue makes a task of a batch wait for its turn again.
func (b *tracker) requeue(t *task) {
	if t.state = queued; t.ahead == nil {
		b.sched.enable(t)
	}
}

// An ending says what becomes of one task of a batch that has run.
type ending uint8

const (
	endFinished ending = iota
	endRequeued
	endWaiting // for a backoff, if it is first in its lane
)

// endBatch applies an ending to each task. In each lane, the finished tasks must come
// before the others. It returns the tasks for which to call retry after a backoff.
func (b *tracker) endBatch(tasks []*task, endings []ending) (waiting []*task) {
	var cutoffs map[*window]uint64 // of the draining windows that get a task back
	for i, t := range tasks {
		if endings[i] == endFinished {
			continue
		}
		w := t.window
		cutoff, seen := cutoffs[w]
		if !seen {
			cutoff = w.cutoff
		}
		if endings[i] == endWaiting && t.ahead == nil {
			t.state, waiting, cutoff = backingOff, append(waiting, t), min(cutoff, t.seq-1)
		} else {
			b.requeue(t)
		}
		if w.draining {
			if cutoffs == nil {
				cutoffs = make(map[*window]uint64)
			}
			cutoffs[w] = cutoff
		}
	}

	// Go backwards, so that each lane is freed only once, by its first task.
	count, outputBytes := 0, 0
	for i, t := range slices.Backward(tasks) {
		if endings[i] == endFinished {
			count, outputBytes = count+1, outputBytes+len(t.outputs)
			b.succeed(t)
		}
	}
	if count > 0 {
		b.noteOutputs(outputBytes / count)
	}
	for w, cutoff := range cutoffs {
		b.cut(w, cutoff)
	}
	return slices.DeleteFunc(waiting, isWithdrawn)
}

// noteOutputs takes the size of a record's outputs, or the average of a batch's, into the
// estimate for later batches. The estimate rises at once, and falls by halves.
func (b *tracker) noteOutputs(size int) { b.outputSize = max(size, b.outputSize/2) }

// untilDue returns how long the gathering may still wait.
func (g *gathering) untilDue() time.Duration { return -g.due.age() }
