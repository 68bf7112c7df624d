package service

import (
	"context"
	"errors"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/ops"
	"github.com/kgen/kgen/engine/producer"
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

// ProducerConfig returns the settings of a producer for the service's destinations. It has
// no topic if the service has none.
func (h *Host) ProducerConfig() producer.Config {
	d := h.Definition
	cfg := producer.Config{
		Client: h.Client(), MaxRecordBytes: d.Producer.MaxRecordBytes, BufferRecords: d.Producer.BufferRecords, BufferBytes: d.Producer.BufferBytes,
		DeliveryTimeout: d.Producer.DeliveryTimeout, Tally: &h.sends, Callback: d.Producer.Callback, Tracer: h.tracer,
	}
	var all []producer.Destination
	for _, to := range h.Destinations() {
		order := orders[to.Order].writing
		if order == producer.Total && d.sendsOutputs() {
			order = producer.Serial // Total stops for good after a failed send, but a processor retries its input
		}
		all = append(all, producer.Destination{Topic: to.Topic, Name: to.Name, Order: order, Stamp: h.stamp(to)})
	}
	if len(all) == 0 {
		return cfg
	}
	return cfg.To(all...)
}

// sendsOutputs reports whether a handler's events go through the service's producer.
func (d Definition) sendsOutputs() bool {
	return d.processes() && !d.commitsInTransactions() && d.Outbox == nil
}

// writtenTopics returns the names in Kafka of the service's destinations.
func (h *Host) writtenTopics() (names []string) {
	for _, to := range h.Destinations() {
		names = append(names, to.Topic)
	}
	return names
}

// NewProducer returns a producer for the service's destinations, with its spool if it
// has one. It waits for their registry for as long as ctx allows. Close it to flush.
func (d Definition) NewProducer(ctx context.Context, cfg Config) (*producer.Producer, error) {
	h, err := d.newHost(cfg)
	if err == nil {
		err = h.awaitSchemas(ctx)
	}
	var p *producer.Producer
	if err == nil {
		settings := h.ProducerConfig()
		settings.AfterClose = h.close
		p, err = h.NewProducer(ctx, settings)
	}
	if err != nil {
		return nil, errors.Join(err, h.close(ctx))
	}
	return p, nil
}

// NewProducer returns a producer with the service's spool if it has one. The caller
// closes it.
func (h *Host) NewProducer(ctx context.Context, cfg producer.Config) (*producer.Producer, error) {
	if !h.Definition.hasProducer() {
		return nil, errors.New("the service writes no topic: add an output to kgen.yaml, and run kgen regen")
	}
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
	s.host.OnClose(s.producer.Close)
	if s.host.Definition.SendsBatches() {
		s.batcher = s.host.NewBatcher("")
		s.host.OnClose(s.batcher.Close)
	}
	return nil
}

// Producer returns the producer of the service's destinations, or nil if it has none. Its
// sends are no part of a processor's transactions. The service's Close closes it.
func (s *Service) Producer() *producer.Producer { return s.producer }

// SendBatch writes events in one Kafka transaction, and returns a result for each,
// all with one outcome. The error is nil only if that is Acknowledged.
func (s *Service) SendBatch(ctx context.Context, events []event.Event) ([]producer.Result, error) {
	if s.batcher == nil {
		return nil, errors.New("only a service with RoleProducer and ExactlyOnce sends batches")
	}
	return s.batcher.SendBatch(ctx, events)
}

// SeveralDestinations reports whether the service writes more than one topic.
func (d Definition) SeveralDestinations() bool {
	d = d.withDefaults()
	return d.produces() && d.SeveralInputs() || len(d.Topics.Outputs) > 1
}
