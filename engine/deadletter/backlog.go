package deadletter

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// readTimeout is the timeout of each read from the cluster, in this package's commands.
const readTimeout = 15 * time.Second

// Backlog is the dead letters of one consumer. A letter is pending until the offset of the
// replay group passes it, or it has a receipt.
type Backlog struct {
	Consumer consumer.Config // the service's own; Replay and Discard need its Keeper
	Pattern  Pattern
	Decode   Decode // may be nil
}

// Decode returns what a listing adds about a record, and the event's id if that is not in
// the id header.
type Decode func(context.Context, *consumer.Attempt) (id string, _ event.Decoded)

// Topic names the dead-letter topic.
func (b Backlog) Topic() string { return b.Pattern.Topic(b.Consumer.Topic, b.Consumer.Group) }

// Replaying returns the configuration of a consumer that reads the dead-letter topic, as the
// replay group.
func (b Backlog) Replaying() consumer.Config {
	cfg := b.Consumer
	cfg.Topic, cfg.Group = b.Topic(), ReplayGroup(cfg.Group)
	cfg.Start, cfg.StartIsSet = consumer.Earliest, false
	cfg.RewindCommand += " --dead-letters"
	cfg.Positions.NeverQueued = true
	cfg.ListsFinished, cfg.Retries = false, consumer.Retries{} // only offsets and receipts say what is pending
	return cfg
}

// isAnothers reports whether a letter is that of another group, which shares the topic.
func (b Backlog) isAnothers(letter *kgo.Record) bool {
	return b.Pattern.isShared() && string(event.Headers(letter.Headers).Get(headerGroup)) != b.Consumer.Group
}

// A span is one partition of a dead-letter topic. It has letters from start to end, and the
// replay group has passed those before replayed.
type span struct{ start, replayed, end int64 }

// measure returns the span of each partition. refusal, if not nil, says why a replay would
// refuse to start.
func (b Backlog) measure(ctx context.Context, admin *kadm.Client) (spans map[int32]span, refusal, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	cfg := b.Replaying()
	starts, startErr := admin.ListStartOffsets(ctx, cfg.Topic)
	ends, endErr := admin.ListCommittedOffsets(ctx, cfg.Topic)
	if err := cmp.Or(startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return nil, nil, fmt.Errorf("reading %s: %w", cfg.Topic, err)
	}
	replayed, err := consumer.Locate(ctx, admin, cfg)
	if err != nil {
		return nil, nil, fmt.Errorf("finding how far %s has been replayed: %w", cfg.Topic, err)
	}
	spans = make(map[int32]span)
	for p, end := range ends[cfg.Topic] {
		start := starts[cfg.Topic][p].Offset
		spans[p] = span{start: start, replayed: max(start, replayed.Offsets[p]), end: end.Offset}
	}
	return spans, replayed.Refusal, nil
}

// scan passes the committed records in some spans of a topic to each, from their starts.
func scan(ctx context.Context, cfg consumer.Config, topic string, spans map[int32]span, each func(*kgo.Record) error) error {
	unread := make(map[int32]kgo.Offset)
	for p, s := range spans {
		if s.start < s.end {
			unread[p] = kgo.NewOffset().At(s.start)
		}
	}
	if len(unread) == 0 {
		return nil
	}
	cl, err := cfg.Client.New(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer cl.Close()
	cl.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: unread})
	for len(unread) > 0 {
		polling, cancel := context.WithTimeout(ctx, readTimeout)
		fetches := cl.PollFetches(polling)
		cancel()
		if err := fetches.Err(); client.IsDenied(err) {
			return fmt.Errorf("%w: %w", consumer.ErrFatal, client.Needing(acl.Read, acl.Topic(topic), err))
		} else if err != nil {
			return fmt.Errorf("reading %s: %w", topic, err)
		}
		for r := range fetches.RecordsAll() {
			end := spans[r.Partition].end
			if r.Offset < end && !r.Attrs.IsControl() {
				if err := each(r); err != nil {
					return err
				}
			}
			if r.Offset+1 >= end {
				delete(unread, r.Partition)
			}
		}
	}
	return nil
}
