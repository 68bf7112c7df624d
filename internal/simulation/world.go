package simulation

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/pprof"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/specs"
)

const (
	// patience is how long a service gets to finish after the last fault.
	patience = 2 * time.Minute
	// hangAfter is the real time after which a run counts as hung.
	hangAfter = 2 * time.Minute
)

// dawn is when each run begins. A bubble's clock starts in 2000, and the engine takes it
// that no time is earlier than the start of its process.
var dawn = time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC)

// A world is the state of one run.
type world struct {
	Schedule
	spec    specs.Spec
	cluster *cluster
	store   *store               // nil without one
	script  map[string]*scripted // by name

	instances sync.WaitGroup

	// mu guards all that follows, and each process's state. It is never held while waiting.
	mu        sync.Mutex
	dice      dice
	processes []*process
	traps     []*trap
	ending    bool // no process starts again
	refusing  window
	books     map[string]*history.History // by input
	offsets   offsets                     // as the books last had them
	faults    []history.Fault
	fired     map[Kind]int
	undone    bool // a commit has arrived after its connection broke, and moved an offset back
	log       bytes.Buffer
}

// Run plays a schedule once. If virtual time stops, it panics with every goroutine's stack.
func Run(t *testing.T, s Schedule) (result Result) {
	t.Helper()
	schema, err := schemaOf(s.Service.Spec)
	if err != nil {
		t.Fatalf("seed %d: %v", s.Seed, err)
	}
	watchdog := time.AfterFunc(hangAfter, func() {
		var stacks bytes.Buffer
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2)
		panic(fmt.Sprintf("virtual time has stopped: a goroutine spins, or waits for a sync.Mutex that is held across a wait\n%s\n%s", s, &stacks))
	})
	defer watchdog.Stop()

	// The label names the seed in the stack of a goroutine that panics.
	pprof.Do(t.Context(), pprof.Labels("seed", strconv.FormatUint(s.Seed, 10)), func(context.Context) {
		synctest.Test(t, func(*testing.T) {
			time.Sleep(time.Until(dawn))
			result, err = newWorld(s).play(schema)
			time.Sleep(10 * time.Minute) // any goroutine that outlasts this has leaked, and fails the test
		})
	})
	if err != nil {
		t.Fatalf("the simulation itself failed: %v\n%s", err, s)
	}
	return result
}

func newWorld(s Schedule) *world {
	w := &world{
		Schedule: s, spec: s.Service.Spec, script: map[string]*scripted{}, dice: dice{rand.New(rand.NewPCG(s.Seed, 1))},
		books: map[string]*history.History{}, fired: map[Kind]int{}, offsets: offsets{},
	}
	for _, e := range s.events {
		w.script[e.name] = e
	}
	for _, topic := range w.spec.InputTopics() {
		w.books[topic] = &history.History{Deduped: w.spec.HasStore()}
	}
	return w
}

func (w *world) play(schema *schema) (_ Result, err error) {
	if w.cluster, err = startCluster(w.Service); err != nil {
		return Result{}, err
	}
	defer w.cluster.close()
	if schema != nil {
		if w.store, err = openStore(schema); err != nil {
			return Result{}, err
		}
		defer w.store.close()
	}

	for _, instance := range []string{"a", "b"} {
		first := w.start(instance)
		w.instances.Go(func() { w.supervise(first) })
	}
	var faults sync.WaitGroup
	for _, f := range w.Faults {
		faults.Go(func() { w.inject(f) })
	}
	err = w.feed()
	faults.Wait()

	var reached offsets
	if err == nil {
		reached, err = w.settle()
	}
	w.stopAll()
	if err != nil {
		return Result{}, err
	}
	return w.judge(reached)
}

// settle waits until the service has nothing left to do, or patience runs out. It returns
// how far the group had got.
func (w *world) settle() (offsets, error) {
	giveUp := time.Now().Add(patience)
	for wait := 200 * time.Millisecond; ; wait += wait / 4 {
		time.Sleep(wait)
		reached, late := w.cluster.committed(), time.Now().After(giveUp)
		if !late && (w.cluster.inTransaction() || !w.cluster.hasPassedAll(reached)) {
			continue
		}
		// A retry topic, an outbox or a store that heals may still owe what the group has passed.
		result, err := w.judge(reached)
		owing := func(f Finding) bool { return f.Kind == history.Lost || f.Kind == history.Dropped }
		if err != nil || late || !slices.ContainsFunc(result.Findings, owing) {
			return reached, err
		}
	}
}

func (w *world) stopAll() {
	w.mu.Lock()
	w.ending = true
	for _, p := range w.processes {
		p.stop()
	}
	w.mu.Unlock()
	w.instances.Wait()
}

// latency returns the time of one hop to a broker or the store.
func (w *world) latency() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.dice.oneIn(50) {
		return w.dice.between(5*time.Millisecond, 80*time.Millisecond)
	}
	return w.dice.between(50*time.Microsecond, 2*time.Millisecond)
}

// say adds a line to the log. The caller holds mu.
func (w *world) say(format string, args ...any) {
	fmt.Fprintf(&w.log, "%8.3fs  %s\n", time.Since(dawn).Seconds(), fmt.Sprintf(format, args...))
}

// A window is a time in which some operations fail. The world's lock guards it.
type window struct {
	until time.Time
	hits  int
}

func (w *window) open(length time.Duration) {
	if until := time.Now().Add(length); until.After(w.until) {
		w.until = until
	}
}

// hit reports whether the window is open, and counts that as evidence.
func (w *window) hit() bool {
	open := time.Now().Before(w.until)
	if open {
		w.hits++
	}
	return open
}
