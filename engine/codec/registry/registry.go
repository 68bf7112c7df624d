// Package registry connects a service to a schema registry with Confluent's API. Put
// [New] in the service's Definition, beside its Formats.
//
// A record holds only the id of the schema that wrote it. A reader fetches each id's
// schema once, and keeps it (cache.go). A writer looks up the ids of its own schemas when
// the service opens, and then needs the registry no more (writer.go). Only the command
// `schemas apply` registers anything (apply.go).
//
// A registry that gives no usable answer is an outage: the records that need it wait.
// reader.go says when an id that the registry does not know is the record's own fault.
package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/ops"
	"github.com/kgen/kgen/engine/service"
)

// Registry is a service.Registry at Config.SchemaRegistryURL.
type Registry struct {
	// Grace is how long the registry must go on saying that it lacks a schema before a
	// record can fail for that. It allows for a replica that lags behind its leader.
	Grace time.Duration
}

// New returns a registry with the usual Grace.
func New() *Registry { return &Registry{Grace: 5 * time.Second} }

// Open implements service.Registry. It compiles the service's own schemas.
func (r *Registry) Open(h *service.Host) (service.Schemas, error) {
	d, cfg := h.Definition, h.Config
	s := &schemas{client: newClient(cfg, d.EnvPrefix), readers: make(map[string]*reader), writers: make(map[string]*writer)}
	s.client.applyCommand = "run `" + d.Name + " schemas apply`"
	if d.Embedded != "" {
		s.client.applyCommand = "call " + d.Embedded + ".ApplySchemas"
	}
	alive, stop := context.WithCancel(context.Background())
	h.OnClose(func(context.Context) error {
		stop()
		s.client.close()
		return nil
	})

	for _, name := range slices.Sorted(maps.Keys(cfg.Formats)) {
		t := &topic{}
		if i := slices.IndexFunc(d.Inputs, func(in service.Input) bool { return in.Topic == name }); i >= 0 {
			t.name, t.read, t.routed = d.InputTopics(cfg)[i], d.Role != service.RoleProducer, len(d.Inputs[i].Types.Handled) > 0
		}
		for _, to := range h.Destinations() {
			if to.Name == name {
				t.name, t.written = to.Topic, true
			}
		}
		if err := t.compile(cfg.Formats[name]); err != nil {
			return nil, fmt.Errorf("the format of %s: %w", name, err)
		}
		s.topics = append(s.topics, t)
		s.readers[name], s.writers[name] = newReader(alive, s.client, t, r.Grace), &writer{client: s.client, topic: t}
	}
	return s, nil
}

// schemas is a Registry that is open.
type schemas struct {
	client  *client
	topics  []*topic
	readers map[string]*reader // by declared name, as are the writers
	writers map[string]*writer
}

func (s *schemas) Reader(topic string) service.SchemaReader {
	if r := s.readers[topic]; r != nil {
		return r
	}
	return nil
}

func (s *schemas) Writer(topic string) service.SchemaWriter {
	if w := s.writers[topic]; w != nil {
		return w
	}
	return nil
}

func (s *schemas) Health(ctx context.Context) ops.RegistryHealth {
	err := s.probe(ctx)
	if err == nil {
		err = s.checkDoubts(ctx)
	}
	if err != nil {
		return ops.RegistryHealth{Error: err.Error()}
	}
	return ops.RegistryHealth{Up: true}
}

func (s *schemas) HeldUp(ctx context.Context) error {
	if s.client.outage() != nil {
		if err := s.probe(ctx); err != nil {
			return err
		}
	}
	return s.checkDoubts(ctx)
}

// checkDoubts returns an error while records wait for a registry that answers, but that may
// not be their topic's.
func (s *schemas) checkDoubts(ctx context.Context) (err error) {
	for _, r := range s.readers {
		err = errors.Join(err, r.value.checkDoubt(ctx), r.key.checkDoubt(ctx))
	}
	return err
}

// probe asks about one of the service's own subjects, as its credentials may allow no more.
func (s *schemas) probe(ctx context.Context) error {
	_, err := s.client.versions(quietly(ctx), s.topics[0].sides()[0].types[0].subject)
	if errors.Is(err, errNotFound) {
		return nil
	}
	return err
}
