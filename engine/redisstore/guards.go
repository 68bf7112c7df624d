package redisstore

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/service/redisconn"
)

// inRedis is the service.Store that the three guards share.
type inRedis struct {
	method service.Method
	client *redis.Client
	stores service.PerInput[*Store]
}

// Describe implements service.Store.
func (g *inRedis) Describe() service.StoreInfo {
	return service.StoreInfo{Server: "redis", Method: g.method}
}

// Variables implements service.Store.
func (*inRedis) Variables() []service.Variable { return redisconn.Variables() }

// Open implements service.Store.
func (g *inRedis) Open(ctx context.Context, h *service.Host) (service.OpenStore, error) {
	_, open, err := g.open(ctx, h)
	return open, err
}

func (g *inRedis) open(ctx context.Context, h *service.Host) (*Store, service.OpenStore, error) {
	if g.client == nil {
		client, err := redisconn.Open(ctx, h, g.method == service.ByLease)
		if err != nil {
			return nil, service.OpenStore{}, err
		}
		h.OnClose(func(context.Context) error { return client.Close() })
		g.client = client
	}
	store := New(Config{Rules: h.DedupeRules(), Client: g.client, Service: h.Definition.Name, Topic: h.Config.Topic})
	g.stores.Set(h, store)
	return store, service.OpenStore{Ledger: store.Ledger, Sweep: store.Sweep}, nil
}

// Client returns the connection, once the service is open.
func (g *inRedis) Client() *redis.Client { return g.client }

// IDGuard is the service.Store and service.Guard that stores each event's id together
// with the handler's commands. See [Store.Once].
type IDGuard struct{ inRedis }

// NewIDGuard returns a guard that connects when its service opens.
func NewIDGuard() *IDGuard { return &IDGuard{inRedis{method: service.ByID}} }

// Run implements service.Guard.
func (g *IDGuard) Run(ctx context.Context, d service.Delivery, work func(context.Context, *Commands) error) error {
	return g.stores.Of(d).Once(ctx, d.Attempt, work)
}

// RunBatch implements service.BatchGuard.
func (g *IDGuard) RunBatch(ctx context.Context, b service.Batch, work func(context.Context, *Commands) error) error {
	return g.stores.OfBatch(b).OnceEach(ctx, b.Batch, work)
}

// VersionGuard is the service.Store and service.Guard that applies each key's versions
// once and in order. See [Store.Apply].
type VersionGuard struct{ inRedis }

// NewVersionGuard returns a guard that connects when its service opens.
func NewVersionGuard() *VersionGuard { return &VersionGuard{inRedis{method: service.ByVersion}} }

// Open implements service.Store.
func (g *VersionGuard) Open(ctx context.Context, h *service.Host) (service.OpenStore, error) {
	store, open, err := g.open(ctx, h)
	if err != nil {
		return open, err
	}
	open.Parking = store
	open.Upgrade = func(ctx context.Context) {
		if err := store.IndexParked(ctx); err != nil && ctx.Err() == nil {
			h.Config.Log.Warn("cannot count the records that were parked before", "error", err)
		}
	}
	return open, nil
}

// Run implements service.Guard.
func (g *VersionGuard) Run(ctx context.Context, d service.Delivery, work func(context.Context, *Commands) error) error {
	return g.stores.Of(d).Apply(ctx, d.Attempt, d.Version, work)
}

// LeaseGuard is the service.Store and service.Guard for effects outside Redis. See
// [dedupe.Leased].
type LeaseGuard struct {
	inRedis
	leased service.PerInput[dedupe.Leased]
}

// NewLeaseGuard returns a guard that connects when its service opens.
func NewLeaseGuard() *LeaseGuard { return &LeaseGuard{inRedis: inRedis{method: service.ByLease}} }

// Open implements service.Store.
func (g *LeaseGuard) Open(ctx context.Context, h *service.Host) (service.OpenStore, error) {
	store, open, err := g.open(ctx, h)
	g.leased.Set(h, dedupe.Leased{Rules: h.DedupeRules(), Store: store, Length: h.Config.Lease})
	return open, err
}

// Run implements service.Guard.
func (g *LeaseGuard) Run(ctx context.Context, d service.Delivery, work func(context.Context, service.Nothing) error) error {
	return g.leased.Of(d).Run(ctx, d.Attempt, func(ctx context.Context) error { return work(ctx, service.Nothing{}) })
}

// RunBatch implements service.BatchGuard.
func (g *LeaseGuard) RunBatch(ctx context.Context, b service.Batch, work func(context.Context, service.Nothing) error) error {
	return g.leased.OfBatch(b).RunBatch(ctx, b.Batch, func(ctx context.Context) error { return work(ctx, service.Nothing{}) })
}
