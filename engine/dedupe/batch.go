package dedupe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kgen/kgen/engine/consumer"
)

// A BatchFinder looks many ids up at once.
type BatchFinder interface {
	// FindAll returns those of at most SweepBatch ids that are stored as handled.
	FindAll(context.Context, []Hash) (map[Hash]Stored, error)
}

// ErrOvertaken is what a store reports if another attempt has stored one of a batch's ids
// since they were looked up. Nothing of the batch has then been written.
var ErrOvertaken = errors.New("another attempt has just stored one of the batch's ids")

// maxLookups is how often a batch may be overtaken before it waits for a backoff.
const maxLookups = 3

// Item is a record of a batch, with its entry.
type Item struct {
	Attempt *consumer.Attempt
	Entry
	Fence Fence // under OnceEach
}

// IDsOf returns the items' ids.
func IDsOf(items []Item) []Hash {
	ids := make([]Hash, len(items))
	for i := range items {
		ids[i] = items[i].ID
	}
	return ids
}

// OnceEach guards a batch by id. It finishes the repeats, and calls write with the other
// records, which are then the batch's pending ones. If their [Fences] hold, write must store
// their entries atomically with their effect, or else fail with nothing stored.
func (g Rules) OnceEach(ctx context.Context, store BatchFinder, ledger *Ledger, batch *consumer.Batch, write func([]Item) error) error {
	return g.withNew(ctx, store, ledger, batch, func(items []Item) error {
		if err := write(items); err != nil {
			return err
		}
		for _, item := range items {
			item.Fence.Passed(item.Entry)
		}
		return nil
	})
}

// withNew calls use with a batch's new records, if it has any. After ErrOvertaken it looks
// the ids up again.
func (g Rules) withNew(ctx context.Context, store BatchFinder, ledger *Ledger, batch *consumer.Batch, use func([]Item) error) error {
	items, err := g.identifyAll(ctx, store, batch)
	if err != nil {
		return err
	}
	for range maxLookups {
		stored, err := findAll(ctx, store, IDsOf(items))
		if err != nil {
			return err
		}
		fresh := g.sift(batch, items, stored, ledger)
		if len(fresh) == 0 {
			return nil
		}
		if err := use(fresh); !errors.Is(err, ErrOvertaken) {
			return err
		}
	}
	return consumer.Outage(ErrOvertaken)
}

// found is the result of looking ids up in advance.
type found map[Hash]Stored

// Find implements Finder.
func (f found) Find(_ context.Context, id Hash) (*Stored, error) {
	if stored, ok := f[id]; ok {
		return &stored, nil
	}
	return nil, nil
}

func findAll(ctx context.Context, store BatchFinder, ids []Hash) (found, error) {
	all := make(found, len(ids))
	for some := range slices.Chunk(ids, SweepBatch) {
		stored, err := store.FindAll(ctx, some)
		if err != nil {
			return nil, consumer.Outage(fmt.Errorf("looking the ids up: %w", err))
		}
		maps.Copy(all, stored)
	}
	return all, nil
}

// identifyAll returns an item for each pending record, and sets aside those without an id.
func (g Rules) identifyAll(ctx context.Context, store BatchFinder, batch *consumer.Batch) ([]Item, error) {
	pending := batch.Pending()
	var asked []Hash // what Identify will want to know about CloudEvents
	for _, a := range pending {
		if a.Source != "" {
			asked = append(asked, g.Hash([]byte(a.ID)), g.Hash([]byte(a.EventID())))
		}
	}
	known, err := findAll(ctx, store, asked)
	if err != nil {
		return nil, err
	}
	items := make([]Item, 0, len(pending))
	for _, a := range pending {
		if entry, err := g.Identify(ctx, known, a); err == nil {
			items = append(items, Item{Attempt: a, Entry: entry})
		} else if batch.Has(a) {
			batch.SetAside(a)
		}
	}
	return items, nil
}

// sift returns the items that are new. One that repeats a stored event, or an earlier item,
// becomes a Duplicate. One that only reuses its id is set aside, to fail alone. With a
// ledger, each item gets the fence that it would get if it were next to run.
func (g Rules) sift(batch *consumer.Batch, items []Item, stored found, ledger *Ledger) (fresh []Item) {
	fresh = make([]Item, 0, len(items))
	for _, item := range items {
		a := item.Attempt
		if a.Outcome = ""; !batch.Has(a) {
			continue
		}
		if ledger != nil {
			item.Fence = ledger.Fence(a)
		}
		earlier, repeats := stored[item.ID]
		if !repeats {
			fresh = append(fresh, item)
			stored[item.ID] = Stored{item.Digest, item.Read.Partition, item.Read.Offset}
			continue
		}
		if ledger != nil {
			item.Fence.Found(item.Entry, earlier)
		}
		if g.Repeat(a, item.Entry, earlier) != nil {
			batch.SetAside(a)
		}
	}
	return fresh
}
