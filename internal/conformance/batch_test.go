package conformance

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/internal/brokertest"
)

// A batchGuard runs batches under a guard. The effect notes the values of the pending
// records, and then returns after.
type batchGuard struct {
	run     func(b *consumer.Batch, after error) error
	alone   handler
	effects func() []string
}

func eachBatchGuard(t *testing.T, test func(*testing.T, batchGuard)) {
	t.Parallel()
	t.Run("atomic", func(t *testing.T) {
		eachStore(t, func(t *testing.T, s store) {
			test(t, batchGuard{s.onceEach, func(a *consumer.Attempt, name string) error { return s.once(a, name, nil) }, s.effects})
		})
	})
	t.Run("leased", func(t *testing.T) {
		eachStore(t, func(t *testing.T, s store) { test(t, leasedBatches(t, leased(s, time.Minute))) })
	})
}

func leasedBatches(t *testing.T, l dedupe.Leased) batchGuard {
	var ran brokertest.List[string]
	return batchGuard{
		run: func(b *consumer.Batch, after error) error {
			return l.RunBatch(t.Context(), b, func(context.Context) error {
				for _, name := range pendingValues(b) {
					if after == nil {
						ran.Add(name)
					}
				}
				return after
			})
		},
		alone: func(a *consumer.Attempt, name string) error {
			return l.Run(t.Context(), a, func(context.Context) error { ran.Add(name); return nil })
		},
		effects: ran.All,
	}
}

func pendingValues(b *consumer.Batch) (values []string) {
	for _, a := range b.Pending() {
		values = append(values, string(a.Record.Value))
	}
	return values
}

// records makes an attempt of each "ID LANE VALUE". They take turns in two partitions.
func records(specs ...string) (attempts []*consumer.Attempt) {
	for i, spec := range specs {
		fields := strings.Split(spec, " ")
		a := withValue(fields[0], fields[2])
		a.Lane, a.Read.Partition, a.Read.Offset = uint64(fields[1][0]), int32(i%2), int64(i)
		attempts = append(attempts, a)
	}
	return attempts
}

// wantFates runs a batch, and checks what became of each record.
func wantFates(t *testing.T, g batchGuard, attempts []*consumer.Attempt, want string) {
	t.Helper()
	b := consumer.NewBatch(attempts...)
	check(t, g.run(b, nil))
	var fates []string
	for _, a := range attempts {
		switch {
		case !b.Has(a):
			fates = append(fates, "left")
		case a.Outcome == "":
			fates = append(fates, "new")
		default:
			fates = append(fates, string(a.Outcome))
		}
	}
	if got := strings.Join(fates, " "); got != want {
		t.Errorf("the records are %q, want %q", got, want)
	}
}

func wantEffects(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("the effects are %q, want %q", got, want)
	}
}

func TestBatchLosesItsRepeatsAndSharesIDsWithSingleRecords(t *testing.T) {
	eachBatchGuard(t, func(t *testing.T, g batchGuard) {
		check(t, g.alone(withValue("1", "one"), "one"))
		specs := []string{"2 a two", "1 a one", "3 b three", "2 c two", "4 a four"}
		wantFates(t, g, records(specs...), "new duplicate new duplicate new")
		wantFates(t, g, records(specs...), "duplicate duplicate duplicate duplicate duplicate")
		wantDuplicate(t, g.alone, withValue("3", "three"))
		wantMismatch(t, g.alone(withValue("4", "other"), "other"))
		wantEffects(t, g.effects(), "one", "two", "three", "four")
	})
}

func TestReusedOrMissingIDLeavesTheBatchWithItsLane(t *testing.T) {
	eachBatchGuard(t, func(t *testing.T, g batchGuard) {
		check(t, g.alone(withValue("1", "one"), "one"))
		wantFates(t, g, records(
			"2 a two", "1 a reused", "3 a three", // 3 must wait for the reuse of 1
			"3 b three", // so this is no repeat
			"2 c reused", " d nameless", "4 d four", "5 e five",
		), "new left left new left left left new")
		check(t, g.alone(withValue("4", "four"), "four"))
		wantEffects(t, g.effects(), "one", "two", "three", "five", "four")
	})
}

func TestBatchTellsTheSourcesOfCloudEventsApart(t *testing.T) {
	eachBatchGuard(t, func(t *testing.T, g batchGuard) {
		of := func(sources ...string) []*consumer.Attempt {
			attempts := records("1 a x", "1 b x", "1 c x")
			for i, a := range attempts {
				a.Source = sources[i]
			}
			return attempts
		}
		wantFates(t, g, of("east", "west", "east"), "new left duplicate")
		wantFates(t, g, of("east", "west", "north"), "duplicate new new")
		wantFates(t, g, of("north", "west", "east"), "duplicate duplicate duplicate")
	})
}

func TestFailedBatchLeavesNothingBehind(t *testing.T) {
	eachBatchGuard(t, func(t *testing.T, g batchGuard) {
		if err := g.run(consumer.NewBatch(records("1 a one", "2 a two")...), errHandler); !errors.Is(err, errHandler) || consumer.IsOutage(err) {
			t.Fatalf("got %v, want the handler's own error", err)
		}
		wantFates(t, g, records("1 a one", "2 a two"), "new new")
		wantEffects(t, g.effects(), "one", "two")
	})
}

func TestRacingBatchesApplyEachEventOnce(t *testing.T) {
	eachBatchGuard(t, func(t *testing.T, g batchGuard) {
		const events, size = dedupe.SweepBatch + 100, 50
		specs, want := make([]string, events), make(map[string]int)
		for i := range specs {
			specs[i], want[fmt.Sprint(i)] = fmt.Sprintf("%d %c %d", i, 'a'+i%26, i), 1
		}
		var racers sync.WaitGroup
		for _, part := range [][]string{specs[:2*size], specs[size : 3*size], specs[:size], specs} {
			racers.Go(func() {
				untilDone(t, attempt("counts the tries"), func() error {
					attempts := records(part...)
					b := consumer.NewBatch(attempts...)
					if err := g.run(b, nil); err != nil {
						return err
					}
					if slices.ContainsFunc(attempts, func(a *consumer.Attempt) bool { return !b.Has(a) }) {
						return errors.New("a record has left the batch")
					}
					return nil
				})
			})
		}
		racers.Wait()
		checkCounts(t, g.effects(), want)
	})
}

func TestBatchIsFenced(t *testing.T) {
	pair := func(s store, first int) error {
		attempts := records(fmt.Sprintf("%d a %[1]d", first), fmt.Sprintf("%d b %[1]d", first+1))
		return s.onceEach(consumer.NewBatch(attempts...), nil)
	}
	both := map[int32]consumer.Saved{0: {Offset: 1}, 1: {Offset: 1}}
	for name, spoil := range map[string]func(*testing.T, store){
		"lost effects": func(t *testing.T, s store) {
			restore := s.backUp()
			check(t, pair(s, 2))
			restore()
		},
		"lost position": func(t *testing.T, s store) {
			restore := s.backUp()
			check(t, errors.Join(pair(s, 2), s.ids.Save(t.Context(), "t", both)))
			restore()
		},
		"one partition taken": func(t *testing.T, s store) {
			take(t, s.open(guard(s.group)).ids, consumer.Position{Topic: "t", Partition: 1})
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, s store) {
				check(t, errors.Join(pair(s, 0), s.ids.Save(t.Context(), "t", both)))
				spoil(t, s)
				if err := pair(s, 4); !consumer.IsOutage(err) {
					t.Errorf("a later batch gave %v, want it to wait", err)
				}
				if s.ids.Check(t.Context(), "t", []int32{0, 1}) == nil || s.ids.Save(t.Context(), "t", both) == nil {
					t.Error("the ledger has noticed nothing")
				}
				wantEffects(t, s.effects(), "0", "1")
			})
		})
	}
}

func TestHeldLeaseLeavesTheBatchAndAnExpiredOneIsTaken(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		g := leasedBatches(t, leased(s, time.Minute))
		wantState(t, s, claim(s, "2", "alive", time.Minute), dedupe.Granted)
		wantFates(t, g, records("1 a one", "2 a two", "3 a three", "4 b four"), "new left left new")
		wantState(t, s, claim(s, "3", "crashed", time.Millisecond), dedupe.Granted)
		brokertest.Eventually(t, "the takeover", func() bool {
			check(t, g.run(consumer.NewBatch(records("3 a three", "4 b four")...), nil))
			return len(g.effects()) > 2
		})
		wantEffects(t, g.effects(), "one", "four", "three")
	})
}

func TestOnlyTheOwnerRenewsABatchAndItsMarksStay(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		ctx, claims := t.Context(), dedupe.Claims{Owner: "stalled", Length: time.Minute}
		for _, id := range []string{"1", "2"} {
			claims.Items = append(claims.Items, dedupe.Item{Entry: claim(s, id, "", 0).Entry})
		}
		if refused, err := s.leases.ClaimAll(ctx, claims); err != nil || len(refused) > 0 {
			t.Fatalf("ClaimAll = %x, %v", refused, err)
		}
		claims.Length = time.Millisecond
		if ours, err := s.leases.RenewAll(ctx, claims); err != nil || !ours {
			t.Fatalf("RenewAll = %t, %v", ours, err)
		}
		brokertest.Eventually(t, "the takeover", func() bool {
			state, err := s.leases.Claim(ctx, claim(s, "2", "successor", time.Minute))
			return err == nil && state == dedupe.Granted
		})
		if ours, err := s.leases.RenewAll(ctx, claims); err != nil || ours {
			t.Errorf("the old owner's RenewAll = %t, %v", ours, err)
		}
		check(t, s.leases.ReleaseAll(ctx, claims))
		wantState(t, s, claim(s, "2", "third", time.Minute), dedupe.Held)
		check(t, s.leases.MarkAll(ctx, claims))
		wantState(t, s, claim(s, "1", "third", time.Minute), dedupe.Done)
		wantState(t, s, claim(s, "2", "third", time.Minute), dedupe.Done)
	})
}

func TestRedisUndoesABatchWhoseCommandFails(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), openRedis(t, redisURL(t), guard(rand.Text()))
	taken := taking(t, s.Ledger)
	run := func(id string, commands ...string) (*consumer.Batch, error) {
		b := consumer.NewBatch(taken(attempt(id)))
		return b, s.OnceEach(ctx, b, func(_ context.Context, cmds *redisstore.Commands) error {
			for _, command := range commands {
				words := strings.Fields(command)
				args := []any{"own:" + s.Group + words[1]}
				for _, word := range words[2:] {
					args = append(args, word)
				}
				cmds.Queue(words[0], args...)
			}
			return nil
		})
	}
	state := func() (all []string) {
		for _, key := range slices.Sorted(slices.Values(s.Client.Keys(ctx, "own:"+s.Group+"*").Val())) {
			c := s.Client
			all = append(all, fmt.Sprint(key, c.Get(ctx, key).Val(), c.HGetAll(ctx, key).Val(), slices.Sorted(slices.Values(c.SMembers(ctx, key).Val())),
				c.ZRangeWithScores(ctx, key, 0, -1).Val(), c.LRange(ctx, key, 0, -1).Val(), c.PTTL(ctx, key).Val().Round(time.Hour)))
		}
		return all
	}
	_, err := run("1", "HSET hash a 1 b 2", "HSET small a 1", "PEXPIRE small 7200000", "SETEX text 3600 5", "SADD set a b", "ZINCRBY scores 1.5 a", "RPUSH list a b")
	check(t, err)
	before := state()

	_, err = run("2", "HINCRBY hash a 1", "hincrby hash a 1", "HSET hash b 3 c 4", "HDEL small a", "HINCRBYFLOAT new-hash a 0.5",
		"SET text 6", "INCRBY text 1", "INCR new-text", "SADD set b c", "SREM set a d", "ZINCRBY scores 1 a", "ZINCRBY scores 1 b",
		"LPUSH list c d", "RPUSH list e", "RPUSH new-list a b", "LPUSH other-list a", "EXPIRE hash 3600", "RPUSH hash wrong-type")
	if err == nil || !strings.Contains(err.Error(), "RPUSH") || consumer.IsOutage(err) {
		t.Errorf("got %v, want the command's error", err)
	}
	if b, err := run("2", "INCR text", "LPOP list"); err != nil || len(b.Pending()) > 0 {
		t.Errorf("got %v, want a batch with a command that cannot be undone set aside", err)
	}
	wantEffects(t, state(), before...)
	if b, err := run("2", "INCR text"); err != nil || len(b.Pending()) == 0 {
		t.Errorf("got %v, want the id to be new still", err)
	}
}
