package deadletter

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// readTimeout is the timeout of each read from the cluster, in this package's commands.
const readTimeout = 15 * time.Second

// ReplayGroup names the group whose offsets record how far replays have got.
func ReplayGroup(group string) string { return group + ".replay" }

// A span is one partition of a dead-letter topic: the letters from start to
// replayed have been replayed, and those from there to end have not.
type span struct{ start, replayed, end int64 }

// Replaying returns a copy of a service's consumer configuration that reads the
// dead-letter topic, as the replay group.
func Replaying(cfg consumer.Config) consumer.Config {
	cfg.Topic, cfg.Group = Topic(cfg.Topic, cfg.Group), ReplayGroup(cfg.Group)
	cfg.Start, cfg.StartIsSet = consumer.Earliest, false
	cfg.RewindCommand += " --dead-letters"
	cfg.ListsFinished, cfg.Retries = false, consumer.Retries{} // a replay has ended when its offsets say so
	return cfg
}

// measure returns the span of each partition. cfg must come from Replaying. refusal,
// if not nil, says why a replay would refuse to start.
func measure(ctx context.Context, admin *kadm.Client, cfg consumer.Config) (spans map[int32]span, refusal, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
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

// entry is one line of a listing.
type entry struct {
	ID        string    `json:"id"`
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	FailedAt  time.Time `json:"failed_at"`
	Error     string    `json:"error"`
	Replayed  bool      `json:"replayed"`
	// InSource is set if the letter lacks the key and value, which are only in the
	// source topic.
	InSource bool `json:"in_source,omitempty"`
	event.Listed
	event.Decoded
}

// Decode returns what a listing adds about a record, and the event's id if that is not in
// the id header.
type Decode func(context.Context, *kgo.Record) (id string, _ event.Decoded)

func newEntry(ctx context.Context, dead *kgo.Record, replayed bool, decode Decode) entry {
	headers := event.Headers(dead.Headers)
	e := entry{
		ID: string(headers.Get(event.IDHeader)), FailedAt: dead.Timestamp.UTC(),
		Error: string(headers.Get(headerError)), Replayed: replayed, InSource: isShrunk(dead),
	}
	r, err := original(dead)
	if err != nil {
		r, e.Error = dead, err.Error()
	}
	e.Topic, e.Partition, e.Offset = r.Topic, r.Partition, r.Offset
	e.Listed = event.List(r.Key, r.Value)
	if decode != nil && err == nil {
		id, decoded := decode(ctx, r)
		e.ID, e.Decoded = cmp.Or(id, e.ID), decoded
	}
	return e
}

// List writes a JSON line for each dead letter of a consumer that awaits
// replay or, with all, for every one. It returns how many, and changes nothing.
// decode may be nil.
func List(ctx context.Context, cfg consumer.Config, all bool, decode Decode, out io.Writer) (int, error) {
	cl, err := cfg.Client.New(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return 0, err
	}
	defer cl.Close()
	cfg = Replaying(cfg)
	topic := cfg.Topic
	spans, refusal, err := measure(ctx, kadm.NewClient(cl), cfg)
	if err != nil {
		return 0, err
	}
	if refusal != nil {
		cfg.Client.Log.Warn("it is not certain which letters have been replayed", "error", refusal)
	}

	unread := make(map[int32]kgo.Offset)
	for p, s := range spans {
		from := s.replayed
		if all {
			from = s.start
		}
		if from < s.end {
			unread[p] = kgo.NewOffset().At(from)
		}
	}
	cl.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: unread})

	lines, count := json.NewEncoder(out), 0
	lines.SetEscapeHTML(false)
	for len(unread) > 0 {
		pollCtx, cancel := context.WithTimeout(ctx, readTimeout)
		fetches := cl.PollFetches(pollCtx)
		cancel()
		if err := fetches.Err(); err != nil {
			return count, fmt.Errorf("reading %s: %w", topic, err)
		}
		for r := range fetches.RecordsAll() {
			s := spans[r.Partition]
			if r.Offset < s.end && !r.Attrs.IsControl() {
				if err := lines.Encode(newEntry(ctx, r, r.Offset < s.replayed, decode)); err != nil {
					return count, err
				}
				count++
			}
			if r.Offset+1 >= s.end {
				delete(unread, r.Partition)
			}
		}
	}
	return count, nil
}
