package conformance

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/lease"
	"github.com/kgen/kgen/internal/brokertest"
)

func leased(s store, length time.Duration) dedupe.Leased {
	return dedupe.Leased{Rules: guard(s.group), Store: s.leases, Length: length}
}

func claim(s store, id, owner string, length time.Duration) dedupe.Claim {
	return dedupe.Claim{Entry: dedupe.Entry{ID: dedupe.HashOf(s.group, []byte(id)), Digest: []byte{}, Read: consumer.Position{Topic: "t"}}, Owner: owner, Length: length}
}

func wantState(t *testing.T, s store, c dedupe.Claim, want dedupe.State) {
	t.Helper()
	if got, err := s.leases.Claim(t.Context(), c); err != nil || got != want {
		t.Fatalf("the claim of %s gave %v, %v; want %v", c.Owner, got, err, want)
	}
}

func TestClaimIsNeverDone(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		runs := 0
		run := func(result error) error {
			return leased(s, time.Minute).Run(t.Context(), attempt("1"), func(context.Context) error { runs++; return result })
		}
		crashed := claim(s, "1", "crashed", time.Minute)
		wantState(t, s, crashed, dedupe.Granted)
		if err := run(nil); !consumer.IsOutage(err) || runs != 0 {
			t.Fatalf("under another's claim: %v after %d runs, want to wait", err, runs)
		}
		crashed.Length = time.Millisecond
		if ours, err := s.leases.Renew(t.Context(), crashed); err != nil || !ours {
			t.Fatalf("Renew = %t, %v", ours, err)
		}
		brokertest.Eventually(t, "the claim to run out", func() bool { return errors.Is(run(errHandler), errHandler) })

		check(t, run(nil)) // at once: the failure released its claim
		check(t, run(nil))
		if runs != 2 {
			t.Errorf("%d runs, want the failed one and one more", runs)
		}
	})
}

func TestOnlyTheOwnerRenewsOrReleases(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		stalled, successor := claim(s, "1", "stalled", time.Millisecond), claim(s, "1", "successor", time.Minute)
		wantState(t, s, stalled, dedupe.Granted)
		brokertest.Eventually(t, "the takeover", func() bool {
			state, err := s.leases.Claim(t.Context(), successor)
			return err == nil && state == dedupe.Granted
		})
		if ours, err := s.leases.Renew(t.Context(), stalled); err != nil || ours {
			t.Errorf("the old owner's Renew = %t, %v", ours, err)
		}
		check(t, s.leases.Release(t.Context(), stalled))
		third := claim(s, "1", "third", time.Minute)
		wantState(t, s, third, dedupe.Held)

		// The old owner's effect did happen, so its mark counts, and stays.
		check(t, errors.Join(s.leases.Mark(t.Context(), stalled), s.leases.Release(t.Context(), successor), s.leases.Mark(t.Context(), successor)))
		wantState(t, s, third, dedupe.Done)

		check(t, s.leases.Mark(t.Context(), claim(s, "2", "released meanwhile", time.Minute)))
		wantState(t, s, claim(s, "2", "later", time.Minute), dedupe.Done)
	})
}

// unsteady counts renewals, and fails requests on demand.
type unsteady struct {
	dedupe.Leases
	renewals, badMarks atomic.Int64
	down               bool
}

func (u *unsteady) Renew(ctx context.Context, c dedupe.Claim) (bool, error) {
	if u.down {
		return false, errors.New("down")
	}
	defer u.renewals.Add(1)
	return u.Leases.Renew(ctx, c)
}

func (u *unsteady) Mark(ctx context.Context, c dedupe.Claim) error {
	if u.badMarks.Add(-1) >= 0 {
		return errors.New("down")
	}
	return u.Leases.Mark(ctx, c)
}

func TestLeaseOutlastsItsLengthAndTheMarkIsRetriedAlone(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		counted := &unsteady{Leases: s.leases}
		counted.badMarks.Store(1)
		l := leased(s, 3*time.Second)
		l.Store = counted
		check(t, l.Run(t.Context(), attempt("1"), func(ctx context.Context) error {
			brokertest.Eventually(t, "more renewals than fit in a lease", func() bool { return counted.renewals.Load() > 4 })
			wantState(t, s, claim(s, "1", "rival", time.Minute), dedupe.Held)
			return ctx.Err()
		}))
		wantState(t, s, claim(s, "1", "rival", time.Minute), dedupe.Done)
	})
}

func TestLostLeaseStopsTheHandlerAndMarksNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		l := leased(s, 2*time.Second)
		l.Store = &unsteady{Leases: s.leases, down: true}
		err := l.Run(t.Context(), attempt("1"), func(ctx context.Context) error {
			<-ctx.Done()
			return nil // as if cancellation were success
		})
		if !errors.Is(err, lease.ErrLost) || !consumer.IsOutage(err) {
			t.Errorf("Run = %v, want an outage", err)
		}
		wantState(t, s, claim(s, "1", "next", time.Minute), dedupe.Granted)
	})
}
