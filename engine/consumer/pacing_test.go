package consumer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
)

// A timetable notes when each try began, by a synctest bubble's clock.
type timetable struct {
	mu    sync.Mutex
	began time.Time
	tries []time.Duration
}

func (tt *timetable) note(n int) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	tt.tries = append(tt.tries, slices.Repeat([]time.Duration{time.Since(tt.began)}, n)...)
}

func (tt *timetable) after(d time.Duration) []time.Duration {
	time.Sleep(d)
	synctest.Wait()
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return slices.Clone(tt.tries)
}

// startPaced runs records that all end in err. With a batch size, it runs them in batches.
func startPaced(t *testing.T, limiter *Limiter, records, batch int, err error) *timetable {
	tt := &timetable{began: time.Now()}
	c := New(Config{
		Client: client.Config{Log: slog.New(slog.DiscardHandler)}, Rule: CommitAfterHandling, Limiter: limiter,
		Window: Limit{Records: records, Bytes: 1 << 20}, Backoff: time.Millisecond, MaxBackoff: time.Millisecond,
		Batching: Batching{Limit: Limit{Records: batch, Bytes: 1 << 20}, Step: func(_ context.Context, b *Batch) error {
			tt.note(len(b.Pending()))
			return err
		}},
	}, func(context.Context, *Attempt) error {
		tt.note(1)
		return err
	})
	c.cores, c.fastStreak, c.nextTurn = 1, maxClaim*fastPerTask, now()
	w := c.tracker.open(TopicPartition{}, kgo.EpochOffset{}, true)
	w.ctx, w.abandon = context.WithCancel(t.Context())
	for offset := range records {
		arrive(w, Unordered, &kgo.Record{Offset: int64(offset)})
	}
	c.tracker.admit(w)
	for range 8 {
		if batch > 0 {
			go c.batchWorker()
		} else {
			go c.worker()
		}
	}
	t.Cleanup(c.stopWorkers)
	return tt
}

// bubbleLimiter allows for a bubble's clock, which is before the process began.
func bubbleLimiter(perSecond int) *Limiter { return &Limiter{perSecond: perSecond, free: now()} }

func TestRateLimitCountsEveryTry(t *testing.T) {
	for _, c := range []struct {
		rate, batch int
		err         error
	}{{3, 0, nil}, {1000, 0, nil}, {100, 10, nil}, {50, 0, errors.New("again")}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tries := startPaced(t, bubbleLimiter(c.rate), 5000, c.batch, c.err).after(4*time.Second - time.Millisecond)
				if len(tries) != 4*c.rate {
					t.Errorf("%d tries began in 4s, want %d", len(tries), 4*c.rate)
				}
			})
		})
	}
}

func TestConsumersShareARateLimitFairly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := bubbleLimiter(10)
		a, b := startPaced(t, limiter, 1000, 0, nil), startPaced(t, limiter, 1000, 0, nil)
		if first, second := len(a.after(10*time.Second)), len(b.after(0)); first != 51 || second != 51 {
			t.Errorf("they made %d and %d tries in 10s", first, second)
		}
	})
}

func TestRetryAfterReplacesTheBackoff(t *testing.T) {
	later := fmt.Errorf("wrapped: %w", RetryAfter(errors.New("busy"), time.Minute))
	synctest.Test(t, func(t *testing.T) {
		if tries := startPaced(t, nil, 1, 0, later).after(150 * time.Second); !slices.Equal(tries, []time.Duration{0, time.Minute, 2 * time.Minute}) {
			t.Errorf("a record was tried at %v", tries)
		}
		if tries := startPaced(t, nil, 2, 2, Outage(later)).after(90 * time.Second); !slices.Equal(tries, []time.Duration{0, 0, time.Minute, time.Minute}) {
			t.Errorf("a batch was tried at %v", tries)
		}
	})
	if RetryAfter(nil, time.Minute) != nil {
		t.Error("no error became one")
	}
}
