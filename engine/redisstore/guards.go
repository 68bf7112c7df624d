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
	store  *Store
}

// Describe implements service.Store.
func (g *inRedis) Describe() service.StoreInfo {
	return service.StoreInfo{Server: "redis", Method: g.method}
}

// Variables implements service.Store.
func (*inRedis) Variables() []service.Variable { return redisconn.Variables() }

// Open implements service.Store.
func (g *inRedis) Open(ctx context.Context, h *service.Host) (service.OpenStore, error) {
	client, err := redisconn.Open(ctx, h, g.method == service.ByLease)
	if err != nil {
		return service.OpenStore{}, err
	}
	h.OnClose(func(context.Context) error { return client.Close() })
	g.store = New(Config{Rules: h.DedupeRules(), Client: client, Service: h.Definition.Name, Topic: h.Config.Topic})
	return service.OpenStore{Ledger: g.store.Ledger, Sweep: g.store.Sweep}, nil
}

// Client returns the connection, once the service is open.
func (g *inRedis) Client() *redis.Client { return g.store.Client }

// IDGuard is the service.Store and service.Guard that stores each event's id together
// with the handler's commands. See [Store.Once].
type IDGuard struct{ inRedis }

// NewIDGuard returns a guard that connects when its service opens.
func NewIDGuard() *IDGuard { return &IDGuard{inRedis{method: service.ByID}} }

// Run implements service.Guard.
func (g *IDGuard) Run(ctx context.Context, d service.Delivery, work func(context.Context, *Commands) error) error {
	return g.store.Once(ctx, d.Attempt, work)
}

// VersionGuard is the service.Store and service.Guard that applies each key's versions
// once and in order. See [Store.Apply].
type VersionGuard struct{ inRedis }

// NewVersionGuard returns a guard that connects when its service opens.
func NewVersionGuard() *VersionGuard { return &VersionGuard{inRedis{method: service.ByVersion}} }

// Open implements service.Store.
func (g *VersionGuard) Open(ctx context.Context, h *service.Host) (service.OpenStore, error) {
	open, err := g.inRedis.Open(ctx, h)
	if err != nil {
		return open, err
	}
	open.Parking = g.store
	open.Upgrade = func(ctx context.Context) {
		if err := g.store.IndexParked(ctx); err != nil && ctx.Err() == nil {
			h.Config.Log.Warn("cannot count the records that were parked before", "error", err)
		}
	}
	return open, nil
}

// Run implements service.Guard.
func (g *VersionGuard) Run(ctx context.Context, d service.Delivery, work func(context.Context, *Commands) error) error {
	return g.store.Apply(ctx, d.Attempt, d.Version, work)
}

// Seed is [Store.Seed], once the service is open.
func (g *VersionGuard) Seed(ctx context.Context, key []byte, version int64) error {
	return g.store.Seed(ctx, key, version)
}

// LeaseGuard is the service.Store and service.Guard for effects outside Redis. See
// [dedupe.Leased].
type LeaseGuard struct {
	inRedis
	leased dedupe.Leased
}

// NewLeaseGuard returns a guard that connects when its service opens.
func NewLeaseGuard() *LeaseGuard { return &LeaseGuard{inRedis: inRedis{method: service.ByLease}} }

// Open implements service.Store.
func (g *LeaseGuard) Open(ctx context.Context, h *service.Host) (service.OpenStore, error) {
	open, err := g.inRedis.Open(ctx, h)
	g.leased = dedupe.Leased{Rules: h.DedupeRules(), Store: g.store, Length: h.Config.Lease}
	return open, err
}

// Run implements service.Guard.
func (g *LeaseGuard) Run(ctx context.Context, d service.Delivery, work func(context.Context, service.Nothing) error) error {
	return g.leased.Run(ctx, d.Attempt, func(ctx context.Context) error { return work(ctx, service.Nothing{}) })
}
