package registry

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kgen/kgen/engine/consumer"
)

// A source fetches the schemas that wrote one side of a topic.
type source struct {
	*side
	cache
	alive    context.Context // of the fetches
	client   *client
	grace    time.Duration
	absences absences
	// witness is the last schema that was fetched.
	witness atomic.Pointer[witness]
	// doubted is set while a record's schema is missing, and checkRegistry fails.
	doubted atomic.Bool
}

type witness struct {
	id   schemaID
	text string
}

// An unusableError says that the registry has answered, and has no schema that this service
// can use for an id. That may be the fault of one record, or of all that are to come.
type unusableError struct {
	error
	// settled is set once the answer is not expected to change.
	settled bool
}

func newSource(alive context.Context, c *client, of *side, grace time.Duration) *source {
	if of == nil {
		return nil
	}
	s := &source{side: of, alive: alive, client: c, grace: grace}
	s.absences.since = make(map[schemaID]time.Time)
	s.cache = cache{fetch: s.fetchSchema, entries: make(map[schemaID]*entry)}
	return s
}

func (s *source) fetchSchema(id schemaID) (fetched result) {
	defer func() {
		if !fetched.absent {
			s.absences.forget(id)
		}
	}()
	schema, err := s.client.byID(s.alive, id)
	switch {
	case errors.Is(err, errNotFound):
		return s.missing(id, fmt.Errorf("the %s names %s, which the registry does not have", s.what, id))
	case err != nil:
		return result{err: err}
	case schema.Type != s.language:
		return result{final: true, mismatch: fmt.Errorf("was written with %s, whose language is %s, and the service reads %s", id, languageName(schema.Type), languageName(s.language))}
	}
	writer, size, err := s.client.compile(s.alive, s.codec, schema)
	switch {
	case consumer.IsOutage(err):
		return result{err: err}
	case err != nil:
		cause := fmt.Errorf("the %s was written with %s, which this service cannot use: %w", s.what, id, err)
		if errors.Is(err, errNotFound) {
			return s.missing(id, cause)
		}
		return result{final: true, err: unusableError{cause, true}}
	}
	s.witness.Store(&witness{id, schema.Schema})
	s.doubted.Store(false)
	return result{final: true, writer: &writerSchema{writer, id}, size: size}
}

// missing returns the result for a schema that the registry says it lacks. That counts
// against a record only if the registry is the topic's own, and has said so for a while.
func (s *source) missing(id schemaID, cause error) result {
	if err := s.checkRegistry(s.alive); err != nil {
		err = fmt.Errorf("%w, and %w", cause, err)
		if !consumer.IsOutage(err) && !s.doubted.Swap(true) {
			s.client.log.Error("the schema registry lacks the topic's schemas", "error", err)
		}
		return result{err: err}
	}
	s.doubted.Store(false)
	// Even with no grace, the first answer settles nothing: the registry may have been restored since.
	return result{err: unusableError{cause, s.absences.note(id) > s.grace}, absent: true}
}

// checkDoubt is checkRegistry, if that has held a record up and has not passed since. s may
// be nil.
func (s *source) checkDoubt(ctx context.Context) error {
	if s == nil || !s.doubted.Load() {
		return nil
	}
	err := s.checkRegistry(quietly(ctx))
	if err != nil && !consumer.IsOutage(err) {
		return fmt.Errorf("the schema registry lacks the schema of a record's %s, and %w", s.what, err)
	}
	s.doubted.Store(err != nil)
	return err
}

// checkRegistry returns an error if the registry may be another one than the topic's
// producers use, or may have lost its contents. It must still have the last schema that it
// sent or, before it has sent any, one of the topic's subjects.
func (s *source) checkRegistry(ctx context.Context) error {
	cure := "it may be the wrong registry, or have lost its schemas: check " + s.client.prefix + urlVariable + ", or restore it"
	if w := s.witness.Load(); w != nil {
		schema, err := s.client.byID(ctx, w.id)
		if errors.Is(err, errNotFound) || err == nil && schema.Schema != w.text {
			return fmt.Errorf("it no longer has %s either, so %s", w.id, cure)
		}
		return err
	}
	for _, t := range s.schemas() {
		if exists, err := s.client.exists(ctx, t.subject); exists || err != nil {
			return err
		}
	}
	return fmt.Errorf("it has no subject %s either, so %s", s.types[0].subject, cure)
}
