package service

import (
	"context"
	"errors"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/ops"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/transaction"
)

// Outbox publishes the events that database transactions have committed. Package
// outbox implements it.
type Outbox interface {
	Variables() []Variable
	Open(context.Context, *Host) error
	// Relay sends the events until ctx ends.
	Relay(context.Context)
	Depth(context.Context) ops.OutboxDepth
}

// ProducerConfig returns the settings of a producer of the service's events or outputs.
func (h *Host) ProducerConfig() producer.Config {
	d := h.Definition
	cfg := producer.Config{
		Client: h.Client(), Topic: h.writtenTopic(), Order: orders[d.Order].writing,
		MaxRecordBytes: d.Producer.MaxRecordBytes, BufferRecords: d.Producer.BufferRecords, BufferBytes: d.Producer.BufferBytes,
		DeliveryTimeout: d.Producer.DeliveryTimeout, Tally: &h.sends, Callback: d.Producer.Callback,
	}
	if d.produces() {
		cfg.Stamp = d.ID.stamp
	} else if cfg.Order == producer.Total {
		cfg.Order = producer.Serial // Total stops for good after a failed send, but a processor retries its input
	}
	return cfg
}

// NewProducer returns a producer for the topic, with the service's spool if it has
// one. Close it to flush.
func (d Definition) NewProducer(ctx context.Context, cfg Config) (*producer.Producer, error) {
	h, err := d.newHost(cfg) // a producer closes what it has opened, so the host needs no closing
	if err != nil {
		return nil, err
	}
	return h.NewProducer(ctx, h.ProducerConfig())
}

// NewProducer returns a producer with the service's spool if it has one. The caller
// closes it.
func (h *Host) NewProducer(ctx context.Context, cfg producer.Config) (*producer.Producer, error) {
	if h.Definition.Spool.Storage == nil || h.Config.WithoutSpool {
		return producer.New(cfg)
	}
	return h.newSpoolingProducer(ctx, cfg)
}

// SendsBatches reports whether the service is a producer of atomic batches.
func (d Definition) SendsBatches() bool { return d.usesTransactions() && !d.consumes() }

// NewBatcher returns a producer of atomic batches. The suffix is added to the
// transactional id, so that a command does not fence the running service. The caller
// closes it.
func (h *Host) NewBatcher(suffix string) *producer.Batcher {
	return producer.NewBatcher(h.ProducerConfig(), h.Definition.transactionalID(h.Config)+suffix, h.Definition.Transactions.Timeout)
}

func (s *Service) openProducer(ctx context.Context) (err error) {
	if s.producer, err = s.host.NewProducer(ctx, s.host.ProducerConfig()); err != nil {
		return err
	}
	s.host.OnClose(func(ctx context.Context) error {
		// A processor ignores this error: any output that is still unsent belongs to an
		// uncommitted record, which will be read again.
		if err := s.producer.Close(ctx); s.host.Definition.produces() {
			return err
		}
		return nil
	})
	if s.host.Definition.SendsBatches() {
		s.batcher = s.host.NewBatcher("")
		s.host.OnClose(s.batcher.Close)
	}
	return nil
}

// Producer returns the producer of the service's topic, or nil unless its role is
// RoleProducer or RoleBoth. The service's Close closes it.
func (s *Service) Producer() *producer.Producer {
	if !s.host.Definition.produces() {
		return nil
	}
	return s.producer
}

// SendBatch writes events in one Kafka transaction, and returns a result for each,
// all with one outcome. The error is nil only if that is Acknowledged.
func (s *Service) SendBatch(ctx context.Context, events []event.Event) ([]producer.Result, error) {
	if s.batcher == nil {
		return nil, errors.New("only a service with RoleProducer and ExactlyOnce sends batches")
	}
	return s.batcher.SendBatch(ctx, events)
}

// Emitter is an Outbox that takes a processor's events in the handler's transaction.
type Emitter[T any] interface {
	Emit(context.Context, T, []event.Event) error
}

// An emitFunc is the last step of a chain: it gives a handler's events their ids, and
// passes them on. Nil means that the record may be committed.
type emitFunc[T any] func(context.Context, Delivery, T, []event.Event) error

func emitter[T any](s *Service, in *openInput) emitFunc[T] {
	def, cfg := in.Definition, in.Config
	outbox, _ := def.Outbox.(Emitter[T])
	processor := event.Processor{
		Group: in.DedupeRules().Scoped(cfg.Group), Topic: cfg.OutputTopic, MaxBytes: def.Producer.MaxRecordBytes,
		SharedIDs: def.ID.shared && def.Dedupe.Store == nil,
	}
	return func(ctx context.Context, d Delivery, lent T, events []event.Event) error {
		if !def.processes() {
			return consumer.Permanent(errors.New("the handler returned events, and only a processor has a topic for them"))
		}
		events, err := processor.Outputs(d.Record, d.eventID(), events)
		switch {
		case err != nil:
			return consumer.Permanent(err)
		case outbox != nil:
			return outbox.Emit(ctx, lent, events)
		default:
			return s.emit(ctx, d.Attempt, events)
		}
	}
}

// emit sends a processor's outputs, or leaves them for its Kafka transaction.
func (s *Service) emit(ctx context.Context, a *consumer.Attempt, outputs []event.Event) error {
	if s.producer == nil {
		transaction.Emit(a, s.host.Config.OutputTopic, outputs...)
		return nil
	}
	_, err := s.producer.SendAll(ctx, outputs)
	switch {
	case err == nil:
		s.refusals.Accept()
	case producer.IsBadEvent(err) && s.host.Definition.HasDeadLetters():
		return s.refusals.Refuse(a, err)
	}
	return consumer.Outage(err)
}
