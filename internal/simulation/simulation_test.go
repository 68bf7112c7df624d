//go:build synctests

package simulation

import (
	"flag"
	"os"
	"reflect"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/kgen/kgen/profiles"
)

var (
	seed      = flag.Uint64("seed", 1, "the first seed, or the one to replay")
	schedules = flag.Uint64("schedules", 60, "how many seeds to run")
	failures  = flag.Int("failures", 1, "stop after this many schedules with a violation")
	faults    = flag.String("faults", "", `the numbers of the faults to replay, separated by commas, or "all" or "none"`)
	tries     = flag.Int("tries", 200, "how often to replay a schedule that does not fail")
	showLog   = flag.Bool("log", false, "print the log of a run that fails")
)

func TestMain(m *testing.M) {
	// With this, the stack of a panic names its seed.
	_ = os.Setenv("GODEBUG", "tracebacklabels=1,"+os.Getenv("GODEBUG"))
	// The live heap is tiny, so by default most time would go on collecting it.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(192 << 20)
	m.Run()
}

func fail(t *testing.T, s Schedule, result Result) {
	t.Helper()
	if *showLog {
		t.Log("\n" + result.Log)
	}
	t.Error(Describe(s, result))
}

func TestSchedules(t *testing.T) {
	var sum Summary
	for n := range *schedules {
		s := Draw(*seed + n)
		result := Run(t, s)
		if sum.Add(s, result); len(result.Findings) > 0 {
			if *failures == 1 { // shrinking many would take long
				s, result = Shrink(t, s, result)
			}
			if fail(t, s, result); sum.Violated >= *failures {
				break
			}
		}
		if sum.Schedules%250 == 0 && n+1 < *schedules {
			t.Logf("so far: %d schedules, %d kills", sum.Schedules, sum.Fired[Kill])
		}
	}
	t.Log("\n" + sum.String())

	for kind, planned := range sum.Planned {
		if planned >= 25 && sum.Fired[kind] == 0 {
			t.Errorf("%d faults of the kind %q were planned, and none fired", planned, kind)
		}
	}
}

func TestSeedGivesOneSchedule(t *testing.T) {
	if first, second := Draw(7), Draw(7); !reflect.DeepEqual(first, second) {
		t.Errorf("one seed gave\n%s\nand\n%s", first, second)
	}
}

func TestSeedsCoverEveryProfileAndFault(t *testing.T) {
	var sum Summary
	for seed := range uint64(200) {
		sum.Add(Draw(seed), Result{})
	}
	for _, p := range profiles.Builtin().Profiles() {
		if sum.Profiles[p.Name] == 0 {
			t.Errorf("no service has the profile %s", p.Name)
		}
	}
	for _, feature := range []string{"consumers", "processors", "producers", "several topics", "batches", "durable retries"} {
		if sum.Features[feature] == 0 {
			t.Errorf("no schedule has %s", feature)
		}
	}
	for _, kind := range Kinds {
		if sum.Planned[kind] == 0 {
			t.Errorf("no schedule has a fault of the kind %q", kind)
		}
	}
}

func TestReplay(t *testing.T) {
	if *faults == "" {
		t.Skip("give -seed and -faults")
	}
	s := Draw(*seed)
	if *faults != "all" {
		var numbers []int
		for word := range strings.SplitSeq(strings.TrimPrefix(*faults, "none"), ",") {
			if n, err := strconv.Atoi(word); err == nil && 0 < n && n <= len(s.Faults) {
				numbers = append(numbers, n)
			} else if word != "" {
				t.Fatalf("-faults: there is no fault %q in %s", word, s)
			}
		}
		s = s.Only(numbers)
	}
	for try := 1; try <= *tries; try++ {
		if result := Run(t, s); len(result.Findings) > 0 {
			t.Logf("try %d fails", try)
			fail(t, s, result)
			return
		}
	}
	t.Logf("%d tries found no violation in %s", *tries, s)
}
