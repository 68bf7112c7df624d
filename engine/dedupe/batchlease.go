package dedupe

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/consumer"
)

// Claims is one attempt's hold on the ids of a batch.
type Claims struct {
	Items  []Item
	Owner  string
	Length time.Duration
}

// One returns the claim on one item.
func (c Claims) One(item Item) Claim { return Claim{item.Entry, c.Owner, c.Length} }

// BatchLeases is the methods of [Leases] for many ids at once.
type BatchLeases interface {
	BatchFinder
	// ClaimAll returns the ids that it could not claim, because they are held or done.
	ClaimAll(context.Context, Claims) (refused []Hash, err error)
	// RenewAll reports false if any claim has another owner, or is done.
	RenewAll(context.Context, Claims) (bool, error)
	ReleaseAll(context.Context, Claims) error
	MarkAll(context.Context, Claims) error
}

// RunBatch runs work once for those of a batch's records whose ids are not marked done.
// They are the batch's pending records by then. One whose id another attempt holds is set
// aside, so that it waits alone.
func (l Leased) RunBatch(ctx context.Context, batch *consumer.Batch, work func(context.Context) error) error {
	return l.withNew(ctx, l.Store, nil, batch, func(items []Item) error {
		claims := Claims{Items: items, Owner: rand.Text(), Length: l.Length}
		asked := time.Now()
		claiming, cancel := context.WithTimeout(ctx, min(StoreTimeout, l.Length/2))
		refused, err := l.Store.ClaimAll(claiming, claims)
		cancel()
		if err == nil && len(refused) == 0 {
			return hold(ctx, l, claims, asked, items[0].Attempt, work, calls[Claims]{l.Store.RenewAll, l.Store.ReleaseAll, l.Store.MarkAll})
		}

		_ = request(ctx, claims, l.Store.ReleaseAll) // if this fails, the leases expire
		if err != nil {
			return consumer.Outage(fmt.Errorf("claiming the ids: %w", err))
		}
		for _, item := range items {
			if batch.Has(item.Attempt) && slices.Contains(refused, item.ID) {
				batch.SetAside(item.Attempt)
			}
		}
		return ErrOvertaken
	})
}
