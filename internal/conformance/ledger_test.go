package conformance

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/dedupe"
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
		check(t, s.sweep(-1e9, []consumer.Position{{Topic: "t", Offset: 1}})) // as if a failover had lost it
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
		covered, err := s.ids.Covered(t.Context(), []consumer.Position{{Topic: "t", Partition: 3, Offset: 5}, {Topic: "t", Partition: 19, Offset: 2 * big}})
		if err != nil || covered[0].Offset != 5 || covered[1].Offset != big+19 {
			t.Errorf("Covered = %v, %v", covered, err)
		}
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
