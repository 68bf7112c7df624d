package spool_test

import (
	"errors"
	"slices"
	"syscall"
	"testing"

	"github.com/kgen/kgen/engine/spool"
)

// A limit on the size of files cuts a write short, as a full disk does. It holds
// for the whole process, so no test of this package runs in parallel.
func TestFullDiskKeepsNothingOfTheFailedWrite(t *testing.T) {
	s := onDisk(t, t.TempDir()).open(1 << 30)
	add(t, s, entries(100, "1"))
	var before syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100_000, Max: before.Max}))
	tooMuch := slices.Concat(entries(100, "fits"), entries(200_000, "does not"))
	_, appending := s.Append(t.Context(), tooMuch)
	_, beginning := s.Append(t.Context(), tooMuch)
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before))
	for _, err := range []error{appending, beginning} {
		if err == nil || errors.Is(err, spool.ErrUnsure) {
			t.Errorf("Append = %v, want a sure failure", err)
		}
	}
	add(t, s, entries(100, "2"))
	if got := drain(t, s); !slices.Equal(got, []string{"1", "2"}) {
		t.Errorf("drained %v", got)
	}
}

func TestFullDiskIsStillReadPastKeptEntries(t *testing.T) {
	s := onDisk(t, t.TempDir()).open(1 << 30)
	add(t, s, entries(600_000, "k1", "1", "2", "3")) // two files
	var before syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100_000, Max: before.Max}))
	first, _ := step(t, s)
	second, _ := step(t, s)
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before))
	s.Rewind()
	if got := slices.Concat(first, second, drain(t, s)); !slices.Equal(got, []string{"1", "2", "3", "k1", "1"}) {
		t.Errorf("read %v", got)
	}
}
