package consumer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestCrashesLeaveTheOtherVersionsReadable(t *testing.T) {
	c := crashes{4, "0badcafe", lingering, 1500 * time.Millisecond, []suspect{{recordID{2, 7}, 9, 8}, {recordID{2, 11}, 11, 3}}}
	for _, m := range []metadata{{partitions: 6, origin: -1}, {partitions: 6, since: 99, origin: -1}, {6, 99, "0a0b0c0d", "redis", 5, 1}, {6, 0, "0a0b0c0d", "redis", 5, 1}} {
		text := c.addTo(m.String())
		if got := parseMetadata(text); got != m {
			t.Errorf("%q is read as %+v, want %+v", text, got, m)
		}
		if got, rest := cutCrashes(text); !reflect.DeepEqual(got, c) || rest != m.String() {
			t.Errorf("%q is cut into %+v and %q", text, got, rest)
		}
	}
	const want = "kgen/1 partitions=6 kgen/3 deaths=4 owner=0badcafe activity=lingering control=1500 suspect=2:7,9,8 suspect=2:11,11,3"
	if got := c.addTo("kgen/1 partitions=6"); got != want {
		t.Errorf("the text is %q, want %q", got, want)
	}
	for _, text := range []string{"", "consumer-1-abc", "x kgen/3 deaths=many", want + " suspect=?"} {
		if got, _ := cutCrashes(text); !reflect.DeepEqual(got, crashes{}) {
			t.Errorf("%q is read as %+v", text, got)
		}
	}
}

func TestSuspectsFitTheMetadata(t *testing.T) {
	q, _ := openCrashSearch(crashes{}, "0badcafe", 0, false, time.Time{})
	for i := range int64(3 * maxSuspects) {
		q.beginTry(recordID{math.MaxInt32, math.MaxInt64 - i}, math.MaxInt64-i, time.Time{})
		q.suspects[len(q.suspects)-1].blame = culpritBlame + tryingBlame
	}
	base := metadata{math.MaxInt32, math.MaxInt64, "0a0b0c0d", "postgres", math.MaxInt64, math.MaxInt32}
	if n := len(q.report(0, false).addTo(base.String())); n > 4096 {
		t.Errorf("the metadata has %d bytes", n)
	}
}

// A partitionModel runs one partition through the lives of its owners, as a session
// does. Only what is committed passes from one life to the next.
type partitionModel struct {
	records int64
	// takes is how long a record's try lasts, and fatal whether the process then dies.
	takes func(offset int64) (d time.Duration, fatal bool)

	committed int64
	metadata  string
	lives     int
	failed    []int64
}

// live runs one owner, which is killed at an age unless it dies or finishes before.
func (m *partitionModel) live(killedAt time.Duration) {
	m.lives++
	var start time.Time
	var age, committedAt time.Duration
	last, _ := cutCrashes(m.metadata)
	q, blamed := openCrashSearch(last, strconv.Itoa(m.lives), m.committed, false, start)
	if blamed != nil && !blamed.isOpen() {
		q.explain()
	}
	commit := func(offset int64) {
		m.committed, m.metadata, committedAt = offset, q.report(offset, false).addTo(""), age
	}
	commit(m.committed)
	for at := m.committed; at < m.records; at++ {
		record := recordID{0, at}
		took, fatal := m.takes(at)
		q.review(start.Add(age), m.committed > q.began)
		switch {
		case q.isCulprit(record):
			m.failed = append(m.failed, at)
			commit(at + 1)
			continue
		case q.isolates(at, false):
			if q.controlDue > 0 {
				q.do(idling)
				commit(m.committed)
				if age += q.controlDue; age >= killedAt {
					return
				}
				q.endControl(start.Add(age))
			}
			q.beginTry(record, at, start.Add(age))
			for next := lingerAfter; next < min(took, killedAt-age); next *= 2 {
				q.continueTry(lingering, 2*next)
			}
			commit(m.committed)
		}
		if age += took; fatal || age >= killedAt {
			return
		}
		if q.endTry(true); q.unsaved() && q.version > 1 || q.commitOften || age-committedAt >= time.Second {
			commit(at + 1)
		}
	}
	q.handOver()
	commit(m.records)
}

const never = time.Duration(math.MaxInt64)

func TestExactlyTheKillersFail(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		killers := make(map[int64]time.Duration)
		for range 1 + r.IntN(3) {
			killers[r.Int64N(200)] = time.Duration(math.Pow(10, 5+5*r.Float64())) // 0.1 ms to 10 s
		}
		healthy := time.Duration(math.Pow(10, 5+4*r.Float64()))
		m := partitionModel{records: 200, takes: func(offset int64) (time.Duration, bool) {
			if d, kills := killers[offset]; kills {
				return d, true
			}
			return healthy, false
		}}
		for m.committed < m.records && m.lives <= 14*len(killers) {
			m.live(never)
		}
		if m.committed < m.records || len(m.failed) != len(killers) || slices.ContainsFunc(m.failed, func(o int64) bool { return killers[o] == 0 }) {
			t.Fatalf("seed %d: after %d lives the commit is %d, and %v have failed; the killers are %v", seed, m.lives, m.committed, m.failed, killers)
		}
	}
}

func TestQuickKillerCostsSixDeaths(t *testing.T) {
	m := partitionModel{records: 10, takes: func(offset int64) (time.Duration, bool) { return time.Millisecond, offset == 5 }}
	for range 7 {
		m.live(never)
	}
	if m.committed != 10 || !slices.Equal(m.failed, []int64{5}) {
		t.Errorf("the commit is %d, and %v have failed", m.committed, m.failed)
	}
}

func TestKillsFromOutsideBlameNobody(t *testing.T) {
	for name, lifetime := range map[string]func(r *rand.Rand, usual float64) float64{
		"at a fixed age":   func(_ *rand.Rand, usual float64) float64 { return usual },
		"at about one age": func(r *rand.Rand, usual float64) float64 { return usual * (0.5 + r.Float64()) },
		"at random":        func(r *rand.Rand, usual float64) float64 { return usual * r.ExpFloat64() },
	} {
		for _, takes := range []time.Duration{time.Millisecond, 300 * time.Millisecond, 30 * time.Second} {
			t.Run(fmt.Sprint(name, " of tries of ", takes), func(t *testing.T) {
				for seed := range uint64(100) {
					r := rand.New(rand.NewPCG(seed, 1))
					usual := math.Pow(10, 6+4.3*r.Float64()) // 1 ms to 20 s
					m := partitionModel{records: 500, takes: func(int64) (time.Duration, bool) { return takes, false }}
					for range 100 {
						m.live(time.Duration(lifetime(r, usual)))
					}
					if len(m.failed) > 0 {
						t.Fatalf("seed %d: %v have failed", seed, m.failed)
					}
				}
			})
		}
	}
}

func TestOnlyDeathsWithoutProgressCount(t *testing.T) {
	for name, c := range map[string]struct {
		end       func(*crashSearch)
		offset    int64
		successor string
		want      int
	}{
		"a death":                    {func(*crashSearch) {}, 10, "b", 2},
		"a death after progress":     {func(*crashSearch) {}, 11, "b", 0},
		"a handover":                 {(*crashSearch).handOver, 10, "b", 1},
		"a lost session":             {func(*crashSearch) {}, 10, "a", 1},
		"a death after idling":       {func(q *crashSearch) { q.review(q.opened.Add(forgetAfter), true) }, 10, "b", 0},
		"a death after a stall":      {func(q *crashSearch) { q.review(q.opened.Add(outliveFor), false) }, 10, "b", 2},
		"a death after a long stall": {func(q *crashSearch) { q.review(q.opened.Add(time.Hour), false) }, 10, "b", 0},
	} {
		q, _ := openCrashSearch(crashes{deaths: 1, owner: "z"}, "a", 10, false, time.Time{})
		c.end(&q)
		if next, _ := openCrashSearch(q.report(c.offset, false), c.successor, c.offset, false, time.Time{}); next.deaths != c.want {
			t.Errorf("after %s the count is %d, want %d", name, next.deaths, c.want)
		}
	}
}

func TestOnlyADeathInTheTryBlamesItsRecord(t *testing.T) {
	record := recordID{0, 10}
	for name, c := range map[string]struct {
		end       func(*crashSearch)
		successor string
		want      int
	}{
		"a death":                   {func(*crashSearch) {}, "b", 2 * tryingBlame},
		"a death after a while":     {func(q *crashSearch) { q.continueTry(lingering, time.Second) }, "b", tryingBlame + lingeringBlame},
		"a death after an error":    {func(q *crashSearch) { q.endTry(false) }, "b", tryingBlame},
		"a death after success":     {func(q *crashSearch) { q.endTry(true) }, "b", 0},
		"a handover during the try": {(*crashSearch).handOver, "b", tryingBlame},
		"a lost session":            {func(*crashSearch) {}, "a", tryingBlame},
	} {
		q, _ := openCrashSearch(crashes{deaths: 4, owner: "z", activity: trying, suspects: []suspect{{record, 10, 0}}}, "a", 10, false, time.Time{})
		q.beginTry(record, 10, time.Time{})
		c.end(&q)
		next, _ := openCrashSearch(q.report(10, false), c.successor, 10, false, time.Time{})
		got := 0
		if i := next.find(record); i >= 0 {
			got = next.suspects[i].blame
		}
		if got != c.want {
			t.Errorf("after %s the blame is %d, want %d", name, got, c.want)
		}
	}
}

func TestIsolationEnds(t *testing.T) {
	for _, c := range []struct {
		deaths  int
		movesOn bool
		after   time.Duration
	}{{3, true, isolateFor}, {30, true, isolateFor}, {3, false, isolateFor}, {5, false, 4 * isolateFor}, {100, false, isolateFor << maxDoublings}} {
		q, _ := openCrashSearch(crashes{deaths: c.deaths, owner: "z"}, "a", 0, false, time.Time{})
		q.review(q.opened.Add(c.after-1), c.movesOn)
		before := q.isolates(0, false)
		if q.review(q.opened.Add(c.after), c.movesOn); !before || q.isolates(0, false) || !q.isolates(0, true) {
			t.Errorf("%+v: isolation should end just then, but for a record that stalls the commit", c)
		}
	}
}
