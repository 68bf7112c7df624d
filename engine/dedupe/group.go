package dedupe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// GroupStore records the consumer group under which each service reads a topic. The
// store is said to serve that group. Ids are kept per group, so under another group's
// name every event would look new.
type GroupStore interface {
	// ServedGroup returns "" if none is recorded.
	ServedGroup(ctx context.Context, service, topic string) (string, error)
	// ServeGroup records the store's configured group. It overwrites one that is already
	// recorded only if replace is set.
	ServeGroup(ctx context.Context, service, topic string, replace bool) error
	// GroupsWithoutPositions returns the groups that may have handled records of the
	// topic, but have no positions in the store. Format 1 stored ids and no positions.
	GroupsWithoutPositions(ctx context.Context, topic string) ([]string, error)
}

// ErrNoPosition is the error of a group that has run before, and has no position
// either in Kafka or in the store.
var ErrNoPosition = errors.New("the store has ids of this group, so it has run before, but Kafka has forgotten its position")

// A refusal is an error that waiting cannot fix.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// AwaitGroup is CheckGroup, but waits through outages until ctx ends.
func (l *Ledger) AwaitGroup(ctx context.Context, cfg client.Config) error {
	for {
		err := l.CheckGroup(ctx, cfg)
		if _, refused := errors.AsType[refusal](err); err == nil || refused || errors.Is(err, consumer.ErrFatal) {
			return err
		}
		if ctx.Err() == nil {
			cfg.Log.Warn("cannot check which group the store serves", "error", err)
		}
		if !client.Sleep(ctx, time.Second) {
			return nil
		}
	}
}

// CheckGroup returns an error if the service has used the store under another group. It
// returns ErrNoPosition if this group has ids in the store, but no position to resume
// from.
func (l *Ledger) CheckGroup(ctx context.Context, cfg client.Config) error {
	served, err := l.store.ServedGroup(ctx, l.service, l.topic)
	if err != nil || served == l.group {
		return err
	}
	if served != "" {
		return l.otherGroup(served)
	}

	// Nothing is recorded, so go by the ids and by Kafka's offsets.
	if read, err := l.hasRead(ctx, cfg, l.group); err != nil || read {
		return err
	}
	groups, err := l.store.GroupsWithoutPositions(ctx, l.topic)
	if err != nil {
		return err
	}
	if slices.Contains(groups, l.group) {
		return refusal{fmt.Errorf("%w: say where to resume with `%s rewind`", ErrNoPosition, l.service)}
	}
	for _, group := range groups {
		// A group that the service may not look at is another service's.
		if read, _ := l.hasRead(ctx, cfg, group); read {
			return refusal{fmt.Errorf("group %[1]q is new, and the store has ids of group %[2]q, which reads %[3]s too. "+
				"If that was this service's group, set it back: under a new one every event would take effect again. "+
				"If it is another service's, or to begin afresh, run `%[4]s rewind --afresh --to WHERE`", l.group, group, l.topic, l.service)}
		}
	}
	return nil
}

func (l *Ledger) hasRead(ctx context.Context, cfg client.Config, group string) (bool, error) {
	commits, err := consumer.Commits(ctx, cfg, group)
	if errors.Is(err, kerr.GroupAuthorizationFailed) {
		err = refusal{fmt.Errorf("grant this service READ on group %s: %w", group, err)}
	}
	return slices.ContainsFunc(commits, func(c consumer.Position) bool { return c.Topic == l.topic && c.Offset >= 0 }), err
}

// BeginAfresh switches the store to the ledger's group. It fails if the group that the
// store has served so far still has members.
func (l *Ledger) BeginAfresh(ctx context.Context, cfg client.Config) error {
	served, err := l.store.ServedGroup(ctx, l.service, l.topic)
	if err == nil && served != "" {
		err = consumer.CheckEmpty(ctx, cfg, served)
	}
	if err != nil {
		return err
	}
	return l.store.ServeGroup(ctx, l.service, l.topic, true)
}

func (l *Ledger) recordGroup(ctx context.Context) error {
	if err := l.store.ServeGroup(ctx, l.service, l.topic, false); err != nil {
		return fmt.Errorf("recording the group in the store: %w", err)
	}
	served, err := l.store.ServedGroup(ctx, l.service, l.topic)
	if err == nil && served != "" && served != l.group {
		return fmt.Errorf("%w: %w", consumer.ErrFatal, l.otherGroup(served))
	}
	return err
}

func (l *Ledger) otherGroup(served string) error {
	return refusal{fmt.Errorf("the store serves group %[1]q for %[2]s, and under group %[3]q every event would take effect again. "+
		"Set the group back to %[1]q; to read records again, use `%[4]s rewind`. "+
		"To begin afresh as %[3]q, with none of the old group's ids, run `%[4]s rewind --afresh --to WHERE`", served, l.topic, l.group, l.service)}
}
