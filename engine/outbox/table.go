package outbox

import (
	"context"
	"errors"
	"io"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/ops"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/service/database"
	"github.com/kgen/kgen/engine/sqldb"
)

// Table is a service.Outbox in the service's database, with its relay.
type Table struct {
	database *database.Database
	relay    Relay
}

// NewTable returns an outbox that connects when its service opens.
func NewTable(db *database.Database) *Table { return &Table{database: db} }

// Variables implements service.Outbox.
func (t *Table) Variables() []service.Variable { return t.database.Variables() }

// Open implements service.Outbox.
func (t *Table) Open(ctx context.Context, h *service.Host) (err error) {
	t.relay.Log = h.Config.Log
	if t.relay.Outbox, err = t.connect(ctx, h); err != nil {
		return err
	}
	cfg := h.ProducerConfig()
	cfg.Order, cfg.Stamp = t.relay.Order, nil // Enqueue has stamped the events
	if t.relay.Producer, err = openProducer(h, cfg); err != nil {
		return err
	}
	t.relay.Retrier, err = openProducer(h, cfg)
	return err
}

func (t *Table) connect(ctx context.Context, h *service.Host) (Outbox, error) {
	cfg := h.ProducerConfig()
	if cfg.Order == producer.Total {
		cfg.Order = producer.Serial // Total stops for good after a failed send, but the relay retries
	}
	db, err := t.database.Open(ctx, h)
	return Outbox{DB: db, Topic: cfg.Topic, Order: cfg.Order, Stamp: cfg.Stamp, MaxRecordBytes: cfg.MaxRecordBytes}, err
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
func (t *Table) Relay(ctx context.Context) { t.relay.Run(ctx) }

// Depth implements service.Outbox.
func (t *Table) Depth(ctx context.Context) ops.OutboxDepth { return t.relay.Depth(ctx) }

// Enqueue adds an event to tx, once the service is open, and returns its id.
func (t *Table) Enqueue(ctx context.Context, tx sqldb.Tx, e event.Event) (id string, err error) {
	ids, err := t.relay.Enqueue(ctx, tx, e)
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// Emit is the last step of a processor's service.Chain. It adds the outputs to the
// transaction that holds the record's effect.
func (t *Table) Emit(ctx context.Context, tx sqldb.Tx, outputs []event.Event) error {
	_, err := t.relay.Enqueue(ctx, tx, outputs...)
	if errors.Is(err, ErrRefused) {
		return consumer.Permanent(err)
	}
	return err
}

// List writes a JSON line for each row that cannot be sent, or that waits behind such
// a row of its key. It needs no open service.
func (t *Table) List(ctx context.Context, d service.Definition, cfg service.Config, out io.Writer) error {
	return t.command(ctx, d, cfg, func(o Outbox) error { return o.ListHeld(ctx, out) })
}

// Discard deletes a row that List shows. Its event is never published.
func (t *Table) Discard(ctx context.Context, d service.Definition, cfg service.Config, seq int64) error {
	return t.command(ctx, d, cfg, func(o Outbox) error { return o.Discard(ctx, seq) })
}

func (t *Table) command(ctx context.Context, d service.Definition, cfg service.Config, use func(Outbox) error) error {
	return d.WithHost(ctx, cfg, func(h *service.Host) error {
		o, err := t.connect(ctx, h)
		if err != nil {
			return err
		}
		return use(o)
	})
}
