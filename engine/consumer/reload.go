package consumer

import (
	"time"

	"github.com/kgen/kgen/engine/event"
)

// waited is what a task that was made of an Entry has besides.
type waited struct {
	Entry
	key      *waitingKey
	attempts int
	refused  bool
	expires  time.Time // or zero
}

// keepHead keeps a key's first entry in memory if there is room, so that its next try needs
// no read of the log.
func (b *tracker) keepHead(q *retryQueue, k *waitingKey, e Entry) {
	if size := event.Size(e.Record); q.cached+size <= b.share.Bytes/4 {
		k.head, q.cached = &e, q.cached+size
	}
}

// mayReload reports whether entries may become tasks. As with other records, none runs before
// the owner's death would be counted.
func (w *window) mayReload() bool { return !w.draining && w.crashSearch.counted() }

// wake finds the keys that have fallen due.
func (q *retryQueue) wake(at time.Time) {
	if at.Before(q.nextDue) {
		return
	}
	q.nextDue = at.Add(time.Hour)
	for id, k := range q.keys {
		switch {
		case k.First == k.Next:
		case !k.Due.After(at):
			q.awake[id] = k
		case k.Due.Before(q.nextDue):
			q.nextDue = k.Due
		}
	}
}

// reload makes tasks of the due entries that are in memory. It returns those to read from
// the log, and the room that there is for them.
//
// A key gets one task at first, as that may well fail again, and more with each success.
// The tasks may take as much memory as the window does. Only a key that has none gets any of
// the second half, so that slow keys cannot keep the others from their tries.
func (b *tracker) reload(w *window) (wants []Want, room Limit) {
	q := w.queue
	if !w.mayReload() {
		return nil, Limit{}
	}
	q.wake(b.clock())
	half := b.share.over(2)
	fair := half.over(max(1, len(q.awake)))
	for _, k := range q.awake {
		if q.loaded.reaches(b.share) {
			return nil, Limit{}
		}
		page := Limit{Records: min(1+k.streak, fair.Records), Bytes: fair.Bytes}
		if len(k.tasks) > page.Records/2 || len(k.tasks) > 0 && q.loaded.reaches(half) {
			continue
		}
		for _, t := range k.tasks {
			page.add(-1, -t.size)
		}
		for page.Records > 0 && page.Bytes > 0 && k.toLoad() < k.Next {
			e, found := q.nextInMemory(k)
			if !found {
				wants = append(wants, Want{k.ID, k.toLoad(), k.firstUnsaved(), max(k.From, k.readFrom), page})
				break
			}
			page.add(-1, -b.loadEntry(w, k, e))
		}
	}
	return wants, Limit{Records: max(1, b.share.Records-q.loaded.Records), Bytes: max(1, b.share.Bytes-q.loaded.Bytes)}
}

// nextInMemory returns a key's next entry to load, unless that must be read from the log.
func (q *retryQueue) nextInMemory(k *waitingKey) (e Entry, found bool) {
	switch {
	case k.head != nil:
		e, k.head = *k.head, nil
		q.cached -= event.Size(e.Record)
		return e, true
	case k.toLoad() >= k.firstUnsaved():
		return k.unsaved[k.toLoad()-k.firstUnsaved()], true
	}
	return e, false
}

// loadPages makes tasks of what was read for wants, and returns how many entries the log
// turned out to have lost.
func (b *tracker) loadPages(w *window, wants []Want, pages []Page) (lost uint64) {
	q := w.queue
	for i, page := range pages {
		k := q.awake[wants[i].ID]
		switch {
		case !w.mayReload() || k == nil || k.toLoad() != wants[i].First:
			continue // it has failed meanwhile
		case page.First == wants[i].First:
		case len(k.tasks) > 0:
			k.streak = 0 // it asks again once those have finished
			continue
		default:
			lost += page.First - k.First
			q.advance(k, page.First)
			w.changes++
		}
		k.readFrom = page.From
		for _, e := range page.Entries {
			b.loadEntry(w, k, e)
		}
	}
	return lost
}

// loadEntry gives the scheduler a key's next entry, and returns its size. The task is not in
// w.tasks, as the commit does not wait for it.
func (b *tracker) loadEntry(w *window, k *waitingKey, e Entry) int {
	b.seq++
	t := &task{
		record: e.Record, topicID: e.TopicID, size: event.Size(e.Record), lane: lane(k.ID), window: w, seq: b.seq,
		waited: &waited{Entry: e, key: k},
	}
	k.Unproven = k.Unproven && b.unproven > 0
	if !k.Unproven {
		t.waited.expires = e.Since.Add(b.retries.MaxAge)
	}
	if len(k.tasks) == 0 {
		t.waited.attempts, t.waited.refused = k.Attempts, k.Refused
		k.Offset, k.Since = e.Record.Offset, e.Since
	}
	k.tasks = append(k.tasks, t)
	w.queue.loaded.add(1, t.size)
	w.open++
	b.sched.addWaited(t)
	return t.size
}
