package conformance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/internal/brokertest"
)

var errHandler = errors.New("the handler failed")

func TestIDsAreComparedExactlyAndPerGroup(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		long := strings.Repeat("x", 100_000)
		ids := []string{"a", "A", "á", "a ", "a\x00", "\xff", "\xfe", "1", "01", long + "1", long + "2"}
		other := s.open(guard(strings.Map(swapCase, s.group)))
		for range 2 {
			for _, id := range ids {
				check(t, s.once(attempt(id), "first", nil))
			}
			check(t, other.once(attempt("a"), "other", nil))
		}
		if err := s.once(attempt(""), "nameless", nil); !consumer.IsPermanent(err) {
			t.Errorf("a record without an id gave %v", err)
		}
		checkCounts(t, s.effects(), map[string]int{"first": len(ids), "other": 1})
	})
}

func swapCase(r rune) rune {
	if r >= 'A' && r <= 'z' {
		return r ^ 0x20
	}
	return r
}

func TestFailedEffectLeavesNothingBehind(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		if err := s.once(attempt("1"), "failed", errHandler); !errors.Is(err, errHandler) || consumer.IsOutage(err) {
			t.Fatalf("got %v, want the handler's own error", err)
		}
		check(t, s.once(attempt("1"), "retried", nil))
		checkCounts(t, s.effects(), map[string]int{"retried": 1})
	})
}

// untilDone retries as the consumer does.
func untilDone(t *testing.T, a *consumer.Attempt, try func() error) {
	for deadline := time.Now().Add(brokertest.Patience); ; a.Number++ {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Error(err)
			return
		}
	}
}

func TestRacingInstancesApplyEachEventOnce(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		want := make(map[string]int)
		var racers sync.WaitGroup
		for partition, instance := range []store{s, s.open(guard(s.group))} {
			for i := range 200 {
				id := fmt.Sprint(i / 2)
				want[id] = 1
				racers.Go(func() {
					a := attempt(id)
					a.Read.Partition = int32(partition)
					untilDone(t, a, func() error {
						if i%7 == 0 && a.Number == 1 {
							return instance.once(a, id, errHandler)
						}
						return instance.once(a, id, nil)
					})
				})
			}
		}
		racers.Wait()
		checkCounts(t, s.effects(), want)
	})
}

func TestOldIDsExpireInBatches(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		const n = dedupe.SweepBatch + 50
		runAll := func(name string) {
			var running sync.WaitGroup
			for i := range n {
				running.Go(func() {
					a := attempt(fmt.Sprint(i))
					untilDone(t, a, func() error { return s.once(a, name, nil) })
				})
			}
			running.Wait()
		}
		commits := []consumer.Position{{Topic: "t", Offset: 1}}
		runAll("first")
		check(t, s.sweep(time.Hour, commits))
		runAll("while young")
		check(t, s.sweep(-time.Second, commits))
		runAll("once expired")
		checkCounts(t, s.effects(), map[string]int{"first": n, "once expired": n})
	})
}

func TestIDsThatNoCommitCoversAreKept(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		other := s.open(guard(strings.Map(swapCase, s.group)))
		var ran []string
		runAll := func() {
			for name, at := range map[string]consumer.Position{
				"covered": {Topic: "t", Offset: 9}, "at the commit": {Topic: "t", Offset: 10},
				"other partition": {Topic: "t", Partition: 1}, "other topic": {Topic: "T"},
			} {
				a := attempt(name)
				a.Read = at
				check(t, s.once(a, name, nil))
				a.ID += ", leased"
				check(t, leased(s, time.Minute).Run(t.Context(), a, func(context.Context) error { ran = append(ran, name); return nil }))
			}
			check(t, other.once(attempt("1"), "other group", nil))
		}
		runAll()
		check(t, s.sweep(-time.Second, []consumer.Position{{Topic: "t", Offset: 10}}))
		runAll()
		want := map[string]int{"covered": 2, "at the commit": 1, "other partition": 1, "other topic": 1}
		checkCounts(t, ran, want)
		want["other group"] = 1
		checkCounts(t, s.effects(), want)
	})
}

func TestRedisCommandThatFails(t *testing.T) {
	t.Parallel()
	const group = "conformance-partial"
	s, ctx := openRedis(t, redisURL(t), guard(group)), t.Context()
	take(t, s.Ledger, consumer.Position{Topic: "t"})
	text, counter := group+":text", group+":counter"
	check(t, s.Client.Set(ctx, text, "not a number", 0).Err())
	incr := func(id, key string, keys ...string) error {
		a := attempt(id)
		a.Record.Key = []byte(key)
		return s.Once(ctx, a, func(_ context.Context, cmds *redisstore.Commands) error {
			for _, k := range keys {
				cmds.Queue("INCR", k)
			}
			return nil
		})
	}

	if err := incr("1", "a", text, counter); err == nil || consumer.IsOutage(err) {
		t.Fatalf("a failure of the first command gave %v, want a plain error", err)
	}
	check(t, incr("1", "a", counter))

	partial := incr("2", "a", counter, text)
	for _, err := range []error{partial, incr("2", "b", counter), incr("3", "a", counter)} {
		if !consumer.IsOutage(err) || !strings.Contains(err.Error(), "only in part") {
			t.Fatalf("got %v, want the event and its key blocked", err)
		}
	}
	check(t, incr("4", "c", counter))
	if n := s.Client.Get(ctx, counter).Val(); n != "3" {
		t.Fatalf("the counter is %s, want 3", n)
	}

	// The cure that the error names must work.
	_, cure, _ := strings.Cut(partial.Error(), "run HDEL ")
	words := strings.Fields(cure)
	check(t, s.Client.HDel(ctx, words[0], words[1:]...).Err())
	check(t, errors.Join(incr("2", "a", counter), incr("3", "a", counter)))
	if n := s.Client.Get(ctx, counter).Val(); n != "5" {
		t.Errorf("the counter is %s, want 5", n)
	}
}
