package history

import (
	"slices"
	"sort"
	"time"
)

func asked(c Commit) time.Time    { return c.Asked }
func answered(c Commit) time.Time { return c.Answered }

// progress holds, for each partition, the commits that went further than any before.
type progress map[int32][]Commit

func (h History) progress(at func(Commit) time.Time) progress {
	p := progress{}
	for _, c := range h.commitsBy(at) {
		if rising := p[c.Partition]; len(rising) == 0 || c.Offset > rising[len(rising)-1].Offset {
			p[c.Partition] = append(rising, c)
		}
	}
	return p
}

func (h History) commitsBy(at func(Commit) time.Time) []Commit {
	return slices.SortedStableFunc(slices.Values(h.Commits), func(a, b Commit) int { return at(a).Compare(at(b)) })
}

func (p progress) firstPast(r Record) (Commit, bool) {
	rising := p[r.Partition]
	i := sort.Search(len(rising), func(i int) bool { return rising[i].Offset > r.Offset })
	if i == len(rising) {
		return Commit{}, false
	}
	return rising[i], true
}

// CommitsFollowWork promises that each record was done, set aside, or parked for an
// earlier version, before any commit that passes it was asked for.
func CommitsFollowWork(h History) []Violation {
	var found violations
	work, commits, parking := h.work(), h.progress(asked), h.parking()
	for _, r := range h.pieces() {
		c, passed := commits.firstPast(r)
		if _, parked := parking[r.ID]; !passed || parked {
			continue
		}
		if done := earliest(work[h.piece(r)].done, r.SetAside); done.IsZero() || done.After(c.Asked) {
			found.add(CommitAhead, r.ID, "offset %d was committed before %s was done", c.Offset, r)
		}
	}
	return found
}

// CommitsNeverRewind promises that no commit is below one that was stored before
// it. Of two that were under way together, either may have been the first. A
// restore of the store allows each partition one step back, to heal it.
func CommitsNeverRewind(h History) []Violation {
	var found violations
	rising, spent := progress{}, map[rewind]bool{}
	for _, c := range h.commitsBy(answered) {
		earlier := rising[c.Partition]
		if i := sort.Search(len(earlier), func(i int) bool { return earlier[i].Answered.After(c.Asked) }); i > 0 && c.Offset < earlier[i-1].Offset {
			if step, explained := h.rewindFor(c); explained && !spent[step] {
				spent[step], rising[c.Partition] = true, []Commit{c}
				continue
			}
			found.blame(CommitRewind, c.Process, "the offset of partition %d went from %d back to %d", c.Partition, earlier[i-1].Offset, c.Offset)
			found[len(found)-1].ID = h.next(c)
		}
		if len(earlier) == 0 || c.Offset > earlier[len(earlier)-1].Offset {
			rising[c.Partition] = append(earlier, c)
		}
	}
	return found
}

// next returns the ID of the record that c makes the group read next.
func (h History) next(c Commit) string {
	if i := slices.IndexFunc(h.Input, func(r Record) bool { return r.Partition == c.Partition && r.Offset >= c.Offset }); i >= 0 {
		return h.Input[i].ID
	}
	return ""
}
