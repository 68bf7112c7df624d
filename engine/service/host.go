package service

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/partition"
	"github.com/kgen/kgen/engine/producer"
)

// Host is what a store, an outbox, a spool or a registry is given when it opens, whether by
// a running service or by a one-off command. It holds their settings, and later closes
// what they have opened.
type Host struct {
	Definition Definition // with its defaults filled in
	Config     Config

	*shared
	// A Store is opened once for each input, with a host whose settings are that input's.
	isInput bool
	input   int
}

// shared is the state that a service's host has in common with those of its inputs.
type shared struct {
	losses  atomic.Int64
	sends   producer.Tally
	schemas Schemas           // nil without a registry
	limiter *consumer.Limiter // nil without a rate limit
	tracer  Tracer            // nil without tracing
	closing sync.Mutex
	closers []func(context.Context) error
}

// WithHost calls use with a host that has opened nothing yet, and then closes it.
// It is for commands, which need only part of a service.
func (d Definition) WithHost(ctx context.Context, cfg Config, use func(*Host) error) error {
	h, err := d.newHost(cfg)
	if err != nil {
		return err
	}
	return errors.Join(use(h), h.close(ctx))
}

func (d Definition) newHost(cfg Config) (*Host, error) {
	d = d.withDefaults()
	err := errors.Join(d.check(), d.checkRenames(cfg), d.checkFormats(cfg))
	if cfg.Topic = d.inputTopic(cfg, 0); len(d.Topics.Outputs) > 0 {
		cfg.OutputTopic = d.outputTopic(cfg, 0)
	}
	h := &Host{Definition: d, Config: cfg, shared: &shared{limiter: consumer.NewLimiter(d.Consumer.RateLimit)}}
	if err == nil && d.Tracing != nil {
		err = h.openTracer()
	}
	if err == nil && d.Registry != nil {
		h.schemas, err = d.Registry.Open(h)
	}
	return h, err
}

// OnClose registers a function to call when the host closes. They are called in reverse
// order.
func (h *Host) OnClose(closer func(context.Context) error) { h.closers = append(h.closers, closer) }

func (h *Host) close(ctx context.Context) (err error) {
	h.closing.Lock()
	closers := h.closers
	h.closers = nil
	h.closing.Unlock()
	for _, closer := range slices.Backward(closers) {
		err = errors.Join(err, closer(ctx))
	}
	return err
}

// Client returns the settings that all of the service's Kafka clients share.
func (h *Host) Client() client.Config {
	d, cfg := h.Definition, h.Config
	var input string
	if h.isInput && d.SeveralInputs() {
		input = cfg.Topic
	}
	return client.Config{
		Brokers: cfg.Brokers, Security: cfg.Security, Options: cfg.ClientOptions,
		Name: d.Name, EnvPrefix: d.EnvPrefix, Input: input, Log: cfg.Log, Losses: &h.losses,
		Writes: client.Writes{Partitioner: h.partitioner(), Compression: codecs[d.Producer.Compression], Relaxed: d.withoutIdempotence()},
	}
}

func (h *Host) partitioner() kgo.Partitioner {
	switch d := h.Definition; {
	case d.Role == RoleConsumer && len(d.Topics.Outputs) == 0:
		return nil // dead letters go by the client's default
	case d.Producer.Partitioner == PartitionerCustom:
		return partition.Custom(h.writtenTopics(), h.Config.Partition, h.Config.Log)
	default:
		return partitioners[d.Producer.Partitioner]()
	}
}

// withoutIdempotence returns the client options that turn it off, if the definition does.
func (d Definition) withoutIdempotence() []kgo.Opt {
	if !d.Producer.DisableIdempotence {
		return nil
	}
	opts := []kgo.Opt{
		kgo.DisableIdempotentWrite(),
		kgo.RequiredAcks(acks[d.Producer.Acks]),
		// With more than one request in flight, a retry could land after the next request.
		// That next request could also be stored although the client reports it as failed
		// together with the first.
		kgo.MaxProduceRequestsInflightPerBroker(1),
	}
	if d.Guarantee == AtMostOnce {
		opts = append(opts, kgo.RecordRetries(0)) // a retry could store an event twice
	}
	return opts
}

// CheckAccess returns an error that says what to fix if the brokers refuse the
// credentials or TLS fails. An outage is not an error.
func (d Definition) CheckAccess(ctx context.Context, cfg Config) error {
	return d.WithHost(ctx, cfg, func(h *Host) error { return h.Client().CheckAccess(ctx) })
}
