package consumer

import (
	"cmp"
	"slices"
	"time"
)

const (
	// After commitOftenAfter deaths, a partition's progress is committed without delay,
	// which brings its commit close to the record at fault. After isolateAfter deaths,
	// each of its records runs alone.
	commitOftenAfter, isolateAfter = 2, 3
	// isolateFor is how long records run alone if the commit moves. If it does not, the
	// time doubles with each further death, up to maxDoublings times.
	isolateFor, maxDoublings = 10 * time.Second, 6
	// forgetAfter is how long an owner must live to reset a count of commitOftenAfter
	// deaths or more. Any progress resets a lower count.
	forgetAfter = 2 * isolateFor
	// outliveFor is how long an owner must live beyond its isolation to clear the count and the
	// suspects although the commit has not moved. That allows for a dead owner's lease to end.
	outliveFor = 2 * time.Minute

	// A record is a culprit after three deaths while trying, or eight while lingering.
	tryingBlame, lingeringBlame, culpritBlame = 3, 1, 8
	// maxSuspects keeps a commit's metadata within the brokers' default of 4,096 bytes.
	maxSuspects = 48

	// A control period is controlMargin longer than the previous owner can have lived.
	// Of the time from the end of that owner's own control period to its fatal try, at
	// most maxLead is counted.
	controlMargin, maxLead = time.Second, 5 * time.Second
)

// A crashSearch decides, for one assignment of a partition, whether a record is
// killing the process, and which. Its state passes from owner to owner in the commit's
// metadata.
//
// Once several owners in a row have died without progress, records run alone, and the
// commit names each while it runs. A record that was running when the process died is
// a suspect. Before a suspect runs again, the next owner runs nothing for longer than
// the last one lived. If it dies even in that control period, the cause is not the
// record. A suspect that keeps killing the process becomes a culprit, and fails
// without being run.
//
// A crashSearch does no I/O and no locking. The zero value counts nothing and suspects
// no record.
type crashSearch struct {
	crashes           // not counting this owner's death, which report adds
	began   int64     // the offset at which this owner took over
	opened  time.Time // when it did
	resumed time.Time // the same, or the end of its control period

	isolating   bool          // every record runs alone
	commitOften bool          // see commitOftenAfter
	cleared     bool          // the owner has lived long enough for its death to begin a new count
	untried     bool          // a record in the retry queue is due, and has not had a try yet
	controlDue  time.Duration // the control period that must come before the next try
	idled       time.Duration // from opened to the end of the control period, within limits
	lead        time.Duration // the time from opened to the current try, limited by maxLead

	// version counts the changes that must be committed, and stored is the version that
	// was committed last.
	version, stored int
}

// openCrashSearch takes over from the owner that last committed. If that one died while
// a record ran alone, it returns the record. queued says that records wait in the retry
// queue, so that one below the offset may still run.
func openCrashSearch(last crashes, owner string, offset int64, queued bool, now time.Time) (q crashSearch, blamed *suspect) {
	q = crashSearch{crashes: last, began: offset, opened: now, resumed: now, version: 1}
	q.owner, q.activity, q.suspects = owner, working, slices.Clone(last.suspects)
	switch n := len(q.suspects); {
	case last.owner == owner: // the same process has rejoined, so it did not die
		q.deaths = max(0, q.deaths-1)
	case last.activity == idling:
		q.suspects = slices.DeleteFunc(q.suspects, suspect.isOpen)
	case n > 0 && last.activity == trying:
		q.suspects[n-1].blame += tryingBlame
		blamed = new(q.suspects[n-1])
	case n > 0 && last.activity == lingering:
		q.suspects[n-1].blame += lingeringBlame
		blamed = new(q.suspects[n-1])
	}
	q.suspects = slices.DeleteFunc(q.suspects, func(s suspect) bool { return s.blame == 0 || s.read < offset && !queued })
	if !slices.ContainsFunc(q.suspects, suspect.isOpen) {
		q.control = 0
	}
	q.controlDue, q.isolating, q.commitOften = q.control, q.deaths >= isolateAfter, q.deaths >= commitOftenAfter
	return q, blamed
}

// isOpen reports whether s is still only a suspect, and not yet a culprit.
func (s suspect) isOpen() bool { return s.blame < culpritBlame }

// explain notes that a culprit has been found, in this partition or another, which
// accounts for the deaths so far. Records stop running alone until the next death.
func (q *crashSearch) explain() {
	q.deaths, q.isolating = min(q.deaths, isolateAfter-1), false
}

// counted reports whether this owner's death would be counted, because its first
// commit is stored. No record runs before that.
func (q *crashSearch) counted() bool { return q.stored > 0 || q.version == 0 }

// unsaved reports whether a change awaits its commit.
func (q *crashSearch) unsaved() bool { return q.stored < q.version }

// isolates reports whether the task at an offset must run alone. A task that stalls
// the commit, by failing as the partition's oldest, still runs alone after the others
// have stopped doing so: it may only have been waiting for the dead owner's lease, and
// not have reached the handler yet.
func (q *crashSearch) isolates(offset int64, stalls bool) bool {
	alone := q.isolating || stalls && q.deaths >= isolateAfter
	for _, s := range q.suspects {
		if s.read == offset {
			if s.isOpen() {
				return true
			}
			alone = false // a culprit does not run
		}
	}
	return alone
}

// suspectsTask reports whether the task at an offset runs a suspect or a culprit.
func (q *crashSearch) suspectsTask(offset int64) bool {
	return slices.ContainsFunc(q.suspects, func(s suspect) bool { return s.read == offset })
}

func (q *crashSearch) isCulprit(record recordID) bool {
	i := q.find(record)
	return i >= 0 && !q.suspects[i].isOpen()
}

// review ends isolation, and later resets the count of deaths, once the owner has
// lived long enough. movesOn says whether the partition is making progress.
func (q *crashSearch) review(now time.Time, movesOn bool) {
	if q.version == 0 || q.activity != working {
		return
	}
	lived, isolation := now.Sub(q.resumed), isolateFor<<min(max(q.deaths-isolateAfter, 0), maxDoublings)
	if lived >= isolateFor && movesOn || lived >= isolation {
		q.isolating = false
	}
	if lived < forgetAfter || q.isolating {
		return
	}
	// A record that keeps failing, as in an outage, must not run alone for ever.
	outlived := lived >= isolation+outliveFor
	if q.commitOften = false; (movesOn || outlived) && !q.cleared {
		q.deaths, q.cleared = 0, true
		q.version++
	}
	if outlived && slices.ContainsFunc(q.suspects, suspect.isOpen) {
		q.suspects, q.controlDue = slices.DeleteFunc(q.suspects, suspect.isOpen), 0
		q.version++
	}
}

func (q *crashSearch) do(a activity) {
	q.activity = a
	q.version++
}

// endControl notes that the process has lived through its control period.
func (q *crashSearch) endControl(now time.Time) {
	q.idled = min(now.Sub(q.opened), maxLead+q.controlDue)
	q.controlDue, q.resumed = 0, now
	q.do(working)
}

// beginTry notes that a record is about to run alone, for the task at read.
func (q *crashSearch) beginTry(record recordID, read int64, now time.Time) {
	s := suspect{record: record}
	if i := q.find(record); i >= 0 {
		s = q.suspects[i]
		q.suspects = slices.Delete(q.suspects, i, i+1)
	} else if len(q.suspects) >= maxSuspects {
		// The one that the commit will reach last can be found again then.
		q.suspects = slices.SortedFunc(slices.Values(q.suspects), func(a, b suspect) int { return cmp.Compare(a.read, b.read) })[:maxSuspects-1]
	}
	s.read = max(s.read, read)
	q.suspects = append(q.suspects, s)
	q.lead = q.idled + min(now.Sub(q.resumed), maxLead)
	q.continueTry(trying, 0)
}

// continueTry notes that the try may reach the age until before the next call. It
// makes the control period longer than that, so that any other cause that kills the
// process at this age also kills the next owner while it runs nothing.
func (q *crashSearch) continueTry(a activity, until time.Duration) {
	q.control = q.lead + until + controlMargin
	q.do(a)
}

func (q *crashSearch) inTry() bool { return q.activity == trying || q.activity == lingering }

// endTry notes that the process has survived the try. Only success clears a record
// that has any blame: a try may have failed before it reached the code that kills, for
// example on a lease that another owner holds.
func (q *crashSearch) endTry(succeeded bool) {
	if !q.inTry() {
		return
	}
	if last := len(q.suspects) - 1; succeeded || q.suspects[last].blame == 0 {
		q.suspects = q.suspects[:last]
	}
	q.do(working)
}

// handOver notes that the owner gives the partition up cleanly, so no death is to be
// counted.
func (q *crashSearch) handOver() {
	if q.version > 0 {
		q.endTry(false)
		q.owner = noOwner
		q.do(working)
	}
}

// deathsAt returns the count of deaths once an offset is committed. Progress alone
// does not reset a count of commitOftenAfter or more, because frequent commits and
// isolation make progress even while a record keeps killing the process. Nor does it
// while a waiting record may be about to, as the commit does not wait for that one.
func (q *crashSearch) deathsAt(offset int64) int {
	if q.forgets(offset) {
		return 0
	}
	return q.deaths
}

func (q *crashSearch) forgets(offset int64) bool {
	return q.cleared || offset > q.began && q.deaths < commitOftenAfter && !q.untried
}

// report returns the crashes to commit with an offset. They include this owner's own
// death, unless it has handed the partition over or the count has been reset. For queued,
// see openCrashSearch.
func (q *crashSearch) report(offset int64, queued bool) crashes {
	if q.version == 0 {
		return crashes{}
	}
	c := q.crashes
	c.suspects = slices.DeleteFunc(slices.Clone(c.suspects), func(s suspect) bool { return s.read < offset && !queued })
	if c.deaths = q.deathsAt(offset); !q.forgets(offset) && q.owner != noOwner {
		c.deaths++
	}
	return c
}
