package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/ops"
)

// Registry holds the schemas of the topics in Config.Formats. Package registry implements it.
type Registry interface {
	Variables() []Variable
	// Open does no I/O, and does not fail for a missing setting: most commands need no
	// registry.
	Open(*Host) (Schemas, error)
}

// Schemas is a Registry that is open for one host.
type Schemas interface {
	// Reader and Writer take a topic's declared name, and return nil if it has no format.
	Reader(topic string) SchemaReader
	Writer(topic string) SchemaWriter
	Check(context.Context, io.Writer) error
	Apply(context.Context, io.Writer) error
	Health(context.Context) ops.RegistryHealth
	// HeldUp returns the registry's outage, if a lookup has met it and it still lasts.
	HeldUp(context.Context) error
}

// SchemaReader finds the schemas that wrote one topic's records.
type SchemaReader interface {
	// Resolve waits only briefly for a schema that it lacks, and goes on fetching it in the
	// background. It fails only for lack of a schema: a record in another format has a
	// payload whose methods say so.
	Resolve(context.Context, *kgo.Record) (Payload, error)
	// Judge marks an error of Resolve as an outage, or as the record's own fault.
	Judge(*consumer.Attempt, error) error
	// Pending reports whether waiting may change what Resolve returns. It never blocks.
	Pending(*kgo.Record) bool
	// Decode is for listings. It waits for the registry until that is found to be down.
	Decode(context.Context, *kgo.Record) event.Decoded
}

// Payload is a record whose schemas have been found.
type Payload interface {
	consumer.Payload
	// Type returns the full name that the writer gave the value's type, and the topic's own
	// type that it matches, if there is one.
	Type() (written string, own *codec.Type, err error)
	// Headers returns the record's headers, without those that hold its schemas' ids.
	Headers() event.Headers
}

// SchemaWriter encodes one topic's events.
type SchemaWriter interface {
	// LookUp finds the ids of the topic's schemas, and must succeed before Encode is called.
	// With orLatest, a subject's latest version stands in for a schema that it lacks, and
	// only JSON can then be encoded. The error is a consumer.Outage if waiting may cure it.
	LookUp(ctx context.Context, orLatest bool) error
	// Encode turns Data and KeyData into Value and Key, and returns the type of any Data. If
	// idField is set, it also does what that field's Stamp does for JSON.
	Encode(e event.Event, id string, idField event.Field) (event.Event, *codec.Type, error)
}

var errNoRegistry = errors.New("no topic of this service has a schema in a registry")

// CheckSchemas writes a line about each subject, and changes nothing. It returns an error
// if the registry lacks a schema that the service writes, or has one for an input that the
// service could not read.
func (d Definition) CheckSchemas(ctx context.Context, cfg Config, out io.Writer) error {
	if d.Registry == nil {
		return errNoRegistry
	}
	return d.WithHost(ctx, cfg, func(h *Host) error { return h.schemas.Check(ctx, out) })
}

// ApplySchemas registers the schemas of the topics that the service writes, and writes a
// line about each subject. For a topic that it only reads, it adds to no existing subject.
func (d Definition) ApplySchemas(ctx context.Context, cfg Config, out io.Writer) error {
	if d.Registry == nil {
		return errNoRegistry
	}
	return d.WithHost(ctx, cfg, func(h *Host) error { return h.schemas.Apply(ctx, out) })
}

// checkFormats refuses formats and envelopes that would have no effect.
func (d Definition) checkFormats(cfg Config) (err error) {
	declared := append(d.declaredInputs(), d.Topics.Outputs...)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(cfg.Formats)), slices.Sorted(maps.Keys(d.Envelopes))) {
		if !slices.Contains(declared, name) {
			err = errors.Join(err, fmt.Errorf("there is a format or an envelope for %q, which is not the declared name of a topic", name))
		}
	}
	switch {
	case len(cfg.Formats) > 0 && d.Registry == nil:
		err = errors.Join(err, errors.New("a service with Formats needs a Registry"))
	case len(cfg.Formats) == 0 && d.Registry != nil:
		err = errors.Join(err, errors.New("the service has a Registry, and Config.Formats is empty: start from DefaultConfig or ConfigFromEnv"))
	}
	for _, in := range d.Inputs {
		if in.Types.From.schema && cfg.Formats[in.Topic].Value.Codec == nil {
			err = errors.Join(err, fmt.Errorf("%s takes its types from a schema, and has no format", in.Topic))
		}
	}
	return err
}

// schemaWriter returns nil for a topic without a format.
func (h *Host) schemaWriter(declared string) SchemaWriter {
	if h.schemas == nil {
		return nil
	}
	return h.schemas.Writer(declared)
}

// LookUpSchemas finds the ids of the schemas that the service writes. Events need those to
// be encoded, and then need the registry no more.
func (h *Host) LookUpSchemas(ctx context.Context) error {
	for _, to := range h.Destinations() {
		if writer := h.schemaWriter(to.Name); writer != nil {
			if err := writer.LookUp(ctx, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitSchemas is LookUpSchemas, and waits through an outage for as long as ctx allows.
func (h *Host) awaitSchemas(ctx context.Context) error {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := h.LookUpSchemas(ctx)
		if !consumer.IsOutage(err) {
			return err
		}
		if !client.Sleep(ctx, pause) {
			return fmt.Errorf("waiting for the schema registry: %w (%w)", err, ctx.Err())
		}
	}
}

// awaitSchemas is the last step of opening. What is in an outbox or a spool is encoded
// already, so it is sent meanwhile.
func (s *Service) awaitSchemas(ctx context.Context) error {
	h := s.host
	if err := h.LookUpSchemas(ctx); !consumer.IsOutage(err) {
		return err
	}
	h.Config.Log.Warn("waiting for the schema registry, as no event can be encoded without its schema's id")
	if outbox := h.Definition.Outbox; outbox != nil && !h.Config.ReplayOnly {
		defer client.Beside(ctx, outbox.Relay)()
	}
	return h.awaitSchemas(ctx)
}
