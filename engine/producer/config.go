package producer

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
)

// Config configures a Producer.
type Config struct {
	Client client.Config
	// Topic, Name, Order and Stamp are the fields of the first Destination, which gets
	// the events that name no topic.
	Topic string
	Name  string
	Order Order
	Stamp event.Stamp
	// Others are any further destinations.
	Others []Destination
	// KeepFailing fails all later sends of a key that has failed, for a caller
	// that does not look at one outcome before its next send.
	KeepFailing bool
	// MaxRecordBytes limits an event's key, value and headers together.
	MaxRecordBytes int
	// BufferRecords and BufferBytes limit the sends that have no outcome yet. Each
	// destination gets an equal share, which always has room for one event.
	BufferRecords int
	BufferBytes   int
	// DeliveryTimeout limits an event's wait in the queue, and then its delivery.
	DeliveryTimeout time.Duration
	// Tally, if set, counts the outcomes.
	Tally *Tally
	// Callback gets the outcome of each SendAsync that has no callback of its own.
	// Without it, a send that fails is logged.
	Callback func(*slog.Logger, Result, error)
	// Tracer, if set, makes a span of the operation Traces for each event.
	Tracer Tracer
	Traces Operation
	// AfterClose, if set, is the last step of a Producer's Close.
	AfterClose func(context.Context) error
}

// Destination is one of the topics that a producer writes.
type Destination struct {
	// Topic is its name in Kafka.
	Topic string
	// Name is the name that the service declares, if that differs.
	Name  string
	Order Order
	// Stamp, if set, gives an event the form that the topic's consumers expect.
	Stamp event.Stamp
}

// Destinations returns every destination, each with its Name filled in.
func (cfg Config) Destinations() []Destination {
	all := append([]Destination{{Topic: cfg.Topic, Name: cfg.Name, Order: cfg.Order, Stamp: cfg.Stamp}}, cfg.Others...)
	for i, d := range all {
		all[i].Name = cmp.Or(d.Name, d.Topic)
	}
	return all
}

// To returns a copy of cfg with other destinations, of which there must be at least one.
func (cfg Config) To(destinations ...Destination) Config {
	first := destinations[0]
	cfg.Topic, cfg.Name, cfg.Order, cfg.Stamp, cfg.Others = first.Topic, first.Name, first.Order, first.Stamp, destinations[1:]
	return cfg
}

// Topics returns the names of the destinations.
func (cfg Config) Topics() (topics event.Topics) {
	for _, d := range cfg.Destinations() {
		topics = append(topics, event.Topic{Name: d.Name, InKafka: d.Topic})
	}
	return topics
}

// shares returns a config for each destination alone, with its share of the buffer.
func (cfg Config) shares() (shares []Config) {
	destinations := cfg.Destinations()
	for _, d := range destinations {
		share := cfg.To(d)
		share.BufferRecords = max(1, cfg.BufferRecords/len(destinations))
		share.BufferBytes = max(1, cfg.BufferBytes/len(destinations))
		shares = append(shares, share)
	}
	return shares
}
