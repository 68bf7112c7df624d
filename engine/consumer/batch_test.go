package consumer

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
)

const batchWait = 10 * time.Millisecond

// A batchRig runs batch workers without Kafka. Its handler is called for a batch, and
// for a record alone.
type batchRig struct {
	*Consumer
	keys int

	notes   sync.Mutex
	sizes   []int             // of the handler's calls
	applied map[int32][]int64 // by partition, the offsets of the calls that succeeded
	dead    []int64           // the offsets that failed alone with a permanent error
}

func startBatches(t *testing.T, rule Rule, keys int, handle func(context.Context, *Batch) error) *batchRig {
	r := &batchRig{keys: keys, applied: map[int32][]int64{}}
	batchStep := func(ctx context.Context, b *Batch) error {
		size := len(b.Pending())
		err := handle(ctx, b)
		r.notes.Lock()
		defer r.notes.Unlock()
		r.sizes = append(r.sizes, size)
		for _, a := range b.Pending() {
			if err == nil && ctx.Err() == nil {
				r.applied[a.Record.Partition] = append(r.applied[a.Record.Partition], a.Record.Offset)
			}
		}
		return err
	}
	r.Consumer = New(Config{
		Client: client.Config{Log: slog.New(slog.DiscardHandler)}, Rule: rule,
		Window: Limit{Records: 10_000, Bytes: 1 << 30}, Backoff: time.Second, MaxBackoff: time.Second,
		Batching: Batching{Step: batchStep, Limit: Limit{Records: 100, Bytes: 1 << 20}, Wait: batchWait},
	}, func(ctx context.Context, a *Attempt) error {
		err := batchStep(ctx, NewBatch(a))
		if !IsPermanent(err) {
			return err
		}
		r.notes.Lock()
		defer r.notes.Unlock()
		r.dead = append(r.dead, a.Record.Offset)
		return nil
	})
	for range 8 {
		go r.batchWorker()
	}
	t.Cleanup(func() {
		r.stopWorkers()
		time.Sleep(time.Second) // for the handlers that are running
	})
	return r
}

// poll adds n records to a partition, and waits until the workers are idle.
func (r *batchRig) poll(t *testing.T, partition int32, n int) *window {
	r.mu.Lock()
	w := r.tracker.windows[TopicPartition{Partition: partition}]
	if w == nil {
		w = r.tracker.open(TopicPartition{Partition: partition}, kgo.EpochOffset{}, true)
		w.ctx, w.abandon = context.WithCancel(t.Context())
	}
	for range n {
		arrive(w, ByKey, &kgo.Record{Partition: partition, Offset: w.next, Key: []byte{byte(partition), byte(int(w.next) % r.keys)}})
	}
	r.tracker.admit(w)
	r.tracker.confirm(mark{window: w, at: r.cfg.Rule.commitPoint(w)})
	r.wakeWorker()
	r.mu.Unlock()
	synctest.Wait()
	return w
}

// check fails unless each of a window's records but the dead ones was applied once, and
// each key in order.
func (r *batchRig) check(t *testing.T, w *window, dead ...int64) {
	t.Helper()
	if prefix, open := r.progressOf(w); prefix != w.next || open != 0 {
		t.Fatalf("the prefix ends at %d of %d, with %d open", prefix, w.next, open)
	}
	if slices.Sort(r.dead); !slices.Equal(r.dead, dead) {
		t.Errorf("%v failed, want %v", r.dead, dead)
	}
	applied, last := r.applied[w.Partition], map[int64]int64{}
	for _, offset := range applied {
		key := offset % int64(r.keys)
		if before, seen := last[key]; seen && before >= offset {
			t.Errorf("%d was applied after %d", offset, before)
		}
		last[key] = offset
	}
	if want := int(w.next) - len(dead); len(applied) != want {
		t.Errorf("%d records were applied, want %d", len(applied), want)
	}
}

func (r *batchRig) wantSizes(t *testing.T, want ...int) {
	t.Helper()
	synctest.Wait()
	r.notes.Lock()
	defer r.notes.Unlock()
	if !slices.Equal(r.sizes, want) {
		t.Fatalf("the handler got %v records, want %v", r.sizes, want)
	}
}

func takeAWhile(context.Context, *Batch) error {
	time.Sleep(time.Millisecond)
	return nil
}

func indexOf(b *Batch, offsets ...int64) int {
	return slices.IndexFunc(b.Pending(), func(a *Attempt) bool { return slices.Contains(offsets, a.Record.Offset) })
}

func TestBatchesOfHotKeysAreFull(t *testing.T) {
	for _, keys := range []int{1, 50} {
		synctest.Test(t, func(t *testing.T) {
			r := startBatches(t, CommitAfterHandling, keys, takeAWhile)
			w := r.poll(t, 0, 500)
			time.Sleep(time.Second)
			r.wantSizes(t, 100, 100, 100, 100, 100)
			r.check(t, w)
		})
	}
}

func TestBatchWaitsForMoreButNotInAHandover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startBatches(t, CommitBeforeHandling, 2, func(context.Context, *Batch) error { return nil })
		w := r.poll(t, 0, 3)
		time.Sleep(batchWait - time.Nanosecond)
		r.poll(t, 0, 4)
		r.poll(t, 1, 2)
		r.wantSizes(t)
		time.Sleep(time.Nanosecond)
		r.wantSizes(t, 9)

		r.poll(t, 0, 5)
		r.mu.Lock()
		r.tracker.drain(w)
		r.wakeWorker()
		r.mu.Unlock()
		r.wantSizes(t, 9, 5)
	})
}

func TestFullWindowDoesNotWaitForMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startBatches(t, CommitAfterHandling, 2, func(context.Context, *Batch) error { return nil })
		r.tracker.limit.Records = 20
		r.poll(t, 0, 45)
		r.wantSizes(t, 20, 20)
	})
}

func TestOnlyCulpritsFail(t *testing.T) {
	culprits := []int64{0, 57, 58, 199}
	for name, c := range map[string]struct {
		point    func(*Batch, *Attempt)
		maxCalls int
	}{
		"split":          {func(*Batch, *Attempt) {}, 70},
		"blamed":         {(*Batch).Blame, 30},
		"wrongly blamed": {func(b *Batch, _ *Attempt) { b.Blame(b.Pending()[0]) }, 90},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := startBatches(t, CommitAfterHandling, 7, func(_ context.Context, b *Batch) error {
					if i := indexOf(b, culprits...); i >= 0 {
						c.point(b, b.Pending()[i])
						return Permanent(errors.New("poison"))
					}
					return nil
				})
				w := r.poll(t, 0, 200)
				time.Sleep(time.Second)
				if r.check(t, w, culprits...); len(r.sizes) > c.maxCalls || r.counters.retries > 0 {
					t.Errorf("it took %d calls and %d retries, want at most %d and none", len(r.sizes), r.counters.retries, c.maxCalls)
				}
			})
		})
	}
}

func TestFailingRecordHoldsUpOnlyItsKey(t *testing.T) {
	for _, aside := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := startBatches(t, CommitAfterHandling, 10, func(_ context.Context, b *Batch) error {
				switch pending, i := b.Pending(), indexOf(b, 25); {
				case i < 0 || pending[i].Number == 3:
				case aside && len(pending) > 1:
					b.SetAside(pending[i])
				default:
					return errors.New("not yet")
				}
				return nil
			})
			w := r.poll(t, 0, 100)
			time.Sleep(500 * time.Millisecond)
			if prefix, open := r.progressOf(w); prefix != 25 || open != 8 {
				t.Errorf("the prefix ends at %d with %d open; want 25, and the 8 of its key", prefix, open)
			}
			time.Sleep(time.Minute)
			r.check(t, w)
		})
	}
}

func TestShortOutageSplitsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		over := time.Now().Add(1400 * time.Millisecond)
		r := startBatches(t, CommitAfterHandling, 10, func(context.Context, *Batch) error {
			if time.Now().Before(over) {
				return Outage(errors.New("down"))
			}
			return nil
		})
		w := r.poll(t, 0, 200)
		if oldest := r.Status(nil).Oldest; oldest == nil || oldest.Error != "down" {
			t.Errorf("the status names %+v, want the outage", oldest)
		}
		time.Sleep(time.Minute)
		r.wantSizes(t, 100, 100, 100, 100)
		r.check(t, w)
	})
}

func TestOutageOfOneRecordHoldsUpOnlyItsKey(t *testing.T) {
	for _, blames := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			over := time.Now().Add(time.Minute)
			r := startBatches(t, CommitAfterHandling, 10, func(_ context.Context, b *Batch) error {
				i := indexOf(b, 3)
				if i < 0 || time.Now().After(over) {
					return nil
				}
				if blames {
					b.Blame(b.Pending()[i])
				}
				return Outage(errors.New("the row is locked"))
			})
			w := r.poll(t, 0, 200)
			time.Sleep(30 * time.Second)
			if _, open := r.progressOf(w); open != 20 {
				t.Errorf("%d records wait, want the 20 of one key", open)
			}
			time.Sleep(time.Minute)
			r.check(t, w)
		})
	}
}

func TestAtMostOnceRunsNoBatchAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startBatches(t, CommitBeforeHandling, 10, func(context.Context, *Batch) error { panic("poison") })
		w := r.poll(t, 0, 100)
		time.Sleep(time.Minute)
		if _, open := r.progressOf(w); open != 0 || r.counters.others[Skipped] != 100 || r.counters.timings.Count != 1 {
			t.Errorf("%d are open and %d skipped after %d tries; want 0, 100 and 1", open, r.counters.others[Skipped], r.counters.timings.Count)
		}
	})
}

func TestCancelledBatchFinishesNothingOfThePartitionThatStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startBatches(t, CommitAfterHandling, 10, func(ctx context.Context, b *Batch) error {
			if len(b.Pending()) == 100 {
				<-ctx.Done()
			}
			return nil
		})
		stays, lost := r.poll(t, 0, 40), r.poll(t, 1, 60)
		(&Session{Consumer: r.Consumer}).close([]*window{lost})
		time.Sleep(time.Second)
		r.wantSizes(t, 100, 40)
		if r.check(t, stays); lost.finished.Offset != 0 || r.tracker.sched.last.lanes > 0 {
			t.Errorf("the lost partition's prefix ends at %d, and %d lanes are taken", lost.finished.Offset, r.tracker.sched.last.lanes)
		}
	})
}

func TestFinishedPartsAreNotRunAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs [100]int
		r := startBatches(t, CommitAfterHandling, 1, func(ctx context.Context, b *Batch) error {
			sameTen := func(first, next *Attempt) bool { return first.Record.Offset/10 == next.Record.Offset/10 }
			return b.InParts(ctx, sameTen, func() error {
				if indexOf(b, 55) >= 0 {
					return Permanent(errors.New("poison"))
				}
				for _, a := range b.Pending() {
					runs[a.Record.Offset]++
				}
				return nil
			})
		})
		r.poll(t, 0, 100)
		time.Sleep(time.Second)
		synctest.Wait()
		for offset, n := range runs {
			if (n == 1) == (offset == 55) {
				t.Errorf("%d ran %d times", offset, n)
			}
		}
	})
}

func TestRefusalsThatASplitLeavesInARowAreNotWidespread(t *testing.T) {
	for name, c := range map[string]struct{ culprits, dead []int64 }{
		"some": {[]int64{0, 2, 4, 6, 8, 10}, []int64{0, 2, 4, 6, 8, 10}},
		"all":  {[]int64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var verdicts Verdicts
				r := startBatches(t, CommitAfterHandling, 100, func(_ context.Context, b *Batch) error {
					switch pending := b.Pending(); {
					case indexOf(b, c.culprits...) < 0:
						time.Sleep(time.Millisecond)
						verdicts.Accept()
						return nil
					case len(pending) == 1:
						time.Sleep(50 * time.Millisecond)
						return verdicts.Refuse(pending[0], errors.New("bad data"))
					}
					return errors.New("bad data")
				})
				r.poll(t, 0, 12)
				time.Sleep(time.Minute)
				r.notes.Lock()
				defer r.notes.Unlock()
				if slices.Sort(r.dead); !slices.Equal(r.dead, c.dead) {
					t.Errorf("%v failed, want %v", r.dead, c.dead)
				}
			})
		})
	}
}
