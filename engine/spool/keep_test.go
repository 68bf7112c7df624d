package spool_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/spool"
)

// step reads a page, keeps the entries whose ids begin with k, and returns the
// ids of the others.
func step(t *testing.T, s spool.Store) (removed []string, last bool) {
	t.Helper()
	page, err := s.Read(t.Context())
	check(t, err)
	var keep []int
	for i, data := range page.Entries {
		e, err := spool.Decode(data)
		if check(t, err); e.Event.ID[0] == 'k' {
			keep = append(keep, i)
		} else {
			removed = append(removed, e.Event.ID)
		}
	}
	if len(page.Entries) > 0 {
		check(t, s.Remove(t.Context(), keep, nil))
	}
	return removed, page.Last
}

func TestKeptEntriesStayInOrderWhileTheOthersGo(t *testing.T) {
	run := func(t *testing.T, stores ...spool.Store) {
		random := rand.New(rand.NewPCG(1, 2))
		var kept, others, removed []string
		for i := range 150 {
			s := stores[random.IntN(len(stores))]
			switch action := random.IntN(20); {
			case action == 0:
				s.Rewind()
			case action < 6:
				ids, last := step(t, s)
				if removed = append(removed, ids...); last && !slices.Equal(removed, others) {
					t.Fatalf("at the last page, it has removed %v of %v", removed, others)
				}
			case action < 12:
				kept = append(kept, fmt.Sprint("k", i))
				add(t, s, entries(random.IntN(60_000), kept[len(kept)-1]))
			default:
				others = append(others, fmt.Sprint("o", i))
				add(t, s, entries(random.IntN(60_000), others[len(others)-1]))
			}
		}
		for last := false; !last; {
			_, last = step(t, stores[0])
		}
		stores[0].Rewind()
		if got := drain(t, stores[0]); !slices.Equal(got, kept) || stores[0].Pending() {
			t.Errorf("it still held %v, want %v", got, kept)
		}
		if depth := stores[0].Depth(t.Context()); depth != (spool.Depth{MaxBytes: 1 << 30}) {
			t.Errorf("when empty: %+v", depth)
		}
	}
	eachPlace(t, func(t *testing.T, p place) { run(t, p.open(1<<30)) })
	t.Run("three instances", func(t *testing.T) {
		p := inRedis(t)
		run(t, p.open(1<<30), p.open(1<<30), p.open(1<<30))
	})
}

func TestRemovalBehindKeptEntriesIsDurableAndFreesRoom(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		s := p.open(5000)
		add(t, s, entries(1000, "k1", "o1", "o2"))
		step(t, s)
		if n := add(t, s, entries(1000, "o3", "k2", "o4")); n != 2 {
			t.Errorf("%d entries fitted beside the one that is kept, want 2", n)
		}
		step(t, s)
		check(t, s.Close())
		if got := drain(t, p.open(5000)); !slices.Equal(got, []string{"k1", "k2"}) {
			t.Errorf("the next process found %v", got)
		}
	})
}

func TestSecondPassKeepsWhatTheFirstSetAside(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		s := p.open(1 << 20)
		add(t, s, entries(1, "first", "second"))
		for _, keep := range [][]int{{1}, nil} {
			s.Rewind()
			page, err := read(t, s)
			check(t, err)
			check(t, s.Remove(t.Context(), keep, page[:1]))
		}
		var list strings.Builder
		if check(t, p.list(&list)); strings.Count(list.String(), `"set-aside"`) != 2 || strings.Contains(list.String(), `"waiting"`) {
			t.Errorf("the list is %s", &list)
		}
	})
}

func TestKeepingEachNewEntryMakesNoNewFiles(t *testing.T) {
	dir := t.TempDir()
	s := onDisk(t, dir).open(1 << 20)
	for range 20 {
		add(t, s, entries(1, "k"))
		step(t, s)
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) > 3 {
		t.Errorf("the folder has %d files, want the lock and two segments: %v", len(files), err)
	}
}
