package outbox

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/ops"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/service/database"
	"github.com/kgen/kgen/engine/sqldb"
)

// Table is a service.Outbox in the service's database, with a relay for each topic.
type Table struct {
	database          *database.Database
	set               Set
	producer, retrier *producer.Producer // of the relays
	log               *slog.Logger
	sweeper           *Sweeper // in place of the relays, or nil
}

// NewTable returns an outbox that connects when its service opens.
func NewTable(db *database.Database) *Table { return &Table{database: db} }

// Variables implements service.Outbox.
func (t *Table) Variables() []service.Variable {
	return append(t.database.Variables(), relayVariables()...)
}

// Open implements service.Outbox.
func (t *Table) Open(ctx context.Context, h *service.Host) (err error) {
	if t.set, err = t.connect(ctx, h); err != nil {
		return err
	}
	if h.Config.WithoutRelay {
		return t.openSweeper(h)
	}
	destinations := make([]producer.Destination, len(t.set))
	for i, o := range t.set {
		destinations[i] = producer.Destination{Topic: o.Topic, Name: o.Name, Order: o.Order} // Enqueue has stamped the events
	}
	cfg := h.ProducerConfig().To(destinations...)
	cfg.Traces = producer.Relaying
	t.log = h.Config.Log
	if t.producer, err = openProducer(h, cfg); err != nil {
		return err
	}
	t.retrier, err = openProducer(h, cfg)
	return err
}

func (t *Table) connect(ctx context.Context, h *service.Host) (set Set, err error) {
	db, err := t.database.Open(ctx, h)
	if err != nil {
		return nil, err
	}
	cfg := h.ProducerConfig()
	destinations := cfg.Destinations()
	for _, d := range destinations {
		if d.Order == producer.Total {
			d.Order = producer.Serial // Total stops for good after a failed send, but the relay retries
		}
		set = append(set, Outbox{
			DB: db, Service: h.Definition.Name, Topic: d.Topic, Name: d.Name, Order: d.Order, Stamp: d.Stamp, Tracer: cfg.Tracer,
			MaxRecordBytes: cfg.MaxRecordBytes, readBytes: batchBytes / len(destinations),
		})
	}
	return set, nil
}

func openProducer(h *service.Host, cfg producer.Config) (*producer.Producer, error) {
	p, err := producer.New(cfg)
	if err == nil {
		h.OnClose(func(ctx context.Context) error {
			_ = p.Close(ctx) // what it leaves unsent is still in the outbox
			return nil
		})
	}
	return p, err
}

// Relay implements service.Outbox.
func (t *Table) Relay(ctx context.Context) {
	if t.sweeper != nil {
		t.sweep(ctx)
		return
	}
	var relays sync.WaitGroup
	for _, o := range t.set {
		relays.Go(func() { Relay{Outbox: o, Producer: t.producer, Retrier: t.retrier, Log: t.log}.Run(ctx) })
	}
	t.set.watchStranded(ctx, t.log)
	relays.Wait()
}

// Depth implements service.Outbox.
func (t *Table) Depth(ctx context.Context) ops.OutboxDepth { return t.set.Depth(ctx) }

// Enqueue adds an event to tx, once the service is open, and returns its id.
func (t *Table) Enqueue(ctx context.Context, tx sqldb.Execer, e event.Event) (id string, err error) {
	ids, err := t.set.Enqueue(ctx, tx, e)
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// Emit is the last step of a processor's service.Chain. It adds the outputs to the
// transaction that holds the record's effect.
func (t *Table) Emit(ctx context.Context, tx sqldb.Tx, outputs []event.Event) error {
	_, err := t.set.Enqueue(ctx, tx, outputs...)
	if errors.Is(err, ErrRefused) {
		return consumer.Permanent(err)
	}
	return err
}

// List writes a JSON line for each row that cannot be sent, or that waits behind such
// a row of its key. It needs no open service.
func (t *Table) List(ctx context.Context, d service.Definition, cfg service.Config, out io.Writer) error {
	return t.command(ctx, d, cfg, func(s Set) error { return s.ListHeld(ctx, out) })
}

// Discard deletes a row that List shows. Its event is never published.
func (t *Table) Discard(ctx context.Context, d service.Definition, cfg service.Config, seq int64) error {
	return t.command(ctx, d, cfg, func(s Set) error { return s.Discard(ctx, seq) })
}

func (t *Table) command(ctx context.Context, d service.Definition, cfg service.Config, use func(Set) error) error {
	return d.WithHost(ctx, cfg, func(h *service.Host) error {
		set, err := t.connect(ctx, h)
		if err != nil {
			return err
		}
		for i := range set {
			set[i].External = cfg.WithoutRelay
		}
		return use(set)
	})
}
