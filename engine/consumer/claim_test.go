package consumer

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
)

// These tests run workers without Kafka. In a synctest bubble every try that
// does not sleep is quick, so claims are as large as they can be.

// startWorkers runs step on a partition with so many records over so many keys.
func startWorkers(t *testing.T, workers, records, keys int, step Step) (*Consumer, *window) {
	c := New(Config{
		Client: client.Config{Log: slog.New(slog.DiscardHandler)}, Rule: CommitAfterHandling,
		Window: Limit{Records: 1000, Bytes: 1 << 20}, Backoff: time.Millisecond, MaxBackoff: time.Millisecond,
	}, step)
	c.cores, c.fastStreak = 1, maxClaim*fastPerTask
	w := c.tracker.open(TopicPartition{}, kgo.EpochOffset{}, true)
	w.ctx, w.abandon = context.WithCancel(t.Context())
	for offset := range records {
		arrive(w, ByKey, &kgo.Record{Offset: int64(offset), Key: []byte{byte(offset % keys)}})
	}
	c.tracker.admit(w)
	for range workers {
		go c.worker()
	}
	t.Cleanup(c.stopWorkers)
	return c, w
}

func (c *Consumer) progressOf(w *window) (prefix int64, open int) {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	return w.finished.Offset, w.open
}

// waitAt returns a Step that counts its calls, and waits at one offset.
func waitAt(offset int64, release <-chan struct{}, calls *atomic.Int64) Step {
	return func(_ context.Context, a *Attempt) error {
		calls.Add(1)
		if a.Record.Offset == offset {
			<-release
		}
		return nil
	}
}

func TestSlowRecordHoldsUpItsClaimOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		var calls atomic.Int64
		c, w := startWorkers(t, 2, 50, 50, waitAt(10, release, &calls))
		if prefix, open := c.progressOf(w); prefix != 0 || open != 50 {
			t.Fatalf("the prefix ends at %d with %d open, so the records were not in one claim", prefix, open)
		}
		time.Sleep(recallAfter)
		if prefix, open := c.progressOf(w); prefix != 10 || open != 1 {
			t.Errorf("the prefix ends at %d with %d open; want 10, and only the slow one", prefix, open)
		}
		close(release)
		if prefix, _ := c.progressOf(w); prefix != 50 || calls.Load() != 50 {
			t.Errorf("the prefix ends at %d after %d calls, want 50 of each", prefix, calls.Load())
		}
	})
}

func TestClaimStartsNothingOfALostPartition(t *testing.T) {
	for name, wait := range map[string]time.Duration{"run to its end": 0, "recalled": 2 * recallAfter} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				release := make(chan struct{})
				var calls atomic.Int64
				c, w := startWorkers(t, 2, 50, 50, waitAt(10, release, &calls))
				synctest.Wait()
				(&Session{Consumer: c}).close([]*window{w})
				time.Sleep(wait)
				close(release)
				if prefix, _ := c.progressOf(w); prefix != 0 || calls.Load() != 11 || c.tracker.sched.last.lanes > 0 {
					t.Errorf("the prefix ends at %d after %d calls, with %d lanes taken; want 0, 11 and 0", prefix, calls.Load(), c.tracker.sched.last.lanes)
				}
			})
		})
	}
}

func TestSlowTryAmongBriefOnesIsTimed(t *testing.T) {
	for name, wait := range map[string]time.Duration{"within its claim": recallAfter / 2, "recalled": time.Second} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, w := startWorkers(t, 1, 50, 50, func(_ context.Context, a *Attempt) error {
					if a.Record.Offset == 5 {
						time.Sleep(wait)
					}
					return nil
				})
				time.Sleep(time.Minute)
				want := Timings{Count: 50, Sum: wait.Seconds()}
				want.Within[0], want.Within[slices.Index(TimingBounds[:], wait)] = 49, 1
				if c.progressOf(w); c.counters.timings != want {
					t.Errorf("the timings are %+v, want %+v", c.counters.timings, want)
				}
			})
		})
	}
}

func TestEachHandlerOfAClaimHasItsOwnContextAndItsWholeTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		before := map[int64]time.Duration{5: recallAfter / 2, 20: time.Second} // such as a slow decoder
		var kept []context.Context
		c, w := startWorkers(t, 1, 50, 50, func(ctx context.Context, a *Attempt) error {
			time.Sleep(before[a.Record.Offset])
			return a.Call(ctx, time.Millisecond, func(ctx context.Context) error {
				at, _ := ctx.Deadline()
				if left := time.Until(at); left < time.Millisecond || left > time.Millisecond+recallAfter {
					t.Errorf("the handler of %d has %v", a.Record.Offset, left)
				}
				if ctx.Err() != nil || slices.ContainsFunc(kept, func(old context.Context) bool { return old.Err() == nil }) {
					t.Errorf("the context of %d has ended, or an earlier one has not", a.Record.Offset)
				}
				kept = append(kept, ctx)
				return nil
			})
		})
		time.Sleep(time.Minute)
		if prefix, _ := c.progressOf(w); prefix != 50 {
			t.Errorf("the prefix ends at %d", prefix)
		}
	})
}

func TestClaimsKeepEachKeyInOrder(t *testing.T) {
	const records, keys = 20_000, 100
	random := rand.New(rand.NewPCG(1, 2))
	sleeps, failures := make([]time.Duration, records), make([]int, records)
	for range records / 200 {
		// Some end just as the recall comes.
		sleeps[random.IntN(records)] = time.Duration(1+random.IntN(3)) * recallAfter / 2
		failures[random.IntN(records)] = 1 + random.IntN(2)
	}
	synctest.Test(t, func(t *testing.T) {
		var done [keys]int64 // unguarded, so that the race detector sees a key that runs twice at once
		c, w := startWorkers(t, 4, records, keys, func(_ context.Context, a *Attempt) error {
			offset := a.Record.Offset
			if want := done[offset%keys]*keys + offset%keys; offset != want {
				t.Errorf("%d ran in place of %d", offset, want)
			}
			time.Sleep(sleeps[offset])
			if a.Number <= failures[offset] {
				return errors.New("not yet")
			}
			done[offset%keys]++
			a.Outputs = []byte{byte(offset)}
			return nil
		})
		time.Sleep(time.Minute)
		if prefix, _ := c.progressOf(w); prefix != records || c.counters.handled != records || len(w.outputs) != records {
			t.Fatalf("the prefix ends at %d, with %d handled and %d outputs", prefix, c.counters.handled, len(w.outputs))
		}
		for _, o := range w.outputs {
			if len(o.Data) != 1 || o.Data[0] != byte(o.Offset) {
				t.Fatalf("the output of %d is %v", o.Offset, o.Data)
			}
		}
	})
}
