package consumer

import "slices"

// A mark is one window's part of a commit: the position to commit, and all that must be stored
// with it or before it. Its parts are taken at one moment.
type mark struct {
	window  *window
	at      position
	outputs []Output // of the records before at; shares memory with window.outputs
	extent  extent
	flush   *flush // nil if the retry queue has not changed
	changes uint64 // window.changes
}

// marks returns what may be committed now, for the partitions still owned.
// With all, that includes the ones that have not moved.
func (b *tracker) marks(all bool) []mark {
	var marks []mark
	for _, w := range b.windows {
		if w.queue != nil {
			w.queue.failed, w.queue.commitDue = false, false
		}
		if at := b.rule.commitPoint(w); at.seq > w.committed.seq || at.seq > 0 && (all || w.changes > w.committedChanges) {
			marks = append(marks, mark{w, at, slices.Clip(w.outputs), w.extent(), w.queue.flush(), w.changes})
		}
	}
	return marks
}

// firstMarks returns where each window began, for those that have no commit yet.
func (b *tracker) firstMarks() []mark {
	var marks []mark
	for _, w := range b.windows {
		if w.committed.seq == 0 {
			marks = append(marks, mark{window: w, at: w.began})
		}
	}
	return marks
}

// crashSearchMarks returns a mark at the last committed position, for each window
// whose crash search has changed since that commit.
func (b *tracker) crashSearchMarks() []mark {
	var marks []mark
	for _, w := range b.windows {
		if w.crashSearch.unsaved() && w.committed.seq > 0 {
			at := w.committed
			if w.offered.seq > at.seq {
				at = w.offered // or this commit could move the offset back
			}
			marks = append(marks, mark{window: w, at: at, extent: w.offeredExtent})
		}
	}
	return marks
}

// confirm notes that the broker has stored m.
func (b *tracker) confirm(m mark) {
	w := m.window
	w.confirm(m.at, len(m.outputs))
	w.committedChanges = max(w.committedChanges, m.changes)
	for len(w.held) > 0 && b.rule.mayStart(w.held[0]) {
		b.sched.add(shift(&w.held))
	}
	b.resumeAwaitingRoom(w)
}

// needsCommit reports whether w should not wait for the next regular commit.
func (b *tracker) needsCommit(w *window) bool {
	moved := w.finished.seq > w.committed.seq || w.changes > w.committedChanges
	if w.crashSearch.unsaved() || w.crashSearch.commitOften && moved && w.refusal == nil {
		return true
	}
	if q := w.queue; q != nil && (q.commitDue || q.unsaved.Records > 0 && q.unsaved.reaches(b.share.over(4))) {
		return true
	}
	return w.committed.seq == 0 || len(w.held) > 0 || len(w.outputs) > 0 && w.exceeds(b.share.over(2))
}
