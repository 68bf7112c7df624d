package spool_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/spool"
	"github.com/kgen/kgen/engine/spool/redisspool"
)

// A place is where a spool lives, through the lives of several processes.
type place struct {
	open func(maxBytes int64) spool.Store
	list func(*strings.Builder) error
}

func onDisk(t *testing.T, dir string) place {
	return place{
		open: func(maxBytes int64) spool.Store {
			d, err := spool.OpenDisk(dir, maxBytes)
			check(t, err)
			t.Cleanup(func() { _ = d.Close() })
			return d
		},
		list: func(out *strings.Builder) error { return spool.ListDisk(dir, out) },
	}
}

func inRedis(t *testing.T) place {
	addr, topic := miniredis.RunT(t).Addr(), rand.Text()
	open := func(maxBytes int64) *redisspool.Store {
		r := redisspool.New(redis.NewClient(&redis.Options{Addr: addr}), topic, maxBytes)
		t.Cleanup(func() { _ = r.Close() })
		return r
	}
	return place{
		open: func(maxBytes int64) spool.Store { return open(maxBytes) },
		list: func(out *strings.Builder) error { return open(0).List(t.Context(), out) },
	}
}

func eachPlace(t *testing.T, test func(*testing.T, place)) {
	t.Run("disk", func(t *testing.T) { test(t, onDisk(t, filepath.Join(t.TempDir(), "new", "spool"))) })
	t.Run("redis", func(t *testing.T) { test(t, inRedis(t)) })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func entries(size int, ids ...string) [][]byte {
	var encoded [][]byte
	for _, id := range ids {
		encoded = append(encoded, spool.Entry{Topic: "t", Event: event.Event{ID: id, Value: make([]byte, size)}}.Encode())
	}
	return encoded
}

// add returns how many entries fitted.
func add(t *testing.T, s spool.Store, entries [][]byte) (stored int) {
	t.Helper()
	for stored < len(entries) {
		n, err := s.Append(t.Context(), entries[stored:])
		if check(t, err); n == 0 {
			break
		}
		stored += n
	}
	return stored
}

func read(t *testing.T, s spool.Store) ([][]byte, error) {
	page, err := s.Read(t.Context())
	return page.Entries, err
}

// drain empties a store, and returns the ids, with "?" for a damaged entry.
func drain(t *testing.T, s spool.Store) []string {
	t.Helper()
	var ids []string
	for {
		oldest, err := read(t, s)
		if check(t, err); len(oldest) == 0 {
			return ids
		}
		for _, data := range oldest {
			e, err := spool.Decode(data)
			if err != nil {
				e.Event.ID = "?"
			}
			ids = append(ids, e.Event.ID)
		}
		check(t, s.Remove(t.Context(), nil, nil))
	}
}

func TestEntriesOutliveTheirProcessInOrder(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		var want []string
		for range 2 {
			s := p.open(1 << 30)
			for range 30 { // several segments
				want = append(want, fmt.Sprint(len(want)))
				add(t, s, entries(50_000, want[len(want)-1]))
			}
			check(t, s.Close())
		}
		s := p.open(1 << 30)
		if !s.Pending() {
			t.Error("a new process would send ahead of the spool")
		}
		if got := drain(t, s); !slices.Equal(got, want) || s.Pending() {
			t.Errorf("drained %v; still pending: %t", got, s.Pending())
		}
	})
}

func TestLimitTakesAPrefixAndCountsWhatIsSetAside(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		s := p.open(3500)
		if n := add(t, s, slices.Concat(entries(1000, "1", "2", "3"), entries(1, "small"))); n != 2 {
			t.Fatalf("%d entries fitted, want the first 2", n)
		}
		oldest, err := read(t, s)
		check(t, err)
		check(t, s.Remove(t.Context(), nil, oldest[1:]))
		if n := add(t, s, entries(1000, "3", "4")); n != 1 {
			t.Errorf("%d entries fitted beside one set aside, want 1", n)
		}
		var list strings.Builder
		check(t, p.list(&list))
		for _, want := range []string{`{"state":"set-aside","id":"2"`, `{"state":"waiting","id":"3"`} {
			if !strings.Contains(list.String(), want) || strings.Count(list.String(), "\n") != 2 {
				t.Errorf("no %s in %.300s", want, &list)
			}
		}
	})
}

// This text is what disks hold: every later release must read it.
const format1 = "kgen spool 1\n" + "518cb7d7 " + `{"format":1,"topic":"t","id":"/w==","key":"","value":null,"headers":[{"name":"aA==","value":null},{"name":"aA==","value":""}],"at":4}` + "\n"

func TestFormat1KeepsEveryByte(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "00000000000000000001.spool"), []byte(format1), 0o600))
	oldest, err := read(t, onDisk(t, dir).open(1<<20))
	check(t, err)
	want := spool.Entry{Topic: "t", SpooledAt: time.UnixMilli(4), Event: event.Event{
		ID: "\xff", Key: []byte{}, Headers: event.Headers{{Key: "h"}, {Key: "h", Value: []byte{}}},
	}}
	if got, err := spool.Decode(oldest[0]); err != nil || !reflect.DeepEqual(got, want) || string(want.Encode()) != string(oldest[0]) {
		t.Errorf("read %+v, %v; would write %s", got, err, want.Encode())
	}
}

func TestDamageCostsOnlyItsOwnLine(t *testing.T) {
	for name, tc := range map[string]struct {
		damage func([]byte) []byte
		want   string
	}{
		"a torn tail":      {func(b []byte) []byte { return b[:len(b)-9] }, "1 2 ? 4"},
		"zeros at the end": {func(b []byte) []byte { return append(b, make([]byte, 100)...) }, "1 2 3 ? 4"},
		"a torn header":    {func(b []byte) []byte { return b[:5] }, "4"},
		"a flipped bit":    {func(b []byte) []byte { b[len(b)/2] ^= 1; return b }, "1 ? 3 4"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := onDisk(t, dir).open(1 << 20)
			add(t, s, entries(100, "1", "2", "3"))
			check(t, s.Close())
			path := filepath.Join(dir, "00000000000000000001.spool")
			data, err := os.ReadFile(path)
			check(t, err)
			check(t, os.WriteFile(path, tc.damage(data), 0o600))

			s = onDisk(t, dir).open(1 << 20)
			add(t, s, entries(100, "4"))
			if got := strings.Join(drain(t, s), " "); got != tc.want {
				t.Errorf("drained %s, want %s", got, tc.want)
			}
		})
	}
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "00000000000000000001.spool"), []byte("kgen spool 2\nwhatever"), 0o600))
	if _, err := onDisk(t, dir).open(1 << 20).Read(t.Context()); err == nil || !strings.Contains(err.Error(), "newer build") {
		t.Errorf("Read = %v", err)
	}
}

func TestFolderHasOneOwner(t *testing.T) {
	dir := t.TempDir()
	first := onDisk(t, dir).open(1 << 20)
	if _, err := spool.OpenDisk(dir, 1<<20); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a second OpenDisk = %v", err)
	}
	check(t, first.Close())
	onDisk(t, dir).open(1 << 20)
}

func TestInstanceWaitsOnlyForItsOwnEntriesInRedis(t *testing.T) {
	p := inRedis(t)
	a, b := p.open(1<<20), p.open(1<<20)
	drain(t, a)
	add(t, a, entries(1, "a1"))
	if _, err := b.Read(t.Context()); err != nil || !a.Pending() || len(drain(t, a)) > 0 {
		t.Fatalf("while b is sending: %v; a is pending: %t", err, a.Pending())
	}
	add(t, b, entries(1, "b1"))
	check(t, b.Remove(t.Context(), nil, nil))
	check(t, b.Remove(t.Context(), nil, nil)) // as a retry would
	if oldest, err := read(t, a); err != nil || len(oldest) != 1 || a.Pending() || !b.Pending() {
		t.Errorf("%d entries are left, %v; pending: a %t, b %t", len(oldest), err, a.Pending(), b.Pending())
	}
}

func TestEmptiedRedisIsReportedAndCostsNoLaterEntry(t *testing.T) {
	server := miniredis.RunT(t)
	s := redisspool.New(redis.NewClient(&redis.Options{Addr: server.Addr()}), "t", 1<<20)
	defer s.Close()
	add(t, s, entries(1, "1", "2"))
	_, err := s.Read(t.Context())
	check(t, err)
	server.FlushAll()
	add(t, s, entries(1, "3", "4", "5"))
	if err := s.Remove(t.Context(), nil, nil); !errors.Is(err, spool.ErrChanged) {
		t.Errorf("Remove = %v", err)
	}
	if got := drain(t, s); !slices.Equal(got, []string{"3", "4", "5"}) {
		t.Errorf("drained %v", got)
	}

	add(t, s, entries(1, "6"))
	server.Del("kgen:1:spool:t:waiting")
	if _, err := s.Read(t.Context()); err == nil || !strings.Contains(err.Error(), "data loss") || s.Pending() {
		t.Errorf("Read = %v; pending: %t", err, s.Pending())
	}
}

func TestListDeletedBetweenProcessesIsReportedOnce(t *testing.T) {
	for name, later := range map[string][]string{"read first": nil, "appended first": {"3"}} {
		t.Run(name, func(t *testing.T) {
			server := miniredis.RunT(t)
			open := func() spool.Store {
				s := redisspool.New(redis.NewClient(&redis.Options{Addr: server.Addr()}), "t", 1<<20)
				t.Cleanup(func() { _ = s.Close() })
				return s
			}
			add(t, open(), entries(1, "1", "2"))
			server.Del("kgen:1:spool:t:waiting")

			s := open()
			if later != nil {
				add(t, s, entries(1, later...))
			}
			if _, err := s.Read(t.Context()); !errors.Is(err, spool.ErrLost) {
				t.Errorf("Read = %v, want a loss", err)
			}
			if got := drain(t, s); !slices.Equal(got, later) {
				t.Errorf("drained %v, want %v", got, later)
			}
			if _, err := open().Read(t.Context()); err != nil {
				t.Errorf("the next process reads %v", err)
			}
		})
	}
}

func TestDeletedFileIsReportedAndPassed(t *testing.T) {
	dir := t.TempDir()
	s := onDisk(t, dir).open(1 << 20)
	add(t, s, entries(1, "1"))
	check(t, os.Remove(filepath.Join(dir, "00000000000000000001.spool")))
	if _, err := s.Read(t.Context()); err == nil || !strings.Contains(err.Error(), "data loss") || s.Pending() {
		t.Errorf("Read = %v; pending: %t", err, s.Pending())
	}
}

func TestDepthFollowsWhatWaitsAndWhatIsSetAside(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		s := p.open(1 << 20)
		if d := s.Depth(t.Context()); d != (spool.Depth{MaxBytes: 1 << 20}) {
			t.Errorf("when new: %+v", d)
		}
		add(t, s, entries(1000, "a", "b", "c"))
		if d := s.Depth(t.Context()); d.WaitingBytes < 3000 || d.SetAsideBytes != 0 {
			t.Errorf("with three waiting: %+v", d)
		}
		oldest, err := read(t, s)
		check(t, err)
		check(t, s.Remove(t.Context(), nil, oldest[:1]))
		if d := s.Depth(t.Context()); d.WaitingBytes != 0 || d.SetAsideBytes < 1000 || d.SetAsideBytes > 2000 {
			t.Errorf("with one set aside: %+v", d)
		}
	})
}

func TestRedisThatWasEmptiedIsReadFromItsFront(t *testing.T) {
	server := miniredis.RunT(t)
	s := redisspool.New(redis.NewClient(&redis.Options{Addr: server.Addr()}), "t", 1<<20)
	defer s.Close()
	add(t, s, entries(1, "k1", "k2"))
	step(t, s)
	server.FlushAll()
	add(t, s, entries(1, "1", "2", "3"))
	if got := drain(t, s); !slices.Equal(got, []string{"1", "2", "3"}) {
		t.Errorf("drained %v", got)
	}
}
