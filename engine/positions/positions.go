// Package positions keeps a copy of a group's positions in a small compacted
// topic, for a service without a store. Kafka forgets the offsets of a group that
// has been empty for a week, and the service would then take itself for a new one.
package positions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

const (
	// interval is how often a moving position is written.
	interval = 10 * time.Second
	// writeTimeout is how long a write may hold up a commit.
	writeTimeout = 2 * time.Second
	loadTimeout  = 30 * time.Second
)

// Keeper is a consumer.Keeper that stores positions in a topic.
type Keeper struct {
	cfg    client.Config
	input  string
	topic  string
	strict bool
	client *kgo.Client

	mu         client.Mutex
	written    map[string]write // the last write of each key since its partition was taken
	exists     bool             // the topic is known to exist
	unusable   bool             // the last write failed because the topic is missing or not allowed
	retry      time.Time        // when to write again after a failure
	complained time.Time
}

type write struct {
	consumer.Saved
	when time.Time
}

// New returns the keeper of a group that reads a topic. Under NeverRepeat, an exact
// position must be withdrawn, by overwriting it with an inexact one, before a commit
// may pass it.
func New(cfg client.Config, topic, group string, recovery consumer.Recovery) (*Keeper, error) {
	// An idempotent write cannot be given up once it is sent. This one must be able to
	// time out, and a duplicate does no harm.
	cfg.Writes = client.Writes{Partitioner: kgo.ManualPartitioner(), Relaxed: []kgo.Opt{kgo.DisableIdempotentWrite()}}
	k := &Keeper{cfg: cfg, input: topic, topic: Topic(topic, group), strict: recovery == consumer.NeverRepeat, written: make(map[string]write)}
	var err error
	k.client, err = cfg.New(kgo.DefaultProduceTopic(k.topic), kgo.ProducerLinger(0), kgo.RecordDeliveryTimeout(writeTimeout), client.Silent())
	return k, err
}

// Close releases the keeper's client.
func (k *Keeper) Close() { k.client.Close() }

// entryFormat is the version of an entry's encoding.
const entryFormat = 1

// An entry is a record's value. Its key is TOPIC/PARTITION.
type entry struct {
	Format   int    `json:"format"`
	TopicID  []byte `json:"topic_id"`
	Offset   int64  `json:"offset"`
	Exact    bool   `json:"exact"`
	Metadata string `json:"metadata"`
}

func key(topic string, partition int32) string { return topic + "/" + strconv.Itoa(int(partition)) }

// Load implements consumer.Keeper.
func (k *Keeper) Load(ctx context.Context, topic string) (map[int32]consumer.Saved, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	positions := make(map[int32]consumer.Saved)
	err := k.read(ctx, func(r *kgo.Record) error {
		number, ours := strings.CutPrefix(string(r.Key), topic+"/")
		partition, err := strconv.ParseInt(number, 10, 32)
		if !ours || err != nil {
			return nil
		}
		if r.Value == nil {
			delete(positions, int32(partition))
			return nil
		}
		var e entry
		if err := json.Unmarshal(r.Value, &e); err != nil || e.Format != entryFormat {
			return fmt.Errorf("%w: record %d is not a position in format %d: if a newer build wrote it, deploy that", consumer.ErrFatal, r.Offset, entryFormat)
		}
		at := consumer.Saved{Offset: e.Offset, Exact: e.Exact, Metadata: e.Metadata}
		copy(at.TopicID[:], e.TopicID)
		positions[int32(partition)] = at
		return nil
	})
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return nil, nil
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return nil, fmt.Errorf("%w: grant it READ and WRITE on topic %s (%w)", consumer.ErrDenied, k.topic, err)
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", k.topic, err)
	}
	return positions, nil
}

func (k *Keeper) read(ctx context.Context, each func(*kgo.Record) error) error {
	admin := kadm.NewClient(k.client)
	starts, startErr := admin.ListStartOffsets(ctx, k.topic)
	ends, endErr := admin.ListEndOffsets(ctx, k.topic)
	end := ends[k.topic][0].Offset
	if err := errors.Join(startErr, endErr, starts.Error(), ends.Error()); err != nil || starts[k.topic][0].Offset >= end {
		return err
	}
	cl, err := k.cfg.New(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{k.topic: {0: kgo.NewOffset().AtStart()}}), kgo.KeepControlRecords(), client.Silent())
	if err != nil {
		return err
	}
	defer cl.Close()
	for {
		fetches := cl.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			if err := each(r); err != nil || r.Offset+1 >= end {
				return err
			}
		}
	}
}

// Take implements consumer.Keeper. It only makes sure that the partition's next Save
// is written.
func (k *Keeper) Take(_ context.Context, topic string, partition int32, _ consumer.Saved) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.written, key(topic, partition))
	return nil
}

// Check implements consumer.Keeper. Unlike a store, a topic is not restored to an
// earlier state.
func (*Keeper) Check(context.Context, string, []int32) error { return nil }

// Save implements consumer.Keeper. Resuming from a position that is a little old only
// repeats records. So Save writes a partition's position once per interval, or when an
// exact one changes, and fails only if it could not withdraw an exact one.
func (k *Keeper) Save(ctx context.Context, topic string, positions map[int32]consumer.Saved) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	changed, withdraws, now := make(map[string]consumer.Saved), false, time.Now()
	for partition, at := range positions {
		name := key(topic, partition)
		last, known := k.written[name]
		// An unchanged position is written again too, in case a late write of the
		// previous owner has replaced it.
		if !known || now.Sub(last.when) >= interval || last.Saved != at && (at.Exact || last.Exact) {
			changed[name] = at
			withdraws = withdraws || k.strict && !at.Exact && (last.Exact || !known)
		}
	}
	if len(changed) == 0 || now.Before(k.retry) && (!withdraws || k.unusable) {
		return nil
	}

	var records []*kgo.Record
	for name, at := range changed {
		value, err := json.Marshal(entry{entryFormat, at.TopicID[:], at.Offset, at.Exact, at.Metadata})
		if err != nil {
			return err
		}
		records = append(records, &kgo.Record{Key: []byte(name), Value: value})
		if at.Exact {
			delete(k.written, name) // even a write that fails may be stored
		}
	}
	if err := k.write(ctx, records); err != nil {
		return k.failed(err, withdraws)
	}
	for name, at := range changed {
		k.written[name] = write{at, now}
	}
	return nil
}
