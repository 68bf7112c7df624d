package consumer

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// asideAfter is how many attempts a record gets in its window, unless that is filling up.
	asideAfter = 3
	// maxUnproven is how many keys may be set aside with no sign that other records succeed.
	maxUnproven = 3
	// censusLife is how long a census is used, as taking one looks at the whole window.
	censusLife = 250 * time.Millisecond
	// A KeyState keeps this many bytes of the key and of the error.
	maxKeyText, maxErrorText = 200, 300
)

// noteOutcome notes how a try that began at an instant has finished t. Only a handler's own
// success shows that there is no outage.
func (b *tracker) noteOutcome(t *task, outcome Outcome, began instant) {
	if w := t.window; outcome == Deferred && (w.deferred == nil || t.record.Offset < w.deferred.Offset) {
		w.deferred = &kgo.EpochOffset{Epoch: -1, Offset: t.record.Offset}
	}
	t.ignored = outcome == Ignored
	if outcome == "" {
		b.succeeded, b.unproven = max(b.succeeded, began), 0
	}
}

// crowded reports whether t is what keeps its window half full.
func (b *tracker) crowded(t *task) bool {
	w := t.window
	return t == w.tasks[0] && (2*len(w.tasks) >= b.share.Records || 2*w.bytes >= b.share.Bytes)
}

// proven reports whether t's failure is its own, and not an outage: its handler has said so,
// or another record has succeeded since.
func (b *tracker) proven(t *task) bool {
	return t.retryState.asked || b.succeeded > t.retryState.faulty
}

// mayLeave reports whether t is waiting after an error that may be its own, and the queue
// can take it.
func (b *tracker) mayLeave(t *task) bool {
	w := t.window
	if w.queue == nil || w.closed || t.state != backingOff || t.retryState == nil || t.retryState.faulty == 0 {
		return false
	}
	keys := 0
	for _, other := range b.windows {
		keys += len(other.queue.keys)
	}
	return t.waited != nil || keys < b.retries.MaxKeys
}

// trySetAside decides whether a task that has just failed leaves for the queue, or goes
// back to it, and reports whether it did.
func (b *tracker) trySetAside(t *task) bool {
	if !b.mayLeave(t) {
		return false
	}
	unproven := false
	if t.waited == nil && !t.retryState.asked {
		tried := t.retryState.attempt.spent() >= asideAfter
		if !tried && !b.crowded(t) {
			return false
		}
		if !b.proven(t) {
			keys := b.takeCensus(t.window)
			// If a few keys fill the window, no other record gets the chance to succeed.
			few := tried && t.window.exceeds(b.share) && b.unproven+keys.held <= maxUnproven
			unproven = keys.healthy <= keys.held
			if unproven && !few {
				return false
			}
		}
	}
	id := t.queueID()
	b.setAside(t)
	if unproven {
		t.window.queue.keys[id].Unproven = true
		b.unproven++
	}
	return true
}

// unblock sets aside the tasks that are about to stop w from admitting others, without
// waiting for their next tries.
func (b *tracker) unblock(w *window) {
	for len(w.tasks) > 0 {
		if t := w.tasks[0]; t.state != backingOff || !b.crowded(t) || !b.mayLeave(t) || !b.proven(t) {
			return
		}
		b.setAside(w.tasks[0])
	}
}

// A census counts the keys in a window. It tells a few bad keys from an outage when no other
// record is left to succeed: the topic is idle, or the window is full.
type census struct {
	healthy int // all their records have finished
	held    int
	taken   instant
}

func (b *tracker) takeCensus(w *window) census {
	c := &w.queue.census
	if c.taken != 0 && c.taken.age() < censusLife {
		return *c
	}
	held := make(map[uint64]bool)
	for _, t := range w.tasks {
		if id := t.queueID(); !t.ignored && !t.record.Attrs.IsControl() {
			held[id] = held[id] || t.state != finished
		}
	}
	*c = census{taken: now()}
	for id, isHeld := range held {
		if isHeld {
			c.held++
		} else if w.queue.keys[id] == nil {
			c.healthy++
		}
	}
	return *c
}

// setAside makes a failed task's key wait in the queue, with all its unfinished records.
func (b *tracker) setAside(t *task) {
	w, q, failure, at := t.window, t.window.queue, t.retryState, b.clock()
	var leaving []*task // from the window
	if t.waited == nil {
		leaving = append(leaving, t)
	}
	if t.lane != noLane && !q.holdsBack(t.lane) {
		for _, later := range w.tasks {
			if later.lane == t.lane && later.state == queued {
				leaving = append(leaving, later)
			}
		}
	}
	// Go backwards, so that none of them becomes the first of its lane.
	for _, left := range slices.Backward(leaving) {
		b.sched.release(left)
	}
	k := q.keys[t.queueID()]
	isFirst := t.waited != nil || k == nil || k.First == k.Next // or it has no lane, and was read twice
	if t.waited != nil {
		b.unload(w, k)
	}
	for _, left := range leaving {
		k = b.divert(left, at)
	}
	if !isFirst {
		return
	}

	k.Key, k.Error = ClipKey(failure.key), clip(failure.lastErr, maxErrorText)
	k.Attempts, k.Refused, k.Due = failure.attempt.spent(), failure.attempt.Refused, failure.due
	k.Unproven, k.untried = k.Unproven && !failure.asked, false
	if expiry := k.Since.Add(b.retries.MaxAge); expiry.After(at) && expiry.Before(k.Due) {
		k.Due = expiry
	}
	if t.waited == nil {
		b.keepHead(q, k, k.unsaved[0])
	} else {
		b.keepHead(q, k, t.waited.Entry)
	}
	if k.Due.Before(q.nextDue) {
		q.nextDue = k.Due
	}
	q.touch(k)
	q.failed = true
	w.changes++
	signal(q.stir)
}

// divert moves a task from its window to the end of its key's queue.
func (b *tracker) divert(t *task, at time.Time) *waitingKey {
	k := t.window.queue.add(t, at)
	b.setAsides++
	t.window.changes++
	t.window.finish(t)
	return k
}

// unload drops the tasks that were made of a key's entries. None of them is running.
func (b *tracker) unload(w *window, k *waitingKey) {
	k.From = max(k.From, k.tasks[0].waited.At)
	for _, t := range slices.Backward(k.tasks) {
		w.queue.loaded.add(-1, -t.size)
		if t.state != withdrawn {
			b.sched.release(t)
			t.state = resting
			w.open--
		}
	}
	k.tasks, k.readFrom, k.streak = nil, 0, 0
	delete(w.queue.awake, k.ID)
}

// ClipKey returns the part of a key that a KeyState keeps.
func ClipKey(key string) string { return clip(key, maxKeyText) }

// clip does not cut a character in two.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for least := size - utf8.UTFMax; size > least && !utf8.RuneStart(text[size]); {
		size--
	}
	return strings.Clone(text[:size])
}
