package conformance

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/internal/brokertest"
)

// A reader handles the records of one key, in partition 0.
type reader struct {
	t      *testing.T
	ledger *dedupe.Ledger
	handle func(a *consumer.Attempt) error
}

// eachReader gives test both guards that hold effects, on every store.
func eachReader(t *testing.T, test func(*testing.T, store, reader)) {
	t.Parallel()
	t.Run("ids", func(t *testing.T) {
		eachStore(t, func(t *testing.T, s store) {
			test(t, s, reader{t, s.ids, func(a *consumer.Attempt) error { return s.once(a, a.ID, nil) }})
		})
	})
	t.Run("versions", func(t *testing.T) {
		eachStore(t, func(t *testing.T, s store) {
			test(t, s, reader{t, s.versions, func(a *consumer.Attempt) error { return s.apply(a, a.Read.Offset+1, a.ID, nil) }})
		})
	})
}

func (r reader) read(offset int64) error {
	a := attempt(fmt.Sprint(offset))
	a.Read.Offset, a.Lane = offset, 7
	return r.handle(a)
}

func (r reader) save(offset int64) error {
	return r.ledger.Save(r.t.Context(), "t", map[int32]consumer.Saved{0: {Offset: offset}})
}

func (r reader) check() error { return r.ledger.Check(r.t.Context(), "t", []int32{0}) }

func (r reader) wantPosition(offset int64) {
	r.t.Helper()
	saved, err := r.ledger.Load(r.t.Context(), "t")
	if err != nil || saved[0].Offset != offset || saved[0].Metadata != "any text" {
		r.t.Fatalf("the position is %+v (%v), want %d", saved[0], err, offset)
	}
}

func wantBehind(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, consumer.ErrBehind) {
		t.Fatalf("got %v, want the store found behind", err)
	}
}

func TestStoreThatLostAPositionIsFoundAndHeals(t *testing.T) {
	eachReader(t, func(t *testing.T, s store, r reader) {
		check(t, errors.Join(r.read(0), r.save(1)))
		restore := s.backUp()
		check(t, errors.Join(r.read(1), r.save(2), r.check()))
		restore()

		wantBehind(t, r.check())
		if err := r.read(2); !consumer.IsOutage(err) {
			t.Fatalf("a later record gave %v, want it to wait for the lost one", err)
		}
		wantBehind(t, r.save(3))
		r.wantPosition(1)

		take(t, r.ledger, consumer.Position{Topic: "t", Offset: 1})
		check(t, errors.Join(r.read(1), r.read(2), r.save(3)))
		(&versioned{store: s}).want(t, "0", "1", "2")
	})
}

// The other position says how far a retry queue has got. If it moved, the records whose
// effects were lost would not wait again.
func TestLostPositionKeepsTheOthersFromMoving(t *testing.T) {
	eachReader(t, func(t *testing.T, s store, r reader) {
		take(t, r.ledger, consumer.Position{Topic: "t", Partition: -1, Offset: 5})
		restore := s.backUp()
		check(t, errors.Join(r.read(0), r.save(1)))
		restore()

		wantBehind(t, r.ledger.Save(t.Context(), "t", map[int32]consumer.Saved{0: {Offset: 1}, -1: {Offset: 6}}))
		if saved, err := r.ledger.Load(t.Context(), "t"); err != nil || saved[-1].Offset != 5 {
			t.Errorf("the other position is %+v (%v), want 5", saved[-1], err)
		}
	})
}

func TestStoreThatLostOnlyEffectsIsFound(t *testing.T) {
	eachReader(t, func(t *testing.T, s store, r reader) {
		check(t, errors.Join(r.read(0), r.save(1)))
		restore := s.backUp()
		check(t, r.read(1))
		restore()

		if err := r.read(2); !consumer.IsOutage(err) {
			t.Fatalf("a later record gave %v, want it to wait for the lost one", err)
		}
		wantBehind(t, r.check())
		wantBehind(t, r.save(2))
		r.wantPosition(1)
		(&versioned{store: s}).want(t, "0")
	})
}

func TestEffectOfAnUnansweredTryIsWatchedToo(t *testing.T) {
	eachReader(t, func(t *testing.T, s store, r reader) {
		check(t, r.read(0))
		take(t, r.ledger, consumer.Position{Topic: "t"}) // it now knows nothing of that effect
		check(t, r.read(0))
		check(t, s.sweep(-time.Second, []consumer.Position{{Topic: "t", Offset: 1}})) // as if a failover had lost it
		wantBehind(t, r.save(1))
	})
}

func TestSuccessorFencesItsPredecessor(t *testing.T) {
	eachReader(t, func(t *testing.T, s store, r reader) {
		check(t, errors.Join(r.read(0), r.save(1)))
		take(t, s.open(guard(s.group)).ids, consumer.Position{Topic: "t", Offset: 1})
		if err := r.read(1); !consumer.IsOutage(err) {
			t.Errorf("the predecessor's record gave %v", err)
		}
		for _, err := range []error{r.check(), r.save(2)} {
			if !errors.Is(err, consumer.ErrRejoin) || errors.Is(err, consumer.ErrBehind) {
				t.Errorf("got %v, want a rejoin and no alarm", err)
			}
		}
		r.wantPosition(1)
	})
}

// A script's fence is chosen before the handler runs. So a handler that waits through the
// loss and the rewind stands for a script that is held up on its way to Redis.
func TestLateScriptDoesNotOvertakeALostEvent(t *testing.T) {
	ways := map[string]func(context.Context, *redisstore.Store, *consumer.Attempt, redisstore.Effect) error{
		"alone": func(ctx context.Context, s *redisstore.Store, a *consumer.Attempt, effect redisstore.Effect) error {
			return s.Once(ctx, a, effect)
		},
		"in a batch": func(ctx context.Context, s *redisstore.Store, a *consumer.Attempt, effect redisstore.Effect) error {
			return s.OnceEach(ctx, consumer.NewBatch(a), effect)
		},
	}
	for name, run := range ways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			group := rand.Text()
			s, list := openRedis(t, redisURL(t), guard(group)), "effects:"+group
			read := func(offset int64, meanwhile func()) error {
				a := attempt(fmt.Sprint(offset))
				a.Read.Offset, a.Lane = offset, 7
				return run(t.Context(), s, a, func(_ context.Context, cmds *redisstore.Commands) error {
					meanwhile()
					cmds.Queue("RPUSH", list, a.ID)
					return nil
				})
			}
			take(t, s.Ledger, consumer.Position{Topic: "t"})
			restore := backUpRedis(t, s.Client, "*"+group+"*")
			check(t, errors.Join(read(0, func() {}), s.Ledger.Save(t.Context(), "t", map[int32]consumer.Saved{0: {Offset: 1}})))

			err := read(1, func() {
				restore()
				take(t, s.Ledger, consumer.Position{Topic: "t"})
			})
			if !consumer.IsOutage(err) {
				t.Errorf("the late record gave %v, want it to wait for the lost one", err)
			}
			check(t, errors.Join(read(0, func() {}), read(1, func() {})))
			if got := s.Client.LRange(t.Context(), list, 0, -1).Val(); !slices.Equal(got, []string{"0", "1"}) {
				t.Errorf("the effects are %v", got)
			}
		})
	}
}

// losingAnswers is a store whose answers to Replace can be lost.
type losingAnswers struct {
	dedupe.LedgerStore
	lost error
}

func (s *losingAnswers) Replace(ctx context.Context, topic string, partition int32, old, next consumer.Saved) (bool, error) {
	replaced, err := s.LedgerStore.Replace(ctx, topic, partition, old, next)
	return replaced, errors.Join(err, s.lost)
}

func TestUnansweredTakeRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	group := rand.Text()
	s := &losingAnswers{LedgerStore: openRedis(t, redisURL(t), guard(group))}
	r := reader{t: t, ledger: dedupe.NewLedger(s, service(guard(group)), "t", group)}
	take(t, r.ledger, consumer.Position{Topic: "t"})
	saved, err := r.ledger.Load(t.Context(), "t")
	check(t, err)
	s.lost = errors.New("no answer")
	if err := r.ledger.Take(t.Context(), "t", 0, saved[0]); !errors.Is(err, s.lost) {
		t.Fatalf("Take gave %v", err)
	}
	s.lost = nil
	check(t, errors.Join(r.check(), r.save(1)))
	r.wantPosition(1)
}

func TestPositionThatChangedSinceItWasReadIsNotTaken(t *testing.T) {
	eachReader(t, func(t *testing.T, s store, r reader) {
		check(t, errors.Join(r.read(0), r.save(1)))
		restore := s.backUp()
		check(t, errors.Join(r.read(1), r.save(2)))
		saved, err := r.ledger.Load(t.Context(), "t")
		check(t, err)
		restore()
		if r.ledger.Take(t.Context(), "t", 0, saved[0]) == nil {
			t.Error("Take covered an effect that the store has lost")
		}
		r.wantPosition(1)
	})
}

func TestManyPositionsMoveAtOnceAndLimitExpiry(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		const big = 1 << 60
		positions := make(map[int32]consumer.Saved)
		for p := range int32(20) {
			take(t, s.ids, consumer.Position{Topic: "t", Partition: p})
			positions[p] = consumer.Saved{Offset: big + int64(p)}
		}
		check(t, s.ids.Save(t.Context(), "t", positions))

		b := brokertest.Start(t, kfake.SeedTopics(20, "t"))
		var commits kadm.Offsets
		commits.AddOffset("t", 3, 5, -1)
		commits.AddOffset("t", 19, 2*big, -1)
		check(t, kadm.NewClient(b.Client()).CommitAllOffsets(t.Context(), s.group, commits))
		covered, err := s.ids.Covered(t.Context(), consumer.Config{Client: b.Config(), Topic: "t", Group: s.group})
		check(t, err)
		for partition, offset := range map[int32]int64{3: 5, 4: big + 4, 19: big + 19} {
			if !slices.Contains(covered, consumer.Position{Topic: "t", Partition: partition, Offset: offset}) || len(covered) != 20 {
				t.Errorf("Covered = %v, want %d in partition %d", covered, offset, partition)
			}
		}
	})
}

func TestIDsExpireWithoutPermissionOnTheReplayGroup(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		b := brokertest.Start(t, kfake.SeedTopics(1, "t"))
		b.Fault(kfake.Fault{Group: "denied", Err: kerr.GroupAuthorizationFailed, Count: -1})
		check(t, errors.Join(s.once(attempt("1"), "first", nil), s.ids.Save(t.Context(), "t", map[int32]consumer.Saved{0: {Offset: 1}})))
		var swept brokertest.List[error]
		defer client.Beside(t.Context(), func(ctx context.Context) {
			s.ids.Expire(ctx, 20*time.Millisecond, func(_ context.Context, _ time.Duration, covered []consumer.Position) error {
				swept.Add(s.sweep(-time.Second, covered))
				return nil
			}, consumer.Config{Client: b.Config(), Topic: "dead", Group: "denied"}, consumer.Config{Client: b.Config(), Topic: "t", Group: s.group})
		})()
		b.AwaitLog("cannot remove old ids", "READ on group denied")
		brokertest.Eventually(t, "a sweep", func() bool { return swept.Len() > 0 })
		check(t, errors.Join(swept.All()[0], s.once(attempt("1"), "once expired", nil)))
		checkCounts(t, s.effects(), map[string]int{"first": 1, "once expired": 1})
	})
}

func TestStoreServesOneGroupOfAService(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		b := brokertest.Start(t, kfake.SeedTopics(1, "t"))
		renamed := s.open(guard(s.group + "-2"))
		wantRefusal := func(ledger *dedupe.Ledger, texts ...string) {
			t.Helper()
			err := ledger.AwaitGroup(t.Context(), b.Config())
			for _, text := range texts {
				if err == nil || !strings.Contains(err.Error(), text) {
					t.Fatalf("got %v, want a refusal that has %q", err, text)
				}
			}
		}
		check(t, s.ids.CheckGroup(t.Context(), b.Config()))
		check(t, s.once(attempt("1"), "first", nil))
		wantRefusal(renamed.ids, "--afresh", s.group)

		// Format 1 recorded no group, so its ids and Kafka's offsets must tell.
		s.dropDigests()
		wantRefusal(s.ids, "rewind", "forgotten")
		var offsets kadm.Offsets
		offsets.AddOffset("t", 0, 1, -1)
		check(t, kadm.NewClient(b.Client()).CommitAllOffsets(t.Context(), s.group, offsets))
		check(t, s.ids.CheckGroup(t.Context(), b.Config()))
		wantRefusal(renamed.ids, "--afresh", s.group)

		check(t, renamed.ids.BeginAfresh(t.Context(), b.Config()))
		check(t, renamed.ids.CheckGroup(t.Context(), b.Config()))
		wantRefusal(s.ids, "--afresh")
	})
}

func TestEndOfARetryQueueGoesBackWithItsStore(t *testing.T) {
	eachReader(t, func(t *testing.T, s store, r reader) {
		const row = -1 // of partition 0
		save := func(offset, end int64) error {
			return r.ledger.Save(t.Context(), "t", map[int32]consumer.Saved{0: {Offset: offset}, row: {Offset: end}})
		}
		check(t, r.read(0))
		take(t, r.ledger, consumer.Position{Topic: "t", Partition: row, Offset: consumer.WholeLog})
		check(t, save(1, 10))
		restore := s.backUp()
		check(t, errors.Join(r.read(1), save(2, 20)))
		restore()

		wantBehind(t, save(3, 30))
		r.wantPosition(1)
		if saved, err := r.ledger.Load(t.Context(), "t"); err != nil || saved[row].Offset != 10 {
			t.Errorf("the queue ends at %+v (%v), want 10", saved[row], err)
		}
	})
}
