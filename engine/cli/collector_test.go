package cli

import (
	"context"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func TestGCPercentAddsAFixedAmountAtMost(t *testing.T) {
	for _, c := range []struct {
		live, scanned uint64
		want          int
	}{{0, 0, 100}, {24 << 20, 1 << 20, 100}, {4 << 20, 4 << 20, 200}, {24 << 20, 8 << 20, 150}, {1 << 30, 1 << 30, 100}} {
		if got := gcPercent(c.live, c.scanned); got != c.want {
			t.Errorf("gcPercent(%d, %d) = %d, want %d", c.live, c.scanned, got, c.want)
		}
	}
}

func TestPaceCollectorYieldsToTheProgramAndTheEnvironment(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(defaultPercent))
	pointers := make([]*int, costlyScan/4)
	for name, c := range map[string]struct {
		env     string
		percent int
		raised  bool
	}{"by default": {"", 100, true}, "GOGC": {"100", 100, false}, "SetGCPercent": {"", 50, false}} {
		t.Setenv("GOGC", c.env)
		debug.SetGCPercent(c.percent)
		runtime.GC()
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			paceCollector(ctx)
		})
		if got := debug.SetGCPercent(defaultPercent); c.raised && got <= c.percent || !c.raised && got != c.percent {
			t.Errorf("%s: the percentage went from %d to %d", name, c.percent, got)
		}
	}
	runtime.KeepAlive(pointers)
}
