package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/consumer"
)

// A report prints what Check finds, and counts the problems.
type report struct {
	out      io.Writer
	problems int
}

func (r *report) ok(subject, format string, args ...any) {
	fmt.Fprintf(r.out, "ok    %s: %s\n", subject, fmt.Sprintf(format, args...))
}

func (r *report) fail(subject, format string, args ...any) {
	r.problems++
	fmt.Fprintf(r.out, "FAIL  %s: %s\n", subject, fmt.Sprintf(format, args...))
}

func (s *schemas) Check(ctx context.Context, out io.Writer) error {
	ctx = quietly(ctx)
	r := &report{out: out}
	err := s.eachSchema(func(topic *topic, side *side, t *ownType) error {
		if topic.written {
			if err := s.checkWritten(ctx, t, r); err != nil {
				return err
			}
		}
		if topic.read {
			return s.checkRead(ctx, topic, side, t, r)
		}
		return nil
	})
	if err == nil && r.problems > 0 {
		return fmt.Errorf("%d of the checks failed", r.problems)
	}
	return err
}

func (s *schemas) checkWritten(ctx context.Context, t *ownType, r *report) error {
	found, err := findOwn(ctx, t, s.client.lookUp)
	if err == nil {
		r.ok(t.subject, "the service writes version %d, with id %d", found.Version, found.ID)
		return nil
	}
	if errors.Is(err, errNotFound) {
		err = s.checkCompatible(ctx, t)
	}
	switch {
	case err == nil:
		r.fail(t.subject, "the schema of %s is not registered: %s", t.Name, s.client.applyCommand)
	case consumer.IsOutage(err):
		return err
	default:
		r.fail(t.subject, "%v", err)
	}
	return nil
}

// checkRead looks at every version of a subject, as the topic may hold records of any. The
// registry's own verdict would not do: it depends on the subject's compatibility setting.
func (s *schemas) checkRead(ctx context.Context, topic *topic, side *side, t *ownType, r *report) error {
	versions, err := s.client.versions(ctx, t.subject)
	if errors.Is(err, errNotFound) {
		r.ok(t.subject, "has no version yet for the service to read")
		return nil
	}
	before := r.problems
	for _, version := range slices.Sorted(slices.Values(versions)) {
		switch err := s.checkVersion(ctx, topic, side, t, version); {
		case consumer.IsOutage(err):
			return err
		case err != nil:
			r.fail(t.subject, "the service cannot read version %d: %v. Change its schema, or have that version deleted if no record has it", version, err)
		}
	}
	if err == nil && r.problems == before {
		r.ok(t.subject, "the service can read every version")
	}
	return err
}

func (s *schemas) checkVersion(ctx context.Context, topic *topic, side *side, first *ownType, version int) error {
	found, err := s.client.version(ctx, first.subject, version)
	if err != nil {
		return err
	}
	if found.Type != side.language {
		return fmt.Errorf("it is in %s, and the service reads %s", languageName(found.Type), languageName(side.language))
	}
	writer, _, err := s.client.compile(ctx, side.codec, found.Schema)
	if err != nil {
		return err
	}
	for _, t := range side.types {
		checker, can := t.compiled.(codec.Checker)
		if !can || !t.sharesSchema(first) {
			continue
		}
		// Of a topic's several types, a version need not have each.
		mayLack := side == topic.value && topic.routed || len(side.types) > 1
		if err := checker.CheckReads(t.Name, writer); err != nil && (!mayLack || !errors.Is(err, codec.ErrNoSuchType)) {
			return fmt.Errorf("%s: %w", t.Name, err)
		}
	}
	return nil
}
