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

// SweepBatch is the most ids that one request removes, so that expiry never
// holds up the work.
const SweepBatch = 1000

// Sweep removes the ids that are older than age, and whose records come before the
// covered position of their partition. See [Ledger.Covered].
type Sweep func(ctx context.Context, age time.Duration, covered []consumer.Position) error

// Expire calls sweep regularly until ctx ends, once for each consumer that writes ids
// to the store: each input's own, and those that replay dead letters. Every
// instance runs it. They all remove the same ids, which does no harm.
func (l *Ledger) Expire(ctx context.Context, retention time.Duration, sweep Sweep, readers ...consumer.Config) {
	for client.Sleep(ctx, min(time.Minute, retention/2)) {
		// If one reader's positions cannot be read, the ids of the others still expire.
		for _, reader := range readers {
			sweeping, cancel := context.WithTimeout(ctx, 10*time.Minute)
			covered, err := l.Covered(sweeping, reader)
			covered = slices.DeleteFunc(covered, func(at consumer.Position) bool { // another reader's turn covers it
				return at.Topic != reader.Topic && slices.ContainsFunc(readers, func(other consumer.Config) bool { return other.Topic == at.Topic })
			})
			if err == nil && len(covered) > 0 {
				err = sweep(sweeping, retention, covered)
			}
			cancel()
			if err != nil && ctx.Err() == nil {
				reader.Client.Log.Warn("cannot remove old ids", "topic", reader.Topic, "error", err)
			}
		}
	}
}

// Covered returns the positions before which a reader will read nothing again. Each is
// the lower of the offset committed in Kafka and the one saved in the store, because
// either may be behind.
func (l *Ledger) Covered(ctx context.Context, reader consumer.Config) ([]consumer.Position, error) {
	commits, err := consumer.Commits(ctx, reader.Client, reader.Group)
	if errors.Is(err, kerr.GroupAuthorizationFailed) {
		return nil, fmt.Errorf("grant this service READ on group %s: %w", reader.Group, err)
	}
	if err != nil {
		return nil, err
	}
	saved, err := l.Load(ctx, reader.Topic)
	if err != nil {
		return nil, err
	}
	var covered []consumer.Position
	for _, c := range commits {
		if at, isSaved := saved[c.Partition]; isSaved && c.Topic == reader.Topic {
			c.Offset = min(c.Offset, at.Offset)
			delete(saved, c.Partition)
		}
		covered = append(covered, c)
	}
	for partition, at := range saved { // Kafka has forgotten these
		if partition >= 0 { // the others are positions in a retry queue
			covered = append(covered, consumer.Position{Topic: reader.Topic, Partition: partition, Offset: at.Offset})
		}
	}
	return covered, nil
}
