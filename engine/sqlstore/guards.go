package sqlstore

import (
	"context"

	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/service/database"
	"github.com/kgen/kgen/engine/sqldb"
)

// inDatabase is the part of a service.Store that the three guards share.
type inDatabase struct {
	database *database.Database
	method   service.Method
}

// Describe implements service.Store.
func (g inDatabase) Describe() service.StoreInfo {
	return service.StoreInfo{Server: g.database.Dialect.Name, Method: g.method}
}

// Variables implements service.Store.
func (g inDatabase) Variables() []service.Variable { return g.database.Variables() }

func (g inDatabase) connect(ctx context.Context, h *service.Host) (Config, error) {
	db, err := g.database.Open(ctx, h)
	if err != nil {
		return Config{}, err
	}
	return Config{Rules: h.DedupeRules(), DB: db.Share(), Service: h.Definition.Name, Topic: h.Config.Topic}, nil
}

// IDGuard is the service.Store and service.Guard that commits each event's id with the
// handler's writes. See [IDs].
type IDGuard struct {
	inDatabase
	ids service.PerInput[IDs]
}

// NewIDGuard returns a guard that connects when its service opens.
func NewIDGuard(db *database.Database) *IDGuard {
	return &IDGuard{inDatabase: inDatabase{db, service.ByID}}
}

// Open implements service.Store.
func (g *IDGuard) Open(ctx context.Context, h *service.Host) (service.OpenStore, error) {
	cfg, err := g.connect(ctx, h)
	if err != nil {
		return service.OpenStore{}, err
	}
	ids := NewIDs(cfg)
	g.ids.Set(h, ids)
	return service.OpenStore{Ledger: ids.Ledger, Sweep: ids.Sweep}, nil
}

// Run implements service.Guard.
func (g *IDGuard) Run(ctx context.Context, d service.Delivery, work func(context.Context, sqldb.Tx) error) error {
	return g.ids.Of(d).Once(ctx, d.Attempt, work)
}

// RunBatch implements service.BatchGuard.
func (g *IDGuard) RunBatch(ctx context.Context, b service.Batch, work func(context.Context, sqldb.Tx) error) error {
	return g.ids.OfBatch(b).OnceEach(ctx, b.Batch, work)
}

// VersionGuard is the service.Store and service.Guard that applies each key's versions
// once and in order. See [Versions].
type VersionGuard struct {
	inDatabase
	versions service.PerInput[Versions]
}

// NewVersionGuard returns a guard that connects when its service opens.
func NewVersionGuard(db *database.Database) *VersionGuard {
	return &VersionGuard{inDatabase: inDatabase{db, service.ByVersion}}
}

// Open implements service.Store.
func (g *VersionGuard) Open(ctx context.Context, h *service.Host) (service.OpenStore, error) {
	cfg, err := g.connect(ctx, h)
	if err != nil {
		return service.OpenStore{}, err
	}
	versions := NewVersions(cfg)
	g.versions.Set(h, versions)
	return service.OpenStore{Ledger: versions.Ledger, Sweep: versions.Sweep, Parking: versions}, nil
}

// Run implements service.Guard.
func (g *VersionGuard) Run(ctx context.Context, d service.Delivery, work func(context.Context, sqldb.Tx) error) error {
	return g.versions.Of(d).Apply(ctx, d.Attempt, d.Version, work)
}

// LeaseGuard is the service.Store and service.Guard for effects outside the database.
// See [dedupe.Leased].
type LeaseGuard struct {
	inDatabase
	leased service.PerInput[dedupe.Leased]
}

// NewLeaseGuard returns a guard that connects when its service opens.
func NewLeaseGuard(db *database.Database) *LeaseGuard {
	return &LeaseGuard{inDatabase: inDatabase{db, service.ByLease}}
}

// Open implements service.Store.
func (g *LeaseGuard) Open(ctx context.Context, h *service.Host) (service.OpenStore, error) {
	cfg, err := g.connect(ctx, h)
	if err != nil {
		return service.OpenStore{}, err
	}
	leases := NewLeases(cfg)
	g.leased.Set(h, dedupe.Leased{Rules: cfg.Rules, Store: leases, Length: h.Config.Lease})
	return service.OpenStore{Ledger: leases.Ledger, Sweep: leases.Sweep}, nil
}

// Run implements service.Guard.
func (g *LeaseGuard) Run(ctx context.Context, d service.Delivery, work func(context.Context, service.Nothing) error) error {
	return g.leased.Of(d).Run(ctx, d.Attempt, func(ctx context.Context) error { return work(ctx, service.Nothing{}) })
}

// RunBatch implements service.BatchGuard.
func (g *LeaseGuard) RunBatch(ctx context.Context, b service.Batch, work func(context.Context, service.Nothing) error) error {
	return g.leased.OfBatch(b).RunBatch(ctx, b.Batch, func(ctx context.Context) error { return work(ctx, service.Nothing{}) })
}
