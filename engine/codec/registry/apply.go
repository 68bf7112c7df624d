package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	kafka "github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// errOthers is the error of a schema that a reader of the topic must not register.
var errOthers = errors.New("its subject has other versions, which are the producers' to change")

// Apply first asks whether every schema is compatible, so that one that is not leaves the
// registry without any new version of a topic's subject.
func (s *schemas) Apply(ctx context.Context, out io.Writer) error {
	ctx = quietly(ctx)
	var refusals error
	err := s.eachSchema(func(topic *topic, _ *side, t *ownType) error {
		if !topic.written {
			return nil
		}
		_, err := findOwn(ctx, t, s.client.lookUp)
		if errors.Is(err, errNotFound) {
			err = s.checkCompatible(ctx, t)
		}
		if errors.Is(err, errRefused) {
			refusals, err = errors.Join(refusals, fmt.Errorf("%s: %w", t.subject, err)), nil
		}
		return err
	})
	if refusals != nil {
		return errors.Join(refusals, errors.New("nothing was registered: change the schema, or the subject's compatibility"), err)
	}
	if err != nil {
		return err
	}

	// Written topics come first, as an input may share a subject with one.
	for _, written := range []bool{true, false} {
		err := s.eachSchema(func(topic *topic, side *side, t *ownType) error {
			if topic.written != written {
				return nil
			}
			return s.apply(ctx, t, written, side == topic.key, out)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eachSchema calls visit for each schema under each subject, until it fails.
func (s *schemas) eachSchema(visit func(*topic, *side, *ownType) error) error {
	if s.client.unusable != nil {
		return s.client.unusable
	}
	for _, topic := range s.topics {
		for _, side := range topic.sides() {
			for _, t := range side.schemas() {
				switch err := visit(topic, side, t); {
				case consumer.IsOutage(err):
					return err
				case err != nil:
					return fmt.Errorf("%s: %w", t.subject, err)
				}
			}
		}
	}
	return nil
}

// apply registers a schema and its imports. Unless the service writes the topic, it only
// creates subjects, and adds to none.
func (s *schemas) apply(ctx context.Context, t *ownType, written, isKey bool, out io.Writer) error {
	say := func(subject, format string, args ...any) {
		fmt.Fprintln(out, subject+":", fmt.Sprintf(format, args...))
	}
	checkIsOurs := func(subject string) error {
		if written {
			return nil
		}
		exists, err := s.client.exists(ctx, subject)
		if exists {
			return errOthers
		}
		return err
	}

	found, err := findOwn(ctx, t, s.client.lookUp)
	if err == nil {
		say(t.subject, "is registered already, as version %d with id %d", found.Version, found.ID)
	}
	if !errors.Is(err, errNotFound) {
		return err
	}
	if err = checkIsOurs(t.subject); err == nil {
		found, err = findOwn(ctx, t, func(ctx context.Context, subject string, schema sr.Schema) (sr.SubjectSchema, error) {
			found, err := s.client.lookUp(ctx, subject, schema)
			if !errors.Is(err, errNotFound) {
				return found, err
			}
			if err := checkIsOurs(subject); err != nil {
				return found, err
			}
			if found, err = s.client.register(ctx, subject, schema); err == nil {
				say(subject, "registered as version %d with id %d", found.Version, found.ID)
			}
			return found, err
		})
	}
	if err == nil && isKey && found.Version > 1 {
		say(t.subject, "warning: a key holds its schema's id, so this version may move each key to another partition, where new events can overtake old ones")
	}
	if errors.Is(err, errOthers) {
		say(t.subject, "left as it is, since the service only reads the topic: %v", err)
		return nil
	}
	return err
}

// register adds a version to a subject, and returns it once a lookup finds it, as the
// service's will have to. A replica may need a moment for that.
func (c *client) register(ctx context.Context, subject string, schema sr.Schema) (found sr.SubjectSchema, err error) {
	const anyNumber = -1
	_, err = ask(ctx, c, func(cl *sr.Client) (int, error) { return cl.RegisterSchema(ctx, subject, schema, anyNumber, anyNumber) })
	if err != nil {
		return found, err
	}
	for range 20 {
		if found, err = c.lookUp(ctx, subject, schema); !errors.Is(err, errNotFound) || !kafka.Sleep(ctx, 250*time.Millisecond) {
			return found, err
		}
	}
	return found, errors.New("the registry has accepted the schema, and then does not find it")
}

// checkCompatible returns errRefused if the registry would not take a schema as its
// subject's next version. It cannot be asked about one whose imports it lacks.
func (s *schemas) checkCompatible(ctx context.Context, t *ownType) error {
	schema, err := link(ctx, t, s.client.lookUp)
	var verdict sr.CheckCompatibilityResult
	if err == nil {
		verdict, err = ask(ctx, s.client, func(cl *sr.Client) (sr.CheckCompatibilityResult, error) {
			return cl.CheckCompatibility(sr.WithParams(ctx, sr.Verbose), t.subject, latest, schema)
		})
	}
	switch {
	case errors.Is(err, errNotFound):
		return nil
	case err != nil || verdict.Is:
		return err
	case len(verdict.Messages) == 0:
		return fmt.Errorf("%w: the schema of %s is incompatible with the latest version", errRefused, t.Name)
	}
	return fmt.Errorf("%w: the schema of %s is incompatible with the latest version: %s", errRefused, t.Name, s.client.quote(fmt.Sprint(verdict.Messages)))
}
