package consumertest

import (
	"context"
	"maps"
	"sync"

	"github.com/kgen/kgen/engine/consumer"
)

// Rows is a consumer.Keeper that plays one topic's positions in a store that holds effects.
type Rows struct {
	mu sync.Mutex
	// Saved may be copied and put back while no consumer runs, as a backup would be.
	Saved map[int32]consumer.Saved
}

// Positions returns the configuration of a consumer with that store.
func (r *Rows) Positions() consumer.Positions {
	return consumer.Positions{Keeper: r, Recovery: consumer.ReadAgain, Store: "test"}
}

// Load implements consumer.Keeper.
func (r *Rows) Load(context.Context, string) (map[int32]consumer.Saved, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.Saved), nil
}

// Take implements consumer.Keeper.
func (r *Rows) Take(ctx context.Context, topic string, partition int32, at consumer.Saved) error {
	return r.Save(ctx, topic, map[int32]consumer.Saved{partition: at})
}

// Save implements consumer.Keeper.
func (r *Rows) Save(_ context.Context, _ string, positions map[int32]consumer.Saved) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Saved == nil {
		r.Saved = make(map[int32]consumer.Saved)
	}
	for partition, at := range positions {
		at.Serial = r.Saved[partition].Serial + 1
		r.Saved[partition] = at
	}
	return nil
}

// Check implements consumer.Keeper.
func (*Rows) Check(context.Context, string, []int32) error { return nil }
