package service

import (
	"context"
	"errors"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/positions"
)

// Store remembers which events a service has handled, and how far it has got in each
// partition. Packages sqlstore and redisstore implement it. Each of their stores is
// also the [Guard] for the service's Chain.
type Store interface {
	Describe() StoreInfo
	Variables() []Variable
	// Open is called once for each input. It connects, waiting for as long as the server
	// is down and ctx allows.
	Open(context.Context, *Host) (OpenStore, error)
}

// StoreInfo is what is known of a Store before it is open.
type StoreInfo struct {
	// Server is the kind of server, such as "postgres". Commits carry the name, so
	// it must never change.
	Server string
	Method Method
}

// Method is how a Store keeps a repeated event from taking effect.
type Method int

// The methods.
const (
	NoStore Method = iota
	// ByID commits an event's id together with its effect.
	ByID
	// ByVersion commits a key's version together with the effect, and stores a version
	// that comes early until those before it have been applied.
	ByVersion
	// ByLease is for effects outside the store. It leases the id, lets the handler
	// run, and marks the id as done.
	ByLease
)

// HoldsEffects reports whether a handler's effects are in the store too.
func (m Method) HoldsEffects() bool { return m == ByID || m == ByVersion }

// OpenStore is what a service needs of its Store, beside the guard.
type OpenStore struct {
	Ledger *dedupe.Ledger
	Sweep  dedupe.Sweep
	// Parking is set under ByVersion.
	Parking interface {
		dedupe.Parking
		ParkedDepth(context.Context) dedupe.ParkedDepth // of all inputs
		Seed(ctx context.Context, key []byte, version int64) error
	}
	// Upgrade, if set, brings data that an earlier release stored up to date. It is called
	// in the background once the service runs.
	Upgrade func(context.Context)
}

// DedupeRules returns the rules by which the store tells a repeat from a new event.
func (h *Host) DedupeRules() dedupe.Rules {
	d := h.Definition
	rules := dedupe.Rules{
		Group: h.Config.Group, Scope: h.scope(), TypeHeader: d.Inputs[h.input].Types.From.header,
		SkipMismatch: d.Dedupe.Mismatch == "skip", Log: h.Config.Log,
	}
	if o := h.newOpener(); o != nil {
		rules.Open = o.openParked
	}
	if d.Store().Method != ByVersion {
		rules.IDFrom = d.ID.from
	}
	return rules
}

// idRetention is how long the store recognises a repeat. It is 0 if there is no store,
// or if the store works ByVersion and so never forgets.
func (d Definition) idRetention() time.Duration {
	if method := d.Store().Method; method == NoStore || method == ByVersion {
		return 0
	}
	return d.Dedupe.Retention
}

// recovery says what the consumer does when the offset committed in Kafka differs from
// the service's own copy of it.
func (d Definition) recovery() consumer.Recovery {
	switch method := d.Store().Method; {
	case method.HoldsEffects():
		return consumer.ReadAgain // the store lost the effects together with the ids, so reading again is safe
	case method == ByLease:
		return consumer.ReportLoss // the effects are elsewhere, and reading again would repeat them
	case d.Guarantee != AtLeastOnce:
		return consumer.NeverRepeat
	default:
		return consumer.Repeat
	}
}

// A reader is the Host of an input that has opened the place where the service keeps its own copy of
// its committed offsets: the store if there is one, and otherwise a compacted topic.
type reader struct {
	*Host
	keeper consumer.Keeper
	store  OpenStore      // zero without one
	queue  consumer.Queue // nil unless it runs, and has durable retries
}

func (h *Host) openReader(ctx context.Context) (*reader, error) {
	if store := h.Definition.Dedupe.Store; store != nil {
		open, err := store.Open(ctx, h)
		return &reader{Host: h, keeper: open.Ledger, store: open}, err
	}
	keeper, err := positions.New(h.Client(), h.Config.Topic, h.Config.Group, h.Definition.recovery())
	if err != nil {
		return nil, err
	}
	h.OnClose(func(context.Context) error {
		keeper.Close()
		return nil
	})
	return &reader{Host: h, keeper: keeper}, nil
}

// SeedVersion records that a key's versions up to the given one are applied already. It
// never lowers a version. A service with one input may leave topic empty. A key with a
// schema is given as consumer.Attempt.Key returns it.
func (s *Service) SeedVersion(ctx context.Context, topic string, key []byte, version int64) error {
	h := *s.host
	h.Config.Only = topic
	chosen, err := h.chosenInputs()
	switch {
	case err != nil:
		return err
	case len(chosen) > 1:
		return errors.New("each input has versions of its own: name the topic")
	case h.Definition.Store().Method != ByVersion:
		return errors.New("the service's store keeps no versions")
	}
	return s.inputs[chosen[0].input].store.Parking.Seed(ctx, key, version)
}
