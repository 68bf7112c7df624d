package consumer

import (
	"cmp"
	"slices"
	"time"
)

const (
	// After commitOftenAfter deaths a partition commits all progress at once, which
	// brings its commit close to the record at fault. After isolateAfter, its
	// records run one at a time.
	commitOftenAfter, isolateAfter = 2, 3
	// isolateFor is how long they do so, if the commit moves. If it does not, the
	// time doubles with each further death, up to maxDoublings times.
	isolateFor, maxDoublings = 10 * time.Second, 6
	// forgetAfter is how long an owner must live to clear a count that has had effects.
	forgetAfter = 2 * isolateFor

	// A record is a culprit after three deaths while trying, or eight while lingering.
	tryingBlame, lingeringBlame, culpritBlame = 3, 1, 8
	// maxSuspects keeps a commit's metadata within the brokers' default of 4,096 bytes.
	maxSuspects = 48

	// A control period outlasts the previous owner's life by controlMargin. Of that
	// life, at most maxLead counts between its own control period and the fatal try.
	controlMargin, maxLead = time.Second, 5 * time.Second
)

// An inquest decides, for one assignment of a partition, whether a record is
// killing the process, and which. It does no I/O and no locking. The zero value
// counts nothing and suspects nobody.
type crashSearch struct {
	crashes           // as they stand while this owner lives
	began   int64     // the offset at which it took over
	opened  time.Time // when it did
	resumed time.Time // the same, or the end of its control period

	isolating   bool          // every record runs alone
	commitOften bool          // see commitOftenAfter
	cleared     bool          // the owner has lived long enough for its death to begin a new count
	controlDue  time.Duration // the control period that must come before the next try
	lead        time.Duration // from opened to the current try

	// version counts the changes that must be committed, and stored is the last that was.
	version, stored int
}

// openCrashSearch takes over from the owner that last committed. If that one died while
// a record ran alone, it returns the record.
func openCrashSearch(last crashes, owner string, offset int64, now time.Time) (q crashSearch, blamed *suspect) {
	q = crashSearch{crashes: last, began: offset, opened: now, resumed: now, version: 1}
	q.owner, q.activity, q.suspects = owner, working, slices.Clone(last.suspects)
	switch n := len(q.suspects); {
	case last.owner == owner: // it lost its session, and not its life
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
	q.suspects = slices.DeleteFunc(q.suspects, func(s suspect) bool { return s.blame == 0 || s.read < offset })
	if !slices.ContainsFunc(q.suspects, suspect.isOpen) {
		q.control = 0
	}
	q.controlDue, q.isolating, q.commitOften = q.control, q.deaths >= isolateAfter, q.deaths >= commitOftenAfter
	return q, blamed
}

// isOpen reports whether it is still undecided that s is a culprit.
func (s suspect) isOpen() bool { return s.blame < culpritBlame }

// explain notes that a culprit has been found, here or in another partition, which
// accounts for the deaths so far. One more brings isolation back.
func (q *crashSearch) explain() {
	q.deaths, q.isolating = min(q.deaths, isolateAfter-1), false
}

// counted reports whether this owner's death would be counted. No record runs before that.
func (q *crashSearch) counted() bool { return q.stored > 0 || q.version == 0 }

// unsaved reports whether a change awaits its commit.
func (q *crashSearch) unsaved() bool { return q.stored < q.version }

// isolates reports whether the task at an offset must run alone. One that stalls the
// commit does so for longer, since it may be waiting for the dead owner's lease.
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

func (q *crashSearch) isCulprit(record recordID) bool {
	i := q.find(record)
	return i >= 0 && !q.suspects[i].isOpen()
}

// review returns to full speed as time passes, given whether the partition is getting on.
func (q *crashSearch) review(now time.Time, movesOn bool) {
	if q.version == 0 || q.cleared || q.activity == idling {
		return
	}
	lived := now.Sub(q.resumed)
	if lived >= isolateFor && movesOn || lived >= isolateFor<<min(max(q.deaths-isolateAfter, 0), maxDoublings) {
		q.isolating = false
	}
	if lived >= forgetAfter && !q.isolating {
		if q.commitOften = false; movesOn {
			q.deaths, q.cleared = 0, true
		}
	}
}

func (q *crashSearch) do(a activity) {
	q.activity = a
	q.version++
}

// endControl notes that the process has lived through its control period.
func (q *crashSearch) endControl(now time.Time) {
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
	q.lead = q.resumed.Sub(q.opened) + min(now.Sub(q.resumed), maxLead)
	q.continueTry(trying, 0)
}

// continueTry notes that the try may last as long as until before the next such call.
// Whatever else kills the process at that age will then do so in the control period.
func (q *crashSearch) continueTry(a activity, until time.Duration) {
	q.control = q.lead + until + controlMargin
	q.do(a)
}

func (q *crashSearch) inTry() bool { return q.activity == trying || q.activity == lingering }

// endTry notes that the process has outlived the try. Only success clears the
// record: an error may have come before the part that kills, as from a held lease.
func (q *crashSearch) endTry(succeeded bool) {
	if !q.inTry() {
		return
	}
	if last := len(q.suspects) - 1; succeeded || q.suspects[last].blame == 0 {
		q.suspects = q.suspects[:last]
	}
	q.do(working)
}

// handOver notes that the owner gives the partition up alive.
func (q *crashSearch) handOver() {
	if q.version > 0 {
		q.endTry(false)
		q.owner = noOwner
		q.do(working)
	}
}

// deathsAt returns the count that stands once an offset is committed. A count that
// has had effects outlasts progress, since those bring progress about.
func (q *crashSearch) deathsAt(offset int64) int {
	if q.forgets(offset) {
		return 0
	}
	return q.deaths
}

func (q *crashSearch) forgets(offset int64) bool {
	return q.cleared || offset > q.began && q.deaths < commitOftenAfter
}

// report returns what a commit of an offset says.
func (q *crashSearch) report(offset int64) crashes {
	if q.version == 0 {
		return crashes{}
	}
	c := q.crashes
	c.suspects = slices.DeleteFunc(slices.Clone(c.suspects), func(s suspect) bool { return s.read < offset })
	if c.deaths = q.deathsAt(offset); !q.forgets(offset) && q.owner != noOwner {
		c.deaths++
	}
	return c
}
