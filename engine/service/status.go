package service

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/ops"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/spool"
)

// Status is what one instance is doing. /status is its JSON. A field is nil if the
// service lacks that part.
type Status struct {
	ops.Health
	// Consumer is set if the service reads one topic, and Inputs if it reads several.
	Consumer *consumer.Status    `json:"consumer,omitempty"`
	Inputs   []InputStatus       `json:"inputs,omitempty"`
	Parked   *dedupe.ParkedDepth `json:"parked,omitempty"`
	Sends    *producer.Sends     `json:"sends,omitempty"`
	Spool    *spool.Depth        `json:"spool,omitempty"`
	Outbox   *ops.OutboxDepth    `json:"outbox,omitempty"`
	Registry *ops.RegistryHealth `json:"schema_registry,omitempty"`

	hasStore, hasRetryQueue bool
}

// InputStatus is the status of the consumer of one input.
type InputStatus struct {
	Topic string `json:"topic"`
	consumer.Status
}

// blankStatus has a zero value for each part that the service has.
func (h *Host) blankStatus() Status {
	d := h.Definition
	var inputs []InputStatus
	if d.consumes() && d.SeveralInputs() {
		for _, topic := range d.InputTopics(h.Config) {
			inputs = append(inputs, InputStatus{Topic: topic})
		}
	}
	return Status{
		Consumer: newIf[consumer.Status](d.consumes() && !d.SeveralInputs()),
		Inputs:   inputs,
		Parked:   newIf[dedupe.ParkedDepth](d.Store().Method == ByVersion),
		Sends:    newIf[producer.Sends](d.hasProducer()),
		Spool:    newIf[spool.Depth](d.Spool.Storage != nil),
		Outbox:   newIf[ops.OutboxDepth](d.Outbox != nil),
		Registry: newIf[ops.RegistryHealth](d.Registry != nil),
		hasStore: d.Dedupe.Store != nil, hasRetryQueue: d.Retries.Queue != nil,
	}
}

func newIf[T any](wanted bool) *T {
	if !wanted {
		return nil
	}
	return new(T)
}

// Status returns within a few seconds, whatever is down.
func (s *Service) Status(ctx context.Context) Status {
	st := s.host.blankStatus()
	st.Health = s.monitor.Health(ctx)
	if st.Consumer != nil {
		*st.Consumer = s.inputs[0].consumer.Status(s.monitor.Ends(ctx))
	}
	if st.Inputs != nil {
		ends := s.monitor.Ends(ctx)
		for i, in := range s.inputs {
			st.Inputs[i].Status = in.consumer.Status(ends)
		}
	}
	if st.Parked != nil {
		*st.Parked = ops.Ask(ctx, s.inputs[0].store.Parking.ParkedDepth)
	}
	if st.Sends != nil {
		*st.Sends = s.host.sends.Sends()
	}
	if st.Spool != nil {
		*st.Spool = ops.Ask(ctx, s.producer.SpoolDepth)
	}
	if st.Outbox != nil {
		*st.Outbox = ops.Ask(ctx, s.host.Definition.Outbox.Depth)
	}
	if st.Registry != nil {
		*st.Registry = ops.Ask(ctx, s.host.schemas.Health)
	}
	return st
}

// Inputs returns the status of each input's consumer. Unlike Status it asks no server, so
// each partition's End and Lag are the last that were known.
func (s *Service) Inputs() []InputStatus {
	all := make([]InputStatus, len(s.inputs))
	for i, in := range s.inputs {
		all[i] = InputStatus{Topic: in.Config.Topic, Status: in.consumer.Status(nil)}
	}
	return all
}

// Measure implements ops.Report.
func (st Status) Measure(m ops.Meter) {
	st.Health.Measure(m)
	measureConsumer := func(m ops.Meter, status consumer.Status) {
		if m.Consumer(status); st.hasStore {
			m.Store(status)
		}
		if st.hasRetryQueue {
			m.Retries(status)
		}
	}
	if st.Consumer != nil {
		measureConsumer(m, *st.Consumer)
	}
	for _, in := range st.Inputs {
		measureConsumer(m.For(in.Topic), in.Status)
	}
	measure(st.Parked, m.Parked)
	measure(st.Sends, m.Sends)
	measure(st.Spool, m.Spool)
	measure(st.Outbox, m.Outbox)
	measure(st.Registry, m.Registry)
}

func measure[T any](part *T, with func(T)) {
	if part != nil {
		with(*part)
	}
}

// Handler serves /healthz, /readyz, /status and /metrics, for a server of your own.
// With Config.HTTPAddr, the service serves them itself.
func (s *Service) Handler() http.Handler { return s.monitor.Handler() }

// Collector gives the service's metrics to a registry of your own. They are labelled
// with its name, topic and group, so several services can share one.
func (s *Service) Collector() prometheus.Collector { return s.monitor }

func (s *Service) openMonitor(context.Context) (err error) {
	d, cfg := s.host.Definition, s.host.Config
	var heldUp func(context.Context) error
	if s.host.schemas != nil {
		heldUp = s.host.schemas.HeldUp
	}
	s.monitor, err = ops.New(ops.Config{
		Client: s.host.Client(), Topics: d.InputTopics(cfg), Group: cfg.Group, Profile: d.Profile,
		Needs: s.host.needs(), Addr: cfg.HTTPAddr, Blank: s.host.blankStatus(), HeldUp: heldUp,
		ReadyInOutage: d.Spool.Storage != nil || d.Outbox != nil && d.produces(), // a spool or an outbox accepts events without brokers
	})
	if err == nil {
		s.host.OnClose(s.monitor.Close)
	}
	return err
}
